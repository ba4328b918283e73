import { invalidArgument } from '../../base/problem.ts';
import type { Selection } from '../api/selection.ts';
import { parsePlatform } from '../image/platform.ts';
import { compileFilter, type TagFilter } from './filter.ts';
import type { TagVersion } from './tag-version.ts';
import { compare, compareNaturally, compareVersions } from './version.ts';
import { type VersionRules, versionRules } from './version-rules.ts';

export interface Skipped {
  tag: string;
  why: string;
}

export interface Ranking {
  /** Best first. */
  candidates: string[];
  /** Those that pass the selection but are older than the running tag, best first. */
  older: string[];
  skipped: Skipped[];
}

export interface Ranked<T> {
  tag: string;
  value: T;
}

export interface Order<T> {
  /** Positive when the first is newer. */
  compare(a: T, b: T): number;
  /** Among equals, positive when the first is the better spelling. */
  prefer?(a: Ranked<T>, b: Ranked<T>): number;
}

/** The order of the listing never decides, and a tie keeps the running tag. */
export function arrange<T>(
  entries: Ranked<T>[],
  order: Order<T>,
  { running, floor }: { running?: string; floor?: T },
): Omit<Ranking, 'skipped'> {
  entries.sort(
    (a, b) =>
      order.compare(b.value, a.value) ||
      Number(b.tag === running) - Number(a.tag === running) ||
      order.prefer?.(b, a) ||
      compare(b.tag, a.tag),
  );
  const tags = entries.map(({ tag }) => tag);
  const firstOlder = floor === undefined ? -1 : entries.findIndex(({ value }) => order.compare(value, floor) < 0);
  if (firstOlder < 0) return { candidates: tags, older: [] };
  return { candidates: tags.slice(0, firstOlder), older: tags.slice(firstOlder) };
}

function versionOrder(rules: VersionRules, running: string | undefined): Order<TagVersion> {
  // 3.6 and 3.6.0 are one version, but the shorter tag usually moves.
  const likeness = ({ tag, value }: Ranked<TagVersion>): number =>
    Number(value.precision === rules.running?.precision) * 100 +
    value.precision * 2 +
    Number(running !== undefined && tag.startsWith('v') === running.startsWith('v'));
  return {
    // SemVer puts rc10 before rc9, which nobody who tags so means.
    compare: (a, b) =>
      compareVersions(a.version, b.version, compareNaturally) || compareNaturally(a.revision, b.revision),
    prefer: (a, b) => likeness(a) - likeness(b),
  };
}

/** Text that sorts as the number does, at any size. */
function sortableNumber(key: string): string | undefined {
  const [, whole, fraction = ''] = /^([0-9]+)(?:\.([0-9]+))?$/.exec(key) ?? [];
  if (whole === undefined) return undefined;
  const digits = whole.replace(/^0+/, '');
  return `${String(digits.length).padStart(5, '0')}${digits}.${fraction.replace(/0+$/, '')}`;
}

/** Reads each tag into a value, or sets it aside with the reason. */
function sift<T>(
  tags: readonly string[],
  filter: TagFilter,
  read: (key: string) => { value: T } | string,
): { entries: Ranked<T>[]; skipped: Skipped[] } {
  const entries: Ranked<T>[] = [];
  const skipped: Skipped[] = [];
  for (const tag of tags) {
    const result = filter.objection(tag) ?? read(filter.keyOf(tag) ?? '');
    if (typeof result === 'string') skipped.push({ tag, why: result });
    else entries.push({ tag, value: result.value });
  }
  return { entries, skipped };
}

function rankVersions(tags: readonly string[], filter: TagFilter, selection: Selection, running?: string): Ranking {
  const rules = versionRules(selection, running && filter.keyOf(running));
  const { entries, skipped } = sift(tags, filter, (key) => {
    const value = rules.read(key);
    return typeof value === 'string' ? value : { value };
  });
  const objection = rules.schemeObjection(entries.map(({ value }) => value));
  const alike = entries.filter(({ tag, value }) => {
    const why = objection(value);
    if (why) skipped.push({ tag, why });
    return !why;
  });
  const limits = { running, floor: selection.allowDowngrade ? undefined : rules.floor };
  return { ...arrange(alike, versionOrder(rules, running), limits), skipped };
}

function rankText(tags: readonly string[], filter: TagFilter, selection: Selection, running?: string): Ranking {
  const { order, semver, flavour, allowDowngrade } = selection;
  const runningKey = running && filter.keyOf(running);
  const rules = semver === undefined && flavour === undefined ? undefined : versionRules(selection, runningKey);
  const valueFor = order === 'numeric' ? sortableNumber : (key: string) => key;
  const { entries, skipped } = sift(tags, filter, (key) => {
    const [version, value] = [rules?.read(key), valueFor(key)];
    if (typeof version === 'string') return version;
    return value === undefined ? 'not a number' : { value };
  });
  // Any text can be compared with any other, so only a tag of the same series is a floor: `latest` is none.
  const comparable =
    order === 'numeric' || (running !== undefined && running !== 'latest' && !filter.objection(running));
  const floor =
    runningKey && comparable && !allowDowngrade && order !== 'newest-build' ? valueFor(runningKey) : undefined;
  return { ...arrange(entries, { compare }, { running, floor }), skipped };
}

/** Orders a repository's tags by their names. For `newest-build` that leaves the candidates still to be dated. */
export function rankTags(tags: readonly string[], selection: Selection, running?: string): Ranking {
  const rank = (selection.order ?? 'semver') === 'semver' ? rankVersions : rankText;
  return rank(tags, compileFilter(selection), selection, running);
}

/** Throws for a selection that no listing could satisfy, before anything is asked of a server. */
export function checkSelection(selection: Selection): void {
  if (selection.order === 'newest-build' && selection.extract !== undefined && selection.semver === undefined) {
    throw invalidArgument('newest-build ranks by date, so extract has no effect.', 'Drop one of them.');
  }
  for (const platform of selection.platforms ?? []) parsePlatform(platform);
  rankTags([], selection);
}
