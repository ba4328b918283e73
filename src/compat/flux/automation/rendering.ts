import { LRUCache } from 'lru-cache';
import { renderContextOf } from '../../../adapters/flux-context.ts';
import { pause, withinBudget } from '../../../base/budget.ts';
import { minute } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { cacheBytes } from '../../../base/memory.ts';
import { orRefusal, Refusal, tried } from '../../../base/problem.ts';
import { chainFrom } from '../../../clients/flux/chain.ts';
import { type FluxRoute, readRoute } from '../../../clients/flux/route.ts';
import { isSameRepository } from '../../../clients/git/url.ts';
import { type FluxDeployer, type FluxSource, fluxTitle, followedBranch } from '../../../model/api/flux.ts';
import { textIn } from '../../../model/edit/listing.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { RenderContext } from '../../../render/contract.ts';
import { renderEnvironment } from '../../../render/environments/render.ts';
import { scopeOf } from '../../../render/environments/scope.ts';
import type { ReadingContext } from '../context.ts';
import { withMarkersSet } from '../markers.ts';
import { hasTrace } from '../trace-text.ts';
import type { Destination } from './destination.ts';
import type { MarkerTraces } from './marker-traces.ts';
import { summaryOf, type TracedRender } from './traced-render.ts';

/** Renders what a Kustomization or a HelmRelease deploys from one commit, with a trace in each marked value. */

export interface TracedBranch {
  destination: Destination;
  /** The automation's. Only logins that it may use fetch charts. */
  namespace: string;
  branch: string;
  commit: string;
  traces: MarkerTraces;
}

/** They end, as a chart may be released anew, or may have been out of reach. */
const renders = new LRUCache<string, { render?: TracedRender }>({
  maxSize: cacheBytes(8),
  sizeCalculation: (found) => 200 + 3 * JSON.stringify(found).length,
  ttl: 10 * minute,
});

export async function renderWithTraces(
  tree: Tree,
  traces: MarkerTraces,
  route: FluxRoute,
  context: RenderContext,
): Promise<TracedRender> {
  const traced = tree.fork();
  for (const [file, changes] of traces.changes) {
    await pause();
    traced.write(file, Buffer.from(withMarkersSet(file, textIn(tree, file), changes)));
  }
  const scope = await scopeOf(traced, { images: [] }, undefined, context);
  const isWorthFetching = (_id: string, settings: unknown): boolean => hasTrace(JSON.stringify(settings));
  return summaryOf(await renderEnvironment(traced, { path: '.', route }, { ...scope, isWorthFetching }));
}

/** Nothing where it cannot be rendered. The values in Git and in the cluster then have to show where markers lead. */
export async function tracedRenderOf(
  { cluster, runtime: { services } }: ReadingContext,
  { destination, namespace, branch, commit, traces }: TracedBranch,
  deployer: FluxDeployer,
): Promise<TracedRender | undefined> {
  const { repository, source: own, isBorrowed } = destination;
  const isRepository = (source: FluxSource): boolean =>
    followedBranch(source) === branch && tried(() => isSameRepository(source.spec.url ?? '', own.spec.url)) === true;
  const { route, chartSources } = await readRoute(cluster, await chainFrom(cluster, deployer), isRepository);
  // What another source has applied holds no trace, whatever sets it.
  if (route.applied || route.kustomizations.length === 0) return undefined;
  const values = [...traces.changes].map(([file, changes]) => [file, changes.map(({ value }) => value)]);
  const key = JSON.stringify([repository.clone.folder, namespace, commit, fingerprint([route, values])]);
  const known = renders.get(key);
  if (known) return known.render;
  const context = renderContextOf(
    { cluster, services, namespace },
    chartSources,
    isBorrowed ? undefined : destination.remote,
  );
  const rendered = await orRefusal(
    repository.withCheckout(commit, ({ tree }) => withinBudget(() => renderWithTraces(tree, traces, route, context))),
  );
  if (rendered instanceof Refusal)
    services.log.info({ deployer: fluxTitle(deployer), ...rendered.problem }, 'markers are followed without a render');
  const render = rendered instanceof Refusal ? undefined : rendered;
  renders.set(key, { render });
  return render;
}
