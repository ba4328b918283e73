import { ifAny } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { ImageStatus, ImageVersion } from '../../model/api/rollout-status.ts';
import { isRejected } from '../../model/api/versions.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { Facts } from '../facts.ts';
import type { RolloutState } from '../state.ts';
import { isMove, versionToKeep } from './earlier-versions.ts';
import { rejectedProblem } from './fixes.ts';

/** A release that holds both a rejected digest and a new one. */

function wantedOf({ name }: ImageStatus, { resolved }: Facts): ImageVersion | undefined {
  const answer = resolved?.get(name);
  return answer instanceof Refusal ? undefined : answer?.version;
}

function isNew(status: ImageStatus, facts: Facts): boolean {
  const wanted = wantedOf(status, facts);
  return !!wanted?.digest && !isRejected(status, wanted) && wanted.digest !== versionToKeep(status)?.digest;
}

/**
 * A failed check blames every image that the write moved, as it cannot tell which was at fault. Once one of them is
 * mended, the others may come again with the same bytes. `undefined` where nothing changes.
 */
export function withoutSharedBlame(state: RolloutState, facts: Facts): RolloutState | undefined {
  if (facts.request.spec.independent) return undefined;
  const cleared = (status: ImageStatus): ImageStatus => {
    const digest = wantedOf(status, facts)?.digest ?? '';
    if (!status.rejected?.includes(digest)) return status;
    const lastTry = state.history.find(
      ({ stage, changes }) =>
        stage === 'verify' && changes?.some((one) => one.name === status.name && one.digest === digest),
    );
    const blamed =
      lastTry?.reason === 'CheckFailed' && lastTry.phase === 'Failed' ? (lastTry.changes ?? []).filter(isMove) : [];
    const isMended = state.images.some(
      (other) =>
        isNew(other, facts) &&
        blamed.some((one) => one.name === other.name && one.digest !== wantedOf(other, facts)?.digest),
    );
    return isMended ? { ...status, rejected: ifAny(status.rejected.filter((one) => one !== digest)) } : status;
  };
  const images = state.images.map(cleared);
  return images.some((image, position) => image !== state.images[position]) ? { ...state, images } : undefined;
}

/** The status is still about the rollback, so it must say why the new image does not come. */
export function heldByRejectedWarning({ images }: RolloutState, facts: Facts): StoredProblem[] {
  const shown = (some: ImageStatus[]): string =>
    listed(some.map((one) => shortDigests(wantedOf(one, facts)?.image ?? '')));
  const rejected = images.filter((status) => isRejected(status, wantedOf(status, facts)));
  const held = images.filter((status) => isNew(status, facts));
  if (facts.request.spec.independent || rejected.length === 0 || held.length === 0) return [];
  const cause = `${shown(held)} would go out with ${shown(rejected)}, which was taken back, and so stays out too.`;
  return [rejectedProblem(cause, facts.request, false)];
}
