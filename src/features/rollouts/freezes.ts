import { LRUCache } from 'lru-cache';
import { unique } from '../../base/collections.ts';
import { hour, timerDelay } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { SharedRead } from '../../base/shared-read.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { rolloutFreezes } from '../../clients/kube/control-kinds.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import { keyOf } from '../../model/api/objects.ts';
import { unknownUser } from '../../model/api/requesters.ts';
import { hasEnded, isInForce, nextChange, selectorWarning } from '../../model/gates/freeze.ts';
import { gauge } from '../../runtime/metrics.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { FreezeWatch } from './freeze-watch.ts';
import { reportRequest } from './requests.ts';
import { RemovalLog } from './restricting-gate.ts';

/** Followed by every rollout. Any other topic is for one namespace, so that a tenant's freeze wakes no other's. */
const everywhere = 'freezes';
const topicOf = (namespace = ''): string => `freezes in ${namespace}`;

/** The freezes of one controller. It wakes the rollouts near one when that changes, begins or ends. */
export class Freezes {
  readonly removals = new RemovalLog();
  readonly #served: FreezeWatch;
  readonly #home: FreezeWatch;
  readonly #others = new LRUCache<string, FreezeWatch>({
    max: 1000,
    memoMethod: (namespace) => this.#watchOther(namespace),
    dispose: (watch) => watch.stop(),
  });
  readonly #timers = new Map<string, NodeJS.Timeout>();
  /** Those who ask while a read is under way share the next one, so that a fleet's writes cost few. */
  readonly #listings = new LRUCache<string, SharedRead<RolloutFreeze[]>>({
    max: 1000,
    memoMethod: (namespace) => new SharedRead(async () => (await this.#watchOf(namespace)?.fresh(namespace)) ?? []),
  });

  constructor(private readonly runtime: Runtime) {
    const { namespace, home } = runtime;
    const watch = (scope: string | undefined): FreezeWatch =>
      new FreezeWatch(runtime, scope, {
        onChange: (before, after) => this.#changed(before, after),
        onStart: (freezes) => {
          for (const freeze of freezes) this.#changed(undefined, freeze, { isListed: true });
          runtime.services.signals.publish(everywhere);
        },
      });
    this.#served = watch(namespace);
    this.#home = namespace === undefined || namespace === home ? this.#served : watch(home);
  }

  async start(): Promise<void> {
    const { metrics } = this.runtime;
    const watches = unique([this.#served, this.#home]);
    this.runtime.onStop(() => {
      for (const watch of [...watches, ...this.#others.values()]) watch.stop();
      for (const timer of this.#timers.values()) clearTimeout(timer);
    });
    await Promise.all(watches.map((watch) => watch.start()));
    const inForce = (): RolloutFreeze[] =>
      watches.flatMap((watch) => watch.watched()).filter(({ spec }) => isInForce(spec, Date.now()));
    gauge(metrics, 'landfall_freezes', 'RolloutFreezes that are in force.', [], () => [[{}, inForce().length]]);
    const help = '1 once the controller watches RolloutFreezes, and 0 while it lacks their CRD or the right.';
    gauge(metrics, 'landfall_freezes_watched', help, [], () => [
      [{}, Number(watches.every(({ isWatching }) => isWatching))],
    ]);
  }

  /** Why freezes that may exist there are not seen. */
  denialIn(namespaces: readonly string[]): Problem | undefined {
    return this.#withHome(namespaces)
      .map((scope) => this.#watchOf(scope)?.denial)
      .find(Boolean);
  }

  isDenied(namespace: string): boolean {
    return this.#watchOf(namespace)?.denial !== undefined;
  }

  /** Under `-n`, the freezes of another namespace are watched from the first write that would move a workload there. */
  async reachInto(namespaces: readonly string[]): Promise<void> {
    const unserved = namespaces.filter((scope) => this.#ownWatchOf(scope) === undefined);
    await Promise.all(unserved.map((scope) => this.#others.memo(scope).start()));
  }

  /** Those of the namespaces and of the controller's own. The reader is woken when they change. */
  watched(namespaces: readonly string[], { listener }: Cluster): RolloutFreeze[] {
    const scopes = this.#withHome(namespaces);
    listener?.follow(everywhere);
    for (const namespace of namespaces) listener?.follow(topicOf(namespace));
    return scopes.flatMap((scope) => this.watchedIn(scope));
  }

  watchedIn(namespace: string): RolloutFreeze[] {
    return this.#watchOf(namespace)?.watched(namespace) ?? [];
  }

  async fresh(namespaces: readonly string[]): Promise<RolloutFreeze[]> {
    return (await Promise.all(this.#withHome(namespaces).map((scope) => this.#listings.memo(scope).get(0)))).flat();
  }

  #withHome(namespaces: readonly string[]): string[] {
    return unique([...namespaces, this.runtime.home]);
  }

  #ownWatchOf(scope: string): FreezeWatch | undefined {
    const { home, namespace = scope } = this.runtime;
    if (scope === home) return this.#home;
    return scope === namespace ? this.#served : undefined;
  }

  #watchOf(namespace: string): FreezeWatch | undefined {
    return this.#ownWatchOf(namespace) ?? this.#others.get(namespace);
  }

  /** Its freezes are reported by whichever controller serves it. */
  #watchOther(namespace: string): FreezeWatch {
    const onChange = (before: RolloutFreeze | undefined, after: RolloutFreeze | undefined): void => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.removals.note(before);
      this.#track(before, after);
    };
    const onStart = (freezes: RolloutFreeze[]): void => {
      for (const freeze of freezes) this.#track(undefined, freeze);
    };
    return new FreezeWatch(this.runtime, namespace, { onChange, onStart }, { isOnDemand: true });
  }

  #changed(before: RolloutFreeze | undefined, after: RolloutFreeze | undefined, { isListed = false } = {}): void {
    const isReplaced = before?.metadata.uid !== after?.metadata.uid;
    if (before && isReplaced) {
      const request = { id: 'unfreeze', event: 'unfreeze', by: this.removals.note(before) };
      reportRequest(this.runtime, rolloutFreezes, before, request);
    }
    if (after && (isReplaced || before?.metadata.generation !== after.metadata.generation))
      this.#report(after, isListed);
    this.#track(before, after);
  }

  #track(before: RolloutFreeze | undefined, after: RolloutFreeze | undefined): void {
    for (const freeze of [before, after]) if (freeze) this.#wake(freeze);
    const { metadata } = after ?? before ?? {};
    if (metadata) this.#schedule(keyOf(metadata), after);
  }

  #report(freeze: RolloutFreeze, isListed: boolean): void {
    const { metadata, spec, requester = { by: unknownUser } } = freeze;
    if (hasEnded(spec, Date.now())) return;
    const request = { id: `freeze ${metadata.generation}`, event: 'freeze', ...requester, reason: spec.reason };
    // Each new leader lists every freeze. One whose Event has expired must not look as if it were asked for now.
    const isOld = isListed && Date.now() - Date.parse(metadata.creationTimestamp ?? '') > hour;
    if (!isOld) reportRequest(this.runtime, rolloutFreezes, freeze, request);
    const warn = (about: string, message: string): void => {
      const change = `${about} ${metadata.generation}`;
      this.runtime.recordEvent(rolloutFreezes, freeze, { type: 'Warning', reason: 'InvalidArgument', message, change });
    };
    const malformed = selectorWarning(freeze);
    if (malformed) warn('selector', malformed);
    const { home } = this.runtime;
    if (metadata.namespace === home || !spec.namespaces?.some((name) => name !== metadata.namespace)) return;
    const message = `spec.namespaces reaches no namespace but ${metadata.namespace}. Only a freeze in the controller's namespace, ${home}, covers others.`;
    warn('reach', message);
  }

  #wake({ metadata, spec }: RolloutFreeze): void {
    const isWide = metadata.namespace === this.runtime.home && spec.namespaces !== undefined;
    this.runtime.services.signals.publish(isWide ? everywhere : topicOf(metadata.namespace));
  }

  /** A timer may fire early, or at the longest delay that it takes, so each sets the next. */
  #schedule(key: string, freeze: RolloutFreeze | undefined): void {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    const at = freeze && nextChange(freeze.spec, Date.now());
    if (!freeze || at === undefined) return;
    const ring = (): void => {
      this.#schedule(key, freeze);
      this.#wake(freeze);
    };
    this.#timers.set(key, setTimeout(ring, timerDelay(at)).unref());
  }
}
