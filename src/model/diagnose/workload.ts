import type { Path } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import type { Container, ContainerStatus, LabelSelector, Labels, Pod, PodSpec, PodTemplate } from '../api/objects.ts';
import { isTrue } from '../api/objects.ts';
import { baseNameOf, sameRepository, splitReference } from '../image/reference.ts';

/** A place in a pod spec that holds an image. */
export interface Slot {
  name: string;
  role: 'container' | 'init' | 'sidecar' | 'volume';
  image: string;
  /** From the pod spec to the image's text. */
  path: Path;
  container?: Container;
}

/**
 * How much an obstacle matters, least first. `slow` passes by itself. `held` waits for a person. `stuck` may still
 * pass, and fails at the timeout. `failing` fails once it has outlasted the kubelet's first retry. `fatal` fails now.
 */
export const weights = ['slow', 'held', 'stuck', 'failing', 'fatal'] as const;

/** Why a workload does not yet run what it should. */
export interface Obstacle {
  weight: (typeof weights)[number];
  problem: Problem;
  /** The container at fault, if one is. */
  container?: string;
  /** The object whose Events may say more. */
  subject?: { kind: string; name: string };
  /** It takes as long as it takes, as a running Job does, so no timeout applies. */
  hasNoDeadline?: boolean;
  /** It is a step in the plan of Argo Rollouts or Flagger. */
  isPlanned?: boolean;
  abort?: Abort;
  /** It is the failure of the Helm release that the workload is in, which may have left it an earlier image. */
  isOfRelease?: boolean;
}

/** Argo Rollouts, Flagger or Flux has given a revision up. */
export interface Abort {
  /** The command that has it try again. */
  retry: string;
  /** What the names of the revision's pods began with. */
  podsOf: string;
  /** The object whose Events say why, where no status does. */
  reportedOn?: { kind: string; name: string };
  /** Events before this are about another revision. */
  since?: string;
  at?: string;
  isByDeadline?: boolean;
  /** The deadline was for many objects, and nothing says that this one missed it. */
  isUnattributed?: boolean;
  /** Neither the revision's containers nor its checks were at fault. */
  isBlameless?: boolean;
}

/** Anything that keeps pods running from a template. */
export interface Workload {
  kind: string;
  namespace: string;
  name: string;
  /** Its own, not its pods'. */
  labels?: Labels;
  template: PodTemplate;
  /** Terminating, evicted and finished pods do not count, except for the pods that a Job completed. */
  pods: Pod[];
  terminating: Pod[];
  /** Those of its pods that were made from an earlier template. Absent where only their images tell. */
  outdated?: Pod[];
  selector?: LabelSelector;
  /** Absent once its controller has finished rolling out. */
  unfinished?: Obstacle;
  /** It replaces no pod until someone resumes it. */
  paused?: boolean;
  /** Why its deployer would take up no write, where that is not `paused`. */
  halted?: Problem;
  /** Argo Rollouts or Flagger deploys it. */
  isProgressive?: boolean;
  /** Its pods of the revision that was last promoted, to which such a deployer falls back. */
  stable?: Pod[];
  /** The Flux HelmRelease that deploys it. */
  release?: { namespace?: string; name: string };
  /** Pods of earlier revisions that get no traffic, and are kept for a quick way back. */
  retired?: Pod[];
  /** Why pods that another controller may run from its template cannot be judged. */
  unseen?: Problem;
  /** A pod may be gone before the next has its image, so a pull is downtime. */
  pullIsDowntime?: boolean;
  /** A write by itself stops a pod before the next starts, so a pull that fails is an outage. */
  stopsPodsFirst?: boolean;
  /** It changes the images of pods that exist, so a pod's spec says nothing of what it was started from. */
  updatesInPlace?: boolean;
  /** A CronJob's Jobs, or a Job itself: those that have ended in the order that they did, then those that run. */
  jobs?: JobRun[];
}

export interface JobRun {
  uid: string;
  hasEnded: boolean;
  /** Read only for two Jobs of the present template: the last to end, and the newest that runs. */
  evidence?: Pick<Workload, 'pods' | 'terminating' | 'unfinished' | 'selector'>;
}

export interface OwnedPods {
  owned: Pod[];
  /** Whether one was made from the present template. Absent where only its images tell. */
  isCurrent?(pod: Pod): boolean;
}

/**
 * The last few Jobs to have ended, of any revision, as a write may bring an earlier one back. For an attempt that
 * writes or retries: one that only looks would take a CronJob that has just failed for one that has not run.
 */
