import { setTimeout as sleep } from 'node:timers/promises';
import { getOrCreate } from '../../base/collections.ts';

type Tenant = string | undefined;

/** A burst of polls is over sooner. */
const longWaitMs = 250;

/** The requests that wait for a connection. Tenants share answers and tokens, and must not share a queue by that. */
export class Backlog {
  /** Oldest first. */
  readonly #waiting = new Map<Tenant, Set<{ since: number }>>();

  /** Gives the function that ends this wait. */
  add(tenant: Tenant): () => void {
    const wait = { since: performance.now() };
    const waits = getOrCreate(this.#waiting, tenant, () => new Set()).add(wait);
    return () => {
      if (waits.delete(wait) && waits.size === 0) this.#waiting.delete(tenant);
    };
  }

  /** Waits for work that `owner` began. False once it would be quicker to do it again, as the owner is stuck in a queue. */
  async waitFor(work: Promise<unknown>, owner: Tenant, tenant: Tenant): Promise<boolean> {
    const ended = Promise.allSettled([work]).then(() => true);
    while (!this.#isBehind(owner) || this.#isBehind(tenant)) {
      if (await Promise.race([ended, sleep(longWaitMs, false, { ref: false })])) return true;
    }
    return false;
  }

  #isBehind(tenant: Tenant): boolean {
    const [oldest] = this.#waiting.get(tenant) ?? [];
    return oldest !== undefined && performance.now() - oldest.since >= longWaitMs;
  }
}
