import { getOrCreate } from '../../base/collections.ts';
import type { Selection } from '../api/selection.ts';
import { flavourOf, flavourWords, readTag } from '../image/tag-shape.ts';
import { isWellKnownFlavour } from '../image/tag-words.ts';
import type { TagFilter } from './filter.ts';
import { otherFlavour } from './flavour.ts';
import type { Range } from './range.ts';

/** What a tag must share with the running one where the rules for versions do not see it, or see only a part of it. */

type Objection = (tag: string) => string | undefined;

/** With a version that is joined to its word, as in `jdk21`. A number that stands apart may count builds. */
function wellKnownFlavourOf(tag: string): string {
  const written = readTag(tag)?.flavour.split('-') ?? [];
  const withVersion = (word: string): string => written.find((one) => flavourWords(one)[0] === word) ?? word;
  return flavourOf(tag).split('-').filter(isWellKnownFlavour).map(withVersion).join('-');
}

/** Such tags may be anything, so only the words that are flavours for certain count. */
function flavourObjection(running: string): Objection {
  const flavours = new Map<string, string>();
  const flavourIn = (tag: string): string => {
    // Every release repeats the same few suffixes.
    const rest = tag.replace(/^v?[0-9]+\.[0-9.]*[0-9]/, '0.0');
    return isWellKnownFlavour(rest) ? getOrCreate(flavours, rest, () => wellKnownFlavourOf(rest)) : '';
  };
  const wanted = flavourIn(running);
  return (tag) => {
    const flavour = flavourIn(tag);
    return flavour === wanted ? undefined : otherFlavour(flavour, wanted);
  };
}

/** `range` is given where the rules for versions apply. An `allow` that rules the running tag out asks for a change. */
export function wholeTagObjection(
  { extract, flavour }: Selection,
  filter: TagFilter,
  running: string | undefined,
  range?: Range,
): Objection {
  if (running === undefined || !filter.allows(running) || (range && extract === undefined)) return () => undefined;
  const hasOtherFlavour = flavour === undefined ? flavourObjection(running) : undefined;
  const hidesPrerelease = (tag: string): boolean =>
    range?.admitsPrereleases === false &&
    Boolean(readTag(tag)?.prerelease) &&
    !readTag(filter.keyOf(tag) ?? '')?.prerelease;
  const followsPrereleases = hidesPrerelease(running);
  return (tag) => hasOtherFlavour?.(tag) ?? (!followsPrereleases && hidesPrerelease(tag) ? 'a prerelease' : undefined);
}
