import { ifAny } from '../../base/collections.ts';
import { joinReference, sameRepository, splitReference } from '../../model/image/reference.ts';
import { followsDigest } from './policy.ts';
import type { FollowedImage, KeelSettings } from './settings.ts';
import type { Choice, ImageState, Push } from './state.ts';

/** How polls, pushes and other writers change the tag that is wanted. */

export interface Situation {
  image: FollowedImage;
  settings: KeelSettings;
  now: number;
}

/** A tag, and what the registry has under it. */
export interface Found {
  tag: string;
  digest: string;
  /** False where that content is what runs, or nothing shows that it is not. */
  isMove: boolean;
}

const mostPushes = 10;

export function isInPlace({ image }: Choice, running: string): boolean {
  const [wanted, has] = [splitReference(image), splitReference(running)];
  const tag = has.tag ?? (has.digest ? wanted.tag : 'latest');
  return sameRepository(image, running) && wanted.digest === has.digest && wanted.tag === tag;
}

/**
 * A choice that was undone or put back is kept, so that the rollout says so and does not write it again.
 * Any other image that someone deploys is the new starting point, as in Keel.
 */
function outlasts(choice: Choice, { image, settings }: Situation): boolean {
  if (choice.tag === image.tag) return splitReference(image.running).digest !== undefined && choice.from === image.tag;
  return choice.from === image.tag || (choice.hasLanded === true && settings.schedule !== undefined);
}

function isAllowed({ tag, isAsked }: Pick<Choice, 'tag' | 'isAsked'>, { image, settings }: Situation): boolean {
  return (isAsked === true && tag === image.tag) || settings.policy.accepts(image.tag, tag);
}

/** Brings the state up to date with what the workload has now, and with the present policy. */
export function rebased(state: ImageState | undefined, situation: Situation): ImageState {
  const { image, settings } = situation;
  const seen = image.running;
  if (!state || !sameRepository(state.seen, seen)) return { seen };
  const { choice } = state;
  const keepsDigest = followsDigest(settings.policy);
  if (choice && isInPlace(choice, seen))
    return { ...state, seen, digest: keepsDigest ? choice.digest : undefined, choice: { ...choice, hasLanded: true } };
  const isSameTag = (splitReference(state.seen).tag ?? 'latest') === image.tag;
  const isKept = choice && isAllowed(choice, situation) && (state.seen === seen || outlasts(choice, situation));
  const digest = keepsDigest && isSameTag ? state.digest : undefined;
  return { ...state, seen, digest, choice: isKept ? choice : undefined };
}

const isOnItsWay = (choice: Choice | undefined): choice is Choice =>
  choice !== undefined && !choice.hasLanded && !choice.ballot?.isRejected;

/** Keel would have written a choice that is on its way by now, and would judge the next tag from there. */
function mayReplace({ choice }: ImageState, tag: string, { settings }: Situation): boolean {
  return !isOnItsWay(choice) || choice.tag === tag || settings.policy.accepts(choice.tag, tag);
}

function withChoice(state: ImageState, { tag, digest }: Found, situation: Situation, push?: Push): ImageState {
  const { image, settings } = situation;
  // Keel cannot go on from a digest, so there is one only where the tag does not say enough.
  const isPinned = tag === image.tag || settings.votes > 0 || image.needsDigest;
  const wanted = joinReference({
    name: splitReference(image.running).name,
    tag,
    digest: isPinned ? digest : undefined,
  });
  const isAskedAgain = push?.isAsked && state.choice?.ballot?.isRejected;
  if (state.choice?.image === wanted && !isAskedAgain) return state;
  const origin = push && { isPushed: true, isAsked: push.isAsked };
  return { ...state, hasChosen: true, choice: { image: wanted, tag, digest, from: image.tag, ...origin } };
}

/** `found` is the best that a poll has found, if anything. */
export function afterPoll(state: ImageState, found: Found | undefined, situation: Situation): ImageState {
  const { choice } = state;
  if (found?.isMove)
    return choice?.isPushed && !mayReplace(state, found.tag, situation) ? state : withChoice(state, found, situation);
  const isWithdrawn = isOnItsWay(choice) && !choice.isPushed;
  return { ...state, digest: found?.digest, choice: isWithdrawn ? undefined : choice };
}

function takes(state: ImageState, push: Push, situation: Situation): boolean {
  return isAllowed(push, situation) && mayReplace(state, push.tag, situation);
}

/** Notes a pushed tag that the policy takes. Nothing is chosen before the registry has confirmed it. */
export function withPush(state: ImageState, tag: string, situation: Situation, isAsked?: true): ImageState {
  const push = { tag, at: new Date(situation.now).toISOString(), isAsked };
  if (!takes(state, push, situation)) return state;
  const others = state.pushes?.filter((one) => one.tag !== tag) ?? [];
  return { ...state, pushes: [...others, push].slice(-mostPushes) };
}

/** `pin: true` is the fix for `TagMoved`. It counts as one push of the running tag, and so needs votes, even after a rejection. */
export function withPinAsked(state: ImageState, situation: Situation): ImageState {
  const { tag } = situation.image;
  return tag.includes(':') ? state : withPush(state, tag, situation, true);
}

/** `found` is absent for a tag that the registry never had. */
export function afterPush(state: ImageState, push: Push, found: Found | undefined, situation: Situation): ImageState {
  const position = state.pushes?.findIndex(({ tag, at }) => tag === push.tag && at === push.at) ?? -1;
  if (!state.pushes || position < 0) return state;
  const isChosen = found?.isMove === true && takes(state, push, situation);
  // An earlier tag that the registry shows late must not take this one's place.
  const isOvertaken = ({ tag }: Push, at: number): boolean =>
    isChosen && at < position && situation.settings.policy.accepts(tag, push.tag);
  const rest = { ...state, pushes: ifAny(state.pushes.filter((one, at) => at !== position && !isOvertaken(one, at))) };
  return isChosen ? withChoice(rest, found, situation, push) : rest;
}
