import { LRUCache } from 'lru-cache';
import { getOrCreate, groupBy } from '../../base/collections.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import type { Selection } from '../../model/api/selection.ts';
import { buildFor, formatPlatform, type Platform, parsePlatform } from '../../model/image/platform.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import { checkSelection, type Ranking, rankTags, type Skipped } from '../../model/select/rank.ts';
import { rankTop } from '../../model/select/top.ts';
import type { Lookup } from './lookup.ts';
import { rankByBuild, rankByListing } from './newest-build.ts';

export interface ChoiceRequest {
  repository: Repository;
  selection: Selection;
  running?: string;
  /** The platforms of the nodes that would run it. */
  platforms(): Promise<Platform[]>;
}

export interface TagChoice {
  tag: string;
  digest: string;
  warnings: Problem[];
  /** Why each other tag lost, nearest first. Worked out only when asked. */
  skipped(): Skipped[];
}

/** No tag won. */
export class NoChoice extends Refusal {
  constructor(
    problem: Problem,
    readonly skipped: () => Skipped[],
  ) {
    super(problem);
  }
}

/** The top of a ranking, which is all that a choice needs. For `newest-build` it is every tag that passes. */
interface Shortlist {
  candidates: string[];
  bestOlder: string | undefined;
  /** The running tag passes the selection, but the registry did not list it. */
  runningUnlisted: boolean;
}

interface TagCandidates extends Shortlist {
  warnings: Problem[];
  whole(): Ranking;
}

interface PassedOver extends Skipped {
  lacksPlatform?: boolean;
}

/** How many candidates a choice looks at. Each costs a pull of the quota. */
const mostInspected = 50;

const checked = new Set<string>();
const shortlists = new WeakMap<string[], LRUCache<string, Shortlist>>();

/** A short listing may lack the running tag, which must still win its ties and be dated. */
function withRunning(tags: string[], running: string | undefined): string[] {
  return running === undefined || tags.includes(running) ? tags : [...tags, running];
}

