import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { getOrCreate } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import type { Services } from '../../clients/services.ts';
import { keyOf } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { byPrecedence, mayWrite } from '../../rollout/ownership.ts';

const isGroup = ({ spec }: ImageRollout): boolean => spec.target.selector !== undefined;

const namespaceKey = ({ metadata }: ImageRollout): string => `${metadata.namespace}`;
const groupsKey = ({ metadata }: ImageRollout): string => `${metadata.namespace} groups`;

function targetKey(rollout: ImageRollout): string {
  const { metadata, spec } = rollout;
  return isGroup(rollout)
    ? groupsKey(rollout)
    : `${metadata.namespace} ${canonicalKind(spec.target)} ${spec.target.name}`;
}

function conflict(owner: ImageRollout, loser: ImageRollout, object: string): Problem {
  const { name, namespace } = owner.metadata;
  const cause = `ImageRollout ${name} already owns ${object}${isGroup(owner) ? `, in its ${titleOfTarget(owner.spec.target)}` : ''}.`;
  const leave = isGroup(owner) || isGroup(loser) ? 'take the object out of a group by its labels, ' : '';
  const fix = `Move these images into it, ${leave}or delete one of the two: ${kubectl.edit(namespace, 'imagerollout', name)}`;
  return { reason: 'TargetConflict', cause, fix };
}

/** One rollout owns an object. One that never writes claims nothing. */
export class Claims {
  /** Each rollout is filed under its target, and under its namespace. */
  readonly #claimants = new Map<string, Map<string, ImageRollout>>();

  /** Gives the keys of the other rollouts whose claim may have changed. */
  update(before: ImageRollout | undefined, after: ImageRollout | undefined): string[] {
    const rollout = after ?? before;
    if (!rollout) return [];
    if (before) this.#remove(before);
    const isSameSpec = before?.metadata.generation === after?.metadata.generation;
    const others = isSameSpec ? [] : this.#rivalsOf(rollout).map(({ metadata }) => keyOf(metadata));
    if (after && mayWrite(after)) {
      for (const key of [targetKey(after), namespaceKey(after)])
        getOrCreate(this.#claimants, key, () => new Map<string, ImageRollout>()).set(keyOf(after.metadata), after);
    }
    return others;
  }

  /** A group's members are read through `cluster`, so that a change of their labels wakes the rollout. */
  async conflictOf(rollout: ImageRollout, cluster: Cluster, services: Services): Promise<Problem | undefined> {
    const { metadata, spec } = rollout;
    if (!mayWrite(rollout)) return undefined;
    const stronger = this.#rivalsOf(rollout)
      .filter((rival) => rival.metadata.name !== metadata.name && byPrecedence(rival, rollout) < 0)
      .sort(byPrecedence);
    const shared = { cluster, services, namespace: metadata.namespace ?? '', observeOnly: true };
    for (const rival of stronger) {
      if (!isGroup(rival) && !isGroup(rollout)) return conflict(rival, rollout, titleOfTarget(spec.target));
      const { sharedObject } = await import('../../adapters/targets/group/overlap.ts');
      const object = await sharedObject({ ...shared, spec }, { ...shared, spec: rival.spec });
      if (object) return conflict(rival, rollout, object);
    }
    return undefined;
  }

  /** Those that may claim what it does. */
  #rivalsOf(rollout: ImageRollout): ImageRollout[] {
    const keys = isGroup(rollout) ? [namespaceKey(rollout)] : [targetKey(rollout), groupsKey(rollout)];
    return keys.flatMap((key) => [...(this.#claimants.get(key)?.values() ?? [])]);
  }

  #remove(rollout: ImageRollout): void {
    for (const key of [targetKey(rollout), namespaceKey(rollout)]) {
      const claimants = this.#claimants.get(key);
      claimants?.delete(keyOf(rollout.metadata));
      if (claimants?.size === 0) this.#claimants.delete(key);
    }
  }
}
