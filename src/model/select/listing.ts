import { getOrCreate } from '../../base/collections.ts';
import { isCommitId } from '../image/tag-words.ts';
import type { TagFilter } from './filter.ts';

const leadingVersion = /^(.*?[0-9])((?:\.[0-9]+)+)(.*)$/;
const versionAndSuffix = /^(v?[0-9][0-9.]*)-(.+)$/;

/** What a repository's tags show of their publisher's habits. Each fact is worked out when it is first needed. */
export class Listing {
  #longerSpellings: Map<string, string[]> | undefined;
  #suffixesBesideReleases: Set<string> | undefined;

  constructor(
    readonly tags: readonly string[],
    readonly filter: TagFilter,
  ) {}

  /** The text that a tag is ranked by, or nothing. */
  keyOf(tag: string): string {
    return this.filter.keyOf(tag) ?? '';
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
  isAmongCommitIds(key: string): boolean {
    if (!isCommitId(key)) return false;
    return this.tags.some((tag) => tag.length === key.length && /[a-f]/.test(tag) && isCommitId(tag));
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