/** Every listed tag, with why it was left out. */
function wholeRanking(tags: string[], selection: Selection, running?: string): Ranking {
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
function shortlist(tags: string[], selection: Selection, running?: string): Shortlist {
  const sizeCalculation = ({ candidates }: Shortlist): number => candidates.length + 500;
  const kept = getOrCreate(shortlists, tags, () => new LRUCache<string, Shortlist>({ maxSize: 2e6, sizeCalculation }));
  return getOrCreate(kept, JSON.stringify([selection, running]), () => makeShortlist(tags, selection, running));
}

async function candidatesOf(lookup: Lookup, request: ChoiceRequest, tags: string[]): Promise<TagCandidates> {
  const { repository, selection, running } = request;
  const byName = shortlist(tags, selection, running);
  const wholeByName = (): Ranking => wholeRanking(tags, selection, running);
  if (selection.order !== 'newest-build') return { ...byName, warnings: [], whole: wholeByName };
  const { candidates } = byName;
  const dating = { repository, candidates, running, ...selection, platforms: await request.platforms() };
  const listOrder = lookup.settingsFor(repository)?.listOrder;
  const byAge = listOrder
    ? { ...rankByListing(tags, listOrder === 'newest-first', dating), warnings: [] }
    : await rankByBuild(lookup, dating);
  const whole = (): Ranking => ({ ...byAge, skipped: [...byAge.skipped, ...wholeByName().skipped] });
  return { ...byAge, bestOlder: byAge.older[0], runningUnlisted: false, whole };
}

/** The platforms that a digest has no build for. None, for an image that states no platform. */
export async function missingPlatforms(
  lookup: Lookup,
  repository: Repository,
  digest: string,
  platforms: readonly Platform[],
): Promise<string[]> {
  if (platforms.length === 0) return [];
  const { builds } = await lookup.contentOf(repository, digest);
  return builds.length === 0 ? [] : platforms.filter((platform) => !buildFor(platform, builds)).map(formatPlatform);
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

function explain(field: TagCandidates, passedOver: Skipped[], running: string | undefined, winner?: string): Skipped[] {
  const { candidates, older, skipped } = field.whole();
  const settled = new Set([winner, field.runningUnlisted ? running : undefined, ...passedOver.map(({ tag }) => tag)]);
  const [below, behind] = [winner ? `ranks below ${winner}` : 'not looked at', `older than the running ${running}`];
  return [
    ...passedOver.map(({ tag, why }) => ({ tag, why })),
    ...candidates.filter((tag) => !settled.has(tag)).map((tag) => ({ tag, why: below })),
    ...older.map((tag) => ({ tag, why: behind })),
    ...skipped,
  ];
}

function lackOfPlatform(name: string, lacking: PassedOver[], outcome: string): Problem {
  const cause = `${name}:${lacking[0]?.tag} has ${lacking[0]?.why}${outcome}.`;
  const fix = 'Build it for that platform, keep the pods off those nodes, or set select.platforms.';
  return { reason: 'PlatformMissing', cause, fix };
}

function whyNone(request: ChoiceRequest, field: TagCandidates, passedOver: PassedOver[], tagCount: number): Problem {
  const { repository, selection, running } = request;
  const name = repositoryName(repository);
  const lacking = passedOver.filter(({ lacksPlatform }) => lacksPlatform);
  if (lacking.length > 0) return lackOfPlatform(name, lacking, ', and no other candidate is fit to run');
  if (field.bestOlder !== undefined && passedOver.length === 0) {
    return {
      reason: 'WouldDowngrade',
      cause: `The best listed tag of ${name}, ${field.bestOlder}, is older than the running ${running}.`,
      fix: 'If going back is intended, pass --allow-downgrade or set select.allowDowngrade. For Image Updater settings, annotate the Application with landfall.dev/allow-downgrade=true.',
    };
  }
  // Sorted, so that the order of a listing does not change a status.
  const groups = [...groupBy(explain(field, passedOver, running), ({ why }) => why)].map(
    ([why, group]) => `${listed(group.map(({ tag }) => tag).sort(), 2)} (${why})`,
  );
  const hasFlavours = groups.some((group) => group.endsWith('which was not asked for)'));
  const asked = [selection.semver && `range ${selection.semver}`, selection.allow && `pattern ${selection.allow}`];
  const rules = [`order ${selection.order ?? 'semver'}`, ...asked].filter(Boolean).join(', ');
  return {
    reason: 'NoTagMatches',
    cause:
      tagCount === 0
        ? `${name} has no tags.`
        : `No tag of ${name} passes (${rules}). It has ${count(tagCount, 'tag')}: ${groups.sort().slice(0, 5).join('; ')}${groups.length > 5 ? '; …' : '.'}`,
    fix: `Widen the selection${hasFlavours ? ', name the flavour to follow' : ''}, or push a tag that passes it.`,
  };
}

export async function chooseTag(lookup: Lookup, given: ChoiceRequest): Promise<TagChoice> {
  const { repository, selection, running } = given;
  checkOnce(selection);
  let platforms: Promise<Platform[]> | undefined =
    selection.platforms && Promise.resolve(selection.platforms.map(parsePlatform));
  const request = { ...given, platforms: () => (platforms ??= given.platforms()) };
  const tags = await lookup.tagsOf(repository);
  const field = await candidatesOf(lookup, request, tags);
  const passedOver: PassedOver[] = [];
  for (const tag of field.candidates.slice(0, mostInspected)) {
    if (tag === running && field.runningUnlisted && field.candidates.length === 1) break;
    const result = await orRefusal(inspect(lookup, request, tag));
    if (typeof result === 'string') {
      const lacking = passedOver.filter(({ lacksPlatform }) => lacksPlatform);
      const warnings =
        lacking.length > 0 ? [lackOfPlatform(repositoryName(repository), lacking, `, so ${tag} was chosen`)] : [];
      const skipped = (): Skipped[] => explain(field, passedOver, running, tag);
      return { tag, digest: result, warnings: [...field.warnings, ...warnings], skipped };
    }
    if (!(result instanceof Refusal)) passedOver.push(result);
    else if (!refusedWith(result, 'TagNotFound', 'DigestNotFound', 'NotAManifest')) throw result;
    else passedOver.push({ tag, why: 'its image is gone' });
  }
  throw new NoChoice(whyNone(request, field, passedOver, tags.length), () => explain(field, passedOver, running));
}

function checkOnce(selection: Selection): void {
  const key = JSON.stringify(selection);
  if (checked.has(key)) return;
  checkSelection(selection);
  if (checked.size > 10_000) checked.clear();
  checked.add(key);
}
