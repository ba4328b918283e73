import { getOrCreate } from '../../base/collections.ts';
import { type KubeObject, keyOf, type LabelSelector } from '../../model/api/objects.ts';
import { formatSelector } from '../../model/api/selector.ts';
import type { KubeApi, Named } from './api.ts';
import { unlessStatus } from './errors.ts';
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
      const store = await unlessStatus(storeOf(resource), 403, 404);
      return store ? store.get(keyOf(named)) : direct.get(resource, named);
    },
    async list(resource, namespace, selector) {
      if (!covers(resource, namespace)) return direct.list(resource, namespace, selector);
      return (await storeOf(resource)).select(namespace, selector).items;
    },
  };
}

interface Waiter {
  selector: LabelSelector | undefined;
  answer(items: Promise<KubeObject[]>): void;
}

/** Up to this many, selecting on the server is cheaper than sending the whole namespace. */
const mostApart = 4;

/**
 * Gives nothing that was read before it was asked for. The API server reads a whole namespace to select by label, so
 * those who ask while it does that share the next listing.
 */
export function freshReader(api: KubeApi): Reader {
  const direct = directReader(api);
  const waiting = new Map<Resource, Map<string | undefined, Waiter[]>>();

  async function serve(resource: Resource, namespace: string | undefined, batch: Waiter[]): Promise<void> {
    const whole = batch.length > mostApart ? direct.list(resource, namespace).then(Store.of) : undefined;
    const answers = batch.map(({ selector, answer }) => {
      const items =
        whole?.then((store) => store.select(namespace, selector).items) ?? direct.list(resource, namespace, selector);
      answer(items);
      return items;
    });
    await Promise.allSettled(answers);
  }

  async function enqueue(resource: Resource, namespace: string | undefined, waiter: Waiter): Promise<void> {
    const queues = getOrCreate(waiting, resource, () => new Map<string | undefined, Waiter[]>());
    if (queues.get(namespace)?.push(waiter)) return;
    const queue = [waiter];
    queues.set(namespace, queue);
    while (queue.length > 0) await serve(resource, namespace, queue.splice(0));
    queues.delete(namespace);
    if (queues.size === 0) waiting.delete(resource);
  }

  return {
    get: direct.get,
    list: <T extends KubeObject>(resource: Resource<T>, namespace?: string, selector?: LabelSelector) =>
      new Promise<T[]>((resolve) => {
        void enqueue(resource, namespace, { selector, answer: (items) => resolve(items as Promise<T[]>) });
      }),
  };
}
