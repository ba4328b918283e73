import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { isoTime, second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable, problemOf, Refusal, refusedWith } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import { readBody } from '../../clients/http/client.ts';
import { cronJobs, jobs, pods } from '../../clients/kube/builtin.ts';
import { unreachable } from '../../clients/kube/errors.ts';
import type { Reader } from '../../clients/kube/reader.ts';
import { pathOf, whole } from '../../clients/kube/resource.ts';
import { entryNamed } from '../../model/api/entries.ts';
import { isOwnedBy, type Pod, type WorkloadObject } from '../../model/api/objects.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import { formatSelector } from '../../model/api/selector.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { endOf } from '../../model/diagnose/job.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import { type JobImage, type JobRequest, jobLabels, jobManifest, jobName } from '../../model/release/job-manifest.ts';
import { type JobFinding, judgeAbandonedJob, judgeJob, lastLines } from '../../model/release/job-progress.ts';
import { isUnderWay } from '../../model/release/reports.ts';
import { invalidField } from '../../model/release/spec-rules.ts';
import { withLatestWarning } from '../../observe/evidence.ts';
import { tryAgain } from '../controls/command.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass, RolloutRequest } from '../ports.ts';
import type { Candidate } from '../state.ts';

/** Makes, starts and follows the Job of one `before` step or check. */

export interface JobStep extends Pick<JobRequest, 'role' | 'step' | 'identity' | 'images' | 'timeoutMs'> {
  cronJob: string;
  /** Where the spec names the CronJob. */
  field: string;
  definition: string;
  /** Rejects where the Job may not start just now. */
  confirm?(): Promise<void>;
}

/** A command finds its Jobs again however the target is spelt. */
function rolloutIdOf({ namespace, owner, spec: { target } }: RolloutRequest): string {
  const selector = formatSelector(target.selector)
    .split(/,(?![^(]*\))/)
    .sort();
  return fingerprint([namespace, owner?.uid ?? [canonicalKind(target), target.name, selector]], 16);
}

/** Pinned even where the target is not, so that the Job runs the bytes that were asked for. */
export function imagesForJobs(
  { request: { spec }, state }: PassInProgress,
  { images = [], changes = [] }: Pick<Candidate, 'images' | 'changes'>,
): JobImage[] {
  // A template that was copied from the stage before names that stage's registry.
  const upstreams = state.upstreams?.flatMap((upstream) => upstream.images ?? []) ?? [];
  return images.map(({ name, image, digest }) => {
    const replaced = changes.flatMap((change) => (change.name === name ? change.from : []));
    const proved = upstreams.flatMap((one) => (one.name === name ? one.image : []));
    const repositories = [image, entryNamed(spec.images, name)?.replaces ?? [], replaced, proved].flat();
    return { image: joinReference({ ...splitReference(image), digest }), repositories };
  });
}

function requestOf({ request }: Pass, step: JobStep): JobRequest {
  const { owner, spec } = request;
  const subject = owner?.name ?? spec.target.name ?? '';
  return { ...step, subject, rolloutId: rolloutIdOf(request), owner };
}

export const nameOfJob = (pass: Pass, step: JobStep): string => jobName(requestOf(pass, step));

export async function requireCronJob({ ports, request }: Pass, name: string, field: string): Promise<WorkloadObject> {
  const { namespace } = request;
  const { read } = ports.cluster;
  const cronJob = await read.get(cronJobs, { namespace, name });
  if (cronJob?.spec.suspend) return cronJob;
  if (cronJob) {
    const fix = kubectl.patch(namespace, { spec: { suspend: true } }, 'cronjob', name);
    throw invalidField(field, `names CronJob ${name}, which is not suspended, and so runs on its schedule too.`, fix);
  }
  const names = ((await ifAvailable(read.list(cronJobs, namespace))) ?? []).map(({ metadata }) => metadata.name);
  const fault = `names CronJob ${name}, which namespace ${namespace} lacks.${didYouMean(name, names)}`;
  throw invalidField(field, fault, `See what is there: ${kubectl.get(namespace, 'cronjobs')}`);
}

/** With `dryRun`, it shows that the API server would take the Job. */
export async function createJob(pass: Pass, step: JobStep, { dryRun = false } = {}): Promise<WorkloadObject> {
  const { api } = pass.ports.cluster;
  const cronJob = await api.get(whole(cronJobs), { namespace: pass.request.namespace, name: step.cronJob });
  if (!cronJob) throw invalidField(step.field, `names CronJob ${step.cronJob}, which is gone.`, 'Make it again.');
  try {
    return await api.create(jobs, jobManifest(cronJob, requestOf(pass, step)), { dryRun });
  } catch (error) {
    if (!pass.request.owner || !refusedWith(error, 'Forbidden')) throw error;
    throw new Refusal({
      ...problemOf(error),
      fix: 'Have the administrator add jobs to enable, in the values of the chart.',
    });
  }
}

export function jobsOfRollout({ request }: Pass, read: Reader, role: JobStep['role']): Promise<WorkloadObject[]> {
  const matchLabels = { [jobLabels.rollout]: rolloutIdOf(request), [jobLabels.role]: role };
  return read.list(jobs, request.namespace, { matchLabels });
}

export const isRunning = (job: WorkloadObject): boolean => !endOf(job) && !job.spec.suspend;

