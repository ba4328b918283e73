import { mapTexts, sameJson, valueAt } from '../../base/json.ts';
import { isWithin } from '../../base/path.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import type { FluxRoute, RouteReference } from '../../clients/flux/route.ts';
import { isFluxKustomization } from '../../model/edit/kinds.ts';
import { entriesOf } from '../../model/edit/kustomization.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { sameName, splitReference } from '../../model/image/reference.ts';
import type { Values } from '../contract.ts';
import { readersOf } from '../environments/find-readers.ts';
import { patchesIn, renderFluxKustomization } from '../environments/flux-kustomization.ts';
import { normalPath, textAt } from '../environments/references.ts';
import type { RepositoryIndex } from '../environments/repository-index.ts';
import type { Deployment, KnownObject, RenderScope } from '../environments/scope.ts';

/** Follows the cluster's own Kustomizations through the files, to the one that applies a target. */

/** The one file that states a ConfigMap for the Kustomization that applies it. */
function fileOf(index: RepositoryIndex, { object, folder }: RouteReference): string | undefined {
  if (folder === undefined) return undefined;
  const { kind, name } = nameOf(object);
  const path = normalPath(folder);
  const isApplied = (file: string): boolean =>
    isWithin(file, path) || readersOf(index, file).some(({ environment }) => environment.path === path);
  const [file, another] = index.filesDeclaring(kind, name).filter(isApplied);
  return another ? undefined : file;
}

export function knownObjects(index: RepositoryIndex, { references }: FluxRoute): KnownObject[] {
  return references.map((reference) => ({ ...reference, file: fileOf(index, reference) }));
}

function sourceOf(kustomization: Values, live: Values): string[] {
  const [kind = '', name = '', namespace] = ['kind', 'name', 'namespace'].map((key) =>
    textAt(kustomization, 'spec', 'sourceRef', key),
  );
  return [kind, name, namespace || (nameOf(live).namespace ?? '')];
}

function notDeclared(parent: Values, child: Values): Refusal {
  const cause = `The files of Kustomization ${nameOf(parent).name} do not yield Kustomization ${nameOf(child).name} with the source that it has, so nothing shows which path the lent login is for.`;
  return new Refusal({ reason: 'GitDenied', cause, fix: 'Give the rollout a login of its own, with git.secretRef.' });
}

/** With the names from before its `images` renamed them, so that those entries apply again. */
function beforeRenaming(objects: Values[], spec: unknown): Values[] {
  const entries = entriesOf(valueAt(spec, ['images']));
  const restore = (text: string): string => {
    const entry = entries.find(({ newName }) => newName && sameName(newName, text));
    return entry ? text.replace(splitReference(text).name, () => entry.name) : text;
  };
  return mapTexts(objects, restore) as Values[];
}

/** What it has applied stands in for a source that is not read. Of its spec, only what can set an image applies again. */
function overApplied(deployment: Deployment, applied: Values[]): Deployment {
  const { object } = deployment;
  const patches = patchesIn(object.spec).filter(({ patch }) => /image|tag/i.test(String(patch)));
  const spec = { images: valueAt(object.spec, ['images']), patches };
  return { ...deployment, object: { ...object, spec }, applied: beforeRenaming(applied, spec) };
}

/** The route's last Kustomization, as the files give it. One that they do not is taken as the cluster has it. */
export async function lastOnRoute(tree: Tree, route: FluxRoute, scope: RenderScope): Promise<Deployment> {
  const [outermost, ...rest] = route.kustomizations;
  const known = knownObjects(scope.index, route);
  let deployment: Deployment = { tree, scope, known, object: outermost?.object ?? {}, peers: [], origin: '.' };
  let { readsRepository = false } = outermost ?? {};
  for (const next of rest) {
    const built = readsRepository ? await orRefusal(renderFluxKustomization(deployment)) : undefined;
    const peers = built && !(built instanceof Refusal) ? built.objects : [];
    const declared = peers.find((one) => isFluxKustomization(one) && isTarget(nameOf(one), nameOf(next.object)));
    // A tenant who points the live object at the lent source must not have its path read there.
    const isAsDeclared = declared && sameJson(sourceOf(declared, next.object), sourceOf(next.object, next.object));
    if (!isAsDeclared && route.isLent)
      throw built instanceof Refusal ? built : notDeclared(deployment.object, next.object);
    const origin = normalPath(textAt(deployment.object, 'spec', 'path'));
    deployment = { ...deployment, object: declared ?? next.object, peers, origin };
    readsRepository = next.readsRepository;
  }
  return route.applied ? overApplied(deployment, route.applied) : deployment;
}

/** With the last Kustomization as the files have it, which the cluster's may lag behind or have been edited away from. */
export async function asDeclared(tree: Tree, route: FluxRoute, scope: RenderScope): Promise<FluxRoute> {
  if (route.applied) return route;
  const { object } = await lastOnRoute(tree, route, scope);
  return { ...route, kustomizations: [...route.kustomizations.slice(0, -1), { object, readsRepository: true }] };
}
