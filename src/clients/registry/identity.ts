import { unique } from '../../base/collections.ts';
import { ifAvailable, orRefusal, Refusal } from '../../base/problem.ts';
import { type Build, type Content, type ImageId, type Match, pulledBuilds } from '../../model/image/content.ts';
import { describePlatform, type NodePlatform } from '../../model/image/platform.ts';
import { type Repository, sameRepository } from '../../model/image/reference.ts';
import type { Lookup } from './lookup.ts';

export interface WantedContent {
  repository: Repository;
  digest: string;
}

type Located = Content & { repository: Repository };

const buildsOn = (node: NodePlatform | undefined, content: Content): Build[] =>
  node ? pulledBuilds(node, content) : content.builds;

/** Each build that the node may have pulled of the one image, beside its like in the other, if there is one. */
function pairsOf(ours: Build[], theirs: Build[], node?: NodePlatform): [Build?, Build?][] {
  if (node && ours.length === 1 && theirs.length === 1) return [[ours[0], theirs[0]]];
  const keyOf = ({ platform }: Build): string => describePlatform(platform);
  const pairs = unique([...ours, ...theirs].map(keyOf)).map((key): [Build?, Build?] => [
    ours.find((build) => keyOf(build) === key),
    theirs.find((build) => keyOf(build) === key),
  ]);
  // With no node to go by, a platform that only one of them has is taken to be some other node's.
  return node ? pairs : pairs.filter(([one, other]) => one && other);
}

async function compareBuilds(
  lookup: Lookup,
  wanted: Located,
  running: Located,
  [ours, theirs]: [Build?, Build?],
): Promise<Match> {
  if (!ours || !theirs) return 'different';
  if (ours.manifest === theirs.manifest) return 'same';
  const wantedConfig = await ifAvailable(lookup.configOf(wanted.repository, ours.manifest));
  const runningConfig = await ifAvailable(lookup.configOf(running.repository, theirs.manifest));
  if (!wantedConfig || !runningConfig) return 'unknown';
  return wantedConfig === runningConfig ? 'same' : 'different';
}

/** Where it cannot be told which build the node took, the answer must be the same for each. */
async function compareConfigs(lookup: Lookup, wanted: Located, running: Located, given?: NodePlatform): Promise<Match> {
  if (wanted.builds.length === 0 || running.builds.length === 0) return 'unknown';
  // A node that runs an index with no build for it is not what it says that it is.
  const node = buildsOn(given, running).length > 0 ? given : undefined;
  const answers = new Set<Match>();
  for (const pair of pairsOf(buildsOn(node, wanted), buildsOn(node, running), node))
    answers.add(await compareBuilds(lookup, wanted, running, pair));
  const [only = 'different', other] = answers;
  return other ? 'unknown' : only;
}

/**
 * Whether an image ID is the wanted content. Runtimes report the index, the platform's manifest, the config, or
 * any other digest that they know for the same config.
 */
export async function matchContent(
  lookup: Lookup,
  id: ImageId,
  wanted: WantedContent,
  node?: NodePlatform,
): Promise<Match> {
  if (id.digest === wanted.digest) return 'same';
  const content = await ifAvailable(lookup.contentOf(wanted.repository, wanted.digest));
  if (!content) return 'unknown';
  const builds = buildsOn(node, content);
  if (builds.some(({ manifest }) => manifest === id.digest)) return 'same';
  for (const { manifest } of builds) {
    if ((await ifAvailable(lookup.configOf(wanted.repository, manifest))) === id.digest) return 'same';
  }
  const elsewhere = id.repository && !sameRepository(id.repository, wanted.repository) ? [id.repository] : [];
  for (const repository of [wanted.repository, ...elsewhere]) {
    const running = await orRefusal(lookup.contentOf(repository, id.digest));
    if (!(running instanceof Refusal)) {
      return compareConfigs(lookup, { ...content, repository: wanted.repository }, { ...running, repository }, node);
    }
    // It was pulled from this very repository, which has since dropped it for something else.
    if (running.problem.reason === 'DigestNotFound' && id.repository && elsewhere.length === 0) return 'gone';
  }
  return 'unknown';
}
