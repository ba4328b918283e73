import { groupBy } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { flavourWords } from '../image/tag-shape.ts';
import { roughRank } from './rough-rank.ts';
import { schemeOfTag } from './scheme.ts';
import { lastingKinds } from './shape-rules.ts';
import { compareFlavours, compareNumbers, compareRevisions, familyOf, type TagVersion } from './tag-version.ts';
import { type RoughlyRanked, tagsFromRank } from './top.ts';
import { compare } from './version.ts';

/** Releases go on, but not in the flavour that is followed. */
export interface Ending {
  flavour: string;
  /** Its last tag. */
  last: string;
  /** Empty for the plain build. The flavour itself, where only its numbering has changed. */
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

/** The releases after `last` that the range and the bump admit, in any flavour, best first. */
function laterReleases(versions: RoughlyRanked, last: TagVersion): Release[] {
  const { listing, limitObjection } = versions.rules;
  const isLater = (value: TagVersion): boolean =>
    compareNumbers(value, last) > 0 &&
    value.numbers.length >= last.numbers.length &&
    schemeOfTag(value) === schemeOfTag(last) &&
    !value.prerelease &&
    Boolean(value.commit) === Boolean(last.commit) &&
    !limitObjection(value);
  return tagsFromRank(versions, roughRank(last.numbers.join('.')))
    .flatMap((tag) => {
      const value = listing.read(listing.keyOf(tag));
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

/** A later release of the same flavour that is numbered in another way: `8.0.502.0` after `8u452-b09`. */
function renumbered(releases: readonly Release[], last: TagVersion): Release | undefined {
  const kinds = lastingKinds(last.revisions);
  if (!kinds) return undefined;
  const others = releases.filter(
    ({ value }) => value.flavour === last.flavour && lastingKinds(value.revisions) !== kinds,
  );
  const inSameMajor = others.find(({ value }) => value.numbers[0] === last.numbers[0]);
  return inSameMajor ?? (others.length >= missedReleases ? others[0] : undefined);
}

/** `last` is the best tag of the flavour that is followed. */
export function endingAfter(last: string, versions: RoughlyRanked): Ending | undefined {
  const { listing, flavour: wanted } = versions.rules;
  const version = listing.read(listing.keyOf(last));
  if (!version || !wanted.matches(version) || (!version.flavour && version.revisions.length === 0)) return undefined;
  const { flavour } = version;
  const releases = laterReleases(versions, version);
  const isOther = ({ value }: Release): boolean =>
    !wanted.matches(value) && value.numbers.length === version.numbers.length;
  const others = flavour ? releases.filter(isOther) : [];
  const next = renumbered(releases, version) ?? nextOfFamily(others, flavour) ?? nearestOther(others, flavour);
  return next && { flavour, last, successor: next.value.flavour, newest: next.tag };
}

export function flavourEnded(name: string, { flavour, last, successor, newest }: Ending): Problem {
  const reason = 'FlavourEnded';
  if (successor === flavour) {
    const cause = `The tags of ${name} that are numbered like ${last} end there. Releases go on as ${newest}.`;
    return {
      reason,
      cause,
      fix: `Set the image to ${name}:${newest} once. Tags like that one are followed from then on.`,
    };
  }
  const [goesOn, setting] = successor ? [`in ${successor}`, successor] : ['with no flavour', 'none'];
  const cause = `The flavour ${flavour} of ${name} ends at ${last}. Releases go on ${goesOn}, up to ${newest}.`;
  return {
    reason,
    cause,
    fix: `To move to ${newest}, pass ${shell`--flavour ${setting}`} or set select.flavour to "${setting}".`,
  };
}
