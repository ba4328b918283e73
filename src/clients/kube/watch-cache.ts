import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import type { Listener, Signals } from '../../base/signals.ts';
import { type KubeObject, keyOf, type LabelSelector } from '../../model/api/objects.ts';
import { formatSelector } from '../../model/api/selector.ts';
import { type KubeApi, type Named, type Scope, trimmed } from './api.ts';
import { type ApiError, hasStatus, unlessStatus } from './errors.ts';
import { Informer, type InformerOptions } from './informer.ts';
import type { Reader } from './reader.ts';
import type { Resource } from './resource.ts';

/**
 * How much one watch covers. `cluster` and `namespace` suit a process that reads many objects;
 * `query` watches just what was asked for.
 */
export type Breadth = 'cluster' | 'namespace' | 'query';

interface Watch<T extends KubeObject = KubeObject> {
  /** Starts the topics of its changes. */
  id: number;
  informer: Informer<T>;
}

/** A missing right is not asked about again for each object. */
const forbiddenForMs = 10 * second;

/** Followed by a reader who read something whose change nobody will announce. */
export const unwatchedTopic = 'unwatched';

let watchesMade = 0;

/** Starts a watch when a kind is first read, and wakes each reader when what it read changes. */
export class WatchCache {
  readonly #watches = new Map<Resource, Map<string, Watch>>();
  readonly #forbidden = new LRUCache<string, ApiError>({ max: 5000, ttl: forbiddenForMs });

  constructor(
    private readonly api: KubeApi,
    private readonly signals: Signals,
    private readonly breadth: Breadth,
    private readonly options: InformerOptions = {},
  ) {
    api.onWrite((resource, object) => this.#takeOwnWrite(resource, object));
  }

  reader(listener?: Listener): Reader {
    return {
      get: async (resource, named) => {
        const scope = this.#scope(resource, named.namespace, { fieldSelector: `metadata.name=${named.name}` });
        const watch = await unlessStatus(this.#watch(resource, scope), 403, 404);
        listener?.follow(watch ? `${watch.id} object ${keyOf(named)}` : unwatchedTopic);
        return watch ? watch.informer.store.get(keyOf(named)) : this.#getUnwatched(resource, named);
      },
      list: async (resource, namespace, selector?: LabelSelector) => {
        const scope = this.#scope(resource, namespace, { labelSelector: formatSelector(selector) });
        const { id, informer } = await this.#watch(resource, scope);
        const { items, narrowest } = informer.store.select(namespace, selector);
        listener?.follow(narrowest ? `${id} label ${namespace}/${narrowest.join('=')}` : `${id} in ${namespace ?? ''}`);
        return items;
      },
    };
  }

  /** The shared informer for a kind, once it has listed. */
  async informer<T extends KubeObject>(resource: Resource<T>, namespace?: string): Promise<Informer<T>> {
    return (await this.#watch(resource, this.#scope(resource, namespace, {}))).informer;
  }

  stop(): void {
    for (const watches of this.#watches.values()) for (const { informer } of watches.values()) informer.stop();
    this.#watches.clear();
  }

  /** For someone who may get an object and not list its kind. */
  async #getUnwatched<T extends KubeObject>(resource: Resource<T>, named: Named): Promise<T | undefined> {
    const key = `${resource.plural} ${keyOf(named)}`;
    if (this.#forbidden.has(key)) throw this.#forbidden.get(key);
    return this.api.get(resource, named).catch((error: unknown) => {
      if (hasStatus(error, 403)) this.#forbidden.set(key, error);
      throw error;
    });
  }

  #scope(resource: Resource, namespace: string | undefined, query: Scope): Scope {
    // One watch for each node would be thousands.
    if (this.breadth === 'cluster' || !resource.namespaced) return {};
    return { namespace, ...(this.breadth === 'query' && query) };
  }

  async #watch<T extends KubeObject>(resource: Resource<T>, scope: Scope): Promise<Watch<T>> {
    const watches = getOrCreate(this.#watches, resource, () => new Map<string, Watch>());
    const key = `${scope.namespace ?? ''} ${scope.fieldSelector ?? ''} ${scope.labelSelector ?? ''}`;
    const { id, informer } = getOrCreate(watches, key, () => {
      const watch = { id: ++watchesMade, informer: new Informer<KubeObject>(this.api, resource, scope, this.options) };
      watch.informer.ready.then(
        () => watch.informer.onChange((before, _after, latest) => this.#publish(watch.id, before, latest)),
        (error: unknown) => {
          if (hasStatus(error, 403)) setTimeout(() => watches.delete(key), forbiddenForMs).unref();
          else watches.delete(key);
        },
      );
      return watch;
    });
    await informer.ready;
    return { id, informer: informer as unknown as Informer<T> };
  }

  #publish(id: number, before: KubeObject | undefined, { metadata }: KubeObject): void {
    const topics = new Set([`object ${keyOf(metadata)}`, 'in ', `in ${metadata.namespace ?? ''}`]);
    for (const labels of [before?.metadata.labels, metadata.labels]) {
      for (const key in labels) topics.add(`label ${metadata.namespace}/${key}=${labels[key]}`);
    }
    for (const topic of topics) this.signals.publish(`${id} ${topic}`);
  }

  /** Without this, a reader could see the value from before its own write and take it for a revert. */
  #takeOwnWrite(written: Resource, object: KubeObject): void {
    for (const [resource, watches] of this.#watches) {
      if (resource.plural !== written.plural || resource.apiVersion !== written.apiVersion) continue;
      for (const { informer } of watches.values()) {
        const { namespace, labelSelector, fieldSelector } = informer.scope;
        const coversAll = !labelSelector && !fieldSelector && (!namespace || namespace === object.metadata.namespace);
        if (coversAll || informer.store.get(keyOf(object.metadata))) informer.offer(trimmed(resource, object));
      }
    }
  }
}
