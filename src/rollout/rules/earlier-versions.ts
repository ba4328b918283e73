import { unique } from '../../base/collections.ts';
import type { Pod } from '../../model/api/objects.ts';
import type { Change, ImageStatus, ImageVersion, PastAttempt } from '../../model/api/rollout-status.ts';
import { isRejected, sameVersion } from '../../model/api/versions.ts';
import { asJudged } from '../../model/diagnose/job.ts';
import { hasImageOf, isReady, type Slot, slotInPod, statusOf, type Workload } from '../../model/diagnose/workload.ts';
import { parseImageId } from '../../model/image/content.ts';
import { joinReference, sameName, splitReference } from '../../model/image/reference.ts';
import type { Move, Observation, Source } from '../../ports/target.ts';
import { slotsFedBy } from '../sources.ts';
import { type RolloutState, versionFor, type Write } from '../state.ts';

/** So it is after an undo that did not get to be made. */
const isWrittenRejected = (status: ImageStatus): boolean => isRejected(status, status.written);

/** What to go back to from what is written now. */
function earlierVersion(status: ImageStatus): ImageVersion | undefined {
  const { written, lastVerified, previous } = status;
  const earlier = [lastVerified, previous].find(
    (version) => version?.digest && !sameVersion(version, written) && !isRejected(status, version),
  );
  // The write has pinned this very tag to other content, so the tag alone no longer leads back.
  const { tag, digest } = splitReference(written?.image ?? '');
  if (!earlier || !tag || !digest || tag !== earlier.tag || digest === earlier.digest) return earlier;
  return { ...earlier, image: joinReference({ ...splitReference(earlier.image), digest: earlier.digest }) };
}

export function versionToKeep(status: ImageStatus | undefined): ImageVersion | undefined {
  return (status && isWrittenRejected(status) && earlierVersion(status)) || status?.written;
}

/** Whether what is written was seen to run in every pod, be it before the first write, which only pinned it. */
function isProven(status: ImageStatus): boolean {
  const { written, lastVerified, previous } = status;
  return sameVersion(written, isRejected(status, lastVerified) ? previous : (lastVerified ?? previous));
}

/** Whether a verified write gives each image a way back from after the Job. One that left the write unproven has none. */
export function isPastIrreversibleJob({ images, irreversibleJob }: RolloutState, write: Write): boolean {
  const isWhole = images.every((status) => !status.written || versionFor(write, status.name) || isProven(status));
  return isWhole && (write.writtenAt ?? '') >= (irreversibleJob?.startedAt ?? '');
}

export const isMove = ({ from, to }: Pick<Change, 'from' | 'to'>): boolean => from !== to;

/** A tag with no pin stands for the digest that it had when it was last written there. */
function keepsContent({ source, from, digest }: Change, older: readonly (Write | PastAttempt)[]): boolean {
  const made = older.flatMap((record) =>
    'stage' in record && record.stage === 'verify'
      ? (record.changes ?? []).flatMap((change) => (change.source === source ? { ...change, phase: record.phase } : []))
      : [],
  );
  // The tag may only have been seen to move, while the pods went on with what it had before.
  const settled = made.find((one) => one.to !== from || isMove(one) || one.phase === 'Verified');
  const last = [settled, made[0]].find((one) => one?.to === from);
  const replaced = splitReference(from).digest ?? last?.digest;
  return digest !== undefined && replaced === digest;
}

/**
 * What a rollback or an undo puts back, by image: all that is not proven, else what the latest write moved.
 * `undefined` when one of those has no earlier version, as half of a release must not go back alone.
 */
export function versionsToRestore(state: RolloutState): Map<string, ImageVersion> | undefined {
  const records = [state.write ?? [], state.history].flat();
  const write = records.find(({ writtenAt }) => writtenAt);
  if (!write) return undefined;
  const moves = write.changes?.filter(isMove) ?? [];
  const wasMoved = (image: ImageStatus): boolean => moves.some(({ name }) => name === image.name);
  // An image whose undo is still to be made goes back by itself, and must not hold up another's way back.
  const images = state.images.filter((image) => image.written && (wasMoved(image) || !isWrittenRejected(image)));
  const older = records.slice(records.indexOf(write) + 1);
  // A write that pinned a digest, or gave it another tag, changed nothing that could be taken back.
  const hasNewVersion = (image: ImageStatus): boolean => {
    const { name, written, previous } = image;
    const own = moves.filter((move) => move.name === name);
    if (written?.digest !== previous?.digest && own.some((move) => !keepsContent(move, older))) return true;
    // A change of repository leads back to the same digest, and never to older content.
    const earlier = earlierVersion(image);
    return !!earlier && earlier.digest === written?.digest && own.some(({ from, to }) => !sameName(from, to));
  };
  const unproven = images.filter((image) => !isProven(image) && (hasNewVersion(image) || earlierVersion(image)));
  const versions = new Map<string, ImageVersion>();
  for (const image of unproven.length > 0 ? unproven : images.filter(hasNewVersion)) {
    const version = earlierVersion(image);
    if (!version) return undefined;
    versions.set(image.name, version);
  }
  return versions.size > 0 ? versions : undefined;
}

