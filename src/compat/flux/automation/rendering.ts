import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { renderContextOf } from '../../../adapters/flux-context.ts';
import { withinBudget } from '../../../base/budget.ts';
import { minute } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { cacheBytes } from '../../../base/memory.ts';
import { problemOf } from '../../../base/problem.ts';
import { UnderWay } from '../../../base/under-way.ts';
import { chainFrom } from '../../../clients/flux/chain.ts';
import { readRoute } from '../../../clients/flux/route.ts';
import { type FluxDeployer, type FluxSource, fluxTitle, followedBranch } from '../../../model/api/flux.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ObjectName } from '../../../model/edit/wanted.ts';
import type { ReadingContext } from '../context.ts';
import { hasSameRepository } from './deployers.ts';
import type { Destination } from './destination.ts';
import type { MarkerChange } from './marked-images.ts';
import type { MarkerTraces } from './marker-traces.ts';
import { type MarkerRenderRequest, renderMarkers } from './render-markers.ts';
import type { TracedRender } from './traced-render.ts';

/** Gets the render of what a Kustomization or a HelmRelease deploys from one commit, and keeps it for later runs. */

export interface TracedBranch {
  destination: Destination;
  /** The automation's. Only logins that it may use fetch charts. */
  namespace: string;
  branch: string;
  commit: string;
  traces: MarkerTraces;
  /** What a commit would set. */
  choices: readonly MarkerChange[];
}

/** A chart repository that does not answer must not hold the commits. The render goes on, for a later run. */
const longestWaitMs = minute;

/** A chart may be released anew. */
const keepMs = 10 * minute;
const keepFailureMs = minute;

const renders = new LRUCache<string, { render?: TracedRender }>({
  maxSize: cacheBytes(8),
  sizeCalculation: (found) => 200 + 3 * JSON.stringify(found).length,
});
const underWay = new UnderWay<TracedRender | undefined>();

async function renderAndKeep(
  { runtime }: ReadingContext,
  { destination, commit }: TracedBranch,
  { key, deployer, request }: { key: string; deployer: FluxDeployer; request: MarkerRenderRequest },
): Promise<TracedRender | undefined> {
  const { render, failures } = await destination.repository
    .withCheckout(commit, ({ tree }) => withinBudget(() => renderMarkers(tree, request)))
    .catch((error: unknown) => ({ render: undefined, failures: [problemOf(error)] }));
  const [failure] = failures;
  if (failure) {
    const fields = { deployer: fluxTitle(deployer), failures: failures.length, cause: failure.cause };
    runtime.services.log.info(fields, 'markers are followed without a render');
  }
  renders.set(key, { render }, { ttl: failure ? keepFailureMs : keepMs });
  return render;
}

/** Nothing where it cannot be rendered. The values in Git and in the cluster then have to show where markers lead. */
export async function tracedRenderOf(
  context: ReadingContext,
  traced: TracedBranch,
  deployer: FluxDeployer,
  releases: readonly FluxDeployer[],
): Promise<TracedRender | undefined> {
  const { cluster, runtime } = context;
  const { destination, namespace, branch, commit, traces, choices } = traced;
  const { repository, source: own, isBorrowed, remote } = destination;
  const isRepository = (source: FluxSource): boolean =>
    followedBranch(source) === branch && hasSameRepository(source, own);
  const { route, chartSources } = await readRoute(cluster, await chainFrom(cluster, deployer), isRepository);
  // What another source has applied holds no trace, whatever sets it.
  if (route.applied || route.kustomizations.length === 0) return undefined;
  const values = [traces.changes, choices].map((changes) =>
    changes.map(({ file, marker, value }) => [file, marker.line, value]),
  );
  const versions = Object.fromEntries(
    releases.map(({ metadata, status }) => [keyOf(metadata), status?.lastAttemptedRevision]),
  );
  const key = JSON.stringify([repository.clone.folder, namespace, commit, fingerprint([route, values, versions])]);
  const known = renders.get(key);
  if (known) return known.render;
  const borrower = { cluster, services: runtime.services, namespace };
  const logins = renderContextOf(borrower, chartSources, isBorrowed ? undefined : remote);
  const chartVersionOf = (release: ObjectName): string | undefined => versions[keyOf(release)];
  const request = { route, traces: traces.changes, choices, context: { ...logins, chartVersionOf } };
  const rendering = underWay.join(key, () => renderAndKeep(context, traced, { key, deployer, request }));
  return Promise.race([rendering, sleep(longestWaitMs, undefined, { ref: false })]);
}
