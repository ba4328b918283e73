import { ifAvailable, orRefusal, Refusal } from '../../base/problem.ts';
import type { Build, Content, ImageId, Match } from '../../model/image/content.ts';
import { buildFor, formatPlatform, type Platform } from '../../model/image/platform.ts';
import { type Repository, sameRepository } from '../../model/image/reference.ts';
import type { Lookup } from './lookup.ts';

export interface WantedContent {
  repository: Repository;
  digest: string;
}

type Located = Content & { repository: Repository };

function buildsOn(node: Platform | undefined, { builds }: Content): Build[] {
  return node ? [buildFor(node, builds)].filter((build) => build !== undefined) : builds;
}

/** With no platform to go by, the answer must be the same on each one that both images have. */
async function compareConfigs(lookup: Lookup, wanted: Located, running: Located, node?: Platform): Promise<Match> {
  const answers = new Set<Match>();
  for (const build of buildsOn(node, wanted)) {
    const counterpart = buildsOn(node, running).find(
      ({ platform }) => node || formatPlatform(platform) === formatPlatform(build.platform),
    );
    if (!counterpart) continue;
    if (counterpart.manifest === build.manifest) {
      answers.add('same');
      continue;
    }
    const ours = await ifAvailable(lookup.configOf(wanted.repository, build.manifest));
    const theirs = await ifAvailable(lookup.configOf(running.repository, counterpart.manifest));
    answers.add(ours && theirs ? (ours === theirs ? 'same' : 'different') : 'unknown');
  }
  if (answers.size === 0) return wanted.builds.length > 0 && running.builds.length > 0 ? 'different' : 'unknown';
  return answers.size === 1 ? ([...answers][0] ?? 'unknown') : 'unknown';
}

/**
 * Whether an image ID is the wanted content. Runtimes report the index, the platform's manifest, the config, or
 * any other digest that they know for the same config.
 */
export async function matchContent(
  lookup: Lookup,
  id: ImageId,
  wanted: WantedContent,
  node?: Platform,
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
