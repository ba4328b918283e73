import { parseDuration } from '../../base/duration.ts';
import { oneLine } from '../../base/text.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { ImagePull } from '../../model/api/image-pull.ts';
import type { ImageListPullJob, ImagePullJob, JobStatus, ListStatus } from './kinds.ts';

/** Scripts match Kruise's words, so each message starts with them. */
const noProgress = 'job is running, no progress';
const completed = 'job has completed';

/** Go reads any RFC 3339 time, but Kubernetes writes whole seconds. */
export const wholeSeconds = (time: string | number): string => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');

export const explained = ({ reason, cause, fix }: Partial<StoredProblem>): string => `${reason}: ${cause} Fix: ${fix}`;

function headline({ spec, status = {} }: ImagePull): string {
  const { desired = 0, succeeded = 0, failed = 0, startedAt = '', finishedAt } = status;
  if (finishedAt) {
    const isLate = spec.deadline && Date.parse(finishedAt) - Date.parse(startedAt) >= parseDuration(spec.deadline);
    return isLate && failed > 0 ? 'job exceeds activeDeadlineSeconds' : completed;
  }
  return desired === 0
    ? noProgress
    : `job is running, progress ${((100 * (succeeded + failed)) / desired).toFixed(1)}%`;
}

function unstarted({ status }: ImagePullJob, now: number): JobStatus {
  const startTime = status?.startTime ?? wholeSeconds(now);
  return { startTime, desired: 0, active: 0, succeeded: 0, failed: 0, message: noProgress };
}

/** For a job that cannot be made into an `ImagePull`. It stays open, so that it runs once it is mended. */
export function refusedJobStatus(job: ImagePullJob, problem: StoredProblem, now: number): JobStatus {
  return { ...unstarted(job, now), message: `${noProgress}; ${explained(problem)}` };
}

export function jobStatusOf(job: ImagePullJob, pull: ImagePull, now: number): JobStatus {
  const { status } = pull;
  if (!status || status.observedGeneration !== pull.metadata.generation) return unstarted(job, now);
  const { desired, active, succeeded, failed, finishedAt } = status;
  const problem =
    status.failures?.[0] ?? (status.reason && status.reason !== 'PrePulling' ? status : status.warnings?.[0]);
  const failedNodes = status.nodes?.filter(({ state }) => state === 'Failed').map(({ name }) => name);
  return {
    ...unstarted(job, now),
    ...{ desired, active, succeeded, failed },
    completionTime: finishedAt && wholeSeconds(finishedAt),
    failedNodes: failedNodes?.length ? failedNodes.sort() : undefined,
    message: problem ? `${headline(pull)}; ${explained(problem)}` : headline(pull),
  };
}

/** Unlike in Kruise, a job that found no node has not succeeded. */
export function listStatusOf(list: ImageListPullJob, children: readonly ImagePullJob[], now: number): ListStatus {
  const failures = children.flatMap(({ metadata, spec, status = {} }) => {
    const { desired = 0, failed = 0, message = noProgress } = status;
    if (failed === 0 && (desired > 0 || message === noProgress)) return [];
    return { imagePullJob: metadata.name, name: spec.image, message: oneLine(message.replace(/^[^;]*; /, '')) };
  });
  const amount = (test: (status: JobStatus) => boolean): number =>
    children.filter(({ status = {} }) => test(status)).length;
  const isComplete = ({ desired = 0, succeeded = 0, failed = 0, completionTime }: JobStatus): boolean =>
    completionTime !== undefined || (desired > 0 && succeeded + failed === desired);
  const desired = list.spec.images.length;
  const ends = children.flatMap(({ status }) => status?.completionTime ?? []).sort();
  return {
    startTime: list.status?.startTime ?? wholeSeconds(now),
    completionTime: ends.length === desired ? ends.at(-1) : undefined,
    desired,
    active: amount(({ active = 0 }) => active > 0),
    completed: amount(isComplete),
    succeeded: amount(({ desired = 0, succeeded }) => desired > 0 && succeeded === desired),
    failedImageStatuses: failures.length > 0 ? failures : undefined,
  };
}
