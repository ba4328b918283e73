import { count, sentence } from '../../base/text.ts';
import { type Condition, type Event, oldestFirst, type Pod, type WorkloadObject } from '../api/objects.ts';
import * as kubectl from '../commands/kubectl.ts';
import { type Obstacle, slotsOf, statusOf, type Workload } from './workload.ts';

export function endOf({ status }: WorkloadObject): Condition | undefined {
  return status?.conditions?.find(({ type, status }) => status === 'True' && ['Complete', 'Failed'].includes(type));
}

/** The container that failed first. Sidecars are killed once the others have ended, and an eviction kills them all. */
export function failedContainer(pod: Pod): { name: string; exitCode: number } | undefined {
  if (pod.status.reason) return undefined;
  return slotsOf(pod.spec)
    .flatMap((slot) => {
      const exit = slot.role === 'sidecar' ? undefined : statusOf(pod, slot)?.state?.terminated;
      return exit?.exitCode && exit.reason !== 'ContainerStatusUnknown' ? [{ name: slot.name, ...exit }] : [];
    })
    .sort((a, b) => (a.finishedAt ?? '').localeCompare(b.finishedAt ?? ''))[0];
}

/** A Job that gave up before too many pods had failed did so over restarts. With one container, it is clear whose. */
function restartedContainer({ spec, status }: WorkloadObject, { reason }: Condition): string | undefined {
  const [only, another] = slotsOf(spec.template?.spec ?? { containers: [] });
  const hasRestarted = reason === 'BackoffLimitExceeded' && (status?.failed ?? 0) <= (spec.backoffLimit ?? 0);
  return hasRestarted && !another && spec.template?.spec.restartPolicy === 'OnFailure' ? only?.name : undefined;
}

function jobFailure(job: WorkloadObject, end: Condition, pods: Pod[]): Obstacle {
  const { name, namespace } = job.metadata;
  const failed = sentence(`Job ${name} failed: ${end.message ?? end.reason}`);
  // The containers of a deleted pod were killed, whatever their exit codes.
  const pod = pods
    .filter(({ metadata, status }) => status.phase === 'Failed' && !metadata.deletionTimestamp)
    .sort(oldestFirst)
    .at(-1);
  const container = pod && failedContainer(pod);
  if (container) {
    const cause = `${failed} Container ${container.name} exited with code ${container.exitCode}.`;
    const fix = kubectl.logs(namespace, { selector: `job-name=${name}` }, container.name);
    return { weight: 'fatal', container: container.name, problem: { reason: 'CrashLooping', cause, fix } };
  }
  const fix = kubectl.describe(namespace, 'job', name);
  const restarted = restartedContainer(job, end);
  if (!pod || restarted) {
    const problem = { reason: 'JobFailed', cause: failed, fix } as const;
    return { weight: 'fatal', subject: { kind: 'Job', name }, container: restarted, problem };
  }
  const { reason = 'Failed', message = '' } = pod.status;
  const cause = sentence(`${failed} Pod ${pod.metadata.name} ended as ${reason}. ${message}`);
  return { weight: 'fatal', problem: { reason: 'JobFailed', cause, fix } };
}

/** A Job is judged when it ends. `pods` are all that it owns, the failed ones too. */
export function jobProgress(job: WorkloadObject, pods: Pod[]): Obstacle | undefined {
  const { name, namespace } = job.metadata;
  const end = endOf(job);
  if (end) return end.type === 'Failed' ? jobFailure(job, end, pods) : undefined;
  const fix = kubectl.describe(namespace, 'job', name);
  const failures = job.status?.failed ?? 0;
  if (pods.length + failures === 0) {
    const problem = { reason: 'RollingOut', cause: `Job ${name} has no running pod yet.`, fix } as const;
    return job.spec.suspend ? undefined : { weight: 'slow', problem, subject: { kind: 'Job', name } };
  }
  const retries = failures > 0 ? `, after ${count(failures, 'failed pod')}` : '';
  const cause = `Job ${name} is ${job.spec.suspend ? 'suspended' : 'running'}${retries}, and is judged when it ends.`;
  return { weight: 'slow', hasNoDeadline: true, problem: { reason: 'JobRunning', cause, fix } };
}

/**
 * A Job deletes its pods at its deadline, or when they have restarted too often. Then its Events say why it failed, and
 * those of its last pod. They may be late or lost, so a container that is known to have restarted stays at fault.
 */
export function failureFromEvents(failure: Obstacle, events: readonly Event[]): Obstacle {
  const { weight, problem, container: restarted } = failure;
  const find = (pattern: RegExp): Event | undefined => events.findLast(({ reason = '' }) => pattern.test(reason));
  const because = (why: string): Obstacle => ({
    weight,
    problem: { ...problem, cause: `${problem.cause} ${sentence(why)}` },
  });
  const disruption = find(/^(Evicted|Preempted|NodeNotReady)$/);
  if (disruption && !restarted) return because(`${disruption.reason}: ${disruption.message}`);
  // An eviction through the API leaves no Event of its own.
  if (find(/^Killing$/) && !find(/^SuccessfulDelete$/) && !restarted)
    return because('Its pod was evicted or deleted while it ran');
  const restart = events.find(
    ({ reason, message = '', count = 1 }) =>
      (reason === 'Started' && count > 1) || message.startsWith('Back-off restarting'),
  );
  const container = /\{(.+)\}/.exec(restart?.involvedObject.fieldPath ?? '')?.[1] ?? restarted;
  if (container) {
    const cause = `${problem.cause} Container ${container} kept exiting.`;
    return { weight, container, problem: { ...problem, reason: 'CrashLooping', cause } };
  }
  const hindrances = find(/^Scheduled$/)
    ? /^Failed(Mount|AttachVolume|CreatePodSandBox)?$/
    : /^Failed(Create|Scheduling)$/;
  const hindrance = events.find(({ reason = '' }) => hindrances.test(reason));
  return because(
    hindrance ? `${hindrance.reason}: ${hindrance.message}` : 'Its pods were evicted or deleted, so none shows why',
  );
}

/**
 * A CronJob as its last Job to end shows it, or else one that runs, so that Jobs which overlap still give a verdict.
 * `earlierJobs` do not count, nor does any that ended before one of them.
 */
export function asJudged(workload: Workload, earlierJobs: readonly string[]): Workload {
  const { jobs } = workload;
  if (!jobs) return workload;
  const later = jobs.slice(jobs.findLastIndex(({ uid }) => earlierJobs.includes(uid)) + 1);
  const evidence = later.find((job) => job.evidence)?.evidence;
  return { ...workload, pods: [], terminating: [], unfinished: undefined, ...evidence };
}