export function endedJobs(workloads: readonly Workload[]): string[] {
  return workloads.flatMap(({ jobs = [] }) => jobs.flatMap(({ uid, hasEnded }) => (hasEnded ? [uid] : [])).slice(-5));
}

export type WorkloadSlot = { workload: Workload; slot: Slot };

export function slotsOf(spec: PodSpec): Slot[] {
  const containers = (list: 'containers' | 'initContainers'): Slot[] =>
    (spec[list] ?? []).map((container, index) => ({
      name: container.name,
      role: list === 'containers' ? 'container' : container.restartPolicy === 'Always' ? 'sidecar' : 'init',
      image: container.image ?? '',
      path: [list, index, 'image'],
      container,
    }));
  const volumes = (spec.volumes ?? []).flatMap(({ name, image }, index): Slot[] =>
    image
      ? [{ name, role: 'volume', image: image.reference ?? '', path: ['volumes', index, 'image', 'reference'] }]
      : [],
  );
  return [...containers('containers'), ...containers('initContainers'), ...volumes];
}

/** A volume may share its name with a container. */
export function slotId({ name, role }: Slot): string {
  return role === 'volume' ? `volume/${name}` : name;
}

/** The pod's own copy of a template's slot. Containers are matched by name, never by position. */
export function slotInPod(pod: Pod, slot: Slot): Slot | undefined {
  return slotsOf(pod.spec).find((candidate) => slotId(candidate) === slotId(slot));
}

export function statusesOf({ status }: Pod): ContainerStatus[] {
  return [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
}

export function statusOf(pod: Pod, slot: Slot): ContainerStatus | undefined {
  return slot.role === 'volume' ? undefined : statusesOf(pod).find(({ name }) => name === slot.name);
}

/** Whether the pod was given the template's image. Admission may have moved it to a mirror, or added a digest. */
export function hasImageOf(pod: Pod, slot: Slot): boolean {
  const image = slotInPod(pod, slot)?.image;
  if (image === slot.image || image === undefined) return image !== undefined;
  const [ours, theirs] = [splitReference(slot.image), splitReference(image)];
  if (ours.digest) return ours.digest === theirs.digest;
  const sameTag = (ours.tag ?? 'latest') === (theirs.tag ?? 'latest') || (!theirs.tag && !!theirs.digest);
  return sameTag && baseNameOf(slot.image) === baseNameOf(image);
}

export function hasImagesOf(pod: Pod, template: PodTemplate): boolean {
  return slotsOf(template.spec).every((slot) => hasImageOf(pod, slot));
}

export function isOutdated(pod: Pod, { outdated, template }: Pick<Workload, 'outdated' | 'template'>): boolean {
  return outdated?.includes(pod) ?? !hasImagesOf(pod, template);
}

/** The image of another repository that a pod of the present template was given in place of the slot's. */
export function rewrittenImage(pod: Pod, slot: Slot, workload: Workload): string | undefined {
  const image = slotInPod(pod, slot)?.image;
  if (!image || image === slot.image || isOutdated(pod, workload)) return undefined;
  return sameRepository(image, slot.image) ? undefined : image;
}

export function isLive(pod: Pod): boolean {
  return !isFinished(pod) && !pod.metadata.deletionTimestamp;
}

export function isFinished({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

export function isReady(pod: Pod): boolean {
  return pod.status.phase === 'Succeeded' || isTrue(pod.status.conditions, 'Ready');
}

/** It has pods, and each is Ready and made from the present template. */
export function hasOnlyReadyPods(workload: Workload): boolean {
  return workload.pods.length > 0 && workload.pods.every((pod) => isReady(pod) && !isOutdated(pod, workload));
}

/** Of two that weigh the same, one that can time out comes first. */
export function heaviest(obstacles: readonly (Obstacle | undefined)[]): Obstacle | undefined {
  const rank = ({ weight, hasNoDeadline }: Obstacle): number => weights.indexOf(weight) - (hasNoDeadline ? 0.5 : 0);
  return obstacles.filter((obstacle) => obstacle !== undefined).sort((a, b) => rank(b) - rank(a))[0];
}

/** `deployment/api`, as kubectl takes it. */
export function nameOf({ kind, name }: { kind: string; name: string }): string {
  return `${kind.toLowerCase()}/${name}`;
}

export function pullSecretNames({ imagePullSecrets = [] }: Pick<PodSpec, 'imagePullSecrets'>): string[] {
  return imagePullSecrets.flatMap(({ name }) => (name ? [name] : []));
}

/** How often its spec was edited, as by an update in place. */
export const editCountOf = (pod: Pod): number => (pod.metadata.generation ?? 1) - 1;
