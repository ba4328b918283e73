import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { type Log, silentLog } from '../../base/log.ts';
import { messageOf } from '../../base/problem.ts';
import { type KubeObject, keyOf } from '../../model/api/objects.ts';
import { type KubeApi, type Scope, trimmed } from './api.ts';
import { apiError, hasStatus } from './errors.ts';
import { pathOf, type Resource } from './resource.ts';
import { Store } from './store.ts';

/** `latest` is the object after the change, or before it for a deletion. */
export type ChangeListener<T> = (before: T | undefined, after: T | undefined, latest: T) => void;

export interface InformerOptions {
  log?: Log;
  /** How long one watch lasts. The server ends it then, so a longer silence means a dead connection. */
  watchMs?: number;
  /** The pause between the first listing and the watch, which then delivers what happened meanwhile. */
  watchAfterMs?: number;
}

interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: T & { code?: number };
}

/** Several times what etcd stores, for a server that a tenant named and that never ends a line. */
const largestEvent = 16 * 2 ** 20;

/** Resource versions of one kind are increasing integers. Anything else counts as newer. */
function isOlder(a = '', b = ''): boolean {
  return /^[0-9]+$/.test(a + b) && (a.length < b.length || (a.length === b.length && a < b));
}

function unversioned(object: KubeObject): KubeObject {
  return { ...object, apiVersion: '', kind: '', metadata: { ...object.metadata, resourceVersion: '' } };
}

function sameButForVersion(a: KubeObject, b: KubeObject): boolean {
  return a.metadata.resourceVersion === b.metadata.resourceVersion || sameJson(unversioned(a), unversioned(b));
}

/** Keeps a trimmed copy of a collection current, through any fault, until it is stopped. */
export class Informer<T extends KubeObject> {
  readonly store = new Store<T>();
  /** Settles with the first listing. If that fails, the informer has stopped. */
  readonly ready: Promise<void>;
  readonly #handlers = new Set<ChangeListener<T>>();
  readonly #stop = new AbortController();
  readonly #log: Log;
  readonly #watchMs: number;
  /** The store has every change up to this one. */
  #version: string | undefined;

  constructor(
    private readonly api: KubeApi,
    readonly resource: Resource<T>,
    readonly scope: Scope,
    { log = silentLog, watchMs = 55 * second, watchAfterMs }: InformerOptions = {},
  ) {
    this.#log = log;
    this.#watchMs = watchMs;
    this.ready = this.#list();
    this.ready.then(
      () => (watchAfterMs ? sleep(watchAfterMs).then(() => this.#run()) : this.#run()),
      () => undefined,
    );
  }

  /** Not called for a change to nothing but trimmed fields. */
  onChange(handler: ChangeListener<T>): void {
    this.#handlers.add(handler);
  }

  /** As `onChange`, after a call for each object that is there already. */
  follow(handler: ChangeListener<T>): void {
    for (const object of this.store.all()) handler(undefined, object, object);
    this.onChange(handler);
  }

  /** Takes in a copy that the watch has yet to deliver. Any other is known, or was deleted since. */
  offer(object: T): void {
    const { resourceVersion } = object.metadata;
    if (resourceVersion !== this.#version && !isOlder(resourceVersion, this.#version)) this.#update(object);
  }

  stop(): void {
    this.#stop.abort();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    for (let failures = 0, mustList = false; !signal.aborted; ) {
      const startedAt = Date.now();
      let pause: number | undefined;
      try {
        if (mustList) await this.#list();
        mustList = false;
        await this.#watch();
      } catch (error) {
        if (signal.aborted) return;
        // 410: our version is too old. 504: it is newer than the server's, as after a restore.
        if (hasStatus(error, 403, 404, 410, 504)) mustList = true;
        // Someone who may list but not watch is served by polling.
        if (hasStatus(error, 403)) pause = second;
        const level = hasStatus(error, 410) ? 'debug' : 'warn';
        this.#log[level]({ resource: this.resource.plural, error: messageOf(error) }, 'watch failed');
      }
      // A watch that ends at once is a failure too, or a server that closes each one would be flooded.
      failures = Date.now() - startedAt < Math.min(5 * second, this.#watchMs / 2) ? failures + 1 : 0;
      if (failures > 0) await sleep(pause ?? backoff(failures, 100, 5 * second), 0, { signal }).catch(() => undefined);
    }
  }

  async #list(): Promise<void> {
    const before = new Set(this.store.all());
    const { items, resourceVersion } = await this.api.list(this.resource, this.scope);
    // A listing is the truth, even where its versions went back, except for what was written after it.
    const isAhead = (known: T | undefined): boolean =>
      known !== undefined && !before.has(known) && isOlder(resourceVersion, known.metadata.resourceVersion);
    const present = new Set(items.map((item) => keyOf(item.metadata)));
    for (const known of this.store.all())
      if (!present.has(keyOf(known.metadata)) && !isAhead(known)) this.#remove(known);
    for (const item of items) if (!isAhead(this.store.get(keyOf(item.metadata)))) this.#set(item);
    this.#version = resourceVersion;
  }

  async #watch(): Promise<void> {
    const { resource } = this;
    const { namespace, labelSelector, fieldSelector } = this.scope;
    const call = { verb: 'watch', resource, namespace };
    const response = await this.api.open({
      ...call,
      method: 'GET',
      path: pathOf(resource, namespace),
      query: {
        ...{ labelSelector, fieldSelector, watch: 'true', allowWatchBookmarks: 'true' },
        resourceVersion: this.#version,
        timeoutSeconds: String(Math.ceil(this.#watchMs / second)),
      },
      streamIdleMs: this.#watchMs * 1.2,
      signal: this.#stop.signal,
    });
    let partial = '';
    for await (const chunk of response.setEncoding('utf8')) {
      const lines = (partial + chunk).split('\n');
      partial = lines.pop() ?? '';
      if (partial.length > largestEvent) throw new Error('an event is larger than any object can be');
      for (const line of lines.filter(Boolean)) {
        const { type, object } = JSON.parse(line) as WatchEvent<T>;
        if (type === 'ERROR') throw apiError(object.code ?? 500, object, call);
        if (type === 'DELETED') this.#remove(object);
        else if (type !== 'BOOKMARK') this.#update(trimmed(resource, object));
        this.#version = object.metadata.resourceVersion;
      }
    }
  }

  #update(object: T): void {
    const known = this.store.get(keyOf(object.metadata));
    if (!isOlder(object.metadata.resourceVersion, known?.metadata.resourceVersion)) this.#set(object);
  }

  #set(object: T): void {
    const known = this.store.get(keyOf(object.metadata));
    this.store.set(object);
    if (!known || !sameButForVersion(known, object)) this.#tell(known, object, object);
  }

  #remove(object: T): void {
    const key = keyOf(object.metadata);
    const known = this.store.get(key);
    if (!known || isOlder(object.metadata.resourceVersion, known.metadata.resourceVersion)) return;
    this.store.delete(key);
    this.#tell(known, undefined, known);
  }

  #tell(...change: Parameters<ChangeListener<T>>): void {
    for (const handler of this.#handlers) {
      try {
        handler(...change);
      } catch (error) {
        this.#log.error({ resource: this.resource.plural, error: messageOf(error) }, 'change handler failed');
      }
    }
  }
}
