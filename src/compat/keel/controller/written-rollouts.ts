import { canonicalKind } from '../../../adapters/targets/kinds.ts';
import { getOrCreate } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import type { Informer } from '../../../clients/kube/informer.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { listsImage, overrules } from '../../../rollout/ownership.ts';
import type { OwnerName } from '../../../runtime/generated-rollouts.ts';
import { ignored } from '../problems.ts';
import type { Translatable } from '../translate.ts';

const targetKey = (target: OwnerName): string => `${canonicalKind(target)} ${keyOf(target)}`;

function targetOf(rollout: ImageRollout | undefined): OwnerName | undefined {
  if (!rollout || !overrules(rollout, 'compat')) return undefined;
  const { kind, name } = rollout.spec.target;
  return kind && name ? { kind, name, namespace: rollout.metadata.namespace } : undefined;
}

/** The rollouts that people have written for a target that they name, as `landfall import` prints them. */
export class WrittenRollouts {
  readonly #byTarget = new Map<string, Map<string, ImageRollout>>();

  /** `changed` is told of a target's kind in lower case. */
  follow(informer: Informer<ImageRollout>, changed: (target: OwnerName) => void): void {
    informer.follow((before, after, { metadata }) => {
      const [oldTarget, target] = [targetOf(before), targetOf(after)];
      if (oldTarget) this.#forget(targetKey(oldTarget), metadata.name);
      if (target && after) getOrCreate(this.#byTarget, targetKey(target), () => new Map()).set(metadata.name, after);
      if (before?.metadata.generation === after?.metadata.generation) return;
      for (const one of [oldTarget, target]) if (one) changed({ ...one, kind: canonicalKind(one) });
    });
  }

  /** Set where one has taken over every image. With only some, the generated rollout stays, and tells of the conflict. */
  successorOf({ target: { kind = '', name }, namespace, images }: Translatable): Problem | undefined {
    const rollouts = this.#byTarget.get(targetKey({ kind, namespace, name }))?.values() ?? [];
    const successor = [...rollouts].find((rollout) => images.every(({ running }) => listsImage(rollout, running)));
    if (!successor || images.length === 0) return undefined;
    const cause = `ImageRollout ${successor.metadata.name} moves ${kind} ${name}, so Keel's settings have no effect.`;
    return ignored(cause, 'Remove those settings.');
  }

  #forget(target: string, name: string): void {
    this.#byTarget.get(target)?.delete(name);
    if (this.#byTarget.get(target)?.size === 0) this.#byTarget.delete(target);
  }
}
