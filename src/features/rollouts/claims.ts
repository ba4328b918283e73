import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { getOrCreate } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import { controllerOf, keyOf, oldestFirst } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import * as kubectl from '../../model/commands/kubectl.ts';

function targetKey({ metadata, spec }: ImageRollout): string {
  return `${metadata.namespace} ${canonicalKind(spec.target)} ${spec.target.name}`;
}

const isGenerated = (rollout: ImageRollout): number => Number(controllerOf(rollout) !== undefined);

/** One rollout owns a target: native before generated, then the oldest. A dry run claims nothing. */
export class Claims {
  readonly #byTarget = new Map<string, Map<string, ImageRollout>>();

  /** Gives the keys of the other rollouts whose claim may have changed. */
  update(before: ImageRollout | undefined, after: ImageRollout | undefined): string[] {
    const rollout = after ?? before;
    if (!rollout) return [];
    if (before) this.#byTarget.get(targetKey(before))?.delete(keyOf(before.metadata));
    const claimants = getOrCreate(this.#byTarget, targetKey(rollout), () => new Map<string, ImageRollout>());
    const others = [...claimants.keys()];
    if (after && !after.spec.dryRun) claimants.set(keyOf(after.metadata), after);
    if (claimants.size === 0) this.#byTarget.delete(targetKey(rollout));
    return before?.metadata.generation === after?.metadata.generation ? [] : others;
  }

  conflictOf(rollout: ImageRollout): Problem | undefined {
    const claimants = [...(this.#byTarget.get(targetKey(rollout))?.values() ?? [])];
    const [owner] = claimants.sort((a, b) => isGenerated(a) - isGenerated(b) || oldestFirst(a, b));
    if (!owner || rollout.spec.dryRun || owner.metadata.name === rollout.metadata.name) return undefined;
    const { name, namespace } = owner.metadata;
    const cause = `ImageRollout ${name} already owns ${titleOfTarget(rollout.spec.target)}.`;
    const fix = `Move these images into it, or delete one of the two: ${kubectl.edit(namespace, 'imagerollout', name)}`;
    return { reason: 'TargetConflict', cause, fix };
  }
}
