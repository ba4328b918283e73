import { allInOrder, uniqueBy } from '../../../base/collections.ts';
import { stableJson } from '../../../base/json.ts';
import { invalidArgument, orLastingRefusal, Refusal, refusedWith } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { isFluxDeployer } from '../../../clients/flux/chain.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import type { GroupTarget, Member, ObservedMember } from '../../../ports/group.ts';
import { forMember, sharesOf } from '../../group-places.ts';
import { followLive, planLive } from './live-plan.ts';
import {
  emptyGroup,
  type GroupContext,
  kindsOf,
  type OpenTarget,
  openMembers,
  selectObjects,
  unlessGone,
} from './members.ts';
import { observationOf, usesAnyImage } from './observation.ts';

/** Nothing for a member that has gone, or for a deployer with no workload, which uses no image. */
export async function observeMember(member: Member, cluster: Cluster): Promise<ObservedMember[]> {
  const { target, object } = member;
  const observing = target.observe(cluster).then((observation) => ({ ...member, observation }));
  if (!target.resource) return [await observing];
  try {
    return await unlessGone(cluster, target.resource, object, observing);
  } catch (error) {
    if (isFluxDeployer(target.resource) && refusedWith(error, 'ImageNotInTarget')) return [];
    throw error;
  }
}

async function observeAll(members: readonly Member[], cluster: Cluster): Promise<ObservedMember[]> {
  return (await allInOrder(members.map((member) => forMember(member, observeMember(member, cluster))))).flat();
}

/** Where the members disagree, only those that use the images count. */
async function isWrittenInGit({ cluster, spec }: GroupContext, members: readonly Member[]): Promise<boolean> {
  const ask = async ({ target }: Member): Promise<boolean> => (await target.isWrittenInGit?.()) ?? false;
  const answers = await allInOrder(members.map((member) => orLastingRefusal(ask(member))));
  if (!answers.some((answer) => answer instanceof Refusal || answer !== answers[0])) return answers[0] === true;
  const users = (await observeAll(members, cluster)).filter(({ observation }) =>
    usesAnyImage(observation, spec.images),
  );
  const [inGit, live]: [string[], string[]] = [[], []];
  for (const member of users) ((await forMember(member, ask(member))) ? inGit : live).push(member.title);
  if (inGit.length === 0 || live.length === 0) return inGit.length > 0;
  const cause = `target.selector chooses ${listed(inGit)}, which Flux deploys from Git, and ${listed(live)}, which it does not. One write cannot change both.`;
  throw invalidArgument(cause, 'Give each a rollout of its own, with a narrower selector.');
}

/** Each is in the status a dozen times, with the history, and etcd takes 1.5 MiB. */
const mostMembers = 150;

/** The objects that a selector chooses. Each look finds them anew, and `open` opens each as a target of its own. */
export async function groupTarget(context: GroupContext, open?: OpenTarget): Promise<GroupTarget> {
  const { namespace, spec } = context;
  const kinds = await kindsOf(context);
  const membersIn = async (cluster: Cluster): Promise<Member[]> => {
    const selected = await selectObjects(cluster, kinds, namespace, spec);
    if (selected.length > mostMembers) {
      const cause = `target.selector matches ${selected.length} objects, and a group may have ${mostMembers}.`;
      throw invalidArgument(cause, 'Narrow the selector, and give the rest another rollout.');
    }
    const members = await openMembers(context, selected, open);
    if (members.length === 0) throw emptyGroup(kinds, namespace, spec.target);
    return members;
  };
  const opened = await membersIn(context.cluster);
  let observed: ObservedMember[] = [];
  return {
    resource: spec.target.kind ? kinds[0] : undefined,
    members: () => observed,
    async observe(cluster) {
      const members = await observeAll(await membersIn(cluster), cluster);
      const observation = observationOf(members, spec.images, cluster);
      observed = members;
      return observation;
    },
    planLive: (moves) => planLive(observed, moves),
    followLive: opened.some(({ target }) => target.followLive) ? (attempt) => followLive(observed, attempt) : undefined,
    isWrittenInGit: () => isWrittenInGit(context, opened),
    async warnings(all) {
      const found = sharesOf(observed, all).map(
        async ({ member: { target, observation }, moves }) => (await target.warnings?.(moves, observation)) ?? [],
      );
      return uniqueBy((await allInOrder(found)).flat(), stableJson);
    },
  };
}
