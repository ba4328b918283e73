import type { Path } from '../base/json.ts';
import { cronJobs, daemonSets, deployments, jobs, pods, statefulSets } from '../clients/kube/builtin.ts';
import type { Reader } from '../clients/kube/reader.ts';
import type { Resource } from '../clients/kube/resource.ts';
import type { Pod, PodTemplate, WorkloadObject } from '../model/api/objects.ts';
import { controllerOf, isOwnedBy, oldestFirst } from '../model/api/objects.ts';
import { endOf, jobProgress } from '../model/diagnose/job.ts';
import type { Progress } from '../model/diagnose/progress.ts';
import { daemonSetProgress, deploymentProgress, isObserved, statefulSetProgress } from '../model/diagnose/progress.ts';
import type { JobRun, OwnedPods, Workload } from '../model/diagnose/workload.ts';
import { hasImagesOf, isFinished, isLive } from '../model/diagnose/workload.ts';
import { deploymentPods } from './replica-sets.ts';

/** A built-in kind that keeps pods running. */
export interface WorkloadKind {
  resource: Resource<WorkloadObject>;
  shortNames: string[];
  /** From the object to its pod template. */
  templatePath: Path;
  read(object: WorkloadObject, read: Reader): Promise<Workload>;
}

export function spellingsOf({ resource, shortNames }: WorkloadKind): string[] {
  return [...shortNames, resource.kind.toLowerCase(), resource.plural];
}

export function templateOf({ spec }: WorkloadObject): PodTemplate {
  return spec.template ?? spec.jobTemplate?.spec.template ?? { spec: { containers: [] } };
}

const revisionOf = ({ metadata }: Pod): string | undefined => metadata.labels?.['controller-revision-hash'];

/** Selectors may overlap, so ownership decides. */
const controlledBy = ({ metadata }: WorkloadObject, selected: Pod[]): Pod[] =>
  selected.filter((pod) => controllerOf(pod) && controllerOf(pod)?.uid === metadata.uid);

function statefulSetPods(object: WorkloadObject, selected: Pod[]): OwnedPods {
  const owned = controlledBy(object, selected);
  return { owned, isCurrent: (pod) => revisionOf(pod) === object.status?.updateRevision };
}

/** A pod keeps the generation that made it, so one from before an edit that was undone is known only by its hash. */
function daemonSetPods(object: WorkloadObject, selected: Pod[]): OwnedPods {
  const owned = controlledBy(object, selected);
  const generation = object.metadata.annotations?.['deprecated.daemonset.template.generation'];
  const newest = owned.find(({ metadata }) => metadata.labels?.['pod-template-generation'] === generation);
  const { updatedNumberScheduled = 0, desiredNumberScheduled = 0 } = object.status ?? {};
  if (newest) return { owned, isCurrent: (pod) => revisionOf(pod) === revisionOf(newest) };
  return { owned, isCurrent: () => updatedNumberScheduled >= desiredNumberScheduled };
}

const byName = (a: Pod, b: Pod): number => a.metadata.name.localeCompare(b.metadata.name);
const isTerminating = (pod: Pod): boolean => !isFinished(pod) && pod.metadata.deletionTimestamp !== undefined;

/** A percentage of pods that may be unavailable is rounded down. */
function coversAll(amount: number | string | undefined, replicas: number): boolean {
  return replicas > 0 && (typeof amount === 'string' ? Number.parseInt(amount, 10) >= 100 : (amount ?? 0) >= replicas);
}

/** A percentage is rounded up, so any but 0% is a surge. */
const isZero = (surge: number | string): boolean => Number.parseInt(String(surge), 10) === 0;

function stopsPodsFirst(kind: string, { strategy, updateStrategy, replicas = 1 }: WorkloadObject['spec']): boolean {
  if (kind === 'Deployment') {
    const { maxUnavailable, maxSurge = '25%' } = strategy?.rollingUpdate ?? {};
    // With no surge, Kubernetes stops at least one pod, however little may be unavailable.
    const stopsOnlyPod = replicas === 1 && isZero(maxSurge);
    return strategy?.type === 'Recreate' || stopsOnlyPod || coversAll(maxUnavailable, replicas);
  }
  if (updateStrategy?.type === 'OnDelete') return false;
  const { partition = 0, maxSurge = 0 } = updateStrategy?.rollingUpdate ?? {};
  return kind === 'DaemonSet' ? isZero(maxSurge) : partition < replicas;
}

