/** A bigint only where a number would lose digits, as bigints are slow. `compare` takes either. */
type Integer = number | bigint;

/** A version as Masterminds/semver reads one: one to three numbers of any size, with an optional `v`. */
export interface Version {
  numbers: readonly [Integer, Integer, Integer];
  prerelease: readonly string[];
}

const versionPattern = /^v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$/;
const isNumeric = (part: string): boolean => /^[0-9]+$/.test(part);

const integer = (digits: string): Integer => (digits.length < 16 ? Number(digits) : BigInt(digits));
const release: readonly string[] = [];

/** Numbers that are missing are 0, and those past the third are left out. */
export function versionOf([major = '0', minor = '0', patch = '0']: string[], prerelease: readonly string[]): Version {
  return { numbers: [integer(major), integer(minor), integer(patch)], prerelease };
}

export function parseVersion(text: string): Version | undefined {
  const match = versionPattern.exec(text);
  if (!match) return undefined;
  const [, major = '0', minor = '0', patch = '0', suffix] = match;
  const prerelease = suffix?.split('.') ?? release;
  if (prerelease.some((part) => part === '' || /^0[0-9]+$/.test(part))) return undefined;
  return versionOf([major, minor, patch], prerelease);
}

export function compare<T extends string | number | bigint>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

type WordOrder = (a: string, b: string) => number;

export function comparePrereleases(a: readonly string[], b: readonly string[], words: WordOrder = compare): number {
  if (a.length === 0 || b.length === 0) return compare(b.length, a.length);
  for (const [position, first] of a.entries()) {
    const second = b[position];
    if (second === undefined) return 1;
    if (first === second) continue;
    if (isNumeric(first) !== isNumeric(second)) return isNumeric(first) ? -1 : 1;
    const order = isNumeric(first) ? compare(BigInt(first), BigInt(second)) : words(first, second);
    if (order !== 0) return order;
  }
  return compare(a.length, b.length);
}

export function compareVersions(a: Version, b: Version): number {
  return (
    compare(a.numbers[0], b.numbers[0]) ||
    compare(a.numbers[1], b.numbers[1]) ||
    compare(a.numbers[2], b.numbers[2]) ||
    comparePrereleases(a.prerelease, b.prerelease)
  );
}

/** Text order, but runs of digits count as numbers: `r9` comes before `r10`. */
export function compareNaturally(a: string, b: string): number {
  if (a === b) return 0;
  const pad = (text: string): string => text.replace(/[0-9]+/g, (digits) => digits.padStart(20, '0'));
  return compare(pad(a), pad(b));
}
