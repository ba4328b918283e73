import { getOrCreate } from '../../base/collections.ts';
import { type KubeObject, keyOf, type LabelSelector } from '../../model/api/objects.ts';
import { formatSelector } from '../../model/api/selector.ts';
import type { KubeApi, Named } from './api.ts';
import { hasStatus } from './errors.ts';
import type { Resource } from './resource.ts';
import { Store } from './store.ts';

/** Reads objects without knowing whether they come from a watch, a snapshot or the server. Never change one. */
export interface Reader {
  get<T extends KubeObject>(resource: Resource<T>, named: Named): Promise<T | undefined>;
  list<T extends KubeObject>(resource: Resource<T>, namespace?: string, selector?: LabelSelector): Promise<T[]>;
}

/** Asks the server every time. */
export function directReader(api: KubeApi): Reader {
  return {
    get: (resource, named) => api.get(resource, named),
    list: async (resource, namespace, selector) =>
      (await api.list(resource, { namespace, labelSelector: formatSelector(selector) })).items,
  };
}

/** Lists each kind once, for a command that reads much of a namespace, or of them all. */
export function snapshotReader(api: KubeApi, scope: string | undefined): Reader {
  const direct = directReader(api);
  const stores = new Map<Resource, Promise<Store<KubeObject>>>();
  const storeOf = <T extends KubeObject>(resource: Resource<T>): Promise<Store<T>> =>
    getOrCreate(stores, resource, () => direct.list<KubeObject>(resource, scope).then(Store.of)) as Promise<Store<T>>;
  const covers = (resource: Resource, namespace: string | undefined): boolean =>
    !resource.namespaced || scope === undefined || scope === namespace;
  return {
    async get(resource, named) {
      if (!covers(resource, named.namespace)) return direct.get(resource, named);
      try {
        return (await storeOf(resource)).get(keyOf(named));
      } catch (error) {
        if (hasStatus(error, 403, 404)) return direct.get(resource, named);
        throw error;
      }
    },
    async list(resource, namespace, selector) {
      if (!covers(resource, namespace)) return direct.list(resource, namespace, selector);
      return (await storeOf(resource)).select(namespace, selector).items;
    },
  };
}
