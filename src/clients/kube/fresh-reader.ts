import { getOrCreate } from '../../base/collections.ts';
import type { KubeObject, LabelSelector } from '../../model/api/objects.ts';
import type { KubeApi } from './api.ts';
import { directReader, type Reader } from './reader.ts';
import type { Resource } from './resource.ts';
import { Store } from './store.ts';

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
