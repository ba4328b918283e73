import type { Selection } from '../api/selection.ts';
import { arrange, type RankingByName, sift } from './arrange.ts';
import type { Listing } from './listing.ts';
import { compareNumbers } from './tag-version.ts';
import { compare } from './version.ts';
import { needsRunningVersion, type VersionRules, versionRules } from './version-rules.ts';
import { wholeTagObjection } from './whole-tag.ts';

const oneOrTwoNumbers = /^([0-9]+)(?:\.([0-9]+))?$/;
const severalNumbers = /^[0-9]+(?:[-_.][0-9]+)+$/;

/** Text that sorts as the whole number does, at any size. */
function sortableDigits(whole: string): string {
  const digits = whole.replace(/^0+/, '');
  return String(digits.length).padStart(5, '0') + digits;
}

/** In a tag, 1.10 comes after 1.9. */
function sortableNumber(key: string): string | undefined {
  const [, first, second = '0'] = oneOrTwoNumbers.exec(key) ?? [];
  return first === undefined ? undefined : `${sortableDigits(first)}.${sortableDigits(second)}`;
}

/** A running `20260301-7` is followed by tags with the same separators, number by number. */
function numberReader(runningKey: string): (key: string) => string | undefined {
  if (oneOrTwoNumbers.test(runningKey) || !severalNumbers.test(runningKey)) return sortableNumber;
  const layoutOf = (key: string): string => key.replace(/[0-9]+/g, '0');
  const layout = layoutOf(runningKey);
  return (key) => (layoutOf(key) === layout ? key.replace(/[0-9]+/g, sortableDigits) : undefined);
}

/** Whatever the order, tags that are read as versions do not go back. */
function versionObjection(key: string, rules: VersionRules, allowDowngrade = false): string | undefined {
  const [version, { running }] = [rules.read(key), rules];
  if (typeof version === 'string') return version;
  if (allowDowngrade || !running || compareNumbers(version, running) >= 0) return undefined;
  return `a lower version than the running ${running.numbers.join('.')}`;
}

/** Ranks by number or by the alphabet. For `newest-build` that leaves the candidates still to be dated. */
export function rankText(listing: Listing, selection: Selection, running: string | undefined): RankingByName {
  const { order, semver, bump, flavour, allowDowngrade } = selection;
  const runningKey = running === undefined ? '' : listing.keyOf(running);
  const isSelected = running !== undefined && !listing.filter.objection(running);
  const readsVersions = [semver, bump, flavour].some((setting) => setting !== undefined);
  const rules = readsVersions ? versionRules(selection, listing, running) : undefined;
  const differsFromRunning = rules?.wholeTagObjection ?? wholeTagObjection(selection, listing.filter, running);
  const valueFor = order === 'numeric' ? numberReader(runningKey) : (key: string) => key;
  // A counter does not gain two digits at once.
  const isCommitId = (key: string): boolean =>
    order === 'numeric' &&
    /^[0-9]+$/.test(runningKey) &&
    key.length > runningKey.length + 1 &&
    listing.isAmongCommitIds(key);
  const { entries, skipped } = sift(listing.tags, listing.filter, (key, tag) => {
    const [objection, value] = [rules && versionObjection(key, rules, allowDowngrade), valueFor(key)];
    if (objection || value === undefined) return objection ?? 'not a number';
    return isCommitId(key) ? 'looks like a commit ID' : (differsFromRunning(tag) ?? { value });
  });
  // Any text can be compared with any other, so only a tag of the same series has a place: `latest` has none.
  const isComparable = order === 'numeric' || (isSelected && running !== 'latest');
  const place = runningKey && isComparable ? valueFor(runningKey) : undefined;
  const isByDate = order === 'newest-build';
  const floor = allowDowngrade || isByDate ? undefined : place;
  const ranking = arrange(entries, { compare }, { running, floor });
  const lacksVersion = needsRunningVersion(selection) && !rules?.running;
  return { ...ranking, skipped, ties: [], placesRunning: !lacksVersion && (isByDate || place !== undefined) };
}
