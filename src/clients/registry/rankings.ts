import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import type { Selection } from '../../model/api/selection.ts';
import { type Ranking, rankTags } from '../../model/select/rank.ts';
import { rankTop } from '../../model/select/top.ts';

/** The top of a ranking, which is all that a choice needs. For `newest-build` it is every tag that passes. */
export interface Shortlist {
  candidates: string[];
  bestOlder: string | undefined;
  /** The running tag passes the selection, but the registry did not list it. */
  runningUnlisted: boolean;
}

/** How many candidates a choice looks at. Each costs a pull of the quota. */
export const mostInspected = 50;

const shortlists = new WeakMap<string[], LRUCache<string, Shortlist>>();

/** A short listing may lack the running tag, which must still win its ties and be dated. */
function withRunning(tags: string[], running: string | undefined): string[] {
  return running === undefined || tags.includes(running) ? tags : [...tags, running];
}

/** Every listed tag, with why it was left out. */
export function wholeRanking(tags: string[], selection: Selection, running?: string): Ranking {
  const field = withRunning(tags, running);
  const ranking = rankTags(field, selection, running);
  return field === tags ? ranking : { ...ranking, skipped: ranking.skipped.filter(({ tag }) => tag !== running) };
}

function makeShortlist(tags: string[], selection: Selection, running?: string): Shortlist {
  const field = withRunning(tags, running);
  const { candidates, older } = rankTop(field, selection, running, mostInspected);
  return {
    candidates: selection.order === 'newest-build' ? candidates : candidates.slice(0, mostInspected),
    bestOlder: older[0],
    runningUnlisted: field !== tags && candidates.includes(running ?? ''),
  };
}

/** Ranks a listing once for all who ask the same of it. */
export function shortlist(tags: string[], selection: Selection, running?: string): Shortlist {
  const sizeCalculation = ({ candidates }: Shortlist): number => candidates.length + 500;
  const kept = getOrCreate(shortlists, tags, () => new LRUCache<string, Shortlist>({ maxSize: 2e6, sizeCalculation }));
  return getOrCreate(kept, JSON.stringify([selection, running]), () => makeShortlist(tags, selection, running));
}
