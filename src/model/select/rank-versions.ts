import { arrange, type Order, type Ranked, type RankingByName, sift } from './arrange.ts';
import { compareLine } from './range.ts';
import { schemeObjection } from './scheme.ts';
import { compareFlavours, compareReleases, compareRevisions, familyOf, type TagVersion } from './tag-version.ts';
import type { Version } from './version.ts';
import type { VersionRules } from './version-rules.ts';

/** All versions that share their first `depth` numbers with `version`, and why none of them may win. */
export interface StrayLine {
  version: Version;
  depth: number;
  why: string;
}

export interface VersionRequest {
  rules: VersionRules;
  running: string | undefined;
  allowDowngrade?: boolean;
  strays?: readonly StrayLine[];
}

function versionOrder({ rules, running: runningTag }: VersionRequest): Order<TagVersion> {
  const { running, flavour } = rules;
  // Where every flavour is admitted, the running one's comes first.
  const family = running && flavour.matches(running) ? familyOf(running.flavour) : undefined;
  const isOfFamily = (tag: TagVersion): number => Number(familyOf(tag.flavour) === family);
  const byFlavour = (a: TagVersion, b: TagVersion): number =>
    a.flavour === b.flavour ? 0 : isOfFamily(a) - isOfFamily(b) || compareFlavours(a.flavour, b.flavour);
  // 3.6 and 3.6.0 are one version, but the shorter tag usually moves.
  const likeness = ({ tag, value }: Ranked<TagVersion>): number =>
    Number(Boolean(value.commit) === Boolean(running?.commit)) * 1000 +
    Number(value.numbers.length === running?.numbers.length) * 100 +
    value.numbers.length * 2 +
    Number(runningTag !== undefined && /(?:^|-)v[0-9]/.test(tag) === /(?:^|-)v[0-9]/.test(runningTag));
  return {
    compare: (a, b) => compareReleases(a, b) || byFlavour(a, b) || compareRevisions(a, b),
    prefer: (a, b) => likeness(a) - likeness(b),
  };
}

/** What is older than this is a downgrade. A change of flavour is none, however the two are spelled. */
function floorOf({ rules: { running, flavour }, allowDowngrade }: VersionRequest): TagVersion | undefined {
  if (!running || allowDowngrade) return undefined;
  return flavour.matches(running) ? running : { ...running, flavour: '', revisions: [] };
}

/** Among the builds of one release, best first, those that the names do not put behind the first. */
function tieAmong(builds: readonly Ranked<TagVersion>[], { range }: VersionRules): string[] {
  const [best] = builds;
  if (!best) return [];
  // Where prereleases are asked for, 1.3.0-17 may lead up to 1.3.0 as well as follow it.
  const mayBePrerelease = range.admitsPrereleases && best.value.revisions[0]?.kind === 'number';
  const level = builds.filter(
    ({ value }) => compareRevisions(value, best.value) === 0 || (mayBePrerelease && value.revisions.length === 0),
  );
  const differs = ({ value }: Ranked<TagVersion>): boolean =>
    value.commit !== best.value.commit || value.revisions.length !== best.value.revisions.length;
  return level.some(differs) ? level.map(({ tag }) => tag) : [];
}

/** `entries` are best first. */
function tiesIn(entries: readonly Ranked<TagVersion>[], rules: VersionRules): string[][] {
  const releases: Ranked<TagVersion>[][] = [];
  for (const entry of entries) {
    const builds = releases.at(-1);
    const first = builds?.[0]?.value;
    if (first?.flavour === entry.value.flavour && compareReleases(first, entry.value) === 0) builds?.push(entry);
    else releases.push([entry]);
  }
  return releases.map((builds) => tieAmong(builds, rules)).filter((tie) => tie.length > 0);
}

/** A running tag that the selection leaves out is still what the other commits of its version must be newer than. */
function withRunning(entries: Ranked<TagVersion>[], request: VersionRequest): Ranked<TagVersion>[] {
  const { running: tag, rules } = request;
  if (!tag || !rules.running?.commit || entries.some((entry) => entry.tag === tag)) return entries;
  const order = versionOrder(request);
  return [{ tag, value: rules.running }, ...entries].sort((a, b) => order.compare(b.value, a.value));
}

/** `tags` may be a part of the listing that the rules were learnt from. */
export function rankVersions(tags: readonly string[], request: VersionRequest): RankingByName {
  const { rules, running, strays = [] } = request;
  const { entries, skipped } = sift(tags, rules.listing.filter, (key, tag) => {
    const value = rules.read(key);
    if (typeof value === 'string') return value;
    const stray = strays.find(({ version, depth }) => compareLine(value.version, version, depth) === 0);
    return rules.wholeTagObjection(tag) ?? stray?.why ?? { value };
  });
  const versions = entries.map(({ value }) => value);
  const objection = schemeObjection(rules.range.bounds, rules.running, versions);
  const alike = entries.filter(({ tag, value }) => {
    const why = objection(value);
    if (why) skipped.push({ tag, why });
    return !why;
  });
  const ranking = arrange(alike, versionOrder(request), { running, floor: floorOf(request) });
  const ties = tiesIn(withRunning(alike, request), rules);
  return { ...ranking, skipped, ties, placesRunning: rules.running !== undefined };
}
