import { getOrCreate } from '../../base/collections.ts';
import type { Selection } from '../api/selection.ts';
import { flavourOf } from '../image/tag-shape.ts';
import { isWellKnownFlavour } from '../image/tag-words.ts';
import { arrange, type RankingByName, sift } from './arrange.ts';
import type { Listing } from './listing.ts';
import { compare } from './version.ts';
import { needsRunningVersion, versionRules } from './version-rules.ts';

const decimal = /^([0-9]+)(?:\.([0-9]+))?$/;
const severalNumbers = /^[0-9]+(?:[-_.][0-9]+)+$/;

/** Text that sorts as the whole number does, at any size. */
function sortableDigits(whole: string): string {
  const digits = whole.replace(/^0+/, '');
  return String(digits.length).padStart(5, '0') + digits;
}

function sortableDecimal(key: string): string | undefined {
  const [, whole, fraction = ''] = decimal.exec(key) ?? [];
  return whole === undefined ? undefined : `${sortableDigits(whole)}.${fraction.replace(/0+$/, '')}`;
}

/** A running `20260301-7` is followed by tags with the same separators, number by number. */
function numberReader(runningKey: string): (key: string) => string | undefined {
  if (decimal.test(runningKey) || !severalNumbers.test(runningKey)) return sortableDecimal;
  const layoutOf = (key: string): string => key.replace(/[0-9]+/g, '0');
  const layout = layoutOf(runningKey);
  return (key) => (layoutOf(key) === layout ? key.replace(/[0-9]+/g, sortableDigits) : undefined);
}

/** Tags that are not read as versions may be anything, so only the words that are flavours for certain count. */
function flavourObjection(running: string): (tag: string) => string | undefined {
  const flavours = new Map<string, string>();
  const knownFlavourOf = (tag: string): string => {
    // Every release repeats the same few suffixes.
    const rest = tag.replace(/^v?[0-9]+\.[0-9.]*[0-9]/, '0.0');
    if (!isWellKnownFlavour(rest)) return '';
    return getOrCreate(flavours, rest, () => flavourOf(rest).split('-').filter(isWellKnownFlavour).join('-'));
  };
  const wanted = knownFlavourOf(running);
  return (tag) => {
    const flavour = knownFlavourOf(tag);
    if (flavour === wanted) return undefined;
    if (!flavour) return `lacks the flavour ${wanted}`;
    return `flavour ${flavour}, ${wanted ? `not ${wanted}` : 'which was not asked for'}`;
  };
}

/** Ranks by number or by the alphabet. For `newest-build` that leaves the candidates still to be dated. */
export function rankText(listing: Listing, selection: Selection, running: string | undefined): RankingByName {
  const { order, semver, bump, flavour, allowDowngrade } = selection;
  const runningKey = running === undefined ? '' : listing.keyOf(running);
  const isSelected = running !== undefined && !listing.filter.objection(running);
  const readsVersions = [semver, bump, flavour].some((setting) => setting !== undefined);
  const rules = readsVersions ? versionRules(selection, listing, running) : undefined;
  const otherFlavour = isSelected && !rules ? flavourObjection(running) : undefined;
  const valueFor = order === 'numeric' ? numberReader(runningKey) : (key: string) => key;
  const { entries, skipped } = sift(listing.tags, listing.filter, (key, tag) => {
    const [version, value] = [rules?.read(key), valueFor(key)];
    if (typeof version === 'string') return version;
    return value === undefined ? 'not a number' : (otherFlavour?.(tag) ?? { value });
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
