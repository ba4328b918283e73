import { listed, sentence } from '../../base/text.ts';
import { conditionOf, type Pod, type PodTemplate, type WorkloadObject } from '../api/objects.ts';
import * as kubectl from '../commands/kubectl.ts';
import { splitReference } from '../image/reference.ts';
import { containerObstacle } from './pod.ts';
import { hasImageOf, isOutdated, isReady, nameOf, type Obstacle, type Slot, slotsOf, statusOf } from './workload.ts';

export interface ProgressFacts {
  kind: string;
  object: WorkloadObject;
  template: PodTemplate;
  pods: Pod[];
  outdated?: Pod[];
}

/** Each gives what keeps a rollout from being finished, or nothing once it is. */
export type Progress = (facts: ProgressFacts) => Obstacle | undefined;

const namespaceOf = ({ object }: ProgressFacts): string | undefined => object.metadata.namespace;
const title = ({ kind, object }: ProgressFacts): string => `${kind} ${object.metadata.name}`;
const ref = ({ kind, object }: ProgressFacts): string => nameOf({ kind, name: object.metadata.name });
const names = (pods: Pod[]): string[] => pods.map(({ metadata }) => metadata.name).sort();
const isBroken = (pod: Pod): boolean =>
  !isReady(pod) && slotsOf(pod.spec).some((slot) => containerObstacle(pod, slot, { now: 0 }));

/** A pod that was made from a bare tag may run the very digest that is pinned now. */
function runsImageOf(pod: Pod, slot: Slot): boolean {
  const { digest } = splitReference(slot.image);
  return (
    hasImageOf(pod, slot) || (digest !== undefined && statusOf(pod, slot)?.imageID?.endsWith(`@${digest}`) === true)
  );
}

export function runsImagesOf(pod: Pod, { spec }: PodTemplate): boolean {
  return slotsOf(spec).every((slot) => runsImageOf(pod, slot));
}

/** A pod of an older revision may stay, if it has the images and works. */
function outdatedPods(facts: ProgressFacts): Pod[] {
  return facts.pods.filter((pod) => isOutdated(pod, facts) && (!runsImagesOf(pod, facts.template) || isBroken(pod)));
}

function rolling(facts: ProgressFacts, detail: string): Obstacle {
  const subject = { kind: facts.kind, name: facts.object.metadata.name };
  const cause = `${title(facts)} is rolling out: ${detail}.`;
  const fix = kubectl.rollout(namespaceOf(facts), 'status', ref(facts));
  return { weight: 'slow', subject, problem: { reason: 'RollingOut', cause, fix } };
}

export function isObserved({ metadata, status }: WorkloadObject): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

function unobserved(facts: ProgressFacts): Obstacle | undefined {
  return isObserved(facts.object) ? undefined : rolling(facts, 'its controller has not seen the latest spec');
}

function counted(facts: ProgressFacts, wanted: number, updated: number, available: number): Obstacle | undefined {
  if (updated < wanted) return rolling(facts, `${updated} of ${wanted} pods are new`);
  return available < wanted ? rolling(facts, `${available} of ${wanted} pods are available`) : undefined;
}

function onDelete(facts: ProgressFacts): Obstacle | undefined {
  const outdated = outdatedPods(facts);
  const old = names(outdated);
  if (old.length === 0) return undefined;
  // Deleting a pod that serves, while another is down, could leave none.
  const first = [...old, ...names(outdated.filter((pod) => !isReady(pod)))].slice(-1);
  const cause = `${title(facts)} updates OnDelete, so the old revision stays in ${listed(old)} until deleted.`;
  const fix = `Delete them one at a time, starting with: ${kubectl.remove(namespaceOf(facts), 'pod', first)}`;
  return { weight: 'held', problem: { reason: 'ManualRollout', cause, fix } };
}

export function pausedProblem(workload: { kind: string; name: string; namespace?: string }): Obstacle['problem'] {
  const cause = `${workload.kind} ${workload.name} is paused, so it replaces no pod.`;
  return { reason: 'TargetPaused', cause, fix: kubectl.rollout(workload.namespace, 'resume', nameOf(workload)) };
}

