import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { hour, second } from '../../base/duration.ts';
import { cacheBytes } from '../../base/memory.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import type { Signals } from '../../base/signals.ts';
import { currentTenant } from '../../base/tenant.ts';
import type { RegistrySettings } from '../../model/api/registry-config.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import { RepositoryClient } from './client.ts';
import type { Login } from './login.ts';
import { largeBytes, OutOfRoom, sizeOf } from './memory.ts';
import { settingsFor } from './route.ts';
import type { Transport } from './transport.ts';

export interface RegistryQuery<T> {
  repository: Repository;
  mirror?: string;
  login: Login;
  /** Whose share of connections and memory a request takes. The answer is shared all the same. */
  tenant?: string;
  /** What is asked, such as `tag 1.4`. Equal questions with equal logins share one answer. */
  about: string;
  /** How old an answer may be. Infinite for what a digest names, which cannot change. */
  maxAgeMs: number;
  /** An announced push is no reason to ask again. */
  isPatient?: boolean;
  /** `previous` is the answer that has gone stale, if there is one. */
  ask(client: RepositoryClient, previous?: T): Promise<T>;
}

export interface RegistryAnswer<T> {
  result: T | Refusal;
  /** When asking again may give something new. */
  staleAt: number;
}

interface CachedAnswer {
  result: Promise<unknown>;
  /** Who asked. */
  tenant: string | undefined;
  /** How many changes had been announced when it was asked. */
  changes: number;
  answeredAt?: number;
  value?: unknown;
  /** Spreads polls out. It only ever lengthens an interval. */
  jitter: number;
}

const refusalMaxAgeMs = 30 * second;
const capacity = cacheBytes(96);
/** What an entry takes besides its answer. */
const entryBytes = 600;

export const repositoryTopic = (repository: Repository): string => `repository ${repositoryName(repository)}`;

function staleAt(entry: CachedAnswer, { maxAgeMs, isPatient }: RegistryQuery<unknown>): number {
  const { answeredAt, value, jitter } = entry;
  if (answeredAt === undefined) return Number.POSITIVE_INFINITY;
  if (!(value instanceof Refusal)) return answeredAt + maxAgeMs * jitter;
  // Patience is for answers. One 429 must not stand for an hour.
  const mayPass = isPatient || !Number.isFinite(maxAgeMs) || refusedWith(value, 'RegistryUnreachable');
  return Math.max(answeredAt + (mayPass ? Math.min(maxAgeMs, refusalMaxAgeMs) : maxAgeMs) * jitter, value.retryAt ?? 0);
}

/** The process's one memory of registries. A refusal is shared too, so a dead registry is asked once, not by all. */
export class Catalog {
  readonly #entries = new LRUCache<string, CachedAnswer>({ maxSize: capacity, ttlAutopurge: true });
  readonly #repositories = new LRUCache<string, { repository: Repository; changes: number }>({ max: 20_000 });

  constructor(
    private readonly transport: Transport,
    private readonly signals: Signals,
  ) {}

  settingsFor(repository: Repository): RegistrySettings | undefined {
    return settingsFor(this.transport.registries, repository);
  }

  async answer<T>(query: RegistryQuery<T>): Promise<RegistryAnswer<T>> {
    const { repository, mirror, tenant = currentTenant(), login, about, maxAgeMs, isPatient, ask } = query;
    const { changes } = this.#record(repository);
    const key = `${login.id} ${mirror ?? ''} ${repositoryName(repository)} ${about}`;
    let entry = this.#entries.get(key);
    const isMutable = (Number.isFinite(maxAgeMs) && !isPatient) || entry?.value instanceof Refusal;
    if (!entry || (isMutable && entry.changes !== changes) || Date.now() >= staleAt(entry, query)) {
      const previous = entry?.value instanceof Refusal ? undefined : (entry?.value as T | undefined);
      const skipsHead = refusedWith(entry?.value, 'TagNotFound', 'DigestNotFound', 'RegistryDenied');
      const client = new RepositoryClient(this.transport, repository, login, { mirror, tenant, skipsHead });
      entry = this.#keep(key, { changes, tenant, result: orRefusal(ask(client, previous)) });
    }
    const isAnothers = entry.answeredAt === undefined && entry.tenant !== tenant;
    if (isAnothers && !(await this.transport.backlog.waitFor(entry.result, entry.tenant, tenant))) {
      if (this.#entries.peek(key) === entry) this.#entries.delete(key);
      return this.answer({ ...query, tenant });
    }
    const result = (await entry.result) as T | Refusal;
    // That another tenant's share of memory is used up says nothing of the registry.
    if (result instanceof Refusal && result.cause instanceof OutOfRoom && entry.tenant !== tenant) {
      if (this.#entries.peek(key)?.result === entry.result) this.#entries.delete(key);
      return this.answer({ ...query, tenant });
    }
    return { result, staleAt: staleAt(entry, query) };
  }

  /** Makes everyone who follows the repository look at it again. */
  markChanged(repository: Repository): void {
    this.#record(repository).changes++;
    this.signals.publish(repositoryTopic(repository));
  }

  /** Those that have been asked about. */
  repositories(): Repository[] {
    return [...this.#repositories.values()].map(({ repository }) => repository);
  }

  #record({ registry, repository }: Repository): { changes: number } {
    const name = repositoryName({ registry, repository });
    return getOrCreate(this.#repositories, name, () => ({ repository: { registry, repository }, changes: 0 }));
  }

  #keep(key: string, asked: Pick<CachedAnswer, 'changes' | 'tenant' | 'result'>): CachedAnswer {
    const entry: CachedAnswer = { ...asked, jitter: 1 + Math.random() / 10 };
    this.#entries.set(key, entry, { size: entryBytes });
    entry.result.then(
      (value) => {
        Object.assign(entry, { answeredAt: Date.now(), value });
        if (this.#entries.peek(key) !== entry) return;
        const bytes = entryBytes + sizeOf(value);
        // A large listing counts against its tenant's memory instead, so one that nobody asks for any more must go.
        const [size, ttl] = Array.isArray(value) && bytes >= largeBytes ? [largeBytes, hour] : [bytes, 0];
        // A copy, as the cache weighs only what is new to it.
        this.#entries.set(key, { ...entry }, { size, ttl });
      },
      () => this.#entries.delete(key),
    );
    return entry;
  }
}
