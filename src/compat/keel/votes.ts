import { hour, isoTime } from '../../base/duration.ts';
import { unknownUser } from '../../model/api/requesters.ts';
import { controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import { approvedDigests } from '../../model/gates/approval.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import { newNotes } from '../../rollout/controls/notes.ts';
import { unattributedChanges } from '../../rollout/controls/record.ts';
import { isInPlace, type Situation } from './choices.ts';
import type { KeelSettings } from './settings.ts';
import type { Ballot, Choice, ImageState } from './state.ts';

/** Votes are for one digest. Other content under the same tag is another choice, and starts with none. */

export const deadlineOf = ({ openedAt }: Ballot, { deadlineHours }: KeelSettings): number =>
  Date.parse(openedAt) + deadlineHours * hour;

export function isApproved({ ballot }: Choice, { votes }: KeelSettings): boolean {
  return votes === 0 || (ballot !== undefined && !ballot.isRejected && ballot.votes.length >= votes);
}

/** The choice, if votes still decide whether it is written. */
export function openChoice({ choice, seen }: ImageState, { votes }: KeelSettings): Choice | undefined {
  return choice && votes > 0 && !isInPlace(choice, seen) ? choice : undefined;
}

/** Opens the ballot that a choice needs, and drops one that is past its deadline. A later poll then asks anew. */
export function withBallot(state: ImageState, { settings, now }: Situation): ImageState {
  const choice = openChoice(state, settings);
  if (!choice || isApproved(choice, settings)) return state;
  const { ballot = { openedAt: isoTime(now), votes: [] }, digest } = choice;
  if (now >= deadlineOf(ballot, settings)) return { ...state, choice: undefined };
  return { ...state, choice: { ...choice, image: joinReference({ ...splitReference(choice.image), digest }), ballot } };
}

function changingBallot(state: ImageState, settings: KeelSettings, change: (ballot: Ballot) => Ballot): ImageState {
  const choice = openChoice(state, settings);
  return choice?.ballot ? { ...state, choice: { ...choice, ballot: change(choice.ballot) } } : state;
}

/** Names are typed by hand, and one person must not count twice. */
const isSameVoter = (one: string, other: string): boolean => one.trim().toLowerCase() === other.trim().toLowerCase();

export function withVote(state: ImageState, voter: string, { settings, now }: Situation): ImageState {
  return changingBallot(state, settings, (ballot) => {
    const isSurplus =
      ballot.votes.length >= settings.votes || ballot.votes.some((vote) => isSameVoter(vote.voter, voter));
    return isSurplus ? ballot : { ...ballot, votes: [...ballot.votes, { voter, at: isoTime(now) }] };
  });
}

export function withRejection(state: ImageState, { settings }: Situation): ImageState {
  return changingBallot(state, settings, (ballot) => ({ ...ballot, isRejected: true }));
}

/** Who put a digest in the rollout's own approvals, as the API server named them to the command. */
function approverOf(rollout: ImageRollout, digest: string): string {
  const entry = `approve ${digest}`;
  const note = newNotes(rollout).findLast(({ added }) => added.includes(entry));
  if (note) return note.by;
  if (unattributedChanges(rollout).added.includes(entry)) return unknownUser;
  const request = rollout.status?.requests?.find(
    ({ event, changes }) => (event === 'approve' || event === 'hotfix') && changes?.some((one) => one.endsWith(digest)),
  );
  return request?.by ?? unknownUser;
}

/** Counts `landfall approve` as one vote. The digest then leaves the rollout's approvals until it has them all. */
export function withCommandVote(state: ImageState, rollout: ImageRollout, situation: Situation): ImageState {
  const { settings } = situation;
  const choice = openChoice(state, settings);
  const approved = approvedDigests(controlsOf(rollout.metadata.annotations).approve);
  if (!choice || !approved.includes(choice.digest)) return state;
  const voter = approverOf(rollout, choice.digest);
  // One with no name may be any of the others.
  return voter === unknownUser && settings.votes > 1 ? state : withVote(state, voter, situation);
}
