import { uniqueBy } from '../base/collections.ts';
import { pods, replicaSets } from '../clients/kube/builtin.ts';
import { unlessStatus } from '../clients/kube/errors.ts';
import type { Reader } from '../clients/kube/reader.ts';
import type { KubeObject, LabelSelector, Pod, WorkloadObject } from '../model/api/objects.ts';
import { conditionOf, controllerOf } from '../model/api/objects.ts';
import { selects } from '../model/api/selector.ts';
import { podObstacle } from '../model/diagnose/pod.ts';
import { isLive, type OwnedPods } from '../model/diagnose/workload.ts';

/** None without the right to list them. */
export async function selectedReplicaSets(
  read: Reader,
  namespace: string | undefined,
  selector: LabelSelector | undefined,
): Promise<WorkloadObject[]> {
  return (await unlessStatus(read.list(replicaSets, namespace, selector), 403)) ?? [];
}

/** Whether the pod's ReplicaSet belongs to the owner, if it is one of these. */
export function descendsFrom(pod: Pod, owner: KubeObject, sets: readonly WorkloadObject[]): boolean | undefined {
  const { name, uid } = controllerOf(pod) ?? {};
  const set = sets.find(({ metadata }) => metadata.name === name);
  return set && set.metadata.uid === uid && controllerOf(set)?.uid === owner.metadata.uid;
}

function isNamedAfter(pod: Pod, { metadata }: KubeObject): boolean {
  const hash = pod.metadata.labels?.['pod-template-hash'] ?? '';
  return controllerOf(pod)?.name === `${metadata.name.slice(0, 252 - hash.length)}-${hash}`;
}

/**
 * ReplicaSets outnumber Deployments tenfold, so they are read only where names and counts leave doubt: about whose
 * a pod is, or about the revision of one that is in trouble.
 */
function leaveDoubt(deployment: WorkloadObject, live: Pod[]): boolean {
  const { replicas = 0, updatedReplicas = 0 } = deployment.status ?? {};
  if (!live.every((pod) => isNamedAfter(pod, deployment))) return true;
  if (updatedReplicas === replicas) return live.length !== replicas;
  return live.some((pod) => (podObstacle(pod, { now: Date.now() })?.weight ?? 'slow') !== 'slow');
}

/** A Deployment's pods. Selectors may overlap, and a ReplicaSet of any name may have been adopted. */
export async function deploymentPods(deployment: WorkloadObject, selected: Pod[], read: Reader): Promise<OwnedPods> {
  const { metadata, spec, status = {} } = deployment;
  const candidates = selected.filter((pod) => controllerOf(pod)?.kind === 'ReplicaSet');
  const hasDoubt = leaveDoubt(deployment, candidates.filter(isLive));
  const sets = hasDoubt ? await selectedReplicaSets(read, metadata.namespace, spec.selector) : [];
  const own = sets.filter((set) => controllerOf(set)?.uid === metadata.uid);
  for (const { spec: adopted } of own.filter((set) => !selects(spec.selector, set.spec.selector?.matchLabels))) {
    candidates.push(...(await read.list(pods, metadata.namespace, adopted.selector)));
  }
  const revisionOf = (set: KubeObject): number =>
    Number(set.metadata.annotations?.['deployment.kubernetes.io/revision'] ?? 0);
  // For someone who may not list them, the condition's message names the newest.
  const announced = /"(.+)"/.exec(conditionOf(status.conditions, 'Progressing')?.message ?? '')?.[1];
  const newest = own.sort((a, b) => revisionOf(b) - revisionOf(a))[0]?.metadata.name ?? announced;
  const isInNewest = (pod: Pod): boolean => controllerOf(pod)?.name === newest;
  const owned = uniqueBy(candidates, (pod) => pod.metadata.name).filter(
    (pod) => descendsFrom(pod, deployment, sets) ?? (isNamedAfter(pod, deployment) || isInNewest(pod)),
  );
  if (!status.updatedReplicas) return { owned, isCurrent: () => false };
  if (hasDoubt && newest) return { owned, isCurrent: isInNewest };
  return { owned, isCurrent: status.updatedReplicas === status.replicas ? () => true : undefined };
}
