import { type Problem, Refusal } from '../../base/problem.ts';
import type { Place } from '../../model/api/place.ts';
import { splitReference, tryParseReference } from '../../model/image/reference.ts';
import { followsDigest, needsVersion, type Policy, readVersion } from './policy.ts';
import { ignored, invalid, quoted } from './problems.ts';
import type { Schedule } from './schedule.ts';

/** What a workload's keys, or a release's `keel:` block, ask for. */
export interface KeelSettings {
  policy: Policy;
  /** Absent where only webhooks move an image. */
  schedule?: Schedule;
  votes: number;
  deadlineHours: number;
}

/** One image that the settings are for. */
export interface FollowedImage {
  /** Of its entry in the rollout. */
  name: string;
  /** What the workload states now. */
  running: string;
  /** What the policy starts from. As in Keel, that is the digest of an image that a person has pinned. */
  tag: string;
  at?: Place;
  pullSecret?: string;
  /** The chart has a value for the digest. */
  needsDigest?: boolean;
  /** Why it must not move. */
  refusal?: Problem;
}

export interface Declaration<Image extends FollowedImage = FollowedImage> {
  /** Absent where no policy is named. A refusal holds every image. */
  settings?: KeelSettings | Refusal;
  images: Image[];
  notes: Problem[];
}

export const defaultDeadlineHours = 24;
const mostVotes = 100;
const wholeNumber = /^\+?[0-9]{1,6}$/;

export function readVotes(field: string, text = '0'): number {
  if (wholeNumber.test(text) && Number(text) <= mostVotes) return Number(text);
  throw invalid(`${field} is ${quoted(text)}.`, `Give a whole number of votes, from 0 to ${mostVotes}.`);
}

export function readDeadline(field: string, text: string | undefined, notes: Problem[]): number {
  if (text === undefined || wholeNumber.test(text)) return Number(text) || defaultDeadlineHours;
  const cause = `${field} is ${quoted(text)}, so votes are taken for ${defaultDeadlineHours} hours.`;
  notes.push(ignored(cause, 'Give a whole number of hours.'));
  return defaultDeadlineHours;
}

export function noChatBots(field: string): Problem {
  const cause = `${field} has no effect: Landfall has no chat bots, and takes no votes from chat.`;
  return ignored(cause, "Name the channels' webhooks under notify in Landfall's configuration.");
}

export function noReleaseNotes(field: string): Problem {
  return ignored(`${field} has no effect: Landfall's notifications have no such link.`, 'Remove it.');
}

export const isOff = (policy: string | undefined): boolean => !policy || policy === 'never';

/** `isOwnPin` says that a digest in it is Landfall's, which must not end the following. */
export function tagOf(image: string, isOwnPin: boolean): string {
  const { tag, digest } = splitReference(image);
  return digest && !(isOwnPin && tag) ? digest : (tag ?? 'latest');
}

export function unreadableImage(name: string, image: string): Problem | undefined {
  if (tryParseReference(image)) return undefined;
  return { reason: 'InvalidReference', cause: `The image of ${name} is ${quoted(image)}.`, fix: 'Correct it.' };
}

/** For each image that its policy can never move. */
export function whatNeverMoves({ settings, images }: Declaration): Problem[] {
  if (!settings || settings instanceof Refusal) return [];
  const { policy } = settings;
  return images.flatMap(({ name, tag, refusal }): Problem[] => {
    const isPinned = tag.includes(':');
    const isStuck = needsVersion(policy) ? tag !== 'latest' && !readVersion(tag) : followsDigest(policy) && isPinned;
    if (refusal || !isStuck) return [];
    const why = isPinned ? 'it is pinned to a digest' : `its tag ${tag} is no version`;
    const fix = `${isPinned ? 'Remove the digest' : 'Give it a version'}, or leave it out of what Keel's settings cover.`;
    return [{ reason: 'RunningTagUnreadable', cause: `The policy ${policy.text} never moves ${name}: ${why}.`, fix }];
  });
}