/** Whether going back changes only the repository that each digest comes from. */
export function restoresSameContent(state: RolloutState): boolean {
  const earlier = versionsToRestore(state);
  return (
    !!earlier &&
    state.images.every(({ name, written }) => !earlier.has(name) || earlier.get(name)?.digest === written?.digest)
  );
}

/** Behind a canary that is under way or aborted, only the stable pods are known to be good, and with their own image. */
function provenPods(workload: Workload, slot: Slot, stated: string): { pod: Pod; slot: Slot; image: string }[] {
  const { stable, unfinished } = workload;
  if (!stable || !unfinished) return asJudged(workload, []).pods.map((pod) => ({ pod, slot, image: stated }));
  return stable.map((pod) => {
    const own = slotInPod(pod, slot);
    // Another repository may be admission's doing, and is nothing to write back.
    const isEarlier = own && !hasImageOf(pod, slot) && sameName(own.image, stated);
    return isEarlier ? { pod, slot: own, image: own.image } : { pod, slot, image: stated };
  });
}

export function hasPods(source: Source, observation: Observation): boolean {
  return slotsFedBy(source, observation).some(({ workload }) => asJudged(workload, []).pods.length > 0);
}

/** What all the pods run and are Ready on. */
export function runningVersion(observation: Observation, all: Move[]): ImageVersion | undefined {
  // A member with no pods, such as a Job's template, may state any version.
  const moves = all.filter(({ source }) => !source.member || hasPods(source, observation));
  const running = moves
    .flatMap(({ source, from }) =>
      slotsFedBy(source, observation).flatMap(({ workload, slot }) => provenPods(workload, slot, from)),
    )
    .map((one) => ({ ...one, id: parseImageId(statusOf(one.pod, one.slot)?.imageID) }));
  const [from, other] = unique(running.map(({ image }) => image));
  const isWell = running.every(({ pod, slot }) => isReady(pod) && hasImageOf(pod, slot));
  if (!from || other || !isWell || moves.some((move) => move.from !== moves[0]?.from)) return undefined;
  const { name, tag, digest: pinned } = splitReference(from);
  const [reported, ...others] = unique(running.map(({ id }) => id?.repository && id.digest));
  const digest = pinned ?? (others.length === 0 ? reported : undefined);
  return digest ? { image: joinReference({ name, tag, digest }), tag, digest } : undefined;
}

/** Before a write, notes what to go back to where that is not Landfall's own: the first image, a hotfix or a revert. */
export function withWayBack(status: ImageStatus, state: RolloutState, target: Observation, all: Move[]): ImageStatus {
  const { written, lastVerified, previous } = status;
  // What a member runs when it joins is no hotfix, and nothing for the group to go back to.
  const hasJoined = ({ source }: Move): boolean =>
    !!written && !!source.member && state.write?.changes?.some((made) => made.source === source.id) === false;
  const moves = all.filter((move) => move.spec.name === status.name && !hasJoined(move));
  // What was found in place ran before Landfall, whatever its verdict is or will be.
  const own = state.write?.changes?.filter(({ name }) => name === status.name) ?? [];
  const isOnlyFound =
    !lastVerified && !previous && own.length > 0 && own.every((one) => !isMove(one) || keepsContent(one, []));
  if (!written || isOnlyFound) return { ...status, previous: previous ?? runningVersion(target, moves) };
  const isReverted = moves.length > 0 && moves.every(({ from }) => from === previous?.image);
  const found = isReverted ? previous : runningVersion(target, moves);
  // By digest alone, as Landfall's own under another repository may be admission's doing.
  if (!found || [written.digest, lastVerified?.digest].includes(found.digest) || isRejected(status, found))
    return status;
  // The target may lag behind Git, at a write that was never proved.
  const isOwn = state.history.some(({ changes }) => changes?.some(({ to }) => to === found.image));
  return isOwn && !isReverted ? status : { ...status, lastVerified: undefined, previous: found };
}
