import { unique } from '../../base/collections.ts';
import { hour, isoTime } from '../../base/duration.ts';
import type { Build } from './doubts.ts';
import { compareLine } from './range.ts';
import type { StrayLine } from './rank-versions.ts';
import { lineOfRank, roughRank } from './rough-rank.ts';
import { schemeOfTag } from './scheme.ts';
import { readVersion, type TagVersion } from './tag-version.ts';
import type { RoughlyRanked } from './top.ts';
import type { Version } from './version.ts';

/** A candidate that no run of releases leads up to: `20.04.1` after `5.1.2`. It may be a leap, or a tag pushed by mistake. */
export interface Leap {
  version: Version;
  /** The leap is in the last of this many numbers. */
  depth: number;
  /** The highest tag below each gap, and the best candidate of a lower line. */
  below: string[];
  /** So far from the running tag that it needs a build date in its favour. */
  isFar: boolean;
}

/** Publishers skip patches and minors more readily than majors. */
const usualStep = { major: 1, other: 10 };
const farMajors = 10;
const mostGaps = 4;
const sampleStride = 100;
/** A backport may be months newer than the next major. */
const strayAge = 180 * 24 * hour;

const rankOf = ({ numbers }: Version): number => roughRank(numbers.join('.'));

/** The lines above `lowest`, up to `highest`, that have a dotted version. */
function linesBetween({ rules, ranks }: RoughlyRanked, depth: number, lowest: number, highest: number): number[] {
  const { listing } = rules;
  const lines = new Set([highest]);
  const look = (at: number): void => {
    const line = lineOfRank(ranks[at] ?? 0, depth);
    if (line <= lowest || line > highest || lines.has(line)) return;
    if (/[0-9][.u][0-9]/.test(listing.keyOf(listing.tags[at] ?? ''))) lines.add(line);
  };
  // A sample of a long listing usually shows every line.
  for (let at = 0; at < ranks.length; at += sampleStride) look(at);
  if (lines.size < highest - lowest) for (let at = 0; at < ranks.length; at++) look(at);
  return [...lines];
}

function highestTagIn({ rules, ranks }: RoughlyRanked, depth: number, line: number): string[] {
  let [highest, best] = [-1, ''];
  for (const [at, tag] of rules.listing.tags.entries()) {
    const rank = ranks[at] ?? 0;
    if (rank < highest || lineOfRank(rank, depth) !== line) continue;
    // The first of one version in the alphabet is its plain release.
    if (rank > highest || tag < best) [highest, best] = [rank, tag];
  }
  return best ? [best] : [];
}

/** A major with fewer numbers than the running tag has is in doubt even when it is the next. */
function largestUsualStep(tag: TagVersion, running: TagVersion | undefined, depth: number): number {
  if (depth > 1) return usualStep.other;
  return running && tag.numbers.length < Math.min(running.numbers.length, 3) ? 0 : usualStep.major;
}

function leapTo(tag: TagVersion, depth: number, versions: RoughlyRanked): Leap | undefined {
  const { running, range } = versions.rules;
  const { version } = tag;
  const lineOf = (one: Version): number => lineOfRank(rankOf(one), depth);
  const [from, to, step] = [
    running ? lineOf(running.version) : -1,
    lineOf(version),
    largestUsualStep(tag, running, depth),
  ];
  if (to - from <= step) return undefined;

  const listed = linesBetween(versions, depth, from, to);
  const lines = [...new Set(running ? [from, ...listed] : listed)].sort((a, b) => a - b);
  const named = range.bounds.map(({ bound }) => lineOf(bound)).filter((line) => line <= to);
  const gaps = lines
    .slice(1)
    .map((above, at) => ({ above, under: lines[at] ?? above }))
    .filter(({ above, under }) => above - under > step && !named.some((line) => line >= above));
  if (gaps.length === 0) return undefined;
  const below = gaps.slice(0, mostGaps).flatMap(({ under }) => highestTagIn(versions, depth, under));
  const isFar = running !== undefined && depth === 1 && gaps.some(({ above, under }) => above - under > farMajors);
  return { version, depth, below, isFar };
}

/** The candidates that the names leave in doubt. They are best first, and the best of each line stands for it. */
export function leapsAmong(candidates: readonly string[], versions: RoughlyRanked): Map<string, Leap> {
  const { running, listing } = versions.rules;
  const leaps = new Map<string, Leap>();
  let judged: Version | undefined;
  for (const candidate of candidates) {
    const tag = readVersion(listing.keyOf(candidate));
    // Counters and dates leap by nature, and a change of scheme was named in the range.
    const isCounter =
      tag?.numbers.length === 1 && (!running || running.numbers.length === 1 || schemeOfTag(tag) !== 'version');
    if (!tag || isCounter || (running && schemeOfTag(running) !== schemeOfTag(tag))) continue;
    const depth = running ? [1, 2, 3].find((count) => compareLine(tag.version, running.version, count) !== 0) : 1;
    if (depth === undefined || (judged && compareLine(tag.version, judged, depth) === 0)) continue;
    judged = tag.version;
    const leap = leapTo(tag, depth, versions);
    if (!leap) continue;
    const isLower = (other: string): boolean => {
      const version = readVersion(listing.keyOf(other))?.version;
      return version !== undefined && compareLine(version, tag.version, depth) < 0;
    };
    leaps.set(candidate, { ...leap, below: unique([...leap.below, ...candidates.filter(isLower).slice(0, 1)]) });
  }
  return leaps;
}

/** `builtAt` is the candidate's date. `lower` are the running tag and those below the gaps. */
export function judgeLeap(
  { version, depth, isFar }: Leap,
  builtAt: number | undefined,
  lower: readonly Build[],
): StrayLine | undefined {
  const stray = (why: string): StrayLine => ({ version, depth, why: `${why}; to admit it, name it in the range` });
  const [newest] = lower.toSorted((a, b) => (b.builtAt ?? 0) - (a.builtAt ?? 0));
  if (builtAt === undefined || newest?.builtAt === undefined) {
    return isFar ? stray('a far leap, with no build date in its favour') : undefined;
  }
  if (newest.builtAt - builtAt < strayAge) return undefined;
  const monthOf = (time: number): string => isoTime(time).slice(0, 7);
  return stray(`a stray: built in ${monthOf(builtAt)}, and the lower ${newest.tag} in ${monthOf(newest.builtAt)}`);
}
