import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable, problemOf, Refusal, refusedWith } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import { cronJobs, jobs } from '../../clients/kube/builtin.ts';
import type { Reader } from '../../clients/kube/reader.ts';
import { whole } from '../../clients/kube/resource.ts';
import { entryNamed } from '../../model/api/entries.ts';
import type { WorkloadObject } from '../../model/api/objects.ts';
import { formatSelector } from '../../model/api/selector.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { endOf } from '../../model/diagnose/job.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import { type JobImage, type JobRequest, jobLabels, jobManifest, jobName } from '../../model/release/job-manifest.ts';
import { invalidField } from '../../model/release/spec-rules.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass, RolloutRequest } from '../ports.ts';
import type { Candidate } from '../state.ts';

/** Makes and finds the Job of one `before` step or check. */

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
export async function findOrCreateJob(pass: Pass, step: JobStep): Promise<WorkloadObject> {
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
