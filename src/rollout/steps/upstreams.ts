import { orRefusal, Refusal } from '../../base/problem.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { upstreamCluster } from '../../clients/upstreams/cluster.ts';
import type { UpstreamRef } from '../../model/api/release-spec.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { isWellFormed, withUsableProofs } from '../../model/release/upstream-status.ts';
import { isRemote, promotesTo, titleOfUpstream, type Upstream } from '../../model/release/upstreams.ts';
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

const whereOf = (ref: UpstreamRef): string => (isRemote(ref) ? ', in that cluster' : '');

function notFound(namespace: string, ref: UpstreamRef, cause: string): Refusal {
  const list = kubectl.get(ref.namespace ?? namespace, 'imagerollouts');
  return new Refusal({ reason: 'UpstreamNotFound', cause, fix: `See which there are${whereOf(ref)}: ${list}` });
}

async function readUpstream(pass: Pass, ref: UpstreamRef, field: string, freshness: Freshness): Promise<Upstream> {
  const { namespace, owner } = pass.request;
  const title = titleOfUpstream(ref, namespace);
  const rollout = await orRefusal(readRollout(pass, ref, field, freshness));
  if (rollout instanceof Refusal) {
    // A passing fault of this very cluster is the driver's to retry. Another cluster's is a fact to report.
    if (!isRemote(ref) && rollout.retryAt !== undefined) throw rollout;
    const { problem, retryAt } = rollout;
    if (problem.reason === 'UpstreamNotFound') throw rollout;
    throw new Refusal({ ...problem, cause: `The upstream ${title} cannot be read. ${problem.cause}` }, { retryAt });
  }
  const named = `${field} names ImageRollout ${title}`;
  if (rollout && isRemote(ref) && !isWellFormed(rollout))
    throw notFound(namespace, ref, `${named}, and the answer is none that Landfall can read.`);
  if (rollout && (rollout.metadata.uid === owner?.uid || promotesTo(rollout, namespace))) {
    // Nobody watches the pods of one that is being deleted, so no crash would withdraw its proof.
    if (rollout.metadata.deletionTimestamp) throw notFound(namespace, ref, `${named}, which is being deleted.`);
    return { ref, field, title, rollout: withUsableProofs(rollout) };
  }
  // Nothing of a rollout is told to a namespace that it does not list, not even that it exists.
  const isOtherTenant = owner !== undefined && !isRemote(ref) && (ref.namespace ?? namespace) !== namespace;
  if (!rollout && !isOtherTenant) throw notFound(namespace, ref, `${named}, which does not exist.`);
  const edit = kubectl.edit(ref.namespace ?? namespace, 'imagerollout', ref.name);
  throw new Refusal({
    reason: 'UpstreamDenied',
    cause: `${named}, which does not list namespace ${namespace} in promoteTo${isOtherTenant ? ', or does not exist' : ''}.`,
    fix: `Have its owners add ${namespace} to its spec.promoteTo${whereOf(ref)}: ${edit}`,
  });
}

/** The rollouts that `spec.from` names. A change to any of them wakes this one. */
export function readUpstreams(pass: Pass, freshness: Freshness): Promise<Upstream[]> {
  const { from = [] } = pass.request.spec;
  return Promise.all(from.map((ref, position) => readUpstream(pass, ref, `spec.from[${position}]`, freshness)));
}
