import { unique, uniqueBy } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import type { ImageVersion, RolloutStatus } from '../../model/api/rollout-status.ts';
import { approvedDigests, withApprovals } from '../../model/gates/approval.ts';
import { describeRestriction, isPause } from '../../model/gates/freeze.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { isMove } from '../rules/earlier-versions.ts';
import { stateFrom } from '../stored-state.ts';
import { restrictionNotice, restrictionsOf, waitOrEnd } from './restrictions.ts';
import { digestMeant, named, outlookOnceApproved, pendingVersions, type Steering, unchanged } from './steer.ts';

/** A freeze also holds neighbours, and a digest that was written before, which need no approval. */
function heldVersions(status: RolloutStatus): ImageVersion[] {
  const { changes = [], neighbours = [] } = stateFrom(status).candidate ?? {};
  const moved = [...changes.filter(isMove), ...neighbours].flatMap(({ to, digest }) =>
    digest ? { image: to, digest } : [],
  );
  return uniqueBy([...pendingVersions(status), ...moved], ({ digest = '' }) => digest);
}

/** Lets exact digests past the freezes that allow it, and approves them. It passes no other gate. */
export function hotfixing(rollout: ImageRollout, given: readonly string[], reason: string): Steering {
  const { metadata, spec, status = {} } = rollout;
  const restrictions = restrictionsOf(rollout);
  const strict = restrictions.find((restriction) => !isPause(restriction) && !restriction.allowsHotfixes);
  if (strict) throw new Refusal({ reason: 'Frozen', cause: describeRestriction(strict), fix: waitOrEnd(strict) });
  const notice = restrictionNotice(restrictions);
  const held = heldVersions(status);
  const digests = unique(
    given.length > 0 ? given.map((one) => digestMeant(rollout, one, held)) : held.flatMap(({ digest }) => digest ?? []),
  );
  if (digests.length === 0) {
    const cause = `${metadata.name} has no new image waiting.${notice}`;
    const fix = 'Push the image first, or name its whole digest.';
    throw new Refusal({ reason: 'NothingToApprove', cause, fix });
  }
  const { approve, hotfix } = controlsOf(metadata.annotations);
  const what = listed(digests.map((one) => shortDigests(held.find(({ digest }) => digest === one)?.image ?? one)));
  const lacks = (list: string | undefined): boolean => digests.some((one) => !approvedDigests(list).includes(one));
  const set = {
    ...(lacks(hotfix) && { hotfix: withApprovals(hotfix, digests) }),
    ...(spec.gates?.approval === 'Manual' && lacks(approve) && { approve: withApprovals(approve, digests) }),
  };
  if (!set.hotfix && !set.approve) return unchanged(`${what} is a hotfix already.${notice}`);
  const others = held.filter(
    ({ digest = '' }) => !digests.includes(digest) && !approvedDigests(hotfix).includes(digest),
  );
  const isFrozen = !restrictions.every(isPause);
  const outlook = (): string => {
    if (!held.some(({ digest = '' }) => digests.includes(digest))) return 'The rollout does not wait for it now.';
    if (others.length > 0 && isFrozen) return `Nothing is written until ${named(others)} is a hotfix too.`;
    if (others.length > 0) return `It is written together with ${named(others)}.`;
    return outlookOnceApproved(rollout, restrictions.filter(isPause));
  };
  const passes = isFrozen ? 'It may pass the freeze.' : 'No freeze covers the rollout now.';
  return { set, reason, message: `Approved ${what} as a hotfix. ${passes} ${outlook()}${notice}` };
}
