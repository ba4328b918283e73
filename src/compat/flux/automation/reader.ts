import { LRUCache } from 'lru-cache';
import { withinBudget } from '../../../base/budget.ts';
import { allInOrder, getOrCreate, groupBy, unique } from '../../../base/collections.ts';
import { hour } from '../../../base/duration.ts';
import { cacheBytes } from '../../../base/memory.ts';
import { orLastingRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { checkPath } from '../../../clients/git/names.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import { type FluxDeployer, fluxTitle } from '../../../model/api/flux.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { ReadingContext } from '../context.ts';
import type { ImageAutomation } from '../kinds.ts';
import { appliedBy, consumersOf, descendantsOf, type GitSync, refersToConfigMap } from './deployers.ts';
import type { DeployedImage } from './links.ts';
import { type MarkedImage, reachesFurther } from './marked-images.ts';
import { filesReadFrom, indexMarkers, type MarkerIndex, type ReadFile } from './marker-index.ts';
import { type TracedBranch, tracedRenderOf } from './rendering.ts';
import { absentContainers } from './traced-render.ts';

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
async function markedFilesOf(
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
  files: ReadFile[];
  branch: TracedBranch;
}

/** `path` is the automation's. `read` is called once for each branch. */
export async function syncedFiles(
  syncs: readonly GitSync[],
  path: string,
  read: (branch: string) => Promise<TracedBranch>,
): Promise<SyncedFiles[]> {
  const synced: SyncedFiles[] = [];
  for (const [name, own] of groupBy(syncs, (sync) => sync.branch)) {
    const branch = await read(name);
    for (const sync of own)
      synced.push({
        sync,
        branch,
        files: await markedFilesOf(branch.destination.repository, branch.commit, path, sync),
      });
  }
  return synced;
}

function unreadable(deployer: FluxDeployer, { problem }: Refusal): Problem {
  const cause = `The workloads of ${fluxTitle(deployer)} cannot be read, so its markers are left as they are. ${problem.cause}`;
  return { ...problem, cause };
}

/** The deployers whose workloads a marker may set, from a file that `sync` reads. */
function reachedBy(
  image: MarkedImage,
  sync: GitSync,
  synced: readonly SyncedFiles[],
  deployers: readonly FluxDeployer[],
): FluxDeployer[] {
  if (!reachesFurther(image)) return [sync.deployer];
  const { kind, name } = image.markers[0].object;
  const refersToIt = (deployer: FluxDeployer): boolean => kind === 'ConfigMap' && refersToConfigMap(deployer, name);
  // Only what the same branch deploys counts, as anyone can give a ConfigMap the name of another's.
  const beside = synced
    .filter((other) => other.sync.branch === sync.branch)
    .map((other) => other.sync.deployer)
    .filter((deployer) => [deployer, ...appliedBy(deployer, 'HelmRelease', deployers)].some(refersToIt));
  return unique([sync.deployer, ...descendantsOf(sync.deployer, deployers), ...beside]);
}

type Observed = Pick<DeployedImage, 'consumers' | 'absent' | 'unreadable'>;

async function observe(
  context: ReadingContext,
  branch: TracedBranch,
  deployer: FluxDeployer,
  deployers: readonly FluxDeployer[],
): Promise<Observed> {
  const found = await orLastingRefusal(consumersOf(context, deployer, deployers));
  if (found instanceof Refusal) return { consumers: [], absent: [], unreadable: unreadable(deployer, found) };
  const releases = deployer.kind === 'HelmRelease' ? [deployer] : appliedBy(deployer, 'HelmRelease', deployers);
  const render = deployer.spec.kubeConfig ? undefined : await tracedRenderOf(context, branch, deployer, releases);
  const served = context.runtime.namespace;
  const absent = render && deployer.kind === 'Kustomization' ? absentContainers(render, found) : [];
  return {
    consumers: found.map((consumer) => ({ ...consumer, render })),
    absent: absent.filter(({ object }) => !served || object.namespace === served),
  };
}

/** Looks only into the deployers that a marker can reach, and of those only into the ones that `isWanted`. */
export async function deployedImages(
  context: ReadingContext,
  synced: readonly SyncedFiles[],
  deployers: readonly FluxDeployer[],
  isWanted: (deployer: FluxDeployer) => boolean = () => true,
): Promise<DeployedImage[]> {
  const observed = new Map<string, Promise<Observed>>();
  const deployed = synced.flatMap(({ sync, files, branch }) => {
    const { commit, traces } = branch;
    const byFile = groupBy(traces.images, ({ file }) => file);
    const observeOnce = (deployer: FluxDeployer): Promise<Observed> =>
      getOrCreate(observed, `${deployer.metadata.uid} ${commit}`, () => observe(context, branch, deployer, deployers));
    // One ConfigMap may hold the versions of a whole fleet.
    const reached = new Map<string, FluxDeployer[]>();
    const deployedFrom = async (image: MarkedImage, namespaces: string[]): Promise<DeployedImage> => {
      const document = `${image.markers[0].document} ${image.file}`;
      const own = getOrCreate(reached, document, () => reachedBy(image, sync, synced, deployers).filter(isWanted));
      const found = await Promise.all(own.map(observeOnce));
      return {
        ...{ image, namespaces, sync, commit, traces },
        consumers: found.flatMap((one) => one.consumers),
        absent: found.flatMap((one) => one.absent),
        unreadable: found.find((one) => one.unreadable)?.unreadable,
      };
    };
    return files.flatMap(({ file, namespaces }) =>
      (byFile.get(file) ?? []).map((image) => deployedFrom(image, namespaces)),
    );
  });
  return allInOrder(deployed);
}
