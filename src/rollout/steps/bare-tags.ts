import { ifEverAvailable, orRefusal, Refusal } from '../../base/problem.ts';
import { entryNamed } from '../../model/api/entries.ts';
import { hasImageOf, slotInPod, type WorkloadSlot } from '../../model/diagnose/workload.ts';
import { parseReference, sameImage, splitReference, withoutDigest } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Proposal } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass } from '../ports.ts';
import { slotsFedBy } from '../sources.ts';
import { isRollbackOrUndo } from '../state.ts';

/** Where an earlier version goes back by its tag alone, and not pinned. */

/** The tag alone, where it still stands for the digest. */
async function bareTag(pass: Pass, { spec, to }: Move): Promise<string | undefined> {
  const { tag, digest } = splitReference(to);
  if (!tag || !digest) return undefined;
  // The last poll may be from before the push of the very image that has failed.
  const current = await ifEverAvailable(pass.lookup({ ...spec, isFresh: true }).digestOf(parseReference(to), tag));
  return current === digest ? withoutDigest(to) : undefined;
}

export async function withoutPin(pass: Pass, move: Move): Promise<string | undefined> {
  const entry = entryNamed(pass.request.spec.images, move.spec.name);
  return entry?.pin !== false || splitReference(entry.image).digest ? undefined : bareTag(pass, move);
}

function hasBareStableRevision({ observation, state }: PassInProgress, { source, from, to }: Move): boolean {
  const image = withoutDigest(to);
  const replaced = state.write?.changes?.find((change) => change.source === source.id)?.from;
  const isBareIn = ({ workload: { stable, unfinished }, slot }: WorkloadSlot): boolean => {
    if (!stable) return false;
    // At full weight the stable revision has no pods, and what the write replaced stands for them.
    if (stable.length === 0) return sameImage(from, image) || (!!unfinished && sameImage(replaced ?? from, image));
    // Admission may have moved them to a mirror.
    return stable.every((pod) => hasImageOf(pod, { ...slot, image }) && !slotInPod(pod, slot)?.image.includes('@'));
  };
  const fed = slotsFedBy(source, observation);
  return fed.length > 0 && fed.every(isBareIn);
}

/** A progressive deployer goes straight back to its stable revision, and would take a pin of it for a new one. */
export async function asStableRevisionHasIt(pass: PassInProgress, proposal: Proposal, move: Move): Promise<string> {
  if (!hasBareStableRevision(pass, move)) return move.to;
  const tag = await orRefusal(bareTag(pass, move));
  if (!(tag instanceof Refusal)) return tag ?? move.to;
  // A registry that is down holds no rollback up, as a pin is safe too. Nor does it unsettle one that has been made.
  const isBack = !isRollbackOrUndo(proposal) && sameImage(move.from, withoutDigest(move.to));
  return isBack ? move.from : move.to;
}
