import { Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { qualifiedName } from '../../clients/kube/resource.ts';
import { type ReferrerKind, referredBy } from '../../observe/progressive/referrers.ts';
import type { Target, TargetContext } from '../../ports/target.ts';
import { requireObject } from './missing.ts';
import { workloadTarget } from './workload-target.ts';

/**
 * A Canary, or a Rollout with a `workloadRef`: the images are those of the workload that it refers to, and are written
 * there. `openOwn` opens one that refers to none.
 */
export async function referringTarget(
  referrer: ReferrerKind,
  context: TargetContext,
  openOwn?: () => Promise<Target>,
): Promise<Target> {
  const { namespace, spec } = context;
  if (!(await serves(context.cluster.api, referrer.resource))) {
    const cause = `The cluster does not serve ${qualifiedName(referrer.resource)}.`;
    throw new Refusal({ reason: 'UnknownKind', cause, fix: 'Install its operator, or check the context.' });
  }
  const open = async (cluster: Cluster): Promise<Target> => {
    const object = await requireObject(cluster, referrer.resource, { namespace, name: spec.target.name });
    const referred = referredBy(referrer, object);
    if (referred) return workloadTarget(referred.kind, context, referred.name);
    if (openOwn) return openOwn();
    const cause = `${referrer.resource.kind} ${spec.target.name} refers to no ${listed(referrer.takes).replace(' and ', ' or ')}.`;
    throw new Refusal({ reason: 'ImageNotInTarget', cause, fix: 'Name the object that holds the image.' });
  };
  let target = await open(context.cluster);
  return {
    resource: target.resource,
    name: target.name,
    async observe(cluster) {
      // A fresh look must not rest on a reference from the cache.
      if (cluster !== context.cluster) target = await open(cluster);
      return target.observe(cluster);
    },
    planLive: (moves, observation) => target.planLive(moves, observation),
  };
}
