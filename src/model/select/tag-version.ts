import { parseVersion, type Version } from './version.ts';

/** What real tags hold beyond a version: `3.5.0-rc1-alpine` is a prerelease of 3.5.0, in the flavour `alpine`. */
export interface TagVersion {
  /** Without the flavour. */
  version: Version;
  /** How many numbers were written. */
  precision: number;
  /** The flavour less its build counter: `debian-12-r` for `debian-12-r5`. Empty for none. */
  flavour: string;
  /** Orders tags of one version: any fourth number, and the flavour as written. */
  revision: string;
}

/** Numbers of different schemes say nothing about which is newer: `20240131` is no successor of `1.4.0`. */
export type Scheme = 'version' | 'calendar version' | 'date' | 'build number or commit ID';

const tagPattern = /^v?([0-9]+(?:\.[0-9]+){0,2})((?:\.[0-9]+)*)(?:-([\w.-]+))?$/;
const dashedDate = /^(v?(?:19|20)[0-9]{2})-([01][0-9])-([0-3][0-9])(?![0-9])/;
const compactDate = /^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9](?:[0-9]{2}){0,3}$/;
const prereleaseWord =
  /^(?:alpha|beta|rc|cr|ea|m|a|b|pre|preview|dev|devel|snapshot|nightly|canary|next|test|unstable|dirty|sha)(?![a-z])/i;
const commitId = /^g?[0-9a-f]{7,40}$/;
const buildCounter = /((?:^|-)(?:r|ls|rev-?|build-?|p|k3s|[a-z]+\.|[a-z]+-(?=[0-9]{6})))[0-9]+$/;
const wellKnownFlavour =
  /(?:^|-)(?:alpine|slim|debian|ubuntu|ubi|distroless|scratch|busybox|buster|bullseye|bookworm|trixie|focal|jammy|noble|windows|nanoserver|amd64|arm|s390x|ppc64le|debug|rootless|nonroot|fips|fpm|perl|jdk|jre|cuda|gpu)/;

/** Whether a suffix is a flavour for certain. Any other may be a prerelease with a name of its own. */
export const isWellKnownFlavour = (flavour: string): boolean => wellKnownFlavour.test(flavour);

export const withoutCounter = (flavour: string): string => flavour.replace(buildCounter, '$1');

export function splitSuffix(suffix: string): { prerelease: string; flavour: string } {
  const [prerelease, flavour]: [string[], string[]] = [[], []];
  let latest = prerelease;
  for (const word of suffix.split('-')) {
    // A number belongs to the word before it, as in debian-12 and rc-1.
    if (prereleaseWord.test(word) || (commitId.test(word) && !compactDate.test(word))) latest = prerelease;
    else if (!/^[0-9]/.test(word)) latest = flavour;
    latest.push(word);
  }
  return { prerelease: prerelease.join('-'), flavour: flavour.join('-') };
}

function countNumbers(dotted: string): number {
  let count = 1;
  for (let at = dotted.indexOf('.'); at >= 0; at = dotted.indexOf('.', at + 1)) count++;
  return count;
}

export const withDottedDate = (tag: string): string => tag.replace(dashedDate, '$1.$2.$3');

export function readTag(tag: string, { flavours = true } = {}): TagVersion | undefined {
  const match = tagPattern.exec(tag.includes('-') ? withDottedDate(tag) : tag);
  if (!match) return undefined;
  const [, numbers = '', further = '', suffix = ''] = match;
  const { prerelease, flavour } = suffix && flavours ? splitSuffix(suffix) : { prerelease: suffix, flavour: '' };
  const version = parseVersion(prerelease ? `${numbers}-${prerelease}` : numbers);
  if (!version) return undefined;
  const precision = countNumbers(numbers + further);
  return { version, precision, flavour: flavour && withoutCounter(flavour), revision: further + flavour };
}

/** The flavour of a tag that is no version, such as `stable-alpine`. */
export function flavourOfName(tag: string): string {
  const at = tag.search(wellKnownFlavour);
  return at < 0 ? '' : withoutCounter(tag.slice(at).replace(/^-/, ''));
}

export function schemeOf({ numbers: [major] }: Version, precision: number): Scheme {
  if (major < 1000) return 'version';
  if (compactDate.test(String(major))) return 'date';
  return precision > 1 ? 'calendar version' : 'build number or commit ID';
}
