import { orRefusal, Refusal } from '../../base/problem.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { upstreamCluster } from '../../clients/upstreams/cluster.ts';
import type { UpstreamRef } from '../../model/api/release-spec.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { isRemote, requireAllowed, titleOfUpstream, type Upstream } from '../../model/release/upstreams.ts';
import { intervalOf } from '../interval.ts';
import type { Pass } from '../ports.ts';

export type Freshness = 'cached' | 'fresh';

async function readRollout(
  pass: Pass,
  ref: UpstreamRef,
  field: string,
  freshness: Freshness,
): Promise<ImageRollout | undefined> {
  const { ports, request } = pass;
  const { services, cluster: home } = ports;
  const { namespace } = request;
  const named = { namespace: ref.namespace ?? namespace, name: ref.name };
  const cluster = await upstreamCluster({ services, home, namespace, field, fresh: false }, ref);
  if (freshness === 'fresh') return cluster.fresh.get(imageRollouts, named);
  // A watch that has lost its server goes on with what it had, and says nothing.
  const key = `upstream ${named.namespace}/${named.name}`;
  if (cluster !== home)
    await cluster.api.recent.get(key, intervalOf(request), () => cluster.api.get(imageRollouts, named));
  return cluster.read.get(imageRollouts, named);
}

async function readUpstream(pass: Pass, ref: UpstreamRef, field: string, freshness: Freshness): Promise<Upstream> {
  const { namespace } = pass.request;
  const title = titleOfUpstream(ref, namespace);
  const rollout = await orRefusal(readRollout(pass, ref, field, freshness));
  if (rollout instanceof Refusal) {
    // A passing fault of this very cluster is the driver's to retry. Another cluster's is a fact to report.
    if (!isRemote(ref) && rollout.retryAt !== undefined) throw rollout;
    const { problem, retryAt } = rollout;
    if (problem.reason === 'UpstreamNotFound') throw rollout;
    throw new Refusal({ ...problem, cause: `The upstream ${title} cannot be read. ${problem.cause}` }, { retryAt });
  }
  // Nobody watches the pods of one that is being deleted, and its proof would go on growing.
  if (!rollout || rollout.metadata.deletionTimestamp) {
    const list = kubectl.get(ref.namespace ?? namespace, 'imagerollouts');
    const fix = `See which there are${isRemote(ref) ? ', in that cluster' : ''}: ${list}`;
    throw new Refusal({
      reason: 'UpstreamNotFound',
      cause: `${field} names ImageRollout ${title}, which ${rollout ? 'is being deleted' : 'does not exist'}.`,
      fix,
    });
  }
  const upstream = { ref, field, title, rollout };
  if (rollout.metadata.uid !== pass.request.owner?.uid) requireAllowed(upstream, namespace);
  return upstream;
}

/** The rollouts that `spec.from` names. A change to any of them wakes this one. */
export function readUpstreams(pass: Pass, freshness: Freshness): Promise<Upstream[]> {
  const { from = [] } = pass.request.spec;
  return Promise.all(from.map((ref, position) => readUpstream(pass, ref, `spec.from[${position}]`, freshness)));
}
