import { second } from '../../base/duration.ts';
import { messageOf, type Problem } from '../../base/problem.ts';
import { rolloutFreezes } from '../../clients/kube/control-kinds.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { type ChangeListener, Informer } from '../../clients/kube/informer.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import type { Runtime } from '../../runtime/runtime.ts';

const retryMs = 30 * second;

export interface FreezeHandlers {
  onChange: ChangeListener<RolloutFreeze>;
  /** Called once, with the first listing. */
  onStart(freezes: RolloutFreeze[]): void;
}

/** Watches the freezes of one namespace, or of all. An upgrade may bring their CRD, or the right to them, only later. */
export class FreezeWatch {
  /** Set where the kind is served, and this process has never been allowed to read it. */
  denial: Problem | undefined;
  #informer: Informer<RolloutFreeze> | undefined;
  #starting: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #hasFailed = false;
  #isStopped = false;

  constructor(
    private readonly runtime: Runtime,
    readonly namespace: string | undefined,
    private readonly handlers: FreezeHandlers,
    /** `isOnDemand`: after a refusal it tries again only when it is asked to, so that it costs nothing while idle. */
    private readonly options: { isOnDemand?: boolean } = {},
  ) {}

  get isWatching(): boolean {
    return this.#informer !== undefined;
  }

  /** Rejects on any fault but a missing CRD or right. */
  start(): Promise<void> {
    if (this.#informer || this.#isStopped) return Promise.resolve();
    this.#starting ??= this.#tryToWatch().finally(() => {
      this.#starting = undefined;
      if (!this.#informer && !this.options.isOnDemand) this.#tryAgainLater();
    });
    return this.#starting;
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#retry);
    this.#informer?.stop();
  }

  watched(namespace?: string): RolloutFreeze[] {
    return this.#informer?.store.select(namespace).items ?? [];
  }

  /** Past the watch. Once freezes have been read, a refusal is a failed read like any other, and is thrown. */
  async fresh(namespace: string): Promise<RolloutFreeze[]> {
    try {
      const { items } = await this.runtime.api.list(rolloutFreezes, { namespace });
      await this.start();
      return items;
    } catch (error) {
      if (hasStatus(error, 404) || (hasStatus(error, 403) && !this.isWatching)) return [];
      throw error;
    }
  }

  async #tryToWatch(): Promise<void> {
    const { api, services } = this.runtime;
    const informer = new Informer(api, rolloutFreezes, { namespace: this.namespace }, { log: services.log });
    try {
      await informer.ready;
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      // RBAC refuses a kind that is not installed, too.
      const isDenied = error.status === 403 && (await serves(api, rolloutFreezes));
      const isNews = !this.#hasFailed || isDenied !== (this.denial !== undefined);
      if (isNews) services.log.warn({ error: error.problem.cause, fix: error.problem.fix }, 'freezes cannot be read');
      this.#hasFailed = true;
      this.denial = isDenied ? error.problem : undefined;
      return;
    }
    if (this.#isStopped) return informer.stop();
    [this.#informer, this.denial] = [informer, undefined];
    informer.onChange(this.handlers.onChange);
    this.handlers.onStart(informer.store.all());
  }

  #tryAgainLater(): void {
    const failed = (error: unknown): void =>
      this.runtime.services.log.warn({ error: messageOf(error) }, 'freezes cannot be read');
    clearTimeout(this.#retry);
    if (!this.#isStopped) this.#retry = setTimeout(() => this.start().catch(failed), retryMs).unref();
  }
}
