import { isPuller } from '../adapters/pullers/pull-pod.ts';
import { groupBy } from '../base/collections.ts';
import { ifAvailable, orRefusal, Refusal, refusedWith } from '../base/problem.ts';
import { pods, replicaSets } from '../clients/kube/builtin.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { serves } from '../clients/kube/discovery.ts';
import { isPassingFault, unlessStatus } from '../clients/kube/errors.ts';
import { argoRollouts } from '../clients/kube/progressive-kinds.ts';
import type { Resource } from '../clients/kube/resource.ts';
import { controllerOf, type KubeObject, oldestFirst, type Pod } from '../model/api/objects.ts';
import { primaryName } from '../model/diagnose/flagger.ts';
import { isFinished, isLive, slotsOf, type Workload } from '../model/diagnose/workload.ts';
import { readRollout, rolloutNameOf } from '../observe/progressive/argo-rollout.ts';
import { servingWorkloads } from '../observe/progressive/serving.ts';
import { jobKind, workloadKinds } from '../observe/workloads.ts';

export interface Entry {
  workload: Workload;
  /** What holds its labels and annotations: its own object, or a pod where the owner is unknown. */
  object: KubeObject;
}

export interface Inventory {
  entries: Entry[];
  /** Kinds that may not be listed. Their pods are still checked, under their owner's name. */
  unlisted: Resource[];
}

/** Pods with no known template. They count as replicas only where they ask for the same images. */
export function workloadOfPods({ kind, name }: { kind: string; name: string }, members: [Pod, ...Pod[]]): Workload {
  const [{ metadata, spec }] = members;
  const template = { spec: { ...spec, nodeName: undefined } };
  return { kind, name, namespace: metadata.namespace ?? '', template, pods: members.filter(isLive), terminating: [] };
}

async function topOwner(cluster: Cluster, pod: Pod): Promise<{ kind: string; name: string }> {
  const { name, namespace } = pod.metadata;
  const owner = controllerOf(pod) ?? pod.metadata.ownerReferences?.[0];
  if (!owner || owner.kind === 'Node') return { kind: 'Pod', name };
  if (owner.kind !== 'ReplicaSet') return owner;
  const replicaSet = await ifAvailable(cluster.read.get(replicaSets, { namespace, name: owner.name }));
  return (replicaSet && controllerOf(replicaSet)) ?? owner;
}

async function strays(cluster: Cluster, unclaimed: Pod[]): Promise<Entry[]> {
  const owned = await Promise.all(
    unclaimed.toSorted(oldestFirst).map(async (pod) => ({ pod, owner: await topOwner(cluster, pod) })),
  );
  const groups = groupBy(owned, ({ pod, owner }) =>
    [pod.metadata.namespace, owner.kind, owner.name, ...slotsOf(pod.spec).map(({ image }) => image)].join(' '),
  );
  return [...groups.values()].map(([first, ...rest]) => ({
    workload: workloadOfPods(first.owner, [first.pod, ...rest.map(({ pod }) => pod)]),
    object: first.pod,
  }));
}

/** The Argo Rollouts with a template of their own. Any other comes with the Deployment that it refers to. */
async function rolloutEntries(
  { api, read }: Cluster,
  namespace: string | undefined,
  allPods: Pod[],
  unlisted: Resource[],
): Promise<Entry[]> {
  const listing = (await serves(api, argoRollouts))
    ? await unlessStatus(read.list(argoRollouts, namespace), 403, 404)
    : [];
  if (!listing && allPods.some(rolloutNameOf)) unlisted.push(argoRollouts);
  const own = (listing ?? []).filter(({ spec }) => !spec?.workloadRef && spec?.template?.spec?.containers);
  return Promise.all(own.map(async (object) => ({ object, workload: await readRollout(read, object) })));
}

/** Flagger's copy is judged with the workload that it is a copy of. */
function withoutPrimaries(entries: Entry[]): Entry[] {
  const key = ({ namespace, kind }: Workload, name: string): string => `${namespace} ${kind} ${name}`;
  const targets = entries
    .map(({ workload }) => workload)
    .filter(({ isProgressive, kind }) => isProgressive && kind !== 'Rollout');
  const copies = new Set(targets.map((target) => key(target, primaryName(target.name))));
  return entries.filter(({ workload }) => !copies.has(key(workload, workload.name)));
}

/** Every workload of a namespace, or of all, with each pod that counts in exactly one of them. */
export async function takeInventory(cluster: Cluster, namespace: string | undefined): Promise<Inventory> {
  const kinds = [...workloadKinds, jobKind];
  const [allPods, listings] = await Promise.all([
    cluster.read.list(pods, namespace),
    Promise.all(kinds.map(({ resource }) => orRefusal(cluster.read.list(resource, namespace)))),
  ]);
  const inventory: Inventory = { entries: [], unlisted: [] };
  const claimed = new Set<Pod>();
  const add = (entry: Entry): void => {
    const { pods, retired = [] } = entry.workload;
    inventory.entries.push(entry);
    for (const pod of [...pods, ...retired]) claimed.add(pod);
  };
  for (const [position, kind] of kinds.entries()) {
    const listing = listings[position] ?? [];
    if (listing instanceof Refusal && !refusedWith(listing, 'Forbidden')) throw listing;
    if (listing instanceof Refusal) inventory.unlisted.push(kind.resource);
    for (const object of listing instanceof Refusal ? [] : listing) {
      if (isPuller(object)) continue;
      const workloads = await orRefusal(servingWorkloads(cluster, kind, object));
      // Left out, a Canary's target would leave its primary to pass for current.
      if (isPassingFault(workloads)) throw workloads;
      if (workloads instanceof Refusal) continue;
      // A CronJob speaks for its newest Job, and its finished ones are history.
      const isSpokenFor = (pod: Pod): boolean => claimed.has(pod) || isFinished(pod);
      const isScheduled = object.metadata.ownerReferences?.some((owner) => owner.kind === 'CronJob');
      if (isScheduled && workloads.every(({ pods }) => pods.every(isSpokenFor))) continue;
      for (const workload of workloads) add({ workload, object });
    }
  }
  for (const entry of await rolloutEntries(cluster, namespace, allPods, inventory.unlisted)) add(entry);
  inventory.entries = withoutPrimaries(inventory.entries);
  const unclaimed = allPods.filter((pod) => !claimed.has(pod) && isLive(pod) && !isPuller(pod));
  inventory.entries.push(...(await strays(cluster, unclaimed)));
  return inventory;
}