/** The step's Jobs for other attempts make way. A command that is run again tries a failed Job again. */
async function findOrCreate(pass: Pass, step: JobStep): Promise<WorkloadObject> {
  const { api, fresh } = pass.ports.cluster;
  const all = await jobsOfRollout(pass, fresh, step.role);
  const ofStep = all.filter(({ metadata }) => metadata.labels?.[jobLabels.step] === step.step);
  const name = nameOfJob(pass, step);
  const mayRepeat = (job: WorkloadObject): boolean => !pass.request.owner && endOf(job)?.type === 'Failed';
  const own = ofStep.find((job) => job.metadata.name === name && !mayRepeat(job));
  for (const job of ofStep) {
    if (job !== own && (step.role === 'check' || !isRunning(job))) await api.delete(jobs, job.metadata);
  }
  return own ?? createJob(pass, step);
}

async function readLog({ ports, request }: Pass, { pod, container }: NonNullable<JobFinding['log']>): Promise<string> {
  const { api } = ports.cluster;
  const { namespace } = request;
  const call = { verb: 'get', method: 'GET', resource: pods, namespace, subresource: 'log', accept: '*/*' };
  const query = { container, tailLines: '20', limitBytes: '65536' };
  const signal = AbortSignal.timeout(10 * second);
  const response = await api.open({ ...call, path: pathOf(pods, namespace, pod, 'log'), query, signal });
  const body = await readBody(response, 2 ** 17).catch((error: unknown) =>
    Promise.reject(unreachable(api.connection.server, error)),
  );
  return lastLines(body.toString());
}

async function explained(pass: Pass, { message, log, obstacle }: JobFinding): Promise<string> {
  if (log) {
    const lines = await ifAvailable(readLog(pass, log));
    if (lines === undefined) return `${message} Its log cannot be read.`;
    return lines ? `${message} Its log ends: ${lines}` : `${message} Its log is empty.`;
  }
  if (!obstacle) return message;
  const { cause } = await withLatestWarning(pass.ports.cluster, pass.request.namespace, obstacle);
  return `${message} ${cause}`;
}

/** The uid makes it fail for another Job of the same name. */
function patchJob({ ports }: Pass, { metadata }: WorkloadObject, spec: object): Promise<WorkloadObject> {
  return ports.cluster.api.patch(jobs, metadata, { metadata: { uid: metadata.uid }, spec }, { type: 'merge' });
}

async function podsOfJob(job: WorkloadObject, read: Reader): Promise<Pod[]> {
  return (await read.list(pods, job.metadata.namespace, job.spec.selector)).filter((pod) => isOwnedBy(pod, job));
}

async function look(
  pass: Pass,
  step: JobStep,
  report: StepReport,
  read: Reader,
): Promise<[WorkloadObject, JobFinding] | undefined> {
  const { namespace } = pass.request;
  const job = await read.get(jobs, { namespace, name: report.job?.name ?? '' });
  if (!job || job.metadata.uid !== report.job?.uid) return undefined;
  const owned = await podsOfJob(job, read);
  return [job, judgeJob({ job, pods: owned, report, timeoutMs: step.timeoutMs, now: pass.ports.now() })];
}

/** A Job that no attempt follows any more must not stay for ever where it cannot run. */
export async function stopIfHopeless(pass: Pass, job: WorkloadObject): Promise<JobFinding> {
  const finding = judgeAbandonedJob(job, await podsOfJob(job, pass.ports.cluster.fresh), pass.ports.now());
  if (finding.mustStop) await patchJob(pass, job, { activeDeadlineSeconds: 1 });
  pass.wakeAt(pass.now + 30 * second);
  return finding;
}

async function follow(pass: Pass, step: JobStep, stored: StepReport): Promise<StepReport> {
  // A gate may have held it for long, and its start may have gone unrecorded. Its time must not run from when it was made.
  const report = stored.state === 'Created' ? { ...stored, startedAt: isoTime(pass.now) } : stored;
  const { read, fresh } = pass.ports.cluster;
  const cached = await look(pass, step, report, read);
  // The caches of Jobs and of pods may each be behind.
  const isVerdict = !cached || !isUnderWay(cached[1]);
  const [job, finding] = (isVerdict ? await look(pass, step, report, fresh) : cached) ?? [];
  if (!job || !finding) {
    const message = `Job ${report.job?.name} was deleted before its outcome was seen, and is not made again.`;
    return { ...report, state: 'Inconclusive', message, fix: `To run it again: ${tryAgain(pass.request)}` };
  }
  if (report.state === 'Created' && job.spec.suspend) {
    await step.confirm?.();
    await patchJob(pass, job, { suspend: false });
    return {
      ...report,
      state: 'Starting',
      message: `Job ${job.metadata.name} is starting.`,
      startedAt: isoTime(pass.ports.now()),
    };
  }
  const message = await explained(pass, finding);
  if (finding.mustStop) await patchJob(pass, job, { activeDeadlineSeconds: 1 });
  if (isUnderWay(finding)) pass.wakeAt(Math.min(finding.dueAt ?? Infinity, pass.now + 10 * second));
  const again = `Mend CronJob ${step.cronJob}, or what else kept its Job from running, and then: ${tryAgain(pass.request)}`;
  return { ...report, state: finding.state, message, fix: finding.state === 'Inconclusive' ? again : finding.fix };
}

/** Takes the Job one move further. It starts only in a pass after the one that made it, whose status records it. */
export async function advanceJob(pass: Pass, step: JobStep, earlier: StepReport | undefined): Promise<StepReport> {
  if (earlier?.job) return isUnderWay(earlier) ? follow(pass, step, earlier) : earlier;
  const { name, uid = '' } = (await findOrCreate(pass, step)).metadata;
  pass.wakeAt(pass.now);
  return {
    name: step.step,
    definition: step.definition,
    state: 'Created',
    message: `Job ${name} is starting.`,
    startedAt: isoTime(pass.now),
    job: { name, uid },
  };
}
