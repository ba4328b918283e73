import { hour } from '../../base/duration.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { buildsFor, type Platform } from '../../model/image/platform.ts';
import type { Repository } from '../../model/image/reference.ts';
import { type Build, isBelievable } from '../../model/select/doubts.ts';
import type { Lookup } from './lookup.ts';

export interface DateSource {
  lookup: Lookup;
  repository: Repository;
  platforms: readonly Platform[];
}

const batchSize = 50;

/** An image that cannot be read just now may be the newest, so any refusal but its absence stops the choice. */
export async function unlessGone<T>(work: Promise<T>): Promise<T | undefined> {
  const result = await orRefusal(work);
  if (!(result instanceof Refusal)) return result;
  if (refusedWith(result, 'TagNotFound', 'DigestNotFound', 'NotAManifest')) return undefined;
  throw result;
}

export async function inBatches<T>(tags: readonly string[], read: (tag: string) => Promise<T>): Promise<T[]> {
  const all: T[] = [];
  for (let at = 0; at < tags.length; at += batchSize) {
    all.push(...(await Promise.all(tags.slice(at, at + batchSize).map(read))));
  }
  return all;
}

/** The date as the image states it. */
export async function statedDate(
  { lookup, repository, platforms }: DateSource,
  digest: string,
): Promise<number | undefined> {
  const { builds } = await lookup.contentOf(repository, digest);
  // One build's date stands for the index, since each costs a pull of the quota.
  const build = (platforms[0] && buildsFor(platforms[0], builds)[0]) ?? builds[0];
  const config = await lookup.configOf(repository, build?.manifest ?? digest);
  return config === undefined ? undefined : (await lookup.imageConfig(repository, config)).builtAt;
}

/** A doubt may last for as long as a tag is listed, so its digest is asked for once an hour and not in each poll. */
export async function buildOf(source: DateSource, tag: string, knownDigest?: string): Promise<Build> {
  const digest = knownDigest ?? (await unlessGone(source.lookup.digestOf(source.repository, tag, hour)));
  const stated = digest === undefined ? undefined : await unlessGone(statedDate(source, digest));
  return { tag, digest, builtAt: stated !== undefined && isBelievable(stated, Date.now()) ? stated : undefined };
}
