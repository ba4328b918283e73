import { readTag } from '../image/tag-shape.ts';
import type { Line } from './range.ts';

/** A tag's first three numbers packed into one, so that a higher version never has a lower rank. */

const codeOf = (character: string): number => character.charCodeAt(0);
const [zero, nine, dot, dash, letterV] = [codeOf('0'), codeOf('9'), codeOf('.'), codeOf('-'), codeOf('v')];
const endOfTag = 0;
const [span, largestMajor] = [2 ** 16, 2 ** 52];

export const noVersion = -1;

/** For a tag of any shape. */
export function rankOfShape(tag: string, prefix: string): number {
  const shape = readTag(tag);
  return shape?.prefix === prefix ? roughRank(shape.numbers.join('.')) : noVersion;
}

/** For a tag with no prefix. For the usual ones it allocates nothing. */
export function roughRank(tag: string): number {
  const start = tag.charCodeAt(0) === letterV ? 1 : 0;
  let rank = 0;
  let at = start;
  for (let place = span * span; place >= 1; place /= span) {
    const from = at;
    let number = 0;
    let next = endOfTag;
    // Reading past the end of a string is slow.
    while (at < tag.length) {
      next = tag.charCodeAt(at);
      if (next < zero || next > nine) break;
      number = number * 10 + next - zero;
      next = endOfTag;
      at++;
    }
    if (at === from) return from === start ? noVersion : rank;
    // 8u452, 1a77c3d and 2024-10-01 are not what their first digits say.
    if (next > nine || (next === dash && from === start)) return rankOfShape(tag, '');
    if (from === start && number >= largestMajor) return largestMajor * place;
    if (from !== start && number >= span - 1) return rank + span * place - 1;
    rank += number * place;
    if (next !== dot) break;
    at++;
  }
  return rank;
}

export function highestRankIn([major, minor]: Line): number {
  return major * span * span + Math.min(minor + 1, span) * span;
}

/** The first `depth` numbers of a rank, as one number. Neighbouring lines differ by 1. */
export const lineOfRank = (rank: number, depth: number): number => Math.floor(rank / widthOfLine(depth));

/** How many ranks share their first `depth` numbers. */
const widthOfLine = (depth: number): number => (depth === 1 ? span * span : depth === 2 ? span : 1);
