import { LRUCache } from 'lru-cache';
import { unique } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Selection } from '../../model/api/selection.ts';
import { lacksBuildFor } from '../../model/image/content.ts';
import { describePlatform, type Platform, parsePlatform } from '../../model/image/platform.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import type { Skipped } from '../../model/select/arrange.ts';
import { flavourEnded } from '../../model/select/ended.ts';
import { checkSelection } from '../../model/select/rank.ts';
import { needsRunningVersion } from '../../model/select/version-rules.ts';
import { unlessGone } from './build-dates.ts';
import { Candidates, type ChoiceRequest, type PassedOver } from './candidates.ts';
import type { Lookup } from './lookup.ts';
import { lackOfPlatform, NoChoice, whyNone } from './no-choice.ts';
import { mostInspected } from './shortlist.ts';
import { nothingToBump, objectionToMove, versionByContent } from './unplaced.ts';

export interface TagChoice {
  tag: string;
  digest: string;
  warnings: Problem[];
  /** Why each other tag lost, nearest first. Worked out only when asked. */
  skipped(): Skipped[];
}

const checked = new LRUCache<string, true>({ max: 10_000 });

/** The platforms that a digest has no build for. None, for an image that states no platform. */
export async function missingPlatforms(
  lookup: Lookup,
  repository: Repository,
  digest: string,
  platforms: readonly Platform[],
): Promise<string[]> {
  if (platforms.length === 0) return [];
  const content = await lookup.contentOf(repository, digest);
  return unique(platforms.filter((platform) => lacksBuildFor(platform, content)).map(describePlatform));
}

/** The digest of a tag that is fit to run, or why it is not. */
async function inspect(lookup: Lookup, request: ChoiceRequest, tag: string): Promise<string | PassedOver> {
  const { repository, selection, running } = request;
  const digest = await lookup.digestOf(repository, tag);
  // An idle poll ends here. Preflight still checks a running tag that has moved.
  if (tag === running && !selection.platforms) return digest;
  const manifest = await lookup.manifestOf(repository, digest);
  if (manifest.kind === 'image' && manifest.isArtifact) return { tag, why: 'an artifact, not an image' };
  const missing = await missingPlatforms(lookup, repository, digest, await request.platforms());
  return missing.length > 0 ? { tag, why: `no build for ${listed(missing)}`, lacksPlatform: true } : digest;
}

function warningsOf({ request, warnings, passedOver, list }: Candidates, winner: string): Problem[] {
  const name = repositoryName(request.repository);
  const lack = lackOfPlatform(name, passedOver, `, so ${winner} was chosen`);
  return [...warnings, ...(lack ? [lack] : []), ...(list.ending ? [flavourEnded(name, list.ending)] : [])];
}

/** The best candidate that is fit to run. */
async function bestOf(lookup: Lookup, pool: Candidates, alias?: string): Promise<TagChoice> {
  const { request, passedOver } = pool;
  for await (const tag of pool.bestFirst()) {
    const { candidates, runningUnlisted, ending } = pool.list;
    // A listing with nothing of the running tag's kind is reported, unless the end of its flavour explains it.
    if (runningUnlisted && candidates.length === 1 && !ending) break;
    const result = (await unlessGone(inspect(lookup, request, tag))) ?? { tag, why: 'its image is gone' };
    if (typeof result === 'string') {
      return { tag, digest: result, warnings: warningsOf(pool, tag), skipped: () => pool.explain(tag) };
    }
    if (passedOver.push(result) >= mostInspected) break;
  }
  throw new NoChoice(await whyNone(pool, alias), () => pool.explain());
}

/** Starts from the version that holds the running image. Failing that, the winner must be shown to be no step back. */
async function chooseFromUnplaced(lookup: Lookup, given: ChoiceRequest, tags: string[]): Promise<TagChoice> {
  const { repository, selection, running } = given;
  const listedDigest = (tag: string): Promise<string | undefined> => unlessGone(lookup.digestOf(repository, tag));
  const runningDigest = given.runningDigest ?? (running === undefined ? undefined : await listedDigest(running));
  const request = { ...given, runningDigest };
  const pool = await Candidates.of(lookup, request, tags);
  const version = await versionByContent(lookup, pool);
  const fromVersion =
    version === undefined ? undefined : await Candidates.of(lookup, { ...request, running: version }, tags);
  if (fromVersion?.list.placesRunning) return bestOf(lookup, fromVersion, running ?? runningDigest);
  if (needsRunningVersion(selection)) throw new NoChoice(nothingToBump(request), () => []);
  const choice = await bestOf(lookup, pool);
  const objection = selection.allowDowngrade ? undefined : await objectionToMove(lookup, pool, choice.tag);
  if (!objection) return choice;
  const refused = { tag: choice.tag, why: 'the best tag, but not known to be newer than what runs' };
  throw new NoChoice(objection, () => [refused, ...choice.skipped()]);
}

export async function chooseTag(lookup: Lookup, given: ChoiceRequest): Promise<TagChoice> {
  const { repository, selection, running, runningDigest } = given;
  checkOnce(selection);
  let platforms: Promise<Platform[]> | undefined =
    selection.platforms && Promise.resolve(selection.platforms.map(parsePlatform));
  const request = { ...given, platforms: () => (platforms ??= given.platforms()) };
  const tags = given.among ?? (await lookup.tagsOf(repository));
  const pool = await Candidates.of(lookup, request, tags);
  const isFirstImage = running === undefined && runningDigest === undefined && !needsRunningVersion(selection);
  return pool.list.placesRunning || isFirstImage ? bestOf(lookup, pool) : chooseFromUnplaced(lookup, request, tags);
}

function checkOnce(selection: Selection): void {
  const key = JSON.stringify(selection);
  if (checked.has(key)) return;
  checkSelection(selection);
  checked.set(key, true);
}
