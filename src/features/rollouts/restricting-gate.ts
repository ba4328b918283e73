import { LRUCache } from 'lru-cache';
import type { Cluster } from '../../clients/kube/cluster.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { removedBy } from '../../model/api/requesters.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { FreezePlace } from '../../rollout/gates/freeze-places.ts';
import type { Gate } from '../../rollout/ports.ts';

export interface Whereabouts {
  places: FreezePlace[];
  /** Unset where the target could not be observed, so that its workloads are missing from `places`. */
  isComplete: boolean;
}

/** The pause or the freezes. A rollout's status shows them also while nothing waits. */
export interface RestrictingGate extends Gate {
  /** Those that cover the rollout now. Its pass is run again when that changes. */
  restrictions(rollout: ImageRollout, cluster: Cluster, where: Whereabouts): Promise<Restriction[]>;
  /** Whether one that covered a rollout is still in force. */
  stands?(restriction: Restriction): boolean;
  removals: RemovalLog;
}

export const isRestricting = (gate: Gate): gate is RestrictingGate => 'restrictions' in gate;

/** Who removed an object, for the passes that its removal wakes. */
export class RemovalLog {
  readonly #byUid = new LRUCache<string, string>({ max: 1000 });

  /** `removed` is its last state. */
  note(removed: KubeObject): string {
    const by = removedBy(removed);
    this.#byUid.set(removed.metadata.uid ?? '', by);
    return by;
  }

  of(uid: string): string | undefined {
    return this.#byUid.get(uid);
  }
}
