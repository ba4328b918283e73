import { channel } from 'node:diagnostics_channel';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { minute, parseDuration, second } from '../../base/duration.ts';
import { type AddressGuard, isLoopbackHost, tenantGuard } from '../http/address.ts';
import { codeOf, HttpClient, type HttpRequest, type HttpResponse } from '../http/client.ts';
import type { ServerTls } from '../http/tls.ts';
import type { Backlog } from './backlog.ts';
import { type BodyLimits, readAnswer } from './body.ts';
import type { DockerHost } from './docker-hosts.ts';
import type { Party } from './fair-queue.ts';
import type { AnswerMemory } from './memory.ts';
import { mostRedirects, redirectOf, refuseDowngrade, securedIfOwn } from './redirects.ts';
import type { RegistryRoute } from './route.ts';
import { Throttle } from './throttle.ts';
import { trustFor } from './trust.ts';

export interface Exchange extends Pick<HttpRequest, 'url' | 'method' | 'body'> {
  headers?: Record<string, string>;
  party: Party;
  limits: BodyLimits;
  /** Runs when the request's turn has come, and may throw. */
  beforeSending?(): void;
  /** Sees each answer before the next request has its turn. */
  onAnswer?(response: Answer): void;
}

type Answer = HttpResponse & { url: URL };

export interface Reply extends Answer {
  /** It came from another origin than the one that was asked, which never saw the login. */
  redirected: boolean;
  /** It is the token server's refusal, so the registry was not asked. */
  isFromRealm?: boolean;
}

/** What the diagnostics channel carries. A status of 0 is no answer. The query is left out, as it may be signed. */
export interface RequestRecord {
  registry: string;
  host: string;
  path: string;
  method: string;
  status: number;
  durationMs: number;
}

export interface EndpointOptions {
  memory: AnswerMemory;
  backlog: Backlog;
  guard?: AddressGuard;
  /** What the login's owner has set. */
  own?: ServerTls;
  docker?: DockerHost;
}

const requests = channel('landfall:registry-request');

const withScheme = (url: URL, scheme: string): URL => new URL(url.href.replace(/^https?:/, scheme));
const speaksNoTls = (error: unknown): boolean =>
  /^(EPROTO|ECONN|ERR_SSL_WRONG_VERSION|ERR_SSL_PACKET)/.test(codeOf(error) ?? '');

/** One registry's address: its connections, certificates and limits, and those of the hosts that it refers to. */
export class Endpoint {
  /** A registry on loopback, or one that is listed as insecure, may speak either protocol. Its first answer tells which. */
  #base: URL;
  #schemeKnown: boolean;
  /** Whether its name has only ever led to loopback. */
  #isOnThisMachine: boolean | undefined;
  readonly #idleMs: number;
  /** Made anew from time to time, to read certificates that have been renewed. */
  readonly #clients = new LRUCache<string, HttpClient>({ max: 4, ttl: 10 * minute });
  readonly #ownThrottle: Throttle;
  readonly #throttles = new LRUCache<string, Throttle>({ max: 20 });

  constructor(
    private readonly route: Omit<RegistryRoute, 'path'>,
    private readonly options: EndpointOptions,
  ) {
    this.#base = new URL(route.base);
    this.#isOnThisMachine = isLoopbackHost(this.#base.hostname) || undefined;
    this.#schemeKnown = route.configured || !(this.isPlain || this.#isOnThisMachine || options.docker?.insecure);
    this.#idleMs = parseDuration(route.settings?.timeout ?? '10s') || 10 * second;
    this.#ownThrottle = this.#newThrottle(route.settings?.requestsPerSecond);
  }

  get isPlain(): boolean {
    return this.#base.protocol === 'http:';
  }

  urlOf(path: string): URL {
    return new URL(`${this.#base.href.replace(/\/$/, '')}${path}`);
  }

