import { posix } from 'node:path';
import { hold, pause } from '../../../base/budget.ts';
import { unique } from '../../../base/collections.ts';
import { Refusal, tried } from '../../../base/problem.ts';
import { decode } from '../../../model/edit/encoding.ts';
import { kustomizationIn } from '../../../model/edit/kustomization.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import { normalPath, pathsInKustomization } from '../../../render/environments/references.ts';
import { documentsIn } from '../../../render/environments/repository-index.ts';
import { type FoundMarkers, findMarkers, isMarkableFile, markerKey } from '../markers.ts';

/** Reads a commit: which files have markers, and which files a deployer reads. */

/** By the file's path from the root, in the order of those paths. */
export type MarkerIndex = Map<string, FoundMarkers>;

/** As in Flux, a link to a file stands for that file, and a link to a folder is not entered. */
async function filesUnder(tree: Tree, folder: string): Promise<string[]> {
  const files: string[] = [];
  const folders = [folder];
  for (const next of folders) {
    await pause();
    for (const { path, kind } of tree.entries(next)) {
      if (kind === 'folder') folders.push(path);
      else if (isMarkableFile(path) && tried(() => tree.kindOf(path)) === 'file') files.push(tree.resolve(path));
    }
  }
  return files;
}

export async function indexMarkers(tree: Tree, path: string): Promise<MarkerIndex> {
  const kind = tree.kindOf(path);
  if (!kind) {
    const cause = `The branch has no ${path}, which spec.update.path names.`;
    throw new Refusal({ reason: 'PathNotFound', cause, fix: "Give a folder, from the repository's root." });
  }
  const files =
    kind === 'folder' ? await filesUnder(tree, path) : [path].filter(isMarkableFile).map((file) => tree.resolve(file));
  const index: MarkerIndex = new Map();
  for (const file of unique(files).sort()) {
    await pause();
    const { text } = decode(tree.read(file) ?? Buffer.alloc(0));
    if (!text.includes(markerKey)) continue;
    const found = findMarkers(text, file);
    hold(1000 * (found.markers.length + found.skipped.length), 'The list of markers');
    index.set(file, found);
  }
  return index;
}

function namedIn(tree: Tree, folder: string): string[] {
  const kustomization = kustomizationIn(tree, folder);
  if (!kustomization) return tree.entries(folder).map(({ path }) => path);
  const named = pathsInKustomization(documentsIn(tree, kustomization));
  return [kustomization, ...named.map((path) => normalPath(posix.dirname(kustomization), path))];
}

/** The files that these paths lead to through kustomizations, an overlay's before those of its bases. */
export async function filesReadFrom(tree: Tree, paths: readonly string[]): Promise<string[]> {
  const files: string[] = [];
  const found = new Set<string>();
  const add = (path: string): void => {
    const real = tried(() => tree.resolve(path));
    if (!(real instanceof Refusal)) found.add(real);
  };
  for (const path of paths) add(path);
  for (const path of found) {
    await pause();
    const kind = tree.kindOf(path);
    if (kind === 'file') files.push(path);
    else if (kind === 'folder') for (const inner of namedIn(tree, path || '.')) add(inner);
  }
  return files;
}
