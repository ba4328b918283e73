import type { Selection } from '../api/selection.ts';
import type { RankingByName } from './arrange.ts';
import { compileFilter } from './filter.ts';
import { Listing } from './listing.ts';
import { ranksByVersion, rankTags } from './rank.ts';
import { rankVersions, type StrayLine } from './rank-versions.ts';
import { highestRankIn, noVersion, rankOfShape, roughRank } from './rough-rank.ts';
import { type VersionRules, versionRules } from './version-rules.ts';

/** A listing with a rough rank for each tag, so that few of them need to be read in full. */
export interface RoughlyRanked {
  rules: VersionRules;
  /** In the order of the listing. A tag with another prefix, or above what the selection admits, has `noVersion`. */
  ranks: Float64Array;
}

export interface Top extends Omit<RankingByName, 'skipped'> {
  /** Under the semver order. */
  versions?: RoughlyRanked;
}

function rankRoughly(rules: VersionRules, { extract }: Selection): RoughlyRanked {
  const { listing, running, ceiling } = rules;
  const { tags } = listing;
  const [ranks, highest, prefix] = [new Float64Array(tags.length), highestRankIn(ceiling), running?.prefix ?? ''];
  const isPlain = !prefix && !extract;
  for (let at = 0; at < tags.length; at++) {
    const tag = tags[at] ?? '';
    const rank = isPlain ? roughRank(tag) : rankOfShape(listing.keyOf(tag), prefix);
    ranks[at] = rank > highest ? noVersion : rank;
  }
  return { rules, ranks };
}

export function tagsFromRank({ rules, ranks }: RoughlyRanked, least: number): string[] {
  const { tags } = rules.listing;
  const part: string[] = [];
  for (let at = 0; at < tags.length; at++) if ((ranks[at] ?? 0) >= least) part.push(tags[at] ?? '');
  return part;
}

/** A rank that about `count` tags reach, judged from a sample. */
function cutOff(ranks: Float64Array, count: number): number {
  const stride = Math.ceil(count / 8);
  const sample = Float64Array.from({ length: Math.floor(ranks.length / stride) }, (_, at) => ranks[at * stride] ?? 0);
  return Math.max(0, sample.sort().at(-8) ?? 0);
}

/** Whether a lone number counts as a version depends on the highest dotted one, which may lie further down. */
function isSettled(part: string[], { candidates, older }: RankingByName, wanted: number): boolean {
  if (candidates.length < wanted && older.length === 0) return false;
  const hasDotted = [...candidates, ...older].some((tag) => /^v?[0-9]{1,3}\.[0-9]/.test(tag));
  return hasDotted || part.every((tag) => /^v?[0-9]+\.[0-9]/.test(tag));
}

/**
 * The start of what `rankTags` gives: the best `wanted` candidates, or all of them and the best older tag. Under the
 * semver order it reads in full only the tags with the highest numbers, and goes further down only if it must.
 */
export function rankTop(
  tags: readonly string[],
  selection: Selection,
  running: string | undefined,
  wanted: number,
  strays?: readonly StrayLine[],
): Top {
  if (!ranksByVersion(selection)) return rankTags(tags, selection, running);
  const rules = versionRules(selection, new Listing(tags, compileFilter(selection)), running);
  const versions = rankRoughly(rules, selection);
  const request = { rules, running, allowDowngrade: selection.allowDowngrade, strays };
  for (let count = 8 * wanted; ; count *= 4) {
    const least = selection.extract ? 0 : cutOff(versions.ranks, count);
    const part = tagsFromRank(versions, least);
    const ranking = rankVersions(part, request);
    if (least === 0 || isSettled(part, ranking, wanted)) return { ...ranking, versions };
  }
}
