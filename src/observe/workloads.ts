import type { Path } from '../base/json.ts';
import { cronJobs, daemonSets, deployments, jobs, pods, statefulSets } from '../clients/kube/builtin.ts';
import type { Reader } from '../clients/kube/reader.ts';
import type { Resource } from '../clients/kube/resource.ts';
import {
  controllerOf,
  isTrue,
  oldestFirst,
  type Pod,
  type PodTemplate,
  type WorkloadObject,
} from '../model/api/objects.ts';
import {
  daemonSetProgress,
  deploymentProgress,
  jobProgress,
  type Progress,
  statefulSetProgress,
} from '../model/diagnose/progress.ts';
import { isFinished, slotsOf, type Workload } from '../model/diagnose/workload.ts';

/** A built-in kind that keeps pods running. */
export interface WorkloadKind {
  resource: Resource<WorkloadObject>;
  shortNames: string[];
  /** From the object to its pod template. */
  templatePath: Path;
  read(object: WorkloadObject, read: Reader): Promise<Workload>;
}

export function templateOf({ spec }: WorkloadObject): PodTemplate {
  return spec.template ?? spec.jobTemplate?.spec.template ?? { spec: { containers: [] } };
}

/** Selectors may overlap, so ownership decides. A ReplicaSet is named after its Deployment and its pods' hash. */
export function belongsTo(pod: Pod, kind: string, { name, uid }: WorkloadObject['metadata']): boolean {
  const owner = controllerOf(pod);
  if (kind !== 'Deployment') return owner !== undefined && owner.uid === uid;
  const hash = pod.metadata.labels?.['pod-template-hash'] ?? '';
  return owner?.kind === 'ReplicaSet' && owner.name === `${name.slice(0, 252 - hash.length)}-${hash}`;
}

/** For any object with a selector and a template. */
export async function readWorkload(
  kind: string,
  object: WorkloadObject,
  read: Reader,
  progress: Progress,
): Promise<Workload> {
  const { metadata, spec } = object;
  const { name, namespace = '' } = metadata;
  const owned = (await read.list(pods, namespace, spec.selector))
    .filter((pod) => belongsTo(pod, kind, metadata))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  const counts = (pod: Pod): boolean => !isFinished(pod) || (kind === 'Job' && pod.status.phase === 'Succeeded');
  const live = owned.filter((pod) => counts(pod) && !pod.metadata.deletionTimestamp);
  const template = templateOf(object);
  const hasEnded = ['Complete', 'Failed'].some((type) => isTrue(object.status?.conditions, type));
  return {
    ...{ kind, namespace, name, template, pods: live, paused: spec.paused },
    terminating: owned.filter((pod) => !isFinished(pod) && pod.metadata.deletionTimestamp),
    unfinished: progress({ kind, object, template, pods: live }),
    jobs: kind === 'Job' ? [{ uid: metadata.uid ?? '', hasEnded }] : undefined,
    pullIsDowntime: kind === 'DaemonSet' || kind === 'StatefulSet' || spec.strategy?.type === 'Recreate',
  };
}

/** A CronJob is judged by its newest Job, if that was made from the images that it has now. */
async function readCronJob(object: WorkloadObject, read: Reader): Promise<Workload> {
  const { name, namespace = '', uid } = object.metadata;
  const template = templateOf(object);
  const images = (of: PodTemplate): string =>
    slotsOf(of.spec)
      .map(({ image }) => image)
      .join(' ');
  const isOurs = ({ metadata }: WorkloadObject): boolean =>
    metadata.ownerReferences?.some((owner) => owner.uid === uid) ?? false;
  const newest = (await read.list(jobs, namespace))
    .filter((job) => isOurs(job) && images(templateOf(job)) === images(template))
    .sort(oldestFirst)
    .at(-1);
  const job = newest && (await readWorkload('Job', newest, read, jobProgress));
  return { pods: [], terminating: [], ...job, kind: 'CronJob', namespace, name, template };
}

function templated(resource: Resource<WorkloadObject>, shortNames: string[], progress: Progress): WorkloadKind {
  return {
    resource,
    shortNames,
    templatePath: ['spec', 'template'],
    read: (object, read) => readWorkload(resource.kind, object, read, progress),
  };
}

/** The kinds whose template can be changed. */
export const workloadKinds: WorkloadKind[] = [
  templated(deployments, ['deploy'], deploymentProgress),
  templated(statefulSets, ['sts'], statefulSetProgress),
  templated(daemonSets, ['ds'], daemonSetProgress),
  {
    resource: cronJobs,
    shortNames: ['cj'],
    templatePath: ['spec', 'jobTemplate', 'spec', 'template'],
    read: readCronJob,
  },
];

export const jobKind: WorkloadKind = templated(jobs, [], jobProgress);
