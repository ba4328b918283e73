import { getOrCreate } from '../../base/collections.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { imageRollouts, rolloutPolicies } from '../../clients/kube/landfall-kinds.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import type { FollowContext } from '../../follow/context.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { overrules } from '../../rollout/ownership.ts';
import type { Runtime } from '../../runtime/runtime.ts';

const topicOf = (namespace = ''): string => `follow settings ${namespace}`;

/**
 * Gives a plan its context. Whoever reads a namespace's policies or rollouts through it is woken when a spec there
 * changes, and not by each status.
 */
export async function openContexts(
  runtime: Runtime,
  kinds: readonly Resource[],
): Promise<(cluster: Cluster) => FollowContext> {
  const { cache, namespace: scope, services } = runtime;
  const policies = await cache.informer(rolloutPolicies, scope);
  const rollouts = await cache.informer(imageRollouts, scope);
  const others = new Map<string, Map<string, ImageRollout>>();
  const announce = (before: KubeObject | undefined, after: KubeObject | undefined, { metadata }: KubeObject): void => {
    const isSame =
      before?.metadata.uid === after?.metadata.uid && before?.metadata.generation === after?.metadata.generation;
    if (!isSame) services.signals.publish(topicOf(metadata.namespace));
  };
  policies.onChange(announce);
  rollouts.follow((before, after, rollout) => {
    const { name, namespace = '' } = rollout.metadata;
    const [old, next] = [before, after].map((one) => (one && overrules(one, 'follow') ? one : undefined));
    if (next) getOrCreate(others, namespace, () => new Map<string, ImageRollout>()).set(name, next);
    else others.get(namespace)?.delete(name);
    if (others.get(namespace)?.size === 0) others.delete(namespace);
    announce(old, next, rollout);
  });
  return (cluster) => ({
    ...{ cluster, services, kinds },
    policiesIn(namespace) {
      cluster.listener?.follow(topicOf(namespace));
      return policies.store.select(namespace).items.filter(({ metadata }) => !metadata.deletionTimestamp);
    },
    otherRolloutsIn(namespace) {
      cluster.listener?.follow(topicOf(namespace));
      return [...(others.get(namespace)?.values() ?? [])];
    },
  });
}
