import { posix } from 'node:path';
import { hold, pause } from '../../../base/budget.ts';
import { getOrCreate, unique } from '../../../base/collections.ts';
import { Refusal, tried } from '../../../base/problem.ts';
import { decode } from '../../../model/edit/encoding.ts';
import { kustomizationIn } from '../../../model/edit/kustomization.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import { normalPath, pathsInKustomization, textAt } from '../../../render/environments/references.ts';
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

/** A file or a folder, and the namespace that the kustomizations above it give its objects. Empty where none does. */
interface Route {
  path: string;
  namespace: string;
}

function routesFrom(tree: Tree, { path: folder, namespace: outer }: Route): Route[] {
  const kustomization = kustomizationIn(tree, folder || '.');
  if (!kustomization) return tree.entries(folder || '.').map(({ path }) => ({ path, namespace: outer }));
  const documents = documentsIn(tree, kustomization);
  const namespace = outer || textAt(documents[0], 'namespace');
  const named = pathsInKustomization(documents).map((path) => normalPath(posix.dirname(kustomization), path));
  return [kustomization, ...named].map((path) => ({ path, namespace }));
}

export interface ReadFile {
  file: string;
  /** One for each overlay that leads to it. Empty text stands for the namespace that each object has itself. */
  namespaces: string[];
}

/** The files that these paths lead to through kustomizations, an overlay's before those of its bases. */
export async function filesReadFrom(tree: Tree, paths: readonly string[], targetNamespace = ''): Promise<ReadFile[]> {
  const files = new Map<string, ReadFile>();
  const routes = new Map<string, Route>();
  const add = ({ path: given, namespace }: Route): void => {
    const path = tried(() => tree.resolve(given));
    if (!(path instanceof Refusal)) routes.set(JSON.stringify([path, namespace]), { path, namespace });
  };
  for (const path of paths) add({ path, namespace: targetNamespace });
  for (const route of routes.values()) {
    await pause();
    const { path, namespace } = route;
    const kind = tree.kindOf(path);
    if (kind === 'file')
      getOrCreate(files, path, (): ReadFile => ({ file: path, namespaces: [] })).namespaces.push(namespace);
    else if (kind === 'folder') for (const inner of routesFrom(tree, route)) add(inner);
  }
  return [...files.values()];
}