export const deploymentProgress: Progress = (facts) => {
  const { metadata, spec, status = {} } = facts.object;
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status;
  const wanted = spec.replicas ?? 1;
  if (spec.paused) {
    if (outdatedPods(facts).length > 0)
      return { weight: 'held', problem: pausedProblem({ kind: facts.kind, ...metadata }) };
    return unobserved(facts) ?? counted(facts, wanted, replicas, availableReplicas);
  }
  const oldLeft = replicas > updatedReplicas ? rolling(facts, 'old pods are still to be stopped') : undefined;
  // Pods that the status counts and that were not found must not pass for no pods.
  const pending = counted(facts, wanted, Math.min(updatedReplicas, facts.pods.length), availableReplicas) ?? oldLeft;
  if (unobserved(facts) || !pending) return unobserved(facts);
  const fix = kubectl.describe(namespaceOf(facts), ref(facts));
  const refused = conditionOf(status.conditions, 'ReplicaFailure');
  if (refused?.status === 'True') {
    const cause = sentence(`${title(facts)} cannot make pods: ${refused.message}`);
    return { weight: 'stuck', problem: { reason: 'RolloutStuck', cause, fix } };
  }
  if (conditionOf(status.conditions, 'Progressing')?.reason !== 'ProgressDeadlineExceeded') return pending;
  const cause = `${title(facts)} has passed its progress deadline.`;
  return { ...pending, weight: 'stuck', problem: { reason: 'RolloutStuck', cause, fix } };
};

/** With ordered pods, Kubernetes waits for a broken pod to become Ready before it would replace it. */
function heldByOldRevision(facts: ProgressFacts, old: Pod[]): Obstacle | undefined {
  if (facts.object.spec.podManagementPolicy === 'Parallel') return undefined;
  const blocker = old.find(isBroken);
  if (!blocker) return undefined;
  const { name } = blocker.metadata;
  const cause = `Pod ${name} is on an older revision and does not start, and blocks the rollout until it is deleted.`;
  return {
    weight: 'held',
    problem: { reason: 'RolloutStuck', cause, fix: kubectl.remove(namespaceOf(facts), 'pod', [name]) },
  };
}

/** Judged by pods: a StatefulSet calls a partitioned rollout complete, and never ends an `OnDelete` one. */
export const statefulSetProgress: Progress = (facts) => {
  const { spec, status = {} } = facts.object;
  const wanted = spec.replicas ?? 1;
  const available = status.availableReplicas ?? status.readyReplicas ?? 0;
  if (unobserved(facts)) return unobserved(facts);
  if (spec.updateStrategy?.type === 'OnDelete')
    return onDelete(facts) ?? counted(facts, wanted, facts.pods.length, available);
  const partition = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  const position = ({ metadata }: Pod): number => Number(metadata.name.split('-').at(-1)) - (spec.ordinals?.start ?? 0);
  const due = facts.pods.filter(
    (pod) => position(pod) >= partition && pod.metadata.labels?.['controller-revision-hash'] !== status.updateRevision,
  );
  const pending = heldByOldRevision(facts, due) ?? counted(facts, wanted, facts.pods.length - due.length, available);
  const kept = names(outdatedPods(facts).filter((pod) => position(pod) < partition));
  if (pending || kept.length === 0) return pending;
  const patch = { spec: { updateStrategy: { rollingUpdate: { partition: 0 } } } };
  const cause = `${title(facts)} has partition ${partition}, which keeps the old revision in ${listed(kept)}.`;
  const fix = kubectl.patch(namespaceOf(facts), patch, ref(facts));
  return { weight: 'held', problem: { reason: 'ManualRollout', cause, fix } };
};

export const daemonSetProgress: Progress = (facts) => {
  const { spec, status = {} } = facts.object;
  const { desiredNumberScheduled = 0, updatedNumberScheduled = 0, numberAvailable = 0 } = status;
  if (unobserved(facts)) return unobserved(facts);
  if (spec.updateStrategy?.type !== 'OnDelete') {
    return counted(facts, desiredNumberScheduled, updatedNumberScheduled, numberAvailable);
  }
  return onDelete(facts) ?? counted(facts, desiredNumberScheduled, facts.pods.length, numberAvailable);
};
