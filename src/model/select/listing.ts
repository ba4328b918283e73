import { getOrCreate } from '../../base/collections.ts';
import { isCommitId, isCompactDate } from '../image/tag-words.ts';
import type { TagFilter } from './filter.ts';
import { readVersion, type TagVersion } from './tag-version.ts';

const leadingVersion = /^(.*?[0-9])((?:\.[0-9]+)+)(.*)$/;
const versionAndSuffix = /^(v?[0-9][0-9.]*)-(.+)$/;
const versionAndNumber = /^(v?[0-9][0-9.]*)-([0-9]+)(?:-|$)/;
/** Revisions start at 0 or 1. Runtimes that are still in use do not. */
const lowestRuntimeVersion = 8;

/** What a repository's tags show of their publisher's habits. Each fact is worked out when it is first needed. */
export class Listing {
  #longerSpellings: Map<string, string[]> | undefined;
  #suffixesBesideReleases: Set<string> | undefined;
  readonly #majorAliases = new Map<string, boolean>();
  #commitIdLengths: Set<number> | undefined;
  #numbersAreFlavours: boolean | undefined;

  constructor(
    readonly tags: readonly string[],
    readonly filter: TagFilter,
  ) {}

  /** The text that a tag is ranked by, or nothing. */
  keyOf(tag: string): string {
    return this.filter.keyOf(tag) ?? '';
  }

  /** A number in a suffix is a revision, unless the other tags show it to be a commit ID or a runtime's version. */
  read(key: string): TagVersion | undefined {
    const tag = readVersion(key);
    const [first, ...others] = tag?.revisions ?? [];
    if (!tag || !first || (first.kind !== 'number' && first.kind !== 'date')) return tag;
    if (!tag.commit && this.isAmongCommitIds(first.value)) return { ...tag, commit: first.value, revisions: others };
    if (!versionAndNumber.test(key)) return tag;
    this.#numbersAreFlavours ??= this.#findNumbersSideBySide();
    if (!this.#numbersAreFlavours) return tag;
    return { ...tag, flavour: tag.flavour ? `${first.value}-${tag.flavour}` : first.value, revisions: others };
  }

  /** Whether the running tag's major is listed alone, as `5` is beside `5.0.4`. Then all short tags move. */
  hasMajorAlias(key: string): boolean {
    return getOrCreate(this.#majorAliases, key, () => {
      const major = key.replace(/(?<=[0-9])(?:\.[0-9]+)+/, '');
      return major !== key && this.tags.some((tag) => this.keyOf(tag) === major);
    });
  }

  /** `1.27` moves from release to release where `1.27.3` is listed. Elsewhere it is a release itself. */
  isAlias(key: string): boolean {
    this.#longerSpellings ??= this.#findLongerSpellings();
    return this.#longerSpellings.get(key)?.some((tag) => !this.filter.objection(tag)) ?? false;
  }

  /** Whether some release is listed both with this suffix and without. */
  isPublishedBesideReleases(suffix: string): boolean {
    this.#suffixesBesideReleases ??= this.#findSuffixesBesideReleases();
    return this.#suffixesBesideReleases.has(suffix);
  }

  /** A number among commit IDs of its length is one of them. */
  isAmongCommitIds(text: string): boolean {
    if (!/^[0-9]{7,}$/.test(text) || isCompactDate(text)) return false;
    this.#commitIdLengths ??= this.#findCommitIdLengths();
    return this.#commitIdLengths.has(text.length);
  }

  #findCommitIdLengths(): Set<number> {
    const words = this.tags.flatMap((tag) => tag.split(/[-_.]/));
    return new Set(words.filter((word) => /[a-f]/.test(word) && isCommitId(word)).map(({ length }) => length));
  }

  /** Two releases that both come as `-18` and `-20`, and none as `-1`. */
  #findNumbersSideBySide(): boolean {
    const numbersOf = new Map<string, Set<string>>();
    for (const tag of this.tags) {
      const [, release, number] = versionAndNumber.exec(this.keyOf(tag)) ?? [];
      if (!release || !number) continue;
      if (Number(number) < lowestRuntimeVersion) return false;
      if (number.length < 3 && release.includes('.')) getOrCreate(numbersOf, release, () => new Set()).add(number);
    }
    // The aliases of one release, such as 4.1 and 4.1.13, count once.
    const sets = [...numbersOf].flatMap(([release, numbers]) =>
      numbers.size > 1 ? `${release.split('.').length}:${[...numbers].sort()}` : [],
    );
    return new Set(sets).size < sets.length;
  }

  #findLongerSpellings(): Map<string, string[]> {
    const longer = new Map<string, string[]>();
    for (const tag of this.tags) {
      const [, start, further = '', suffix = ''] = leadingVersion.exec(this.keyOf(tag)) ?? [];
      let shorter = start;
      for (const number of further.split('.').slice(1, 4)) {
        getOrCreate(longer, shorter + suffix, () => []).push(tag);
        shorter += `.${number}`;
      }
    }
    return longer;
  }

  #findSuffixesBesideReleases(): Set<string> {
    const keys = new Set(this.tags.map((tag) => this.keyOf(tag)));
    const suffixes = new Set<string>();
    for (const key of keys) {
      const [, release, suffix] = versionAndSuffix.exec(key) ?? [];
      if (release && suffix && keys.has(release)) suffixes.add(suffix);
    }
    return suffixes;
  }
}
