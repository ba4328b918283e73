import { isoTime, minute, parseDuration } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Secret } from '../../model/api/objects.ts';
import type { CheckSpec } from '../../model/api/release-spec.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { definitionOf, isSettled, reportFor } from '../../model/release/reports.ts';
import { judgeSample, nextSampleAt, type Sample } from '../../model/release/samples.ts';
import { checkField, invalidField, requireUsableSteps } from '../../model/release/spec-rules.ts';
import { dryRunProblem } from '../gates/suspension.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass } from '../ports.ts';
import type { Write } from '../state.ts';
import { advanceJob, requireCronJob } from './jobs.ts';

/** Runs `verify.checks`, and finds out before a write whether they and the `before` Jobs can be run at all. */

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

/** A query is tried once before the write. A URL is not, as it may be the new version that first serves it. */
async function tryQuery(pass: Pass, check: CheckSpec, field: string, secret?: Secret): Promise<Problem[]> {
  const { ports, request } = pass;
  const key = `check ${fingerprint([request.namespace, check, secret?.data], 32)}`;
  const sample = await ports.cluster.api.recent.get(key, minute, () => ports.askServer(check, secret));
  if (sample.kind === 'invalid')
    throw invalidField(`${field}.prometheus`, `cannot work. ${sample.text}`, 'Correct it.');
  if (sample.kind !== 'none') return [];
  const cause = `Before the write, check ${check.name} had nothing to judge. ${sample.text}`;
  return [{ reason: 'CheckInconclusive', cause, fix: 'Unless the new version mends that, correct the check.' }];
}

/** Refuses a spec whose Jobs or checks cannot work. Gives what only warns. */
export async function preflightSteps(pass: Pass): Promise<Problem[]> {
  const { spec } = pass.request;
  requireUsableSteps(spec);
  for (const [position, { job }] of (spec.before ?? []).entries())
    await requireCronJob(pass, job.fromCronJob, `spec.before[${position}].job.fromCronJob`);
  const warnings = (spec.verify?.checks ?? []).map(async (check, position) => {
    const field = checkField(position);
    if (check.job) await requireCronJob(pass, check.job.fromCronJob, `${field}.job.fromCronJob`);
    const secret = await secretOf(pass, check, field);
    return check.prometheus ? tryQuery(pass, check, field, secret) : [];
  });
  return (await Promise.all(warnings)).flat();
}

async function advanceCheck(pass: Pass, write: Write, check: CheckSpec, field: string): Promise<StepReport> {
  const { request, ports } = pass;
  const earlier = reportFor(check, write.checks);
  if (earlier && isSettled(earlier)) return earlier;
  requireUsableSteps(request.spec);
  if (check.job) {
    if (request.spec.dryRun && !earlier?.job) throw new Refusal(dryRunProblem);
    const step = { role: 'check', step: check.name, cronJob: check.job.fromCronJob, attempt: write } as const;
    const definition = definitionOf(check);
    const timeoutMs = parseDuration(check.timeout ?? '10m');
    const occasion = [definition, write.id, write.startedAt];
    return advanceJob(pass, { ...step, field: `${field}.job.fromCronJob`, definition, occasion, timeoutMs }, earlier);
  }
  const sample: Sample = await ports.askServer(check, await secretOf(pass, check, field));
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
