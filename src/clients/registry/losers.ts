import { groupBy } from '../../base/collections.ts';
import { listed } from '../../base/text.ts';
import type { Ranking, Skipped } from '../../model/select/arrange.ts';
import { type Question, wholeRanking } from './shortlist.ts';

/** What a choice has found out beyond the tags' names. */
export interface Standing extends Question {
  /** Candidates that were looked at, and lost. */
  looked: Skipped[];
  runningUnlisted: boolean;
  tiedByDate: string[];
  byAge?: Ranking;
}

/** Why each tag but the winner lost. `sort` orders those that the selection leaves out. */
export function losersAmong(
  tags: string[],
  standing: Standing,
  winner?: string,
  sort = (skipped: Skipped[]): Skipped[] => skipped,
): Skipped[] {
  const { running, looked, byAge, tiedByDate } = standing;
  const byName = wholeRanking(tags, standing);
  const { candidates, older } = byAge ?? byName;
  const settled = new Set([winner, standing.runningUnlisted ? running : undefined, ...looked.map(({ tag }) => tag)]);
  const isOpen = (tag: string): boolean => !settled.has(tag);
  const whyBelow = (tag: string): string => {
    if (!winner) return 'not looked at';
    const lostByDate = tiedByDate.includes(winner) && tiedByDate.includes(tag);
    return lostByDate ? `not built after ${winner}` : `ranks below ${winner}`;
  };
  return [
    ...looked,
    ...candidates.filter(isOpen).map((tag) => ({ tag, why: whyBelow(tag) })),
    ...older.filter(isOpen).map((tag) => ({ tag, why: `older than the running ${running}` })),
    ...(byAge?.skipped ?? []),
    ...sort(byName.skipped),
  ];
}

/** Why no tag won, in few words. */
export interface Losses {
  /** Such as `1.0 and 1.1 (ignored by 1.*)`. Sorted, so that the order of a listing does not change a status. */
  groups: string[];
  hasMore: boolean;
  hasFlavours: boolean;
  hasOtherPrefix: boolean;
}

const mostGroups = 5;

export function lossesAmong(tags: string[], standing: Standing): Losses {
  const groups = [...groupBy(losersAmong(tags, standing), ({ why }) => why)].map(
    ([why, group]) => `${listed(group.map(({ tag }) => tag).sort(), 2)} (${why})`,
  );
  return {
    groups: groups.sort().slice(0, mostGroups),
    hasMore: groups.length > mostGroups,
    hasFlavours: groups.some((group) => group.endsWith('which was not asked for)')),
    hasOtherPrefix: groups.some((group) => group.includes('(lacks the prefix')),
  };
}
