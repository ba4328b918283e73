import { LRUCache } from 'lru-cache';
import { withinBudget } from '../../../base/budget.ts';
import { getOrCreate, groupBy } from '../../../base/collections.ts';
import { hour } from '../../../base/duration.ts';
import { cacheBytes } from '../../../base/memory.ts';
import { orLastingRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { checkPath } from '../../../clients/git/names.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import { type FluxDeployer, fluxTitle } from '../../../model/api/flux.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { ReadingContext } from '../context.ts';
import type { ImageAutomation } from '../kinds.ts';
import { consumersOf, descendantsOf, type GitSync } from './deployers.ts';
import type { DeployedImage } from './links.ts';
import { type MarkedImage, reachesFurther } from './marked-images.ts';
import { filesReadFrom, indexMarkers, type MarkerIndex, type ReadFile } from './marker-index.ts';

/** What a commit holds cannot change, so an idle poll reads no file. */
const findings = new LRUCache<string, object>({
  maxSize: cacheBytes(16),
  sizeCalculation: (found) => 200 + 3 * JSON.stringify(found instanceof Map ? [...found] : found).length,
  ttl: hour,
  updateAgeOnGet: true,
});

async function readOnce<T extends object>(
  repository: GitRepository,
  commit: string,
  question: unknown[],
  read: (tree: Tree) => Promise<T>,
): Promise<T> {
  const key = JSON.stringify([repository.clone.folder, commit, question]);
  const known = findings.get(key) as T | undefined;
  if (known) return known;
  const found = await repository.withCheckout(commit, ({ tree }) => withinBudget(() => read(tree)));
  findings.set(key, found);
  return found;
}

export const updatePathOf = ({ spec }: ImageAutomation): string => checkPath(spec.update?.path ?? '.');

export function markersAt(repository: GitRepository, commit: string, path: string): Promise<MarkerIndex> {
  return readOnce(repository, commit, [path], (tree) => indexMarkers(tree, path));
}

/** The files with markers under `path` that a deployer reads, the nearest first. */
export async function markedFilesOf(
  repository: GitRepository,
  commit: string,
  path: string,
  { paths, deployer }: GitSync,
): Promise<ReadFile[]> {
  const index = await markersAt(repository, commit, path);
  if (index.size === 0) return [];
  const { targetNamespace } = deployer.spec;
  return readOnce(repository, commit, [path, paths, targetNamespace], async (tree) =>
    (await filesReadFrom(tree, paths, targetNamespace)).filter(({ file }) => index.has(file)),
  );
}

export interface SyncedFiles {
  sync: GitSync;
  commit: string;
  files: ReadFile[];
  /** Those of the deployer's branch. */
  images: readonly MarkedImage[];
}

function unreadable(deployer: FluxDeployer, { problem }: Refusal): Problem {
  const cause = `The workloads of ${fluxTitle(deployer)} cannot be read, so its markers are left as they are. ${problem.cause}`;
  return { ...problem, cause };
}

/** Looks only into the deployers that read a marker. */
export async function deployedImages(
  context: ReadingContext,
  synced: readonly SyncedFiles[],
  deployers: readonly FluxDeployer[],
): Promise<DeployedImage[]> {
  type Found = Pick<DeployedImage, 'consumers' | 'unreadable'>;
  const observed = new Map<FluxDeployer, Promise<Found>>();
  const observe = (deployer: FluxDeployer): Promise<Found> =>
    getOrCreate(observed, deployer, async () => {
      const found = await orLastingRefusal(consumersOf(context, deployer, deployers));
      return found instanceof Refusal
        ? { consumers: [], unreadable: unreadable(deployer, found) }
        : { consumers: found };
    });
  const deployed: DeployedImage[] = [];
  for (const { sync, commit, files, images } of synced) {
    const byFile = groupBy(images, ({ file }) => file);
    const read = files.flatMap(({ file, namespaces }) =>
      (byFile.get(file) ?? []).map((image) => ({ image, namespaces })),
    );
    const below = read.some(({ image }) => reachesFurther(image)) ? descendantsOf(sync.deployer, deployers) : [];
    for (const { image, namespaces } of read) {
      const reached = [sync.deployer, ...(reachesFurther(image) ? below : [])];
      const found = await Promise.all(reached.map(observe));
      const consumers = found.flatMap((one) => one.consumers);
      deployed.push({
        image,
        namespaces,
        sync,
        commit,
        consumers,
        unreadable: found.find((one) => one.unreadable)?.unreadable,
      });
    }
  }
  return deployed;
}
