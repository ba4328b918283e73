import { preferring, unique } from '../../base/collections.ts';
import { splitReference } from './reference.ts';
import { flavourOf, readTag } from './tag-shape.ts';

/** One repository may run on several lines of tags at once, as `php:8-fpm` beside `php:8-cli`. Each is its own image. */

/** A date has none, and neither has a calendar version. The 2019 of `2019-CU28` is one. */
function majorOf(tag: string): string | undefined {
  const [major, minor] = readTag(tag)?.numbers ?? [];
  return major !== undefined && major.length <= (minor === undefined ? 4 : 3) ? major : undefined;
}

const minorLineOf = (tag: string): string | undefined => readTag(tag)?.numbers.slice(0, 2).join('.');

/** With the flavour's own version, so that `pg15` is not `pg16`. */
const isSameBase = (a: string, b: string): boolean => readTag(a)?.flavour === readTag(b)?.flavour;

/** Whether one tag may follow another without a word from the user. */
export const isSameFlavour = (a: string | undefined, b: string | undefined): boolean =>
  flavourOf(a ?? '') === flavourOf(b ?? '');

/** Whether two tags differ in no more than a patch, a revision or a prerelease. */
export const isSameMinorLine = (a: string, b: string): boolean =>
  isSameFlavour(a, b) && isSameBase(a, b) && minorLineOf(a) === minorLineOf(b);

/** Whether a tag is an earlier version of the same image as another, by no more than that step. */
export function isBehindBy(step: 'patch' | 'minor' | 'major', tag: string, other: string): boolean {
  if (step !== 'major' && majorOf(tag) !== majorOf(other)) return false;
  if (step === 'patch' && minorLineOf(tag) !== minorLineOf(other)) return false;
  const [own, theirs] = [tag, other].map((one) => readTag(one)?.numbers.join('.'));
  if (own === undefined || theirs === undefined || !isSameFlavour(tag, other) || !isSameBase(tag, other)) return false;
  return own.localeCompare(theirs, 'en', { numeric: true }) < 0;
}

/** A patch of 3.9 is not for 3.12, where 3.9 is in use too. */
function withoutLaterLines(tags: string[], wanted: string): string[] {
  const line = minorLineOf(wanted);
  if (line === undefined || !tags.some((tag) => minorLineOf(tag) === line)) return tags;
  return tags.filter((tag) => (minorLineOf(tag) ?? line).localeCompare(line, 'en', { numeric: true }) <= 0);
}

/** Those that have a tag's flavour and major version. */
function inLineOf(tags: string[], own: string): string[] {
  const alike = tags.filter((tag) => isSameFlavour(tag, own) && majorOf(tag) === majorOf(own));
  return withoutLaterLines(
    preferring(alike, (tag) => isSameBase(tag, own)),
    own,
  );
}

export interface TagRequest {
  /** The whole reference. */
  image: string;
  /** Another repository, whose users move to this image. With a tag, it says which line is meant. */
  replaces?: string;
  /** The tags that it takes over from in the cluster, where that is known. */
  running?: string[];
}

/**
 * Of the tags that a repository is used with, those that the requested image does not replace. `undefined` where nothing
 * says which flavour is meant. Environments may lag behind each other, so among them a lower major version is no line
 * of its own.
 */
export function otherLines(
  { image, replaces = '', running = [] }: TagRequest,
  tagsInUse: readonly string[],
  where: 'inOneEnvironment' | 'acrossEnvironments',
): string[] | undefined {
  const tags = unique(tagsInUse);
  const [wanted, replaced] = [splitReference(image).tag, splitReference(replaces).tag];
  const allBut = (meant: readonly string[]): string[] => tags.filter((tag) => !meant.includes(tag));
  const exactly = (meant: readonly string[]): string[] => tags.filter((tag) => meant.includes(tag) || tag === wanted);
  if (replaced && running.length === 0) {
    const alike = tags.filter((tag) => isSameFlavour(tag, replaced));
    return allBut(exactly([replaced]).length > 0 ? exactly([replaced]) : alike.length === 1 ? alike : []);
  }
  if (tags.length < 2) return [];
  if (running.length > 0 && running.every((tag) => tags.includes(tag))) return allBut(exactly(running));
  // The files may be ahead of the cluster.
  const followed = running.flatMap((tag) => inLineOf(tags, tag));
  if (followed.length > 0) return allBut([...followed, ...inLineOf(tags, wanted ?? '')]);
  const hasOneFlavour = tags.every((tag) => isSameFlavour(tag, tags[0]));
  if (wanted === undefined) return hasOneFlavour ? [] : undefined;
  const ofFlavour = hasOneFlavour ? tags : tags.filter((tag) => isSameFlavour(tag, wanted));
  if (ofFlavour.length === 0) return undefined;
  // A tag with no version, such as latest, names no base either.
  const hasBase = ofFlavour.some((tag) => isSameBase(tag, wanted)) && readTag(wanted) !== undefined;
  const alike = ofFlavour.filter((tag) => !hasBase || !readTag(tag) || isSameBase(tag, wanted));
  const major = majorOf(wanted);
  const isMajorInUse = major !== undefined && alike.some((tag) => majorOf(tag) === major);
  const isMeant = (other = major): boolean =>
    !isMajorInUse || other === major || (where === 'acrossEnvironments' && Number(other) < Number(major));
  const meant = alike.filter((tag) => isMeant(majorOf(tag)));
  return allBut(withoutLaterLines(meant, wanted));
}
