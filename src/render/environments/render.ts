import { setImmediate } from 'node:timers/promises';
import { sameJson } from '../../base/json.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { isApplication, isDeployer, isFluxRelease } from '../../model/edit/kinds.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { manifestsUnder } from '../../model/edit/listing.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { loadChart } from '../chart.ts';
import type { Environment, Release, Rendered } from '../contract.ts';
import { lastOnRoute } from '../flux/route.ts';
import { renderChart } from '../helm.ts';
import { idOf, joinRendered, renderedFrom } from '../images.ts';
import { buildKustomization } from '../kustomize.ts';
import { unavailable } from '../run.ts';
import { readValues } from '../values.ts';
import { renderApplication } from './application.ts';
import { localFolderOf, renderFluxKustomization } from './flux-kustomization.ts';
import { renderHelmRelease } from './helm-release.ts';
import { documentsIn, isChart } from './repository-index.ts';
import type { Deployment, RenderScope } from './scope.ts';

/** Renders an environment as its deployers would: through Flux's Kustomizations and HelmReleases, and Applications. */

const deepest = 6;
const mostDeployers = 2000;

const tooMany = (): Refusal => unavailable(`It has more than ${mostDeployers} deployers`, 'Name a narrower path.');

async function renderPath(tree: Tree, { path, valuesFiles = [] }: Environment, scope: RenderScope): Promise<Rendered> {
  if (tree.kindOf(path) === 'file') return renderedFrom(documentsIn(tree, path));
  if (isChart(tree, path)) {
    const values = valuesFiles.map((file) => readValues(tree, file) ?? {});
    return renderChart(await loadChart({ folder: path }, tree, scope.context), { values });
  }
  if (kustomizationIn(tree, path)) return buildKustomization(tree, path, {}, scope.context);
  return renderedFrom(manifestsUnder(tree, path).flatMap((file) => documentsIn(tree, file)));
}

/** The deployers that are being rendered already. Flux's own Kustomization applies the folder that it is in. */
interface Visited {
  ids: string[];
  depth: number;
  /** Counts all of one render's, as a few can each name the folder of many. */
  total: { count: number };
}

async function renderDeployer(deployment: Deployment, visited: Visited): Promise<Rendered> {
  const { object, tree, scope, known } = deployment;
  const render = isFluxRelease(object)
    ? renderHelmRelease
    : isApplication(object)
      ? renderApplication
      : renderFluxKustomization;
  const own = await render(deployment);
  const origin = localFolderOf(deployment) ?? deployment.origin;
  const rendered = await throughDeployers(
    own,
    { tree, scope, origin, known },
    { ...visited, depth: visited.depth + 1 },
  );
  const images = rendered.images.map((use) => ({ ...use, deployedBy: [...(use.deployedBy ?? []), nameOf(object)] }));
  return { ...rendered, images };
}

async function throughDeployers(
  rendered: Rendered,
  place: Pick<Deployment, 'tree' | 'scope' | 'origin' | 'known'>,
  { ids, depth, total }: Visited,
): Promise<Rendered> {
  const { objects: peers } = rendered;
  // A route ends at its last Kustomization. One that this applies in turn is another environment.
  const isFollowed = place.known ? isFluxRelease : isDeployer;
  const deployers = depth < deepest ? peers.filter((object) => isFollowed(object) && !ids.includes(idOf(object))) : [];
  if (deployers.length === 0) return rendered;
  total.count += deployers.length;
  if (total.count > mostDeployers) throw tooMany();
  // With nothing to run, a whole tree of them would pass in one turn of the event loop.
  await setImmediate();
  const visited = { ids: [...ids, ...deployers.map(idOf)], depth, total };
  const results = await Promise.all(
    deployers.map((object) => orRefusal(renderDeployer({ ...place, object, peers }, visited))),
  );
  const fault = results.find((result) => refusedWith(result, 'TempFolderUnusable'));
  if (fault) throw fault;
  if (total.count > mostDeployers) throw tooMany();
  // One that fails keeps the images that its own fields spell, which count as not proved.
  const followed = deployers.filter((_object, position) => !(results[position] instanceof Refusal)).map(idOf);
  const images = rendered.images.filter(({ id }) => !followed.some((deployer) => id.startsWith(`${deployer} `)));
  return joinRendered([
    { ...rendered, images },
    ...results.flatMap((result) => (result instanceof Refusal ? [] : result)),
  ]);
}

export async function renderEnvironment(tree: Tree, environment: Environment, scope: RenderScope): Promise<Rendered> {
  const { path: origin, deployer, route } = environment;
  if (route) return renderDeployer(await lastOnRoute(tree, route, scope), { ids: [], depth: 0, total: { count: 0 } });
  if (!deployer)
    return throughDeployers(
      await renderPath(tree, environment, scope),
      { tree, scope, origin },
      { ids: [], depth: 0, total: { count: 0 } },
    );
  const built = await orRefusal(renderPath(tree, environment, scope));
  const isIt = (object: unknown): boolean =>
    isDeployer(object) && isTarget(nameOf(object), { ...deployer, namespace: undefined });
  const isBuilt = !(built instanceof Refusal) && built.objects.some(isIt);
  const peers = isBuilt ? built.objects : documentsIn(tree, deployer.file);
  const named = peers.filter(isIt);
  const object = named.find((one) => nameOf(one).namespace === deployer.namespace) ?? named[0] ?? {};
  const rendered = await renderDeployer(
    { tree, scope, object, peers, origin },
    { ids: [idOf(object)], depth: 0, total: { count: 0 } },
  );
  return { ...rendered, objects: [object, ...rendered.objects] };
}

/** The releases whose values an edit changed, and whose charts were not rendered to show what that does. */
export function changedUnseen(before: Rendered, { releases = [] }: Rendered): Release[] {
  return releases.filter(
    ({ id, subject, values }) =>
      !subject && !before.releases?.some((old) => old.id === id && sameJson(old.values, values)),
  );
}

/** Renders before and after an edit, with the chart of each release that the edit reaches. */
export async function renderBoth(
  trees: readonly [Tree, Tree],
  environment: Environment,
  scope: RenderScope,
): Promise<[Rendered, Rendered]> {
  const render = (within: RenderScope): Promise<[Rendered, Rendered]> =>
    Promise.all([renderEnvironment(trees[0], environment, within), renderEnvironment(trees[1], environment, within)]);
  const first = await render(scope);
  const reached = scope.context.services ? changedUnseen(...first).map(({ id }) => id) : [];
  if (reached.length === 0) return first;
  return render({
    ...scope,
    isWorthFetching: (id, settings) => reached.includes(id) || scope.isWorthFetching(id, settings),
  });
}
