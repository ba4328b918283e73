import { channel } from 'node:diagnostics_channel';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { minute, parseDuration, second } from '../../base/duration.ts';
import { type AddressGuard, isLoopbackHost, tenantGuard } from '../http/address.ts';
import { codeOf, HttpClient, type HttpRequest, type HttpResponse } from '../http/client.ts';
import type { ServerTls } from '../http/tls.ts';
import type { RegistryRoute } from './route.ts';
import { Throttle } from './throttle.ts';
import { trustFor } from './trust.ts';

export interface Exchange extends Pick<HttpRequest, 'url' | 'method' | 'headers' | 'body'> {
  maxBytes: number;
  /** Runs when the request's turn has come, and may hold it back or throw. */
  beforeSending?(): Promise<void>;
  /** Sees each answer before the next request has its turn. */
  onAnswer?(response: HttpResponse): void;
}

/** `redirected`: it came from another origin than the one that was asked, which never saw the login. */
export type Reply = HttpResponse & { url: URL; redirected: boolean };

/** What the diagnostics channel carries. A status of 0 is no answer. The query is left out, as it may be signed. */
export interface RequestRecord {
  registry: string;
  host: string;
  path: string;
  method: string;
  status: number;
  durationMs: number;
}

const requests = channel('landfall:registry-request');
const redirects = new Set([301, 302, 303, 307, 308]);

/** One registry's address: its connections, certificates and limits, and those of the hosts that it refers to. */
export class Endpoint {
  /** A registry on loopback may speak either protocol, and its first answer tells which. */
  #base: URL;
  #schemeKnown: boolean;
  readonly #idleMs: number;
  /** Made anew from time to time, to read certificates that have been renewed. */
  readonly #clients = new LRUCache<string, HttpClient>({ max: 4, ttl: 10 * minute });
  readonly #throttles = new LRUCache<string, Throttle>({ max: 20 });

  constructor(
    private readonly route: Omit<RegistryRoute, 'path'>,
    private readonly guard: AddressGuard | undefined,
    private readonly tls?: ServerTls,
  ) {
    this.#base = new URL(route.base);
    this.#schemeKnown = route.configured || this.#base.protocol === 'https:';
    this.#idleMs = parseDuration(route.settings?.timeout ?? '10s') || 10 * second;
  }

  get isPlain(): boolean {
    return this.#base.protocol === 'http:';
  }

  urlOf(path: string): URL {
    return new URL(`${this.#base.href.replace(/\/$/, '')}${path}`);
  }

  /** Follows redirects of a GET or HEAD, without the login once they lead to another origin. */
  async fetch(exchange: Exchange): Promise<Reply> {
    const { method = 'GET', headers: { authorization, ...impersonal } = {} } = exchange;
    let response = await this.#sendEitherWay(exchange);
    const { origin, protocol } = response.url;
    for (let hops = 0; hops < 10; hops++) {
      const { location } = response.headers;
      if (!redirects.has(response.status) || !location || method === 'POST') {
        return { ...response, redirected: response.url.origin !== origin };
      }
      const url = new URL(location, response.url);
      url.username = url.password = '';
      // A blob is checked against its digest, so it may come by any road.
      if (protocol === 'https:' && url.protocol !== protocol && !exchange.url.pathname.includes('/blobs/')) {
        throw new Error(`it redirects to plain HTTP at ${url.host}`);
      }
      const headers = url.origin === origin ? exchange.headers : impersonal;
      response = await this.#send({ ...exchange, url, headers });
    }
    throw new Error('it redirects without end');
  }

  async #sendEitherWay(exchange: Exchange): Promise<HttpResponse & { url: URL }> {
    if (this.#schemeKnown) return this.#send(exchange);
    const [plain] = await Promise.allSettled([this.#send(exchange)]);
    // Go and nginx answer plain HTTP on a TLS port with 400. Others hang up.
    const mayBeTls =
      plain.status === 'fulfilled' ? plain.value.status === 400 : /^(ECONNRESET|HPE_)/.test(codeOf(plain.reason) ?? '');
    if (mayBeTls) {
      try {
        const response = await this.#send({ ...exchange, url: new URL(exchange.url.href.replace(/^http:/, 'https:')) });
        [this.#base, this.#schemeKnown] = [new URL(response.url.origin), true];
        return response;
      } catch (error) {
        if (!/^(EPROTO|ECONN|ERR_SSL_WRONG_VERSION|ERR_SSL_PACKET)/.test(codeOf(error) ?? '')) throw error;
      }
    }
    if (plain.status === 'rejected') throw plain.reason;
    this.#schemeKnown = true;
    return plain.value;
  }

  #send(exchange: Exchange): Promise<HttpResponse & { url: URL }> {
    const { url, method = 'GET' } = exchange;
    const timeouts = { idleMs: this.#idleMs, limitMs: 6 * this.#idleMs };
    return this.#throttleFor(url).run(async () => {
      const startedAt = performance.now();
      let status = 0;
      try {
        const response = await this.#clientFor(url).send({ ...exchange, ...timeouts });
        status = response.status;
        exchange.onAnswer?.(response);
        return { ...response, url };
      } finally {
        const asked = { registry: this.#base.host, host: url.host, path: url.pathname, method };
        requests.publish({ ...asked, status, durationMs: performance.now() - startedAt } satisfies RequestRecord);
      }
    }, exchange.beforeSending);
  }

  #throttleFor({ host }: URL): Throttle {
    const { connections = 16, requestsPerSecond } = this.route.settings ?? {};
    const limits = { connections, requestsPerSecond: host === this.#base.host ? requestsPerSecond : undefined };
    return getOrCreate(this.#throttles, host, () => new Throttle(limits, Math.min(second, this.#idleMs / 2)));
  }

  #clientFor(url: URL): HttpClient {
    const [isOwn, identify] = [url.host === this.#base.host, url.hostname === this.#base.hostname];
    const create = (): HttpClient =>
      new HttpClient({ guard: this.#guardFor(isOwn), tls: trustFor(this.route.settings, { identify, own: this.tls }) });
    return getOrCreate(this.#clients, `${isOwn} ${identify}`, create);
  }

  #guardFor(isOwn: boolean): AddressGuard | undefined {
    if (isOwn) return this.route.configured ? undefined : this.guard;
    // On a laptop too, a remote registry has no business pointing at this machine.
    return this.guard ?? (isLoopbackHost(this.#base.hostname) ? undefined : tenantGuard([this.#base.hostname]));
  }
}
