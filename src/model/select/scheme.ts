import { isCompactDate } from '../image/tag-words.ts';
import type { Bound } from './range.ts';
import type { TagVersion } from './tag-version.ts';
import type { Version } from './version.ts';

/** Numbers of different schemes say nothing about which is newer: `20240131` is no successor of `1.4.0`. */
type Scheme = 'version' | 'calendar version' | 'date' | 'timestamp' | 'build number or commit ID';

function schemeOf({ numbers: [major] }: Version, precision: number): Scheme {
  if (major < 1000) return 'version';
  const digits = String(major);
  if (isCompactDate(digits)) return digits.length === 8 ? 'date' : 'timestamp';
  return precision > 1 ? 'calendar version' : 'build number or commit ID';
}

export const schemeOfTag = ({ version, numbers }: TagVersion): Scheme => schemeOf(version, numbers.length);

const isLoneNumber = ({ numbers }: TagVersion): boolean => numbers.length === 1;

/** A lone number far above every dotted version counts builds: 982 is no successor of 1.4.0, though 2 is. */
function highestLoneMajor(
  bounds: readonly Bound[],
  running: TagVersion | undefined,
  all: readonly TagVersion[],
): number {
  const majorOf = ({ numbers: [major] }: Version): number => (major < 1000 ? Number(major) : -1);
  let dotted = -1;
  for (const tag of running ? [running, ...all] : all) {
    if (!isLoneNumber(tag)) dotted = Math.max(dotted, majorOf(tag.version));
  }
  const [own, named] = [running ? majorOf(running.version) : -1, bounds.map(({ bound }) => majorOf(bound))];
  const countsBuilds = dotted < 0 || own > dotted + 1 || named.some((major) => major >= 100);
  return countsBuilds ? Number.POSITIVE_INFINITY : 1 + Math.max(dotted, own, ...named);
}

/** A counter passes from 999 to 1000, but does not gain two digits at once. */
function mostDigitsOfCounter(bounds: readonly Bound[], running: TagVersion | undefined): number {
  const isNamed = bounds.some(({ bound }) => bound.numbers[0] >= 1000);
  return !running || isNamed ? Number.POSITIVE_INFINITY : 1 + String(running.version.numbers[0]).length;
}

/** Leaves out numbers of another scheme than the running tag's or the range's. Gives why, for each that it does. */
export function schemeObjection(
  bounds: readonly Bound[],
  running: TagVersion | undefined,
  all: readonly TagVersion[],
): (tag: TagVersion) => string | undefined {
  if (!running && all.every(isLoneNumber)) return () => undefined;
  // A bound such as >=2024 or 2024.x names calendar versions as much as build numbers.
  const named = bounds.flatMap(({ bound, given }) => [schemeOf(bound, given), schemeOf(bound, 2)]);
  const own = running ? schemeOfTag(running) : 'calendar version';
  const welcome = new Set<Scheme>(['version', own, ...named]);
  const isCounter = running && isLoneNumber(running) && own === 'version' && running.version.numbers[0] >= 100;
  if (isCounter) welcome.add('build number or commit ID');
  const [highest, mostDigits] = [highestLoneMajor(bounds, running, all), mostDigitsOfCounter(bounds, running)];
  return (tag) => {
    const [scheme, [major]] = [schemeOfTag(tag), tag.version.numbers];
    const isTooHigh =
      scheme === 'version'
        ? isLoneNumber(tag) && major > highest
        : scheme === 'build number or commit ID' && String(major).length > mostDigits;
    if (welcome.has(scheme) && !isTooHigh) return undefined;
    return `looks like a ${isTooHigh ? 'build number or commit ID' : scheme}; to admit it, name one in the range`;
  };
}
