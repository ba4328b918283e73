import { isoTime } from '../../base/duration.ts';
import type { Change, ImageStatus, PastAttempt } from '../../model/api/rollout-status.ts';
import { sameVersion, withWrittenRejected } from '../../model/api/versions.ts';
import { endedJobs } from '../../model/diagnose/workload.ts';
import type { Receipt } from '../../ports/writer.ts';
import type { ObservedFacts } from '../facts.ts';
import { withoutWrite } from '../history.ts';
import { type Candidate, hasSameDigests, type RolloutState, savedCandidate, versionFor, type Write } from '../state.ts';
import { isMove } from './earlier-versions.ts';
import { isInScope, rollingOut } from './other-writers.ts';
import { withEarlierRepositories, withRepositoryToLeave } from './repository-moves.ts';

function withWritten(status: ImageStatus, candidate: Candidate): ImageStatus {
  const written = versionFor(candidate, status.name);
  if (!written) return status;
  const leaving = status.written;
  const isTakenBack = leaving?.digest && !sameVersion(leaving, written) && candidate.rejects?.includes(leaving.digest);
  return { ...(isTakenBack ? withWrittenRejected(status, written) : status), written };
}

/** The attempt that last wrote to a place, if it put this same value there and that has not been proved since. */
function unprovedWrite(state: RolloutState, { name, source, to, digest }: Change): Write | PastAttempt | undefined {
  const proved = state.images.find((image) => image.name === name)?.lastVerified;
  if (sameVersion(proved, { image: to, digest })) return undefined;
  const writes = [state.write ?? [], state.history.filter(({ stage }) => stage === 'verify')].flat();
  const last = writes.find(({ changes }) => changes?.some((made) => made.source === source));
  const isSame = last?.changes?.some((made) => made.source === source && made.to === to && isMove(made));
  return last?.writtenAt && isSame ? last : undefined;
}

/** A commit for a value that the target held ahead of Git takes the place of what was last written. */
function replacedInGit({ images, candidate }: RolloutState, { name, to, digest }: Change): string | undefined {
  const written = images.find((image) => image.name === name)?.written;
  const isEdited = candidate?.edits?.some((edit) => edit.to !== undefined && to.includes(edit.to));
  return isEdited && !sameVersion(written, { image: to, digest }) ? written?.image : undefined;
}

/** A target that holds the value already may have it from an unproved write, or lack a commit that is on its way. */
function replacedValue(state: RolloutState, change: Change, record: Partial<Write>): string {
  if (isMove(change)) return change.from;
  const inPlace = (attempt?: Write | PastAttempt): Change | undefined =>
    attempt?.changes?.find(({ source }) => source === change.source);
  const isNewWrite = savedCandidate(state) !== undefined;
  const isCommit = isNewWrite && !record.landedAt;
  const onItsWay = isNewWrite && state.write?.progress.state === 'delivering' ? state.write : undefined;
  const replaced = inPlace(unprovedWrite(state, change))?.from ?? inPlace(onItsWay)?.to;
  return replaced ?? (isCommit ? replacedInGit(state, change) : undefined) ?? change.from;
}

/** The candidate becomes the write. It answers for what is unproved of the one before, so that this is rolled back too. */
function asWrite(state: RolloutState, candidate: Candidate, record: Partial<Write>, now: number): RolloutState {
  const changes = candidate.changes?.map((change) => ({
    ...withEarlierRepositories(change, state),
    from: replacedValue(state, change, record),
  }));
  const progress = {
    state: record.landedAt ? 'verifying' : 'delivering',
    problem: rollingOut,
    verifyingSince: isoTime(now),
  } as const;
  return {
    ...withoutWrite(state, now),
    write: { ...candidate, ...record, undo: undefined, changes, progress },
    candidate: undefined,
    images: state.images.map((status) => withWritten(status, candidate)),
    // A release that is written again after a rollback runs its Jobs again.
    lastJobs: candidate.rejects ? undefined : state.lastJobs,
    promotedUpTo: candidate.promotion?.position ?? state.promotedUpTo,
    handled: candidate.undo ? { ...state.handled, undo: candidate.undo } : state.handled,
  };
}

export function withAcceptedWrite(
  state: RolloutState,
  candidate: Candidate,
  receipt: Receipt,
  now: number,
): RolloutState {
  const { immediate, commit, pullRequest } = receipt;
  const writtenAt = isoTime(now);
  const landedAt = immediate ? writtenAt : undefined;
  return asWrite(state, candidate, { writtenAt, landedAt, commit, pullRequest }, now);
}

/** Nothing has to be written. After a change of spec or a resume, the new attempt takes the earlier write over. */
export function withValuesInPlace(state: RolloutState, candidate: Candidate, facts: ObservedFacts): RolloutState {
  const { write } = state;
  const isRetry = write?.progress.state === 'failed' && !isInScope(write, facts);
  const earlierJobs = isRetry ? endedJobs(facts.target.workloads) : write?.earlierJobs;
  const unproved = candidate.changes?.map((change) => unprovedWrite(state, change)).find(Boolean);
  const { writtenAt, commit, pullRequest } = unproved ?? {};
  const hasFailed = unproved && write?.hasFailed;
  const changes = write
    ? candidate.changes
    : candidate.changes?.map((one) => withRepositoryToLeave(one, facts.request));
  // An edit of the spec repeats no check that it leaves as it was. A resume repeats them all.
  const same = write && isInScope(write, facts) && hasSameDigests(write, candidate) ? write : undefined;
  const { before, checks } = same ?? {};
  const record = { writtenAt, commit, pullRequest, hasFailed, earlierJobs, before, checks };
  return asWrite(state, { ...candidate, changes }, record, facts.now);
}
