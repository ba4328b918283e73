import { orRefusal, Refusal } from '../../../base/problem.ts';
import { isPassingFault } from '../../../clients/kube/errors.ts';
import { argoRollouts, canaries } from '../../../clients/kube/progressive-kinds.ts';
import type { Resource } from '../../../clients/kube/resource.ts';
import { selects } from '../../../model/api/selector.ts';
import { checkTargetSpec, namedTarget } from '../../../model/api/target.ts';
import type { ObjectName } from '../../../model/edit/wanted.ts';
import type { Member } from '../../../ports/group.ts';
import {
  type GroupContext,
  kindsOf,
  mayBeMember,
  openMember,
  openMembers,
  type Selected,
  selectObjects,
} from './members.ts';
import { usesAnyImage } from './observation.ts';
import { observeMember } from './target.ts';

/** Finds the objects that two rollouts would both write. */

const refersToWorkloads = ({ kind }: Resource): boolean => kind === argoRollouts.kind || kind === canaries.kind;

/** Only what may be that object or refer to it, so that its rollout is not woken by each change of the group. */
async function selectedFor(context: GroupContext, kinds: readonly Resource[], only: ObjectName): Promise<Selected[]> {
  const { cluster, namespace, spec } = context;
  const resource = kinds.find(({ kind }) => kind === only.kind);
  const object = resource && (await cluster.read.get(resource, only));
  if (object && mayBeMember(object) && selects(spec.target.selector, object.metadata.labels))
    return [{ resource, object }];
  return selectObjects(cluster, kinds.filter(refersToWorkloads), namespace, spec);
}

async function openAll(context: GroupContext, only?: ObjectName): Promise<Member[]> {
  const { cluster, namespace, spec } = context;
  checkTargetSpec(spec.target);
  const named = namedTarget(spec.target);
  if (named) return [await openMember({ ...context, spec: { ...spec, target: named } })];
  const kinds = await kindsOf(context);
  const selected = await (only ? selectedFor(context, kinds, only) : selectObjects(cluster, kinds, namespace, spec));
  return openMembers(context, selected);
}

/** A fault that may pass is thrown, as it says nothing of a claim. */
async function unlessRefused<T>(work: Promise<T>): Promise<T | undefined> {
  const result = await orRefusal(work);
  if (isPassingFault(result)) throw result;
  return result instanceof Refusal ? undefined : result;
}

/** A rollout that names an object claims all of it. A group claims the members that use its images, or that may. */
async function isClaimed({ cluster, spec }: GroupContext, member: Member): Promise<boolean> {
  if (!spec.target.selector) return true;
  const observed = await unlessRefused(observeMember(member, cluster));
  return observed?.some(({ observation }) => usesAnyImage(observation, spec.images)) ?? true;
}

/** The title of an object that both claim. A rollout whose target cannot be opened writes nothing, and claims nothing. */
export async function sharedObject(own: GroupContext, other: GroupContext): Promise<string | undefined> {
  const [first, second] = own.spec.target.selector ? [other, own] : [own, other];
  const firstMembers = (await unlessRefused(openAll(first))) ?? [];
  if (firstMembers.length === 0) return undefined;
  const only = first.spec.target.selector ? undefined : firstMembers[0]?.object;
  const secondMembers = (await unlessRefused(openAll(second, only))) ?? [];
  for (const member of firstMembers) {
    const same = secondMembers.find(({ title }) => title === member.title);
    if (same && (await isClaimed(first, member)) && (await isClaimed(second, same))) return member.title;
  }
  return undefined;
}
