import { invalidArgument } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { compare, comparePrereleases, compareVersions, parseVersion, type Version } from './version.ts';

export interface Range {
  admits(version: Version): boolean;
  admitsPrereleases: boolean;
  /** The versions that it names. */
  bounds: Bound[];
  /** It admits nothing above this major and minor number. */
  ceiling: Line;
}

export type Line = readonly [major: number, minor: number];

export interface Bound {
  bound: Version;
  /** How many numbers were given before a wildcard or the end: `1.x` has one. */
  given: number;
}

interface Comparator extends Bound {
  operator: string;
}

const part = '(?:[0-9]+|[xX*])';
const bound = `v?(${part}(?:\\.${part}){0,2})(-[0-9A-Za-z.-]+)?(?:\\+[0-9A-Za-z.-]+)?`;
const comparatorPattern = new RegExp(`(!=|>=|=>|<=|=<|~>|[=<>~^])? ?${bound}(?: ?, ?(?=.)| |$)`, 'y');

/** Compares only the first `depth` numbers. */
export function compareLine(version: Version, to: Version, depth: number): number {
  for (let position = 0; position < depth; position++) {
    const order = compare(version.numbers[position] ?? 0, to.numbers[position] ?? 0);
    if (order !== 0) return order;
  }
  return 0;
}

function holds({ operator, bound, given }: Comparator, version: Version): boolean {
  const order = compareVersions(version, bound);
  const partial = given === 1 || given === 2;
  const within = (depth: number): boolean => order >= 0 && compareLine(version, bound, depth) === 0;
  const [major, minor, patch] = bound.numbers;
  switch (operator) {
    case '!=':
      if (!partial) return order !== 0;
      if (compareLine(version, bound, given) !== 0) return true;
      return given === 2 && comparePrereleases(version.prerelease, bound.prerelease) !== 0;
    case '>':
      return (partial ? compareLine(version, bound, given) : order) > 0;
    case '<':
      return order < 0;
    case '>=':
    case '=>':
      return order >= 0;
    case '<=':
    case '=<':
      return (given === 3 ? order : compareLine(version, bound, given || 2)) <= 0;
    case '~':
    case '~>':
      return within(!partial && !major && !minor && !patch ? 0 : Math.min(given, 2));
    case '^':
      return within(major > 0 || given === 1 ? 1 : minor > 0 || given === 2 ? 2 : 3);
    default:
      return given === 3 ? order === 0 : within(given);
  }
}

const any = Number.MAX_VALUE;
const byLine = (a: Line, b: Line): number => a[0] - b[0] || a[1] - b[1];

function ceilingOf({ operator, bound: { numbers }, given }: Comparator): Line {
  const isOpen = /[>!]/.test(operator) && operator !== '~>';
  if (isOpen || given === 0 || numbers.every((number) => number === 0)) return [any, any];
  return [Number(numbers[0]), operator === '^' || (given === 1 && operator !== '<') ? any : Number(numbers[1])];
}

function parseComparators(text: string): Comparator[] | undefined {
  const spaced = text.trim().replace(/\s+/g, ' ');
  const group = spaced.replace(/(^|[ ,])([^ ,]+) - ([^ ,]+)/g, '$1>=$2 <=$3');
  const comparators: Comparator[] = [];
  comparatorPattern.lastIndex = 0;
  do {
    const [, operator = '=', numbers, prerelease = ''] = comparatorPattern.exec(group) ?? [];
    if (numbers === undefined) return undefined;
    const given = numbers.replace(/\.?[xX*].*/, '');
    const version = parseVersion(`${given || '0'}${prerelease}`);
    if (!version) return undefined;
    comparators.push({ operator, bound: version, given: given ? given.split('.').length : 0 });
  } while (comparatorPattern.lastIndex < group.length);
  return comparators;
}

/** Reads a range in the Masterminds dialect, which Helm, Flux and Argo CD Image Updater share. */
export function parseRange(text: string): Range {
  const groups = text.split('||').map((group) => {
    const comparators = text.length <= 1024 ? parseComparators(group) : undefined;
    if (!comparators) {
      const cause = `"${oneLine(text, 100)}" is not a version range.`;
      throw invalidArgument(cause, 'Write it like ^1.4, 1.x or ">=1.2, <2".');
    }
    // A prerelease anywhere in a group admits all prereleases to that group.
    return { comparators, prereleases: comparators.some(({ bound }) => bound.prerelease.length > 0) };
  });
  const admits = (version: Version): boolean =>
    groups.some(
      ({ comparators, prereleases }) =>
        (prereleases || version.prerelease.length === 0) &&
        comparators.every((comparator) => holds(comparator, version)),
    );
  const ceilings = groups.flatMap(({ comparators }) => comparators.map(ceilingOf).sort(byLine).slice(0, 1));
  const ceiling = ceilings.sort(byLine).at(-1) ?? [any, any];
  const admitsPrereleases = groups.some(({ prereleases }) => prereleases);
  return { admits, admitsPrereleases, ceiling, bounds: groups.flatMap(({ comparators }) => comparators) };
}

/** Text that is no version satisfies nothing. A malformed range throws. */
export function satisfies(version: string, range: string): boolean {
  const [{ admits }, parsed] = [parseRange(range), parseVersion(version)];
  return parsed !== undefined && admits(parsed);
}