function templated(
  resource: Resource<WorkloadObject>,
  shortNames: string[],
  podsOf: (object: WorkloadObject, selected: Pod[], read: Reader) => OwnedPods | Promise<OwnedPods>,
  progress: Progress,
): WorkloadKind {
  const { kind } = resource;
  const readWorkload = async (object: WorkloadObject, read: Reader): Promise<Workload> => {
    const { name, namespace = '', labels } = object.metadata;
    const { selector, paused, strategy } = object.spec;
    const { owned, isCurrent } = await podsOf(object, await read.list(pods, namespace, selector), read);
    const live = owned.filter(isLive).sort(byName);
    // Until its controller has seen the spec, the status speaks of the template before.
    const outdated = isObserved(object) ? isCurrent && live.filter((pod) => !isCurrent(pod)) : live;
    const template = templateOf(object);
    return {
      ...{ kind, namespace, name, labels, template, selector, paused, pods: live, outdated },
      terminating: owned.filter(isTerminating),
      unfinished: progress({ kind, object, template, pods: live, outdated }),
      pullIsDowntime: kind !== 'Deployment' || strategy?.type === 'Recreate',
      stopsPodsFirst: stopsPodsFirst(kind, object.spec),
    };
  };
  return { resource, shortNames, templatePath: ['spec', 'template'], read: readWorkload };
}

async function readJob(job: WorkloadObject, read: Reader): Promise<JobRun['evidence']> {
  const { selector } = job.spec;
  const owned = controlledBy(job, await read.list(pods, job.metadata.namespace, selector)).sort(byName);
  return {
    pods: owned.filter(({ metadata, status }) => status.phase !== 'Failed' && !metadata.deletionTimestamp),
    terminating: owned.filter(isTerminating),
    unfinished: jobProgress(job, owned),
    selector,
  };
}

/** Admission may have changed a Job's template, so one made since its CronJob's last edit need only have the images. */
function isOfPresentTemplate(job: WorkloadObject, owner: WorkloadObject): boolean {
  const { metadata, revision } = job;
  const isLater = Date.parse(metadata.creationTimestamp ?? '') > Date.parse(owner.editedAt ?? '');
  const asPod = { metadata, spec: templateOf(job).spec, status: {} };
  return (revision === owner.revision || isLater) && hasImagesOf(asPod, templateOf(owner));
}

/** A CronJob or a Job, as the newest of these Jobs shows it. */
async function readJobs(kind: string, owner: WorkloadObject, all: WorkloadObject[], read: Reader): Promise<Workload> {
  const { name, namespace = '', labels } = owner.metadata;
  const endTime = (job: WorkloadObject): string => endOf(job)?.lastTransitionTime ?? '';
  const ended = all.filter(endOf).sort((a, b) => endTime(a).localeCompare(endTime(b)) || oldestFirst(a, b));
  const running = all.filter((job) => !endOf(job)).sort(oldestFirst);
  const evidence = new Map<WorkloadObject, JobRun['evidence']>();
  const latest = [ended, running].flatMap((some) => some.findLast((job) => isOfPresentTemplate(job, owner)) ?? []);
  for (const job of latest.sort(oldestFirst)) evidence.set(job, await readJob(job, read));
  return {
    ...{ kind, namespace, name, labels, template: templateOf(owner), pods: [], terminating: [], outdated: [] },
    ...[...evidence.values()].at(-1),
    jobs: [...ended, ...running].map((job) => ({
      uid: job.metadata.uid ?? '',
      hasEnded: endOf(job) !== undefined,
      evidence: evidence.get(job),
    })),
  };
}

/** The kinds whose template can be changed. */
export const workloadKinds: WorkloadKind[] = [
  templated(deployments, ['deploy'], deploymentPods, deploymentProgress),
  templated(statefulSets, ['sts'], statefulSetPods, statefulSetProgress),
  templated(daemonSets, ['ds'], daemonSetPods, daemonSetProgress),
  {
    resource: cronJobs,
    shortNames: ['cj'],
    templatePath: ['spec', 'jobTemplate', 'spec', 'template'],
    async read(cronJob, read) {
      const all = await read.list(jobs, cronJob.metadata.namespace);
      const owned = all.filter((job) => isOwnedBy(job, cronJob));
      return readJobs('CronJob', cronJob, owned, read);
    },
  },
];

export const jobKind: WorkloadKind = {
  resource: jobs,
  shortNames: [],
  templatePath: ['spec', 'template'],
  read: (job, read) => readJobs('Job', job, [job], read),
};