  owns(url: URL): boolean {
    return securedIfOwn(url, this.#base).origin === this.#base.origin;
  }

  /** Asks the registry or its token server. Follows redirects, without the login once they lead to another origin. */
  async fetch(exchange: Exchange): Promise<Reply> {
    const personal = { ...exchange, headers: { ...this.options.docker?.headers, ...exchange.headers } };
    const first = await this.#sendEitherWay({ ...personal, url: this.#withOwnScheme(exchange.url) });
    const { authorization, ...impersonal } = exchange.headers ?? {};
    const isSameOrigin = ({ origin }: URL): boolean => origin === first.url.origin;
    const last = await this.#follow(first, (url) => ({
      ...personal,
      url,
      ...(!isSameOrigin(url) && { headers: impersonal }),
    }));
    return { ...last, redirected: !isSameOrigin(last.url) };
  }

  /** Asks another host, at which a listing goes on. */
  async fetchElsewhere(exchange: Exchange): Promise<Reply> {
    refuseDowngrade(this.#base, exchange.url);
    return { ...(await this.#follow(await this.#send(exchange), (url) => ({ ...exchange, url }))), redirected: true };
  }

  async #follow(first: Answer, exchangeAt: (url: URL) => Exchange): Promise<Answer> {
    const { method = 'GET' } = exchangeAt(first.url);
    for (let [answer, hops] = [first, 0]; hops <= mostRedirects; hops++) {
      const next = redirectOf(answer, method, first.url);
      if (!next) return answer;
      answer = await this.#send(exchangeAt(next));
    }
    throw new Error('it redirects without end');
  }

  /** The URL may be older than the answer that told the scheme. */
  #withOwnScheme(url: URL): URL {
    const fellBack = this.isPlain && url.href.startsWith(`${this.route.base}/v2/`);
    return fellBack ? withScheme(url, 'http:') : securedIfOwn(url, this.#base);
  }

  async #sendEitherWay(exchange: Exchange): Promise<Answer> {
    if (this.#schemeKnown) return this.#send(exchange);
    const answer = await (this.isPlain ? this.#plainThenTls(exchange) : this.#tlsThenPlain(exchange));
    [this.#base, this.#schemeKnown] = [new URL(answer.url.origin), true];
    return answer;
  }

  async #plainThenTls(exchange: Exchange): Promise<Answer> {
    const [plain] = await Promise.allSettled([this.#send(exchange)]);
    // Go and nginx answer plain HTTP on a TLS port with 400. Others hang up.
    const mayBeTls =
      plain.status === 'fulfilled' ? plain.value.status === 400 : /^(ECONNRESET|HPE_)/.test(codeOf(plain.reason) ?? '');
    try {
      if (mayBeTls) return await this.#send({ ...exchange, url: withScheme(exchange.url, 'https:') });
    } catch (error) {
      if (!speaksNoTls(error)) throw error;
    }
    if (plain.status === 'rejected') throw plain.reason;
    return plain.value;
  }

  async #tlsThenPlain(exchange: Exchange): Promise<Answer> {
    const [secure] = await Promise.allSettled([this.#send(exchange)]);
    if (secure.status === 'fulfilled') return secure.value;
    // A silence or a limit has no code, and says nothing about the protocol.
    if (!codeOf(secure.reason)) throw secure.reason;
    return this.#send({ ...exchange, url: withScheme(exchange.url, 'http:') }).catch((error: unknown) => {
      throw speaksNoTls(secure.reason) ? error : secure.reason;
    });
  }

  #send(exchange: Exchange): Promise<Answer> {
    const { url, method = 'GET', party, limits } = exchange;
    const timeouts = { idleMs: this.#idleMs, limitMs: 6 * this.#idleMs };
    const endWait = this.options.backlog.add(party.tenant);
    const send = async (): Promise<Answer> => {
      endWait();
      const startedAt = performance.now();
      let status = 0;
      try {
        const message = await this.#clientFor(url).open({ ...exchange, ...timeouts });
        const body = await readAnswer(message, method, limits, this.options.memory.claim(party.tenant));
        status = message.statusCode ?? 0;
        const answer = { status, headers: message.headers, body, url };
        exchange.onAnswer?.(answer);
        return answer;
      } finally {
        const asked = { registry: this.#base.host, host: url.host, path: url.pathname, method };
        requests.publish({ ...asked, status, durationMs: performance.now() - startedAt } satisfies RequestRecord);
      }
    };
    const isOwn = url.host === this.#base.host;
    const throttle = isOwn ? this.#ownThrottle : getOrCreate(this.#throttles, url.host, () => this.#newThrottle());
    return throttle.run(party, send, exchange.beforeSending).finally(endWait);
  }

  #newThrottle(requestsPerSecond?: number): Throttle {
    const { connections = 16 } = this.route.settings ?? {};
    return new Throttle({ connections, requestsPerSecond }, Math.min(second, this.#idleMs / 2));
  }

  #clientFor(url: URL): HttpClient {
    const [isOwn, identify] = [url.host === this.#base.host, url.hostname === this.#base.hostname];
    const create = (): HttpClient => {
      const tls = trustFor(this.route.settings, { ...this.options, identify });
      const { proxy, noProxy } = this.options.own ?? {};
      // A login's proxy is its owner's choice, also on the way to a registry that the administrator named.
      const guard = (proxy && this.options.guard) || (isOwn ? this.#ownGuard() : this.#othersGuard());
      return new HttpClient({ guard, tls, proxy, noProxy });
    };
    return getOrCreate(this.#clients, `${isOwn} ${identify}`, create);
  }

  #ownGuard(): AddressGuard {
    return (host, address) => {
      if (!this.route.configured) this.options.guard?.(host, address);
      if (address) this.#isOnThisMachine = (this.#isOnThisMachine ?? true) && isLoopbackHost(address);
    };
  }

  /** On a laptop too, a remote registry has no business pointing at this machine. */
  #othersGuard(): AddressGuard {
    const guard = tenantGuard([this.#base.hostname]);
    return this.options.guard ?? ((host, address) => (this.#isOnThisMachine ? undefined : guard(host, address)));
  }
}
