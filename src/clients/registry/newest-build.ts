import { hour } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import type { Platform } from '../../model/image/platform.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import type { Ranking } from '../../model/select/arrange.ts';
import { type Dated, rankByDate } from '../../model/select/dates.ts';
import { inBatches, statedDate, unlessGone } from './build-dates.ts';
import { tooManyTags } from './errors.ts';
import type { Lookup } from './lookup.ts';

export interface DatingRequest {
  repository: Repository;
  /** Those that pass the selection. The same array for as long as the listing is the same. */
  candidates: string[];
  platforms: Platform[];
  running?: string;
  allowDowngrade?: boolean;
}

const mostDatedTags = 5000;
/** So many of the newest tags are looked at in each poll. The rest seldom move, and wait an hour. */
const closelyWatched = 10;

const datings = new WeakMap<string[], { until: number; dated: Promise<Dated[]> }>();

async function readDate(lookup: Lookup, request: DatingRequest, tag: string, patienceMs: number): Promise<Dated> {
  const digest = await lookup.digestOf(request.repository, tag, patienceMs);
  const builtAt = await statedDate({ ...request, lookup }, digest);
  return builtAt === undefined ? { tag, why: 'it states no build date' } : { tag, digest, builtAt };
}

function dateAll(lookup: Lookup, request: DatingRequest, tags: string[], patienceMs: number): Promise<Dated[]> {
  return inBatches(tags, async (tag) => {
    const dated = await unlessGone(readDate(lookup, request, tag, patienceMs));
    return dated ?? { tag, why: 'listed, but its image is gone' };
  });
}

function dateCandidates(lookup: Lookup, request: DatingRequest): Promise<Dated[]> {
  const { candidates } = request;
  const known = datings.get(candidates);
  if (known && Date.now() < known.until) return known.dated;
  const dated = dateAll(lookup, request, candidates, hour);
  datings.set(candidates, { until: Date.now() + hour, dated });
  dated.catch(() => datings.delete(candidates));
  return dated;
}

/** A running tag that the selection leaves out is still a floor. `latest` is none, as it may have moved on. */
async function floorOutside(lookup: Lookup, request: DatingRequest): Promise<number | undefined> {
  const { running, candidates, allowDowngrade } = request;
  if (allowDowngrade || running === undefined || running === 'latest' || candidates.includes(running)) return undefined;
  const [dated] = await dateAll(lookup, request, [running], hour);
  return dated && 'builtAt' in dated && dated.builtAt <= Date.now() ? dated.builtAt : undefined;
}

export async function rankByBuild(lookup: Lookup, request: DatingRequest): Promise<Ranking & { warnings: Problem[] }> {
  const { repository, candidates, running, allowDowngrade } = request;
  const name = repositoryName(repository);
  if (candidates.length > mostDatedTags) {
    const cause = `newest-build reads the date of each candidate, and ${name} has ${candidates.length}; the limit is ${mostDatedTags}.`;
    throw tooManyTags(cause, 'Narrow allow, or order by something in the tag.');
  }
  const withDates = await dateCandidates(lookup, request);
  const first = rankByDate(name, withDates, { running, allowDowngrade: true, now: Date.now() });
  const watched = new Set([
    ...first.candidates.slice(0, closelyWatched),
    ...first.skipped.slice(0, closelyWatched).map(({ tag }) => tag),
  ]);
  const current = await dateAll(lookup, request, [...watched], 0);
  const dated = [...withDates.filter(({ tag }) => !watched.has(tag)), ...current];
  const runningBuiltAt = await floorOutside(lookup, request);
  return rankByDate(name, dated, { running, runningBuiltAt, allowDowngrade, now: Date.now() });
}

/** For a registry that the administrator says lists its tags by age. */
export function rankByListing(listing: string[], newestFirst: boolean, request: DatingRequest): Ranking {
  const passing = new Set(request.candidates);
  const tags = listing.filter((tag) => passing.has(tag));
  if (!newestFirst) tags.reverse();
  const floor = request.allowDowngrade ? -1 : tags.indexOf(request.running ?? '');
  const end = floor < 0 ? tags.length : floor + 1;
  return { candidates: tags.slice(0, end), older: tags.slice(end), skipped: [] };
}
