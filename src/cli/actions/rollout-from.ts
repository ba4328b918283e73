import { invalidArgument, orRefusal, Refusal } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { promotedPlaces, type Side } from '../../check/upstream-images.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { isPassingFault } from '../../clients/kube/errors.ts';
import { loadConnection } from '../../clients/kube/kubeconfig.ts';
import { lookupFor } from '../../clients/lookups.ts';
import type { ImageSpec, RolloutSpec } from '../../model/api/rollout-spec.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { openToObserve } from '../../rollout/assemble.ts';
import { trackImages } from '../../rollout/sources.ts';
import type { Session } from '../session.ts';
import { entryChoices, fittingEntry, requireEntry } from './promoted-entries.ts';
import type { RolloutOptions } from './rollout-spec.ts';

/** `rollout --from`: the images are those that the same target runs elsewhere. */

async function observe({ api, services, namespace }: Session, { target, images }: RolloutSpec): Promise<Side> {
  const cluster = directCluster(api);
  const opened = await openToObserve({ cluster, namespace, services, spec: { target, images } });
  const observation = await opened.observe(cluster);
  const pods = observation.workloads.map((workload) => ({
    cluster: observation.cluster,
    namespace: workload.namespace,
    identity: workload.template.spec,
  }));
  const lookup = lookupFor(services, { home: { cluster, namespace }, pods, maxAgeMs: Number.POSITIVE_INFINITY });
  return { observation, lookup };
}

/** A token, a server or a user that was given for this cluster is not sent to another. */
async function upstreamApi(
  { api }: Session,
  { fromContext, kubeconfig, requestTimeout }: RolloutOptions,
): Promise<KubeApi> {
  if (fromContext === undefined) return api;
  const connection = await orRefusal(loadConnection({ kubeconfig, requestTimeout, context: fromContext }));
  if (!(connection instanceof Refusal)) return new KubeApi(connection);
  throw new Refusal({ ...connection.problem, fix: connection.problem.fix.replaceAll('--context', '--from-context') });
}

/** `spec.images` is the one entry with no image, which holds the place that the flags name. */
export async function imagesFrom(
  session: Session,
  spec: RolloutSpec,
  namespace: string,
  flags: RolloutOptions,
): Promise<ImageSpec[]> {
  const { fromContext } = flags;
  const api = await upstreamApi(session, flags);
  if (namespace === session.namespace && api.connection.server === session.api.connection.server)
    throw invalidArgument(
      `--from names the target's own namespace, ${namespace}.`,
      'Name another, or another cluster with --from-context.',
    );
  const title = `namespace ${namespace}${fromContext ? ` of context ${fromContext}` : ''}`;
  const check = `${landfall.check(namespace)}${fromContext ? ` ${shell`--context ${fromContext}`}` : ''}`;
  try {
    const here = await observe(session, spec);
    const there = await observe({ ...session, api, namespace }, spec).catch((error: unknown) => {
      if (!(error instanceof Refusal) || isPassingFault(error)) throw error;
      const { cause, fix } = error.problem;
      const where = fromContext ? `In context ${fromContext}: ` : '';
      throw new Refusal({ ...error.problem, cause: `--from cannot read ${title}. ${cause}`, fix: `${where}${fix}` });
    });
    const { observation } = here;
    const chosen = trackImages(spec.images, observation.sources, titleOfTarget(spec.target)).flatMap(
      ({ sources }) => sources,
    );
    const places = await promotedPlaces(chosen, here, { ...there, title, check });
    const at = spec.images[0]?.at;
    const choices = entryChoices(places, observation, at);
    // Where a place leads depends on the entries that the target is opened with. With no place, it does not.
    const plain = choices.flatMap(
      ({ ids, entries }) => fittingEntry({ ids, entries: entries.slice(0, 1) }, observation.sources) ?? [],
    );
    if (!at && plain.length === choices.length) return plain;
    const { sources } = (await observe(session, { ...spec, images: choices.flatMap(({ entries }) => entries) }))
      .observation;
    return choices.map((choice) => requireEntry(choice, sources));
  } finally {
    if (api !== session.api) api.close();
  }
}
