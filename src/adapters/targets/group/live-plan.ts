import { allInOrder, uniqueBy } from '../../../base/collections.ts';
import { stableJson } from '../../../base/json.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { heaviest } from '../../../model/diagnose/workload.ts';
import type { ObservedMember } from '../../../ports/group.ts';
import type { Delivery, LivePlan, Move } from '../../../ports/target.ts';
import { attemptOf, forMember, isBehind, sharesOf } from '../../group-places.ts';

/** A live write to a group is one patch for each member that changes. */

export async function planLive(members: readonly ObservedMember[], all: readonly Move[]): Promise<LivePlan> {
  const plans = await allInOrder(
    sharesOf(members, all).map(({ member, moves }) =>
      forMember(member, member.target.planLive(moves, member.observation)),
    ),
  );
  return {
    patches: plans.flatMap(({ patch }) => patch ?? []),
    edits: plans.flatMap(({ edits }) => edits),
    moves: plans.flatMap(({ moves = [] }) => moves),
    unasked: plans.flatMap(({ unasked = [] }) => unasked),
    warnings: uniqueBy(
      plans.flatMap(({ warnings }) => warnings),
      stableJson,
    ),
  };
}

const notSynced: Delivery['obstacle'] = {
  weight: 'slow',
  problem: { reason: 'NotSynced', cause: 'The group does not hold the write yet.', fix: 'Check whatever deploys it.' },
};

const isUndone = ({ obstacle: { problem } }: Delivery): boolean =>
  problem.reason === 'WriteReverted' || problem.reason === 'Overridden';

/** Any member's write may have been undone. Only one that lacks the images has anything else in its way. */
export async function followLive(members: readonly ObservedMember[], attempt: Attempt): Promise<Delivery> {
  const follow = async (member: ObservedMember): Promise<Delivery[]> => {
    const own = attemptOf(member, attempt);
    const delivery = own.changes?.length ? await member.target.followLive?.(own, member.observation) : undefined;
    return delivery && (isUndone(delivery) || delivery.isUnknown || isBehind(member, attempt)) ? [delivery] : [];
  };
  const deliveries = (await allInOrder(members.map(follow))).flat();
  return (
    deliveries.find(isUndone) ?? {
      obstacle: heaviest(deliveries.map(({ obstacle }) => obstacle)) ?? notSynced,
      isUnknown: deliveries.some(({ isUnknown }) => isUnknown),
    }
  );
}
