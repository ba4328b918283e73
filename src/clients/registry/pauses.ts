import { LRUCache } from 'lru-cache';
import { backoff, minute, second } from '../../base/duration.ts';
import type { Refusal } from '../../base/problem.ts';

/** What a request counts against, from wide to narrow. */
export interface Scopes {
  /** The registry and the login, as quotas are: one tenant's spent account must not hold up another's. */
  quota: string;
  repository: string;
  resource: string;
}

/** A wait that Landfall takes of its own accord. */
export interface Backoff {
  failures: number;
  until: number;
  /** What is answered meanwhile. */
  refusal: Refusal;
}

const [firstDelayMs, longestDelayMs] = [2 * second, 5 * minute];
/** After so many faults with no success between them, the fault is no passing one. */
const faultsInOutage = 50;

/** When registries are to be left alone: as they have asked, or for longer and longer while they fail. */
export class Pauses {
  readonly #retryAfter = new LRUCache<string, number>({ max: 10_000 });
  readonly #backoffs = new LRUCache<string, Backoff>({ max: 20_000 });
  readonly #faults = new LRUCache<string, number>({ max: 10_000 });

  /** How long the registry's Retry-After still holds. */
  askedMs({ quota }: Scopes): number {
    return Math.max(0, (this.#retryAfter.get(quota) ?? 0) - Date.now());
  }

  /** The backoff that holds now and ends last. */
  backoff(scopes: Scopes): Backoff | undefined {
    const current = this.#known(scopes).filter(({ until }) => until > Date.now());
    return current.sort((a, b) => b.until - a.until)[0];
  }

  /** What has failed before gets one request after each delay. */
  isWorthRetrying(scopes: Scopes): boolean {
    return this.#known(scopes).length === 0 && (this.#faults.get(scopes.quota) ?? 0) < faultsInOutage;
  }

  heed({ quota }: Scopes, until: number): void {
    if (until > (this.#retryAfter.get(quota) ?? 0)) this.#retryAfter.set(quota, until);
  }

  countFault({ quota }: Scopes): void {
    this.#faults.set(quota, (this.#faults.get(quota) ?? 0) + 1);
  }

  /**
   * Starts the next delay, and gives the refusal with its end. A rate limit holds the repository, and a fault only what
   * was asked for. Neither holds the whole login, which tenants may share.
   */
  backOff(scopes: Scopes, isRateLimit: boolean, refuse: (until: number) => Refusal): Refusal {
    // Requests that were under way together have met one fault.
    const current = this.backoff(scopes);
    if (current) return refuse(current.until);
    const failures = 1 + Math.max(0, ...this.#known(scopes).map((known) => known.failures));
    const until = Date.now() + backoff(failures, firstDelayMs, longestDelayMs);
    const next = { failures, until, refusal: refuse(until) };
    // The resource keeps its own count, as Docker Hub limits GET while each HEAD succeeds.
    for (const scope of isRateLimit ? [scopes.repository, scopes.resource] : [scopes.resource])
      this.#backoffs.set(scope, next);
    return next.refusal;
  }

  reset({ quota, repository, resource }: Scopes): void {
    this.#faults.delete(quota);
    this.#backoffs.delete(repository);
    this.#backoffs.delete(resource);
  }

  #known({ repository, resource }: Scopes): Backoff[] {
    return [repository, resource].flatMap((scope) => this.#backoffs.get(scope) ?? []);
  }
}
