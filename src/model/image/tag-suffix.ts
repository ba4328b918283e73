import { getOrCreate } from '../../base/collections.ts';
import {
  hasOwnVersions,
  isBranch,
  isCommitId,
  isPrereleaseIfNumbered,
  isPrereleaseWord,
  releaseOfCodename,
} from './tag-words.ts';

/** A counter that orders the builds of one version. */
export interface Revision {
  /**
   * Its word, such as `r` or `ls`. One without a word is a `number` (`-1`), an `underscore` (`_6`), a `letter`, a
   * `date`, a `time`, the `distance` that `git describe` counts, or a second `version` (`16-3.4`).
   */
  kind: string;
  /** Numbers, joined by dots. */
  value: string;
}

/** What follows the version of a tag. Each part is empty where the tag has none. */
export interface Suffix {
  /** `rc.1`, `beta2`. */
  prerelease: string;
  revisions: Revision[];
  commit: string;
  /** With its own version, as written: `fpm-alpine3.20`, `debian-12`. */
  flavour: string;
}

interface Word {
  /** `-`, `_`, `.`, or nothing for a word that is joined to the version. */
  separator: string;
  text: string;
}

/** Dotted numbers stay with their word: `alpine3.20`, `rc.1`. */
const wordPattern = /([-_.]?)([a-z0-9]+(?:\.[0-9]+(?![a-z0-9]))*)/gi;
const numbers = /^[0-9]+(?:\.[0-9]+)*$/;
const timeOfDay = /^T([0-9]{2})[-_.]?([0-9]{2})(?:[-_.]?([0-9]{2}))?Z?/i;
/** In lower case, `cu118` is CUDA's version and no cumulative update. */
const counter = /^(r|rev|ls|build|p|u(?![0-9]{3})|sp|patch|post|hotfix|security|CU|GDR)\.?([0-9]*)$/;
/** A vendor's name with its count of builds: `k3s1`, `rke2r1`, `ee.0`, `gke.100`. */
const vendorBuild = /^(?:(k3s|rancher)|(rke2)r|([a-z][a-z0-9]*[a-z])\.)([0-9]+)$/i;

/** The `.Final` of a Java release, and the `sha` before a commit ID. */
function saysNothing({ separator, text }: Word, next: Word | undefined): boolean {
  if (separator === '.' && /^(?:final|ga|release)$/i.test(text)) return true;
  return /^(?:sha|git)$/.test(text) && next !== undefined && isCommitId(next.text);
}

function revisionKind({ separator, text }: Word, next: Word | undefined): string {
  if (separator === '_') return 'underscore';
  if (next?.text.startsWith('g') && isCommitId(next.text)) return 'distance';
  return /^[0-9]{1,2}\./.test(text) ? 'version' : 'number';
}

/** The 12 of `debian-12` is. The 2 of `bookworm-2` and of `alpine3.20-2` is not, as those have their version. A branch has none. */
function isVersionOfFlavour(number: string, before: string): boolean {
  const hasVersion = /[0-9]\.[0-9]/.test(before) || releaseOfCodename(before) !== undefined;
  return !hasVersion && !isBranch(before) && !/^[0-9]{6}/.test(number);
}

function isPrerelease({ text }: Word, next: Word | undefined): boolean {
  if (isPrereleaseWord(text)) return true;
  if (!isPrereleaseIfNumbered(text)) return false;
  return /[0-9]/.test(text) || (next !== undefined && (numbers.test(next.text) || isCommitId(next.text)));
}

/** Sorts the words of a suffix into its parts. A number belongs to the word before it, as in `debian-12` and `rc-1`. */
class SuffixReader {
  readonly suffix: Suffix = { prerelease: '', revisions: [], commit: '', flavour: '' };
  #previous: { part: 'prerelease' | 'flavour' | 'counter'; text: string } | undefined;

  constructor(private readonly isJavaUpdate: boolean) {}

  read(word: Word, next: Word | undefined): void {
    const previous = this.#previous;
    this.#previous = undefined;
    if (previous?.part === 'counter') this.#count(previous.text, word.text);
    else if (isCommitId(word.text)) this.suffix.commit = word.text;
    else if (!numbers.test(word.text)) this.#readName(word, next);
    else if (previous?.part === 'prerelease' && !/[0-9]/.test(previous.text)) this.#append('prerelease', word);
    else if (previous?.part !== 'flavour') this.#count(revisionKind(word, next), word.text);
    else if (isVersionOfFlavour(word.text, previous.text)) this.#append('flavour', word);
    else this.#count(word.text.length < 6 ? 'number' : 'date', word.text);
  }

  #readName(word: Word, next: Word | undefined): void {
    const { separator, text } = word;
    const [, kind, value] = counter.exec(text) ?? [];
    if (kind && value) this.#count(kind, value);
    else if (kind && next && numbers.test(next.text)) this.#previous = { part: 'counter', text: kind };
    else if (this.isJavaUpdate && /^b[0-9]+$/.test(text)) this.#count('b', text.slice(1));
    else if (!separator && /^[a-z]$/.test(text)) this.#count('letter', String(text.charCodeAt(0)));
    else if (isPrerelease(word, next)) this.#append('prerelease', word);
    else if (!saysNothing(word, next)) this.#readFlavour(word);
  }

  #readFlavour(word: Word): void {
    const [, joined, withR, dotted, build] = vendorBuild.exec(word.text) ?? [];
    const vendor = joined ?? withR ?? dotted;
    const countsBuilds = vendor !== undefined && !hasOwnVersions(vendor);
    this.#append('flavour', countsBuilds ? { ...word, text: vendor } : word);
    if (countsBuilds && build) this.#count('build', build);
  }

  #append(part: 'prerelease' | 'flavour', { separator, text }: Word): void {
    this.suffix[part] += this.suffix[part] ? separator + text : text;
    this.#previous = { part, text };
  }

  #count(kind: string, value: string): void {
    this.suffix.revisions.push({ kind, value });
    this.#previous = undefined;
  }
}

function readWords(text: string, isJavaUpdate: boolean): Suffix {
  const reader = new SuffixReader(isJavaUpdate);
  const [time = '', hours, minutes, seconds = '00'] = timeOfDay.exec(text) ?? [];
  if (time) reader.suffix.revisions.push({ kind: 'time', value: `${hours}.${minutes}.${seconds}` });
  const words: Word[] = [];
  wordPattern.lastIndex = time.length;
  for (let match = wordPattern.exec(text); match; match = wordPattern.exec(text)) {
    words.push({ separator: match[1] ?? '', text: match[2] ?? '' });
  }
  for (const [position, word] of words.entries()) reader.read(word, words[position + 1]);
  return reader.suffix;
}

/** A repository repeats a few suffixes for every release. */
const known = new Map<string, Suffix>();
const mostKnown = 2000;

/** `text` starts with its separator. After a Java update such as `8u452`, `b09` is a build and no beta. */
export function readSuffix(text: string, isJavaUpdate = false): Readonly<Suffix> {
  if (isJavaUpdate) return readWords(text, true);
  if (known.size >= mostKnown) known.clear();
  return getOrCreate(known, text, () => readWords(text, false));
}
