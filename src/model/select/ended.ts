import { groupBy } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import { flavourWords } from '../image/tag-shape.ts';
import { familyOf } from './rank-versions.ts';
import { roughRank } from './rough-rank.ts';
import { schemeOfTag } from './scheme.ts';
import { compareFlavours, compareNumbers, compareRevisions, readVersion, type TagVersion } from './tag-version.ts';
import { type RoughlyRanked, tagsFromRank } from './top.ts';
import { compare } from './version.ts';

/** Releases go on, but not in the flavour that is followed. */
export interface Ending {
  flavour: string;
  /** Its last tag. */
  last: string;
  /** Empty for the plain build. */
  successor: string;
  /** The successor's best tag. */
  newest: string;
}

interface Release {
  tag: string;
  value: TagVersion;
}

/** One flavour is often pushed later than another, so only so many missed releases show an end. */
const missedReleases = 3;

/** Those that only their flavour keeps from beating `last`, best first. */
function laterReleases(versions: RoughlyRanked, last: TagVersion): Release[] {
  const { listing, limitObjection, flavour } = versions.rules;
  const isLater = (value: TagVersion): boolean =>
    compareNumbers(value, last) > 0 &&
    value.numbers.length === last.numbers.length &&
    schemeOfTag(value) === schemeOfTag(last) &&
    !value.prerelease &&
    Boolean(value.commit) === Boolean(last.commit) &&
    !flavour.matches(value) &&
    !limitObjection(value);
  return tagsFromRank(versions, roughRank(last.numbers.join('.')))
    .flatMap((tag) => {
      const value = readVersion(listing.keyOf(tag));
      return value && isLater(value) && !listing.filter.objection(tag) ? [{ tag, value }] : [];
    })
    .sort((a, b) => compareNumbers(b.value, a.value) || compareRevisions(b.value, a.value) || compare(a.tag, b.tag));
}

/** The next version of the same flavour that has the newest release: `debian-12` after `debian-11`. */
function nextOfFamily(releases: readonly Release[], flavour: string): Release | undefined {
  const family = familyOf(flavour);
  const later = releases.filter(
    ({ value }) => familyOf(value.flavour) === family && compareFlavours(value.flavour, flavour) > 0,
  );
  const byRelease = (a: Release, b: Release): number => compareNumbers(b.value, a.value);
  return later.sort((a, b) => byRelease(a, b) || compareFlavours(a.value.flavour, b.value.flavour))[0];
}

/** Of the flavours that went on, the one with the fewest words to add or drop. */
function nearestOther(releases: readonly Release[], flavour: string): Release | undefined {
  const own = flavourWords(flavour);
  const distance = ({ value }: Release): number => {
    const words = flavourWords(value.flavour);
    return own.length + words.length - 2 * words.filter((word) => own.includes(word)).length;
  };
  const goingOn = [...groupBy(releases, ({ value }) => value.flavour).values()]
    .filter((group) => new Set(group.map(({ value }) => value.numbers.join())).size >= missedReleases)
    .map(([newest]) => newest);
  return goingOn.sort((a, b) => distance(a) - distance(b))[0];
}

/** `last` is the best tag of the flavour that is followed. */
export function endingAfter(last: string, versions: RoughlyRanked): Ending | undefined {
  const { listing, flavour: wanted } = versions.rules;
  const version = readVersion(listing.keyOf(last));
  if (!version?.flavour || !wanted.matches(version)) return undefined;
  const { flavour } = version;
  const releases = laterReleases(versions, version);
  const next = nextOfFamily(releases, flavour) ?? nearestOther(releases, flavour);
  return next && { flavour, last, successor: next.value.flavour, newest: next.tag };
}

export function flavourEnded(name: string, { flavour, last, successor, newest }: Ending): Problem {
  const setting = successor || 'none';
  return {
    reason: 'FlavourEnded',
    cause: `The flavour ${flavour} of ${name} ends at ${last}. Releases go on ${successor ? `in ${successor}` : 'with no flavour'}, up to ${newest}.`,
    fix: `To move to ${newest}, pass --flavour ${setting} or set select.flavour to ${setting}.`,
  };
}
