import { unique } from '../../base/collections.ts';
import { splitReference } from './reference.ts';
import { flavourOf } from './tag-shape.ts';

/** One repository may run on several lines of tags at once, as `php:8-fpm` beside `php:8-cli`. Each is its own image. */

/** A date or a build number has none. */
const majorOf = (tag: string): string | undefined => /^v?([0-9]{1,3})(?:[.-]|$)/.exec(tag)?.[1];

/** Whether one tag may follow another without a word from the user. */
export const isSameFlavour = (a: string | undefined, b: string | undefined): boolean =>
  flavourOf(a ?? '') === flavourOf(b ?? '');

export const isSameLine = (a: string, b: string): boolean => isSameFlavour(a, b) && majorOf(a) === majorOf(b);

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
  const followed = tags.filter((tag) => running.some((other) => isSameLine(tag, other)));
  if (followed.length > 0) return allBut([...followed, ...tags.filter((tag) => isSameLine(tag, wanted ?? ''))]);
  const hasOneFlavour = tags.every((tag) => isSameFlavour(tag, tags[0]));
  if (wanted === undefined) return hasOneFlavour ? [] : undefined;
  const alike = hasOneFlavour ? tags : tags.filter((tag) => isSameFlavour(tag, wanted));
  if (alike.length === 0) return undefined;
  const major = majorOf(wanted);
  const isMajorInUse = major !== undefined && alike.some((tag) => majorOf(tag) === major);
  if (!isMajorInUse) return allBut(alike);
  const isMeant = (other = major): boolean =>
    other === major || (where === 'acrossEnvironments' && Number(other) < Number(major));
  return allBut(alike.filter((tag) => isMeant(majorOf(tag))));
}
