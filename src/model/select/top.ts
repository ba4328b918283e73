import type { Selection } from '../api/selection.ts';
import { parseRange } from './range.ts';
import { type Ranking, rankTags } from './rank.ts';
import { withDottedDate } from './tag-version.ts';

const codeOf = (character: string): number => character.charCodeAt(0);
const [zero, dot, dash, letterV] = [codeOf('0'), codeOf('.'), codeOf('-'), codeOf('v')];
const [span, largestMajor] = [2 ** 16, 2 ** 52];
const noVersion = -1;

/** Packs a tag's leading numbers into one, so that a higher version never has a lower one. It allocates nothing. */
function roughRank(given: string): number {
  const start = given.charCodeAt(0) === letterV ? 1 : 0;
  const tag = given.charCodeAt(start + 4) === dash ? withDottedDate(given) : given;
  let rank = 0;
  for (let at = start, place = span * span; place >= 1; place /= span) {
    let number = 0;
    const from = at;
    for (let digit = tag.charCodeAt(at) - zero; digit >= 0 && digit <= 9; digit = tag.charCodeAt(++at) - zero) {
      number = number * 10 + digit;
    }
    if (at === from) return noVersion;
    if (from === start && number >= largestMajor) return largestMajor * place;
    if (from !== start && number >= span - 1) return rank + span * place - 1;
    rank += number * place;
    if (tag.charCodeAt(at++) !== dot) break;
  }
  return rank;
}

function highestRankIn(semver = '*'): number {
  const [major, minor] = parseRange(semver).ceiling;
  return major * span * span + Math.min(minor + 1, span) * span;
}

/** A rank that about `count` tags reach, judged from a sample. */
function cutOff(ranks: Float64Array, count: number): number {
  const stride = Math.ceil(count / 8);
  const sample = Float64Array.from({ length: Math.floor(ranks.length / stride) }, (_, at) => ranks[at * stride] ?? 0);
  return Math.max(0, sample.sort().at(-8) ?? 0);
}

/** Whether a lone number counts as a version depends on the highest dotted one, which may lie further down. */
function isSettled(part: string[], { candidates, older }: Ranking, wanted: number): boolean {
  if (candidates.length < wanted && older.length === 0) return false;
  const hasDotted = [...candidates, ...older].some((tag) => /^v?[0-9]{1,3}\.[0-9]/.test(tag));
  return hasDotted || !part.some((tag) => /^v?[0-9]+(-|$)/.test(tag));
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
): Omit<Ranking, 'skipped'> {
  const { order = 'semver', extract, semver } = selection;
  if (order !== 'semver' || extract !== undefined) return rankTags(tags, selection, running);
  const [ranks, highest] = [new Float64Array(tags.length), highestRankIn(semver)];
  for (let at = 0; at < tags.length; at++) {
    const rank = roughRank(tags[at] ?? '');
    ranks[at] = rank > highest ? noVersion : rank;
  }
  for (let count = 8 * wanted; ; count *= 4) {
    const least = cutOff(ranks, count);
    const part: string[] = [];
    for (let at = 0; at < tags.length; at++) if ((ranks[at] ?? 0) >= least) part.push(tags[at] ?? '');
    const ranking = rankTags(part, selection, running);
    if (least === 0 || isSettled(part, ranking, wanted)) return ranking;
  }
}
