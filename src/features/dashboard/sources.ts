import { setTimeout as sleep } from 'node:timers/promises';
import { Alarm } from '../../base/alarm.ts';
import { minute, second } from '../../base/duration.ts';
import { problemOf } from '../../base/problem.ts';
import { checkAll } from '../../check/check.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { imagePulls, imageRollouts, managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { type KubeObject, keyOf } from '../../model/api/objects.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Board } from './board.ts';
import type { Card } from './model.ts';
import { pullCard } from './pull-card.ts';
import { appCards, rolloutCard } from './rollout-card.ts';
import { workloadCards } from './workload-cards.ts';

/** Where the dashboard looks. */
export type DashboardContext = Pick<Runtime, 'api' | 'cache' | 'services' | 'namespace'>;

const retryMs = 10 * second;
const nothingInstalled = 'Landfall is not installed in this cluster, so this is what landfall check finds.';

/** Keeps the board true to the cluster. It starts with the first viewer, and audits only while there is one. */
export class Sources {
  readonly #stop = new AbortController();
  readonly #auditAlarm = new Alarm();
  #started = false;

  constructor(
    private readonly context: DashboardContext,
    private readonly board: Board,
  ) {}

  /** Called as each viewer comes. */
  wake(): void {
    this.#auditAlarm.ring();
    if (this.#started) return;
    this.#started = true;
    void this.#follow(imageRollouts, (rollout) => [rolloutCard(rollout)]);
    void this.#follow(imagePulls, (pull) => [pullCard(pull)]);
    void this.#follow(managedApps, appCards);
    void this.#audit();
    void this.#watchConnection();
  }

  stop(): void {
    this.#stop.abort();
    this.#auditAlarm.ring();
  }

  async #pause(ms: number): Promise<void> {
    await sleep(ms, undefined, { signal: this.#stop.signal }).catch(() => undefined);
  }

  /** A kind that is missing or forbidden may yet be installed or granted. */
  async #follow<T extends KubeObject>(resource: Resource<T>, cardsOf: (object: T) => Card[]): Promise<void> {
    const { board, context } = this;
    const { kind } = resource;
    board.report(kind, 'loading');
    while (!this.#stop.signal.aborted) {
      try {
        const informer = await context.cache.informer(resource, context.namespace);
        informer.follow((_before, after, { metadata }) =>
          board.put(`${kind} ${keyOf(metadata)}`, after ? cardsOf(after) : []),
        );
        return board.report(kind, []);
      } catch (error) {
        const isOptional = kind !== imageRollouts.kind && hasStatus(error, 403, 404);
        board.report(kind, isOptional ? [] : [hasStatus(error, 404) ? nothingInstalled : problemOf(error).cause]);
        await this.#pause(retryMs);
      }
    }
  }

  async #audit(): Promise<void> {
    const { board } = this;
    const { api, cache, services, namespace } = this.context;
    const listener = services.signals.listener(this.#auditAlarm.ring);
    const cluster = { ...directCluster(api, cache.reader(listener)), listener };
    board.report('check', 'loading');
    while (true) {
      // A tag that moves changes nothing in the cluster, so time alone is a reason to look too.
      await this.#auditAlarm.sleep(Date.now() + minute / 2);
      listener.reset();
      if (this.#stop.signal.aborted) return;
      if (!board.isWatched) {
        board.put('check', []);
        board.report('check', 'loading');
        continue;
      }
      const cpuBefore = process.cpuUsage();
      try {
        const { items, notes } = await checkAll({ cluster, services, maxAgeMs: minute }, namespace);
        board.put('check', workloadCards(items));
        board.report('check', notes);
      } catch (error) {
        board.report('check', [`Workloads cannot be checked: ${problemOf(error).cause}`]);
      }
      // However busy the cluster is, audits take at most a fifth of a core.
      await this.#pause(Math.max(second / 2, (4 * process.cpuUsage(cpuBefore).user) / 1000));
    }
  }

  /** Watches retry in silence, and an old green must not pass for a present one. */
  async #watchConnection(): Promise<void> {
    while (!this.#stop.signal.aborted) {
      await this.#pause(retryMs);
      if (!this.board.isWatched) continue;
      const notices = await this.context.api.json({ verb: 'get', method: 'GET', path: '/version' }).then(
        () => [],
        (error: unknown) => (hasStatus(error, 403) ? [] : [`What is shown may be old: ${problemOf(error).cause}`]),
      );
      this.board.report('connection', notices);
    }
  }
}
