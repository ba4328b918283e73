import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { backoff, second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { RegistrySettings } from '../../model/api/registry-config.ts';
import type { Repository } from '../../model/image/reference.ts';
import type { AddressGuard } from '../http/address.ts';
import { Backlog } from './backlog.ts';
import type { BodyLimits } from './body.ts';
import type { DockerHost } from './docker-hosts.ts';
import { Endpoint, type Exchange, type Reply } from './endpoint.ts';
import { isHangUp, LoginRefused, rateLimited, refusalFor, retryTime, serverMessage, unreachable } from './errors.ts';
import { type Login, LoginUnavailable } from './login.ts';
import { AnswerMemory } from './memory.ts';
import { Pauses, type Scopes } from './pauses.ts';
import { type RegistryRoute, routeTo } from './route.ts';
import { RepositorySession, type SharedChallenges } from './session.ts';

export interface RegistryRequest {
  repository: Repository;
  /** Ask this mirror in place of the registry. */
  mirror?: string;
  login: Login;
  tenant?: string;
  method: 'GET' | 'HEAD';
  /** Below the repository, such as `manifests/1.4`; or a URL that the registry gave. */
  resource: string | URL;
  accept?: string;
  limits: BodyLimits;
}

const mostTries = 3;
/** A longer Retry-After is reported, not waited for. */
const longestWaitMs = 3 * second;

const mayPass = ({ status }: Reply): boolean => [408, 429, 499].includes(status) || (status >= 500 && status !== 501);

/** Takes a request out of the queue, so that it holds no connection while it waits. */
class AskedToWait extends Error {}

/** Sends requests to registries, each with its own connections and limits, so that a slow one delays no other. */
export class Transport {
  readonly memory = new AnswerMemory();
  readonly backlog = new Backlog();
  readonly #endpoints = new LRUCache<string, Endpoint>({ max: 1000 });
  readonly #sessions = new LRUCache<string, RepositorySession>({ max: 10_000 });
  readonly #sharedChallenges = new LRUCache<string, SharedChallenges>({ max: 2000 });
  readonly #pauses = new Pauses();

  constructor(
    private readonly guard?: AddressGuard,
    readonly registries: readonly RegistrySettings[] = [],
    /** Set for a person's command. */
    private readonly dockerHost?: (registry: string) => DockerHost,
  ) {}

  /** Resolves with a success or a 404. Any other answer is a refusal. */
  async send(request: RegistryRequest): Promise<Reply> {
    const { repository, mirror, login, tenant, method, resource, accept, limits } = request;
    const route = routeTo(this.registries, repository, mirror);
    if (login.connection?.plainHttp && !route.configured) route.base = route.base.replace(/^https:/, 'http:');
    const { endpoint, session } = this.#sessionFor(route, request);
    const url = resource instanceof URL ? resource : endpoint.urlOf(`/v2/${route.path}/${resource}`);
    const isOwn = endpoint.owns(url);
    // As containerd does, so that one mirror can serve several registries.
    if (mirror && isOwn) url.searchParams.set('ns', repository.registry);
    const quota = `${route.base} ${login.id}`;
    const name = resource instanceof URL ? fingerprint(resource.href) : resource;
    const scopes = { quota, repository: `${quota} ${route.path}`, resource: `${quota} ${route.path} ${name}` };
    const exchange: Exchange = {
      ...{ url, method, limits, headers: accept ? { accept } : undefined, party: { tenant, repository: route.path } },
      beforeSending: () => this.#checkPauses(scopes, repository),
      // Another host's Retry-After says nothing of the login's quota.
      onAnswer: (answer) => endpoint.owns(answer.url) && this.#pauses.heed(scopes, retryTime(answer) ?? 0),
    };
    try {
      const reply = await this.#withRetries(scopes, repository, () =>
        isOwn ? session.send(exchange) : endpoint.fetchElsewhere(exchange),
      );
      if (reply.status === 200 || reply.status === 404) return reply;
      const message = serverMessage(reply.body);
      const words = (await session.isEchoedIn(message)) ? '' : message;
      const refuse = (until?: number): Refusal => refusalFor(repository, login.label, reply, words, until);
      // A GET follows a HEAD that has failed, and decides.
      const backsOff = mayPass(reply) && (method === 'GET' || reply.status === 429);
      throw backsOff ? this.#pauses.backOff(scopes, reply.status === 429, refuse) : refuse();
    } catch (error) {
      if (error instanceof LoginUnavailable) throw new LoginRefused(repository, login.label, error.message);
      throw error instanceof Refusal ? error : unreachable(repository, error);
    }
  }

  #sessionFor(
    route: RegistryRoute,
    { repository, mirror, login, tenant }: RegistryRequest,
  ): { endpoint: Endpoint; session: RepositorySession } {
    const { connection: own } = login;
    const address = `${route.settings?.host} ${route.base} ${route.configured} ${own ? login.id : ''}`;
    const endpoint = getOrCreate(this.#endpoints, address, () => {
      const docker = this.dockerHost?.(mirror ? new URL(mirror).host : repository.registry);
      return new Endpoint(route, { memory: this.memory, backlog: this.backlog, guard: this.guard, own, docker });
    });
    const session = getOrCreate(this.#sessions, `${address} ${login.id} ${route.path}`, () => {
      const shared = getOrCreate(this.#sharedChallenges, `${address} ${login.id} ${tenant}`, () => ({}));
      return new RepositorySession(endpoint, login, shared, this.backlog);
    });
    return { endpoint, session };
  }

  #checkPauses(scopes: Scopes, repository: Repository): void {
    const askedMs = this.#pauses.askedMs(scopes);
    const held = this.#pauses.backoff(scopes);
    if (held && (held.refusal.retryAt ?? 0) >= Date.now() + askedMs) throw held.refusal;
    if (held || askedMs > longestWaitMs) throw rateLimited(repository, Date.now() + askedMs);
    if (askedMs > 0) throw new AskedToWait();
  }

  async #withRetries(scopes: Scopes, repository: Repository, send: () => Promise<Reply>): Promise<Reply> {
    const pauses = this.#pauses;
    for (let tries = 1; ; tries++) {
      let askedUntil = 0;
      const mayRetry = (): boolean => tries < mostTries && pauses.isWorthRetrying(scopes);
      try {
        const reply = await this.#whenAllowed(scopes, repository, send);
        if (!mayPass(reply)) {
          if (reply.status === 200 || reply.status === 404) pauses.reset(scopes);
          return reply;
        }
        askedUntil = retryTime(reply) ?? 0;
        if (reply.isFromRealm) pauses.heed(scopes, askedUntil);
        pauses.countFault(scopes);
        if (!mayRetry() || askedUntil > Date.now() + longestWaitMs) return reply;
      } catch (error) {
        if (!isHangUp(error)) throw error;
        pauses.countFault(scopes);
        if (!mayRetry()) throw error;
      }
      await sleep(Math.max(askedUntil - Date.now(), backoff(2 * tries - 1, 250, second)));
    }
  }

  async #whenAllowed(scopes: Scopes, repository: Repository, send: () => Promise<Reply>): Promise<Reply> {
    for (let waits = 0; waits < mostTries; waits++) {
      try {
        // Before the queue too, so that no token is fetched meanwhile.
        this.#checkPauses(scopes, repository);
        return await send();
      } catch (error) {
        if (!(error instanceof AskedToWait)) throw error;
      }
      await sleep(this.#pauses.askedMs(scopes) + 1);
    }
    throw rateLimited(repository, Date.now() + this.#pauses.askedMs(scopes));
  }
}
