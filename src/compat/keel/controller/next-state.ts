import { earliest, isoTime } from '../../../base/duration.ts';
import { sameJson } from '../../../base/json.ts';
import { type Problem, Refusal } from '../../../base/problem.ts';
import type { WantedRollout } from '../../../model/api/generated.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { stateFrom } from '../../../rollout/stored-state.ts';
import { rebased, withPinAsked } from '../choices.ts';
import type { KeelSettings } from '../settings.ts';
import { type ImageState, imageStateOf, type KeelState, stateOf } from '../state.ts';
import { problemsOf, translate } from '../translate.ts';
import { deadlineOf, isApproved, openChoice, withBallot, withCommandVote } from '../votes.ts';
import type { Edit } from './poller.ts';
import { unseenKeel } from './running-keel.ts';
import type { Subject } from './subjects.ts';

/** Decides what a subject's rollout should store and ask for next. */

/** A subject whose settings can be used, and what is stored of it. */
export interface Followed {
  subject: Subject;
  settings: KeelSettings;
  state: KeelState;
}

export interface Facts {
  subject: Subject;
  rollout: ImageRollout | undefined;
  /** From polls, pushes and votes. */
  edits: readonly Edit[];
  /** Names a Keel that is seen to run. */
  rival: Problem | undefined;
  /** What polls and pushes have met. */
  troublesOf(followed: Followed): Problem[];
  now: number;
}

export interface NextState {
  wanted?: WantedRollout;
  /** Absent where nothing is to be polled. */
  followed?: Followed;
  /** For the owner's Events. */
  problems: Problem[];
  /** Only that a write has landed is new. Storing it now would fail the rollout's own record of that write. */
  canWait: boolean;
  /** When a Keel that is out of sight stops counting. */
  recheckAt?: number;
}

function imagesAfter({ subject, settings, state }: Followed, { rollout, edits, now }: Facts): KeelState['images'] {
  const entries = subject.images
    .filter(({ refusal }) => !refusal)
    .map((image): [string, ImageState] => {
      const situation = { image, settings, now };
      const current = withBallot(rebased(imageStateOf(state, image.name), situation), situation);
      const voted = rollout ? withCommandVote(current, rollout, situation) : current;
      const wantsPin = rollout?.spec.images.some(({ name, pin }) => name === image.name && pin === true);
      const asked = wantsPin ? withPinAsked(voted, situation) : voted;
      return [image.name, edits.reduce((before, edit) => withBallot(edit(before, situation), situation), asked)];
    });
  return Object.fromEntries(entries);
}

const isWriting = ({ status }: ImageRollout): boolean => stateFrom(status).candidate?.progress.state === 'saved';

export function nextState(facts: Facts): NextState {
  const { subject, rollout, rival, now } = facts;
  const settings = subject.settings instanceof Refusal ? undefined : subject.settings;
  const stored = stateOf(rollout);
  const before = settings && { subject, settings, state: stored };
  const aloneSince = rival ? undefined : (stored.aloneSince ?? isoTime(now));
  const state = { aloneSince, images: before ? imagesAfter(before, facts) : stored.images };
  const followed = before && { ...before, state };
  const unseen = aloneSince ? unseenKeel(subject.owner, aloneSince, now) : undefined;
  const keel = rival ?? unseen?.problem;
  const troubles = followed ? facts.troublesOf(followed) : [];
  const wanted = translate(subject, state, { keel, troubles });
  const canWait =
    rollout !== undefined &&
    before !== undefined &&
    isWriting(rollout) &&
    sameJson(wanted?.spec, rollout.spec) &&
    sameJson(state.images, imagesAfter(before, { ...facts, edits: [] }));
  const problems = [...(keel && wanted ? [keel] : []), ...problemsOf(subject), ...troubles];
  return { wanted, followed: wanted && followed, problems, canWait, recheckAt: unseen?.until };
}

export function nextDeadline({ settings, state }: Followed): number | undefined {
  const waiting = Object.values(state.images).flatMap((image) => openChoice(image, settings) ?? []);
  const ballots = waiting.flatMap((choice) => (isApproved(choice, settings) ? [] : (choice.ballot ?? [])));
  return earliest(...ballots.map((ballot) => deadlineOf(ballot, settings)));
}
