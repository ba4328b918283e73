import { isoTime, parseDuration } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Secret } from '../../model/api/objects.ts';
import type { CheckSpec } from '../../model/api/release-spec.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { requireAllowedHosts } from '../../model/release/check-hosts.ts';
import { definitionOf, isSettled, reportFor } from '../../model/release/reports.ts';
import { judgeSample, nextSampleAt } from '../../model/release/samples.ts';
import { checkField, invalidField, requireUsableSteps } from '../../model/release/spec-rules.ts';
import { dryRunProblem } from '../gates/suspension.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass } from '../ports.ts';
import { imagesOutside, type Write } from '../state.ts';
import { advanceJob } from './follow-job.ts';
import { imagesForJobs } from './jobs.ts';

/** Runs `verify.checks`. */

const secretKeys = ['token', 'username', 'ca.crt', 'tls.crt'];

async function secretOf({ ports, request }: Pass, check: CheckSpec, field: string): Promise<Secret | undefined> {
  const name = (check.http ?? check.prometheus)?.secretRef?.name;
  if (!name) return undefined;
  const { namespace } = request;
  const secret = await ports.cluster.secrets.get({ namespace, name }, 'fresh');
  if (secret && secretKeys.some((key) => secret.data?.[key])) return secret;
  const fault = secret ? `has none of the keys ${listed(secretKeys)}` : 'does not exist';
  const fix = secret ? 'Rename its keys.' : kubectl.createSecret(namespace, name, { token: 'TOKEN' });
  throw invalidField(
    `${field}.${check.http ? 'http' : 'prometheus'}.secretRef`,
    `names Secret ${name}, which ${fault}.`,
    fix,
  );
}

/** Refuses a check that cannot work, and gives its Secret. */
export function prepareRequest(pass: Pass, check: CheckSpec, field: string): Promise<Secret | undefined> {
  requireAllowedHosts(pass.ports.services.config.checkHosts, pass.request.namespace, check, field);
  return secretOf(pass, check, field);
}

async function advanceCheck(pass: PassInProgress, write: Write, check: CheckSpec, field: string): Promise<StepReport> {
  const { request, ports } = pass;
  const earlier = reportFor(check, write.checks);
  if (earlier && isSettled(earlier)) return earlier;
  requireUsableSteps(request.spec);
  if (check.job) {
    if (request.spec.dryRun && !earlier?.job) throw new Refusal(dryRunProblem);
    // The Job must not run the template's tag for an image that has left the write.
    const images = [...(write.images ?? []), ...imagesOutside(write, pass.state)];
    const step = {
      role: 'check',
      step: check.name,
      cronJob: check.job.fromCronJob,
      images: imagesForJobs(pass, { ...write, images }),
    } as const;
    const definition = definitionOf(check);
    const timeoutMs = parseDuration(check.timeout ?? '10m');
    const identity = [definition, write.id, write.startedAt];
    return advanceJob(pass, { ...step, field: `${field}.job.fromCronJob`, definition, identity, timeoutMs }, earlier);
  }
  // A pass may come for any reason, and each answer changes the status.
  const dueAt = earlier?.sampledAt ? nextSampleAt(check, earlier, Date.parse(earlier.sampledAt)) : 0;
  if (earlier && dueAt > ports.now()) {
    pass.wakeAt(dueAt);
    return earlier;
  }
  const sample = await ports.askServer(check, await prepareRequest(pass, check, field));
  const report = judgeSample(check, earlier, sample, ports.now());
  if (!isSettled(report)) pass.wakeAt(nextSampleAt(check, report, ports.now()));
  return report;
}

/** One report for each check of the spec. */
export function runChecks(pass: PassInProgress, write: Write): Promise<StepReport[]> {
  const reports = (pass.request.spec.verify?.checks ?? []).map(async (check, position): Promise<StepReport> => {
    const report = await pass.orRefusal(advanceCheck(pass, write, check, checkField(position)));
    if (!(report instanceof Refusal)) return report;
    const { cause: message, fix } = report.problem;
    const earlier = reportFor(check, write.checks);
    // A Job that cannot be read just now may well be running.
    if (earlier?.job) return { ...earlier, message, fix };
    const startedAt = earlier?.startedAt ?? isoTime(pass.now);
    return { name: check.name, definition: definitionOf(check), state: 'Inconclusive', message, fix, startedAt };
  });
  return Promise.all(reports);
}
