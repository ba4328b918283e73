import { readSuffix, type Suffix } from './tag-suffix.ts';
import { isBranch, isChannel, isCommitId, isReleaseName, isWellKnownFlavour, isWorkBranch } from './tag-words.ts';

/** The parts of a tag that holds a version: `jdk-21.0.7_6-rc1-alpine3.20`. */
export interface TagShape extends Suffix {
  /** What stands before the version, less a `v`: `jdk-`, `RELEASE.`. A commit ID in it is written `*`. */
  prefix: string;
  /** The numbers of the version, as many as were written. `2024-10-01` has three, and `8u452` is 8.0.452. */
  numbers: string[];
  /** All that follows them, as written. */
  suffix: string;
}

/** Most tags need no search for their version. */
const usualShape = /^v?([0-9]+(?:\.[0-9]+)+)(-.*)?$/;
const commitAlone = /^(?:sha|git|commit)-[0-9a-f]+$/;
const dashedDate = /^v?((?:19|20)[0-9]{2})-([01][0-9])-([0-3][0-9])(?![0-9])/;
/** Nothing says whether the day or the month comes first. */
const dateWithYearLast = /^[0-3][0-9]-[0-3][0-9]-20[0-9]{2}(?![0-9])/;
const javaUpdate = /^([0-9]{1,2})u([0-9]+)/;
const dottedNumbers = /^v?([0-9]+(?:\.[0-9]+)*)/;
const numberAfterSeparator = /(?:^|-|(?<=[a-zA-Z])[._])(v?[0-9][a-zA-Z0-9]*)/g;
const numberJoinedToWord = /(?:^|-)([a-z]+)[0-9]+(?![a-z0-9])/gi;

/** Too short to be told from a word, unless it starts with a digit: `3fa9`. */
const shortCommitId = /^[0-9]+[a-f][0-9a-f]{2,}$/;

const wordAt = (text: string, start: number): string => /^[a-z0-9]*/i.exec(text.slice(start))?.[0] ?? '';

/** The 8 of `temurin-8-lein-2.11.2` is, as the version of something else follows. The 21 of `jdk-21-alpine-3.20` is not. */
function isRuntimeVersion(tag: string, start: number): boolean {
  const [, before] = /^[0-9]+-(?:[a-z]+-)*?([a-z]+)-v?[0-9]+\.[0-9]/.exec(tag.slice(start)) ?? [];
  return before !== undefined && !isWellKnownFlavour(before) && isWellKnownFlavour(tag.slice(0, start));
}

/** Where the version starts: at the first word that is a number, or else in a word such as `go1.22` or `b4567`. */
function versionStart(tag: string): number | undefined {
  if (/^v?[0-9]+(?:$|[-_.])/.test(tag)) return 0;
  if (isWorkBranch(tag) || commitAlone.test(tag)) return undefined;
  for (const { 0: whole, 1: word = '', index } of tag.matchAll(numberAfterSeparator)) {
    const start = index + whole.length - word.length;
    if (!isCommitId(word) && !shortCommitId.test(word) && !isRuntimeVersion(tag, start)) return start;
  }
  for (const { 0: whole, 1: letters = '', index } of tag.matchAll(numberJoinedToWord)) {
    const word = whole.replace('-', '');
    if (!isCommitId(word) && !isWellKnownFlavour(word)) return index + whole.length - word.length + letters.length;
  }
  return undefined;
}

function readNumbers(text: string): { numbers: string[]; length: number; isJavaUpdate?: boolean } {
  const date = dashedDate.exec(text);
  if (date) return { numbers: date.slice(1), length: date[0].length };
  const [update, major = '', patch = ''] = javaUpdate.exec(text) ?? [];
  if (update) return { numbers: [major, '0', patch], length: update.length, isJavaUpdate: true };
  const [whole = '', dotted = ''] = dottedNumbers.exec(text) ?? [];
  const numbers = dotted.split('.');
  const lastDot = whole.lastIndexOf('.');
  // In 1.4.2.1a77c3d, the last digit starts a commit ID.
  const endsInCommit =
    lastDot > 0 && /^[0-9]+[a-f]/.test(text.slice(lastDot + 1)) && isCommitId(wordAt(text, lastDot + 1));
  return endsInCommit ? { numbers: numbers.slice(0, -1), length: lastDot } : { numbers, length: whole.length };
}

const withoutCommitIds = (text: string): string =>
  text.replace(/[a-z0-9]+/g, (word) => (isCommitId(word) ? '*' : word));

function shapeOf(prefix: string, numbers: string[], suffix: string, parts: Suffix): TagShape {
  const { prerelease, revisions, commit, flavour } = parts;
  return { prefix, numbers, suffix, prerelease, revisions, commit, flavour };
}

/** `undefined` for a tag with no version, such as `latest`, `stable-alpine` or `sha-1a77c3d`. */
export function readTag(tag: string): TagShape | undefined {
  const [, dotted, rest = ''] = usualShape.exec(tag) ?? [];
  if (dotted) return shapeOf('', dotted.split('.'), rest, readSuffix(rest));
  const start = versionStart(tag);
  if (start === undefined || dateWithYearLast.test(tag.slice(start))) return undefined;
  const { numbers, length, isJavaUpdate } = readNumbers(tag.slice(start));
  const suffix = tag.slice(start + length);
  const prefix = start === 0 ? '' : withoutCommitIds(tag.slice(0, start));
  return shapeOf(prefix, numbers, suffix, readSuffix(suffix, isJavaUpdate));
}

/** The flavour of a tag with no version, with the flavour's own: `alpine3.20` for `stable-alpine3.20`. */
export function flavourOfName(tag: string): string {
  if (isWorkBranch(tag)) return '';
  const words = tag.split('-');
  // Whatever follows `latest` is a flavour. In any other name, an unknown word may be a branch.
  const start = isReleaseName(words[0] ?? '') ? 1 : words.findIndex(isWellKnownFlavour);
  return start < 0 ? '' : readSuffix(`-${words.slice(start).join('-')}`).flavour;
}

/** The words of a flavour without their versions. Digits that are part of a name stay, as in `arm64` and `k3s`. */
export function flavourWords(flavour: string): string[] {
  const withoutVersion = (word: string): string =>
    /^(?:amd64|arm(?:32|64)?(?:v[0-9])?|aarch64|riscv64|x86_64|i386|rke2)$/.test(word)
      ? word
      : word.replace(/(?:^v|[_.])?(?<![0-9])[0-9]+(?:[._][0-9]+)*$/, '');
  return flavour.split('-').map(withoutVersion).filter(Boolean);
}

/**
 * What kind of build a tag is, whatever its version: `fpm-alpine` for `8.3-fpm-alpine3.20`, and `jre` for
 * `21.0.7_6-jre`. Empty for the plain build.
 */
export function flavourOf(tag: string): string {
  const shape = readTag(tag);
  if (!shape) return flavourWords(flavourOfName(tag)).join('-');
  const before = shape.prefix.replace(/[-_.]$/, '');
  const isBranchBuild = isBranch(before.split('-')[0] ?? '');
  const inPrefix = flavourWords(isBranchBuild ? flavourOfName(before) : before).filter((word) => word.length > 1);
  const inSuffix = flavourWords(shape.flavour).filter((word) => !isBranch(word) && !isReleaseName(word));
  return [...inPrefix.filter((word) => !isChannel(word)), ...inSuffix].join('-');
}
