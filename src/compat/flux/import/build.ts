import { withinBudget } from '../../../base/budget.ts';
import { unique } from '../../../base/collections.ts';
import { isWithin } from '../../../base/path.ts';
import { orRefusal, Refusal } from '../../../base/problem.ts';
import { ProgramMissing } from '../../../base/programs.ts';
import { isFluxKustomization } from '../../../model/edit/kinds.ts';
import { textIn } from '../../../model/edit/listing.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { RenderContext, Values } from '../../../render/contract.ts';
import { localFolderOf, renderFluxKustomization } from '../../../render/environments/flux-kustomization.ts';
import { normalPath, textAt } from '../../../render/environments/references.ts';
import { RepositoryIndex } from '../../../render/environments/repository-index.ts';
import { type KnownObject, scopeOf } from '../../../render/environments/scope.ts';
import { isMarkableFile, markerKey } from '../markers.ts';
import type { Traces } from './traces.ts';

/** Builds what Flux would apply from a repository, with a trace in each marked value. */

export interface Built {
  objects: Values[];
  /** The Kustomizations that could not be built. */
  failures: { kustomization: string; refusal: Refusal }[];
}

export interface BuildRequest {
  tree: Tree;
  traces: Traces;
  context: RenderContext;
  /** Each is built unless one before it has led to it. */
  kustomizations: readonly Values[];
  /** The cluster's ConfigMaps that they take variables from. */
  known?: readonly KnownObject[];
  /** Whether one that they lead to reads this repository. Default: where its path is here. */
  readsRepository?(kustomization: Values): boolean;
}

export const titleOf = (object: Values): string => {
  const { kind, namespace, name } = nameOf(object);
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
};

/** A Kustomization for a folder that no object names. */
export const applying = (path: string): Values => ({
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  kind: 'Kustomization',
  metadata: { name: path },
  spec: { path },
});

/** The clusters' folders under a path, as `flux bootstrap` leaves them: the Kustomization in each applies the folder itself. */
export async function clusterFoldersUnder(tree: Tree, path: string): Promise<string[]> {
  const index = await RepositoryIndex.of(tree);
  const declared = index.files.filter((file) => isWithin(file, path)).flatMap((file) => index.deployersIn(file));
  const folders = declared.flatMap(({ file, object }) => {
    const folder = normalPath(textAt(object, 'spec', 'path'));
    const isBootstrap = isFluxKustomization(object) && nameOf(object).name === 'flux-system';
    return isBootstrap && folder !== '.' && isWithin(file, folder) && isWithin(folder, path) ? folder : [];
  });
  return unique(folders).sort();
}

async function traced(tree: Tree, traces: Traces): Promise<Tree> {
  const fork = tree.fork();
  for (const file of (await RepositoryIndex.of(tree)).mentioning([markerKey]).filter(isMarkableFile).sort())
    fork.write(file, Buffer.from(traces.addTo(file, textIn(tree, file))));
  return fork;
}

export async function buildWithTraces(request: BuildRequest): Promise<Built> {
  const { kustomizations, known, readsRepository, context } = request;
  const tree = await traced(request.tree, request.traces);
  const scope = await scopeOf(tree, { images: [] }, undefined, context);
  const built: Built = { objects: [], failures: [] };
  const seen = new Set<string>();
  const build = async (object: Values): Promise<void> => {
    const origin = normalPath(textAt(object, 'spec', 'path'));
    if (seen.has(titleOf(object))) return;
    seen.add(titleOf(object));
    const deployment = { tree, scope, object, peers: built.objects, origin, known: known ?? [] };
    const rendered = await orRefusal(withinBudget(async () => renderFluxKustomization(deployment)));
    // Without the program, most markers would pass for unused.
    if (rendered instanceof ProgramMissing) throw rendered;
    if (rendered instanceof Refusal)
      return void built.failures.push({ kustomization: titleOf(object), refusal: rendered });
    built.objects.push(...rendered.objects);
    const inner = rendered.objects.filter(isFluxKustomization);
    for (const next of inner) if (readsRepository?.(next) ?? localFolderOf({ scope, object: next })) await build(next);
  };
  for (const kustomization of kustomizations) await build(kustomization);
  return built;
}
