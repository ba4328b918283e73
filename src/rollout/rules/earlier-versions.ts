import type { Attempt, Change, ImageStatus, ImageVersion, RolloutStatus } from '../../model/api/rollout-status.ts';

type Write = Pick<Attempt, 'changes' | 'writtenAt' | 'commit' | 'pullRequest'>;

/** What to go back to from what is written now. */
function earlierVersion({ written, lastVerified, previous, rejected }: ImageStatus): ImageVersion | undefined {
  return [lastVerified, previous].find(
    (version) => version?.digest && version.digest !== written?.digest && !rejected?.includes(version.digest),
  );
}

/** Whether what is written was seen to run in every pod, be it before the first write, which only pinned it. */
function isProven({ written, lastVerified, previous }: ImageStatus): boolean {
  return written?.digest === (lastVerified ?? previous)?.digest;
}

function lastWrite({ attempt, history = [] }: RolloutStatus): Write | undefined {
  return [attempt, ...history].find((record) => record?.writtenAt);
}

const isMove = ({ from, to }: Change): boolean => from !== to;

/**
 * What a rollback or an undo puts back, by image: all that is not proven, else what the latest write moved.
 * `undefined` when one of those has no earlier version, as half of a release must not go back alone.
 */
export function versionsToRestore(state: RolloutStatus): Map<string, ImageVersion> | undefined {
  const write = lastWrite(state);
  if (!write) return undefined;
  const moves = write.changes?.filter(isMove) ?? [];
  const wasMoved = (image: ImageStatus): boolean => moves.some(({ name }) => name === image.name);
  const images = state.images?.filter(({ written }) => written) ?? [];
  const unproven = images.filter((image) => !isProven(image) && (wasMoved(image) || earlierVersion(image)));
  // A write that pinned a digest, or gave it another tag, changed no content.
  const hasNewContent = ({ name, written, previous }: ImageStatus): boolean =>
    written?.digest !== previous?.digest &&
    moves.some((move) => move.name === name && !move.from.endsWith(`@${move.digest}`));
  const versions = new Map<string, ImageVersion>();
  for (const image of unproven.length > 0 ? unproven : images.filter(hasNewContent)) {
    const version = earlierVersion(image);
    if (!version) return undefined;
    versions.set(image.name, version);
  }
  return versions.size > 0 ? versions : undefined;
}

/**
 * A change of spec, a resume or a second image begins a new attempt, which finds an unproven write in place. It takes
 * that write over, or a failure would look like somebody else's and would not be rolled back.
 */
export function inheritWrite(state: RolloutStatus, attempt: Attempt, writesItself: boolean): void {
  const write = state.history?.find(({ writtenAt }) => writtenAt);
  for (const change of attempt.changes ?? []) {
    const earlier = write?.changes?.find(
      (made) => isMove(made) && made.source === change.source && made.to === change.to,
    );
    const image = state.images?.find(({ name }) => name === change.name);
    if (!write || !earlier || image?.lastVerified?.digest === change.digest) continue;
    if (!isMove(change)) change.from = earlier.from;
    if (!writesItself)
      Object.assign(attempt, { writtenAt: write.writtenAt, commit: write.commit, pullRequest: write.pullRequest });
  }
}
