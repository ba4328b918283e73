import { Registry } from 'prom-client';
import { podPuller } from '../adapters/pullers/pod-puller.ts';
import { getOrCreate } from '../base/collections.ts';
import { sameJson } from '../base/json.ts';
import { messageOf, Refusal } from '../base/problem.ts';
import type { Listener } from '../base/signals.ts';
import { asTenant } from '../base/tenant.ts';
import type { KubeApi } from '../clients/kube/api.ts';
import { events } from '../clients/kube/builtin.ts';
import { type Cluster, directCluster } from '../clients/kube/cluster.ts';
import { hasStatus, unlessStatus } from '../clients/kube/errors.ts';
import { type EventReport, eventOfChange } from '../clients/kube/events.ts';
import type { Informer } from '../clients/kube/informer.ts';
import type { Resource } from '../clients/kube/resource.ts';
import { WatchCache } from '../clients/kube/watch-cache.ts';
import type { Services } from '../clients/services.ts';
import type { ImagePull } from '../model/api/image-pull.ts';
import { type KubeObject, keyOf } from '../model/api/objects.ts';
import type { Puller } from '../ports/puller.ts';
import type { NodePullState } from '../prepull/scheduler.ts';
import type { OutcomeObserver } from '../rollout/outcome.ts';
import type { Gate } from '../rollout/ports.ts';
import { PrePuller } from '../rollout/steps/pre-pull.ts';
import { Outbox } from './outbox.ts';
import { Queue, type Requeue } from './queue.ts';

/**
 * Looks at the world afresh and brings one object up to date. Resolves with when to run again, if at all. It also
 * runs again when the object changes, and when anything that it read through `cluster.read` does.
 */
export type Reconciler<T> = (object: T, cluster: Cluster) => Promise<Requeue>;

/** Told of each image on each node after each step of an `ImagePull`. */
export type PullObserver = (pull: ImagePull, entries: readonly NodePullState[]) => void;

export interface Loop<T extends KubeObject> {
  informer: Informer<T>;
  queue: Queue;
}

/** A write to the status alone is the reconciler's own, and no reason to run it. */
function asksForWork(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  if (!before || !after || after.metadata.generation === undefined) return true;
  const [old, next] = [before, after].map(({ metadata }) => ({ ...metadata, resourceVersion: undefined }));
  return !sameJson(old, next);
}

/** What the features of one controller share. */
export class Runtime {
  readonly cache: WatchCache;
  puller: Puller;
  readonly prePull = new PrePuller();
  /** By name, which is mostly the plural of the kind that each serves. */
  readonly queues = new Map<string, Queue>();
  /** Gates that hold every rollout of this controller, after its own. */
  readonly gates: Gate[] = [];
  readonly outcomeObservers: OutcomeObserver[] = [];
  readonly pullObservers: PullObserver[] = [];
  readonly metrics = new Registry();
  /** `standby` until this replica leads; `running` once every feature has started. */
  state: 'starting' | 'standby' | 'running' | 'stopping' = 'starting';
  /** Who holds the Lease, while this replica stands by. */
  leader: string | undefined;
  readonly #direct: Cluster;
  readonly #events = new Outbox();
  readonly #closers: (() => Promise<void> | void)[] = [];

  constructor(
    readonly api: KubeApi,
    readonly services: Services,
    /** Set when the controller serves one namespace. */
    readonly namespace: string | undefined,
    /** The namespace that holds its Lease and its pause switch. */
    readonly home: string,
  ) {
    this.cache = new WatchCache(api, services.signals, namespace ? 'namespace' : 'cluster', { log: services.log });
    this.puller = podPuller(services.signals);
    this.#direct = directCluster(api);
  }

  cluster(listener?: Listener): Cluster {
    return { ...this.#direct, read: this.cache.reader(listener), listener };
  }

  /**
   * Resolves once the kind has been listed, and before any object of it is worked on. A loop over a kind that other
   * features may reconcile too, such as Deployments, needs a `name` of its own.
   */
  async reconcile<T extends KubeObject>(
    resource: Resource<T>,
    reconciler: Reconciler<T>,
    name = resource.plural,
  ): Promise<Loop<T>> {
    const informer = await this.cache.informer(resource, this.namespace);
    const listeners = new Map<string, Listener>();
    // A run that failed may have stored a status all the same, which its retry has not seen.
    const failed = new Set<string>();
    const queue: Queue = new Queue(
      async (key) => {
        const listener = getOrCreate(listeners, key, () => this.services.signals.listener(() => queue.add(key)));
        listener.reset();
        const object = informer.store.get(key);
        if (object) return asTenant(object.metadata.namespace ?? '', () => reconciler(object, this.cluster(listener)));
        listeners.delete(key);
        failed.delete(key);
        return undefined;
      },
      (key, error) => {
        failed.add(key);
        const stack = error instanceof Refusal ? undefined : (error as Error).stack;
        const level = hasStatus(error, 404, 409) ? 'debug' : stack ? 'error' : 'warn';
        this.services.log[level]({ kind: resource.kind, key, error: messageOf(error), stack }, 'reconcile failed');
      },
    );
    this.queues.set(name, queue);
    informer.follow((before, after, { metadata }) => {
      const key = keyOf(metadata);
      if (failed.delete(key) || asksForWork(before, after)) queue.add(key);
    });
    return { informer, queue };
  }

  /** Nothing would make the Event a second time, so it is tried again through a passing fault. */
  recordEvent(kind: Resource, about: KubeObject, report: EventReport): void {
    const event = eventOfChange(kind, about, report);
    const fields = { kind: kind.kind, key: keyOf(about.metadata), reason: report.reason };
    this.#events.add(keyOf(event.metadata), {
      send: () => unlessStatus(this.api.create(events, event), 409),
      done: (failure) => failure && this.services.log.warn({ ...fields, error: failure.cause }, 'event not recorded'),
    });
  }

  onStop(closer: () => Promise<void> | void): void {
    this.#closers.push(closer);
  }

  /** Lets the work that is under way finish, so that a write is not left without its status. */
  async stop(): Promise<void> {
    this.state = 'stopping';
    await Promise.all([...this.queues.values()].map((queue) => queue.stop()));
    await this.puller.close();
    for (const close of this.#closers.reverse()) await close();
    await this.#events.stop();
    this.cache.stop();
  }
}
