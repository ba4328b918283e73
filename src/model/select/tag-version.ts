import { flavourWords, readTag, type TagShape } from '../image/tag-shape.ts';
import { releaseOfCodename } from '../image/tag-words.ts';
import { compare, compareNaturally, comparePrereleases, type Version, versionOf } from './version.ts';

/** A tag's shape, with the version that a range judges it by. */
export interface TagVersion extends TagShape {
  version: Version;
}

const identifiers = (text: string): string[] => text.replace(/^[-_.]+|[-_.]+$/g, '').split('.');

export function readVersion(tag: string): TagVersion | undefined {
  const shape = readTag(tag);
  if (!shape) return undefined;
  const { prefix, numbers, suffix, prerelease, revisions, commit, flavour } = shape;
  const version = versionOf(numbers, prerelease ? prerelease.split('.') : []);
  return { prefix, numbers, suffix, prerelease, revisions, commit, flavour, version };
}

/** The tag as SemVer has it: the whole suffix is a prerelease. */
export function asSemVer(tag: TagVersion): TagVersion {
  if (!tag.suffix) return tag;
  const version = { ...tag.version, prerelease: identifiers(tag.suffix) };
  return { ...tag, version, revisions: [], commit: '', flavour: '' };
}

/** The tag as a prerelease in `flavour`, which is its own or none. Its commit ID stays out of the order. */
export function asPrerelease(tag: TagVersion, flavour: string): TagVersion {
  const prerelease = identifiers(tag.suffix.replace(tag.commit, '').replace(flavour, ''));
  return {
    ...tag,
    version: { ...tag.version, prerelease: prerelease[0] ? prerelease : ['0'] },
    revisions: [],
    flavour,
  };
}

/** Compares all the numbers of two versions, the fourth too. */
export function compareNumbers(a: TagVersion, b: TagVersion): number {
  const [first, second] = [a.version.numbers, b.version.numbers];
  const order = compare(first[0], second[0]) || compare(first[1], second[1]) || compare(first[2], second[2]);
  if (order !== 0 || (a.numbers.length <= 3 && b.numbers.length <= 3)) return order;
  return compareNaturally(a.numbers.slice(3).join('.'), b.numbers.slice(3).join('.'));
}

/** SemVer puts rc10 before rc9, and dev after beta, which nobody who tags so means. */
function compareStages(a: string, b: string): number {
  const isDevelopment = (stage: string): number => Number(/^(?:dev|nightly|canary|snapshot)/i.test(stage));
  return isDevelopment(b) - isDevelopment(a) || compareNaturally(a.toLowerCase(), b.toLowerCase());
}

/** `rc2`, `rc-2` and `rc.2` are one stage with one number. */
const stagesOf = ({ version }: TagVersion): string[] =>
  version.prerelease.flatMap((word) => /^([a-z]+)-?([0-9]+)$/i.exec(word)?.slice(1) ?? word);

/** By version and prerelease alone. */
export function compareReleases(a: TagVersion, b: TagVersion): number {
  return compareNumbers(a, b) || comparePrereleases(stagesOf(a), stagesOf(b), compareStages);
}

export function compareRevisions(a: TagVersion, b: TagVersion): number {
  const values = ({ revisions }: TagVersion): string => revisions.map(({ value }) => value).join('-');
  return compareNaturally(values(a), values(b));
}

/** A flavour with a number for each codename, so that `slim-bookworm` sorts after `slim-bullseye`. */
function withNumberedCodenames(flavour: string): string {
  return flavour.replace(/[a-z]+/g, (word) => {
    const release = releaseOfCodename(word);
    return release ? `${release.system}${release.position}` : word;
  });
}

/** A flavour whatever its own version: `alpine3.19` and `alpine3.20` are of one family, as are two Debian codenames. */
export const familyOf = (flavour: string): string => flavourWords(withNumberedCodenames(flavour)).join('-');

/** By the flavours' own versions. */
export function compareFlavours(a: string, b: string): number {
  return a === b ? 0 : compareNaturally(withNumberedCodenames(a), withNumberedCodenames(b));
}

/** The line that a short tag stands for, as a range, if the other tag is a release in it: `16` for 16 and 16.2. */
export function lineHolding(short: string, other: string): string | undefined {
  const [line, release] = [readTag(short)?.numbers ?? [], readTag(other)?.numbers ?? []];
  const holds = line.length > 0 && line.length < Math.min(release.length, 3);
  return holds && line.every((number, position) => number === release[position]) ? line.join('.') : undefined;
}
