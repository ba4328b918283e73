import type { KubeApi, Named } from '../../clients/kube/api.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { type KubeObject, keyOf } from '../../model/api/objects.ts';

export type ReadMetadata = (named: Named) => Promise<KubeObject['metadata'] | undefined>;

/** Reads past the cache. Before a push, all its rollouts are read at once, and one list is then far quicker. */
export function freshReader(api: KubeApi, namespace: string | undefined, fleetSize: () => number): ReadMetadata {
  let asked = 0;
  let listing: Promise<Map<string, KubeObject> | undefined> | undefined;
  const listIfMany = async (): Promise<Map<string, KubeObject> | undefined> => {
    await Promise.resolve();
    const isMany = asked >= 10 && asked >= fleetSize() / 5;
    // Whoever asks from now on needs an answer that is newer than this list.
    [asked, listing] = [0, undefined];
    if (!isMany) return undefined;
    const { items } = await api.list(imageRollouts, { namespace }, { metadataOnly: true });
    return new Map(items.map((rollout) => [keyOf(rollout.metadata), rollout]));
  };
  return async (named) => {
    asked++;
    listing ??= listIfMany();
    const listed = await listing;
    return (listed ? listed.get(keyOf(named)) : await api.get(imageRollouts, named))?.metadata;
  };
}
