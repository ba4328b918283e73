import { Refusal, tried } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import type { Selection } from '../api/selection.ts';
import { isCommitId } from '../image/tag-words.ts';
import type { Skipped } from './arrange.ts';
import { parseRange } from './range.ts';
import { ranksByVersion } from './rank.ts';
import { compareNumbers, readVersion, type TagVersion } from './tag-version.ts';
import { compare } from './version.ts';

function rangeWithPrereleases({ semver = '*' }: Selection, { version }: TagVersion): string | undefined {
  const admits = (text: string, one = version): boolean => {
    const range = tried(() => parseRange(text));
    return !(range instanceof Refusal) && range.admits(one);
  };
  if (admits(semver) || !admits(semver, { ...version, prerelease: [] })) return undefined;
  const widened = `${semver.trim().replace(/\s+/g, ' ')}-0`;
  return admits(widened) ? widened : `~${version.numbers.join('.')}-0`;
}

/** A pattern for tags like this one, with a group for their last number. */
function patternLike(tag: string): string | undefined {
  const words = tag.split(/([-_.])/).map((word) => (isCommitId(word) && /[a-f]/.test(word) ? '[0-9a-z]+' : word));
  const last = words.findLastIndex((word) => /^[a-zA-Z]*[0-9]+$/.test(word));
  if (last < 0) return undefined;
  const general = (word: string, position: number): string => {
    if (position === last) return word.replace(/[0-9]+$/, '([0-9]+)');
    if (word === '.') return '\\.';
    return position > 0 && /^[0-9a-f]{4,6}$/.test(word) && /[a-f]/.test(word) ? '[0-9a-f]+' : word;
  };
  return `^${words.map(general).join('')}$`;
}

/** The setting under which tags like the running one are followed, where the selection itself leaves them out. */
export function settingToFollow(selection: Selection, running: string): string | undefined {
  if (selection.extract !== undefined) return undefined;
  if (selection.order === 'numeric') {
    const pattern = /^[0-9._-]+$/.test(running) ? undefined : patternLike(running);
    return (
      pattern &&
      `To follow tags like ${running}, pass ${shell`--allow ${pattern}`} --extract '$1', or set select.allow and select.extract.`
    );
  }
  const version = readVersion(running);
  const range = version && ranksByVersion(selection) && rangeWithPrereleases(selection, version);
  if (!range) return undefined;
  return `The running ${running} is a prerelease. To follow prereleases, pass ${shell`--semver ${range}`} or set select.semver to that.`;
}

/** Puts the near misses first: tags with the prefix and flavour of `like`, then other versions, each from the highest. */
export function nearestFirst(skipped: readonly Skipped[], like: string | undefined): Skipped[] {
  const model = like === undefined ? undefined : readVersion(like);
  const entries = skipped.map((entry) => {
    const version = readVersion(entry.tag);
    const differences =
      Number(version?.prefix !== (model?.prefix ?? '')) * 2 + Number(version?.flavour !== (model?.flavour ?? ''));
    return { entry, version, distance: version ? differences : Number.POSITIVE_INFINITY };
  });
  entries.sort(
    (a, b) =>
      compare(a.distance, b.distance) ||
      (a.version && b.version ? compareNumbers(b.version, a.version) : 0) ||
      compare(a.entry.tag, b.entry.tag),
  );
  return entries.map(({ entry }) => entry);
}
