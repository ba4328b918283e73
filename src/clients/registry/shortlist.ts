import type { Selection } from '../../model/api/selection.ts';
import type { Ranking } from '../../model/select/arrange.ts';
import { type Ending, endingAfter } from '../../model/select/ended.ts';
import { rankTags } from '../../model/select/rank.ts';
import type { StrayLine } from '../../model/select/rank-versions.ts';
import { type Leap, leapsAmong } from '../../model/select/strays.ts';
import { compareNumbers, readVersion } from '../../model/select/tag-version.ts';
import { rankTop } from '../../model/select/top.ts';

export interface Question {
  selection: Selection;
  running?: string;
  strays?: readonly StrayLine[];
}

/** The top of a ranking by name, which is all that a choice needs. For `newest-build` it is every tag that passes. */
export interface Shortlist {
  candidates: string[];
  bestOlder: string | undefined;
  /** The running tag passes the selection, but the registry did not list it. */
  runningUnlisted: boolean;
  placesRunning: boolean;
  /** Those that hold a candidate. */
  ties: string[][];
  /** For each candidate that may be a stray. Of one line, only the best is there. */
  leaps: Map<string, Leap>;
  ending: Ending | undefined;
}

/** How many candidates a choice looks at. Each costs a pull of the quota. */
export const mostInspected = 50;

/** A short listing may lack the running tag, which must still win its ties and be dated. */
function withRunning(tags: string[], running: string | undefined): string[] {
  return running === undefined || tags.includes(running) ? tags : [...tags, running];
}

/** Every listed tag, with why it was left out. */
export function wholeRanking(tags: string[], { selection, running, strays }: Question): Ranking {
  const all = withRunning(tags, running);
  const ranking = rankTags(all, selection, running, strays);
  return all === tags ? ranking : { ...ranking, skipped: ranking.skipped.filter(({ tag }) => tag !== running) };
}

export function shortlistOf(tags: string[], { selection, running, strays }: Question): Shortlist {
  const all = withRunning(tags, running);
  const { versions, older, placesRunning, ...top } = rankTop(all, selection, running, mostInspected, strays);
  const candidates = selection.order === 'newest-build' ? top.candidates : top.candidates.slice(0, mostInspected);
  const last = candidates[0] ?? running;
  return {
    candidates,
    bestOlder: older[0],
    runningUnlisted: all !== tags && top.candidates.includes(running ?? ''),
    placesRunning,
    ties: top.ties.slice(0, mostInspected).filter((tie) => tie.some((tag) => candidates.includes(tag))),
    leaps: versions ? leapsAmong(candidates, versions) : new Map(),
    ending: versions && last !== undefined ? endingAfter(last, versions) : undefined,
  };
}

/** The lowest version above the running one that the selection admits. */
export function lowestAbove(tags: string[], question: Question & { running: string }): string | undefined {
  const { running } = question;
  const top = shortlistOf(tags, question).candidates;
  const above = top.includes(running) ? top : wholeRanking(tags, question).candidates;
  const version = readVersion(running);
  return above.findLast((tag) => {
    const other = readVersion(tag);
    return version && other ? compareNumbers(other, version) > 0 : tag !== running;
  });
}
