import type { Cluster } from '../clients/kube/cluster.ts';
import type { Resource } from '../clients/kube/resource.ts';
import type { Services } from '../clients/services.ts';
import type { ImageRollout } from '../model/api/rollout.ts';
import type { RolloutPolicy } from '../model/api/rollout-policy.ts';

/** What a plan reads. The controller answers from its watches, and `landfall init` from lists. */
export interface FollowContext {
  cluster: Cluster;
  services: Services;
  /** The kinds that can follow, as the cluster serves them. */
  kinds: readonly Resource[];
  policiesIn(namespace: string): RolloutPolicy[];
  /** Those that an annotation or a policy gives way to. */
  otherRolloutsIn(namespace: string): ImageRollout[];
}
