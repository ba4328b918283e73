import { allInOrder, uniqueBy } from '../../../base/collections.ts';
import { Refusal, refusedWith } from '../../../base/problem.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { serves } from '../../../clients/kube/discovery.ts';
import { argoRollouts, canaries } from '../../../clients/kube/progressive-kinds.ts';
import { groupOf, qualifiedName, type Resource } from '../../../clients/kube/resource.ts';
import { controllerOf, type KubeObject } from '../../../model/api/objects.ts';
import type { RolloutSpec } from '../../../model/api/rollout-spec.ts';
import { formatSelector } from '../../../model/api/selector.ts';
import type { TargetSpec } from '../../../model/api/target.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import { nameOf } from '../../../model/diagnose/workload.ts';
import { workloadKinds } from '../../../observe/workloads.ts';
import type { Member } from '../../../ports/group.ts';
import type { Target, TargetContext } from '../../../ports/target.ts';
import { openTarget, resourceOfKind } from '../kinds.ts';

/** Finds the objects that a selector chooses. */

export interface GroupContext extends Omit<TargetContext, 'spec'> {
  spec: RolloutSpec;
}

export type OpenTarget = (context: TargetContext) => Promise<Target>;

export interface Selected {
  resource: Resource;
  object: KubeObject;
}

/** The kinds that a group is chosen from. */
export async function kindsOf({ cluster, services, spec }: Omit<GroupContext, 'namespace'>): Promise<Resource[]> {
  const { kind, apiVersion } = spec.target;
  if (kind) return [await resourceOfKind(cluster.api, services, { kind, apiVersion })];
  const builtIn = workloadKinds.map(({ resource }) => resource);
  return (await serves(cluster.api, argoRollouts)) ? [...builtIn, argoRollouts] : builtIn;
}

/** Flagger's primary is judged with the workload that it copies. Any other owner is for the plan to name. */
export function mayBeMember(object: KubeObject): boolean {
  const owner = controllerOf(object);
  const isCopy = owner?.kind === canaries.kind && groupOf(owner) === groupOf(canaries);
  return !isCopy && !object.metadata.deletionTimestamp;
}

/** A kind that may not be listed may hold a member, so it is never passed over. */
export async function selectObjects(
  { read }: Cluster,
  kinds: readonly Resource[],
  namespace: string | undefined,
  { target }: Pick<RolloutSpec, 'target'>,
): Promise<Selected[]> {
  const list = async (resource: Resource): Promise<Selected[]> => {
    const objects = await read.list(resource, namespace, target.selector).catch((error: unknown) => {
      if (target.kind || !refusedWith(error, 'Forbidden')) throw error;
      const cause = `The group may have a ${resource.kind}, and those cannot be listed. target.kind, or --kind, narrows it to one kind. ${error.problem.cause}`;
      throw new Refusal({ ...error.problem, cause });
    });
    return objects.filter(mayBeMember).map((object) => ({ resource, object }));
  };
  return (await allInOrder(kinds.map(list))).flat();
}

export function emptyGroup(kinds: readonly Resource[], namespace: string | undefined, target: TargetSpec): Refusal {
  const names = kinds.map(({ kind }) => kind);
  const which = names.length > 1 ? `${names.slice(0, -1).join(', ')} or ${names.at(-1)}` : names.join('');
  const cause = `target.selector, ${formatSelector(target.selector)}, matches no ${which} in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`;
  const fix = `See the labels that they have: ${kubectl.listWorkloadLabels(namespace, kinds.map(qualifiedName))}`;
  return new Refusal({ reason: 'TargetNotFound', cause, fix });
}

/** Nothing where the object has gone since it was listed. What it refers to must be there. */
export async function unlessGone<T>(
  { read }: Cluster,
  resource: Resource,
  named: { namespace?: string; name: string },
  work: Promise<T>,
): Promise<T[]> {
  try {
    return [await work];
  } catch (error) {
    if (refusedWith(error, 'TargetNotFound') && !(await read.get(resource, named))) return [];
    throw error;
  }
}

/** Opens one object with the rest of a rollout's spec. */
export async function openMember(context: TargetContext, open: OpenTarget = openTarget): Promise<Member> {
  const { namespace, spec } = context;
  const target = await open(context);
  const object = { kind: target.resource?.kind ?? spec.target.kind, namespace, name: target.name ?? spec.target.name };
  return { object, title: nameOf(object), context, target };
}

/** By their titles. A Deployment and the Rollout or Canary that refers to it are one member. */
export async function openMembers(
  context: GroupContext,
  selected: readonly Selected[],
  open?: OpenTarget,
): Promise<Member[]> {
  const opening = selected.map(({ resource, object: { metadata } }) => {
    const target = { apiVersion: resource.apiVersion, kind: resource.kind, name: metadata.name };
    const member = openMember({ ...context, spec: { ...context.spec, target } }, open);
    return unlessGone(context.cluster, resource, metadata, member);
  });
  const members = uniqueBy((await allInOrder(opening)).flat(), ({ title }) => title);
  return members.sort((a, b) => (a.title < b.title ? -1 : 1));
}
