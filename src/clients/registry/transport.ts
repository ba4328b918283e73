import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { backoff, second } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import type { RegistrySettings } from '../../model/api/registry-config.ts';
import type { Repository } from '../../model/image/reference.ts';
import type { AddressGuard } from '../http/address.ts';
import { codeOf } from '../http/client.ts';
import { Endpoint, type Exchange, type Reply } from './endpoint.ts';
import { LoginRefused, rateLimited, refusalFor, retryTime, serverMessage, unreachable } from './errors.ts';
import { type Login, LoginUnavailable } from './login.ts';
import { routeTo } from './route.ts';
import { RepositorySession, type SharedChallenges } from './session.ts';

export interface RegistryRequest {
  repository: Repository;
  /** Ask this mirror in place of the registry. */
  mirror?: string;
  login: Login;
  method: 'GET' | 'HEAD';
  /** Below the repository, such as `manifests/1.4`; or a URL that the registry gave. */
  resource: string | URL;
  accept?: string;
  maxBytes: number;
}

const passingStatuses = new Set([408, 429, 499, 500, 502, 503, 504, 522]);
const passingErrors = /^(ECONNRESET|EPIPE)$/;
/** A longer Retry-After is reported, not waited for. */
const longestWaitMs = 3 * second;

async function withOneRetry(send: () => Promise<Reply>): Promise<Reply> {
  let retryAt = 0;
  try {
    const reply = await send();
    retryAt = retryTime(reply) ?? 0;
    if (!passingStatuses.has(reply.status) || retryAt > Date.now() + longestWaitMs) return reply;
  } catch (error) {
    if (!passingErrors.test(codeOf(error) ?? '')) throw error;
  }
  await sleep(Math.max(retryAt - Date.now(), backoff(1, 150, second)));
  return send();
}

/** Sends requests to registries, each with its own connections and limits, so that a slow one delays no other. */
export class Transport {
  readonly #endpoints = new LRUCache<string, Endpoint>({ max: 1000 });
  readonly #sessions = new LRUCache<string, RepositorySession>({ max: 10_000 });
  readonly #sharedChallenges = new LRUCache<string, SharedChallenges>({ max: 2000 });
  /** By address and login, as quotas are: one tenant's spent account must not hold up another's. */
  readonly #pausedUntil = new LRUCache<string, number>({ max: 1000 });

  constructor(
    private readonly guard?: AddressGuard,
    readonly registries: readonly RegistrySettings[] = [],
  ) {}

  /** Resolves with a success or a 404. Any other answer is a refusal. */
  async send(request: RegistryRequest): Promise<Reply> {
    const { repository, mirror, login, method, resource, accept, maxBytes } = request;
    const route = routeTo(this.registries, repository, mirror);
    const { connection } = login;
    if (connection?.plainHttp && !route.configured) route.base = route.base.replace(/^https:/, 'http:');
    const address = `${route.settings?.host} ${route.base} ${route.configured} ${connection ? login.id : ''}`;
    const endpoint = getOrCreate(this.#endpoints, address, () => new Endpoint(route, this.guard, connection));
    const challenges = getOrCreate(this.#sharedChallenges, `${address} ${login.id}`, () => ({}));
    const newSession = (): RepositorySession => new RepositorySession(endpoint, route.path, login, challenges);
    const session = getOrCreate(this.#sessions, `${address} ${login.id} ${route.path}`, newSession);
    const url = resource instanceof URL ? resource : endpoint.urlOf(`/v2/${route.path}/${resource}`);
    // As containerd does, so that one mirror can serve several registries.
    if (mirror) url.searchParams.set('ns', repository.registry);
    try {
      const retryAfter = this.#retryAfter(`${route.base} ${login.id}`, repository);
      const exchange = { url, method, maxBytes, headers: accept ? { accept } : undefined, ...retryAfter };
      const reply = await withOneRetry(() => session.send(exchange));
      // It may have come from the token server.
      retryAfter.onAnswer?.(reply);
      if (reply.status === 200 || reply.status === 404) return reply;
      const message = serverMessage(reply.body);
      throw refusalFor(repository, login.label, reply, (await session.isEchoedIn(message)) ? '' : message);
    } catch (error) {
      if (error instanceof LoginUnavailable) throw new LoginRefused(repository, login.label, error.message);
      throw error instanceof Refusal ? error : unreachable(repository, error);
    }
  }

  /** Makes a request, and those queued behind it, heed Retry-After. */
  #retryAfter(quota: string, repository: Repository): Pick<Exchange, 'beforeSending' | 'onAnswer'> {
    return {
      beforeSending: async () => {
        const waitMs = (this.#pausedUntil.get(quota) ?? 0) - Date.now();
        if (waitMs > longestWaitMs) throw rateLimited(repository, Date.now() + waitMs);
        if (waitMs > 0) await sleep(waitMs + 1);
      },
      onAnswer: (response) => {
        const until = retryTime(response) ?? 0;
        if (until > (this.#pausedUntil.get(quota) ?? 0)) this.#pausedUntil.set(quota, until);
      },
    };
  }
}
