import { readTag } from '../image/tag-shape.ts';
import type { Line } from './range.ts';

/** A tag's first three numbers packed into one, so that a higher version never has a lower rank. */

const codeOf = (character: string): number => character.charCodeAt(0);
const [zero, nine, dot, dash, letterV] = [codeOf('0'), codeOf('9'), codeOf('.'), codeOf('-'), codeOf('v')];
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
  for (let at = start, place = span * span; place >= 1; place /= span) {
    let number = 0;
    const from = at;
    for (let digit = tag.charCodeAt(at) - zero; digit >= 0 && digit <= 9; digit = tag.charCodeAt(++at) - zero) {
      number = number * 10 + digit;
    }
    if (at === from) return from === start ? noVersion : rank;
    const next = tag.charCodeAt(at++);
    // 8u452, 1a77c3d and 2024-10-01 are not what their first digits say.
    if (next > nine || (next === dash && at === start + 5)) return rankOfShape(tag, '');
    if (from === start && number >= largestMajor) return largestMajor * place;
    if (from !== start && number >= span - 1) return rank + span * place - 1;
    rank += number * place;
    if (next !== dot) break;
  }
  return rank;
}

export function highestRankIn([major, minor]: Line): number {
  return major * span * span + Math.min(minor + 1, span) * span;
}

/** The first `depth` numbers of a rank, as one number. Neighbouring lines differ by 1. */
export const lineOfRank = (rank: number, depth: number): number => Math.floor(rank / span ** (3 - depth));
