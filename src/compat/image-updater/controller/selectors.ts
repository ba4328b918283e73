import { getOrCreate } from '../../../base/collections.ts';
import { keyOf } from '../../../model/api/objects.ts';
import { selectorOf, type UpdaterSelector } from '../refs.ts';
import type { ImageUpdater } from '../resource.ts';

/** The `ImageUpdater`s by namespace, each checked once for each generation. */
export class Selectors {
  readonly #byNamespace = new Map<string | undefined, Map<string, UpdaterSelector>>();

  /** Tells whether it may now select other Applications, or ask other things of them. */
  update(before: ImageUpdater | undefined, after: ImageUpdater | undefined): boolean {
    const metadata = (after ?? before)?.metadata;
    if (!metadata) return false;
    const selectors = getOrCreate(this.#byNamespace, metadata.namespace, () => new Map<string, UpdaterSelector>());
    const key = keyOf(metadata);
    if (!after || metadata.deletionTimestamp) return selectors.delete(key);
    const known = selectors.get(key)?.updater.metadata;
    if (known?.uid === metadata.uid && known?.generation === metadata.generation) return false;
    selectors.set(key, selectorOf(after));
    return true;
  }

  in(namespace: string | undefined): UpdaterSelector[] {
    return [...(this.#byNamespace.get(namespace)?.values() ?? [])];
  }
}
