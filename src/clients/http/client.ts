import http, { type Agent, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { getOrCreate } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { version } from '../../base/version.ts';
import { type AddressGuard, guardedLookup } from './address.ts';
import { isSocks, parseProxy, proxyFor, proxyLogin } from './proxy.ts';
import { type TlsSettings, tlsOptions } from './tls.ts';

export type { TlsSettings };

export interface HttpSettings {
  tls?: TlsSettings;
  /** Overrides the proxy variables. Empty for none. */
  proxy?: string;
  /** The hosts that `proxy` is not for, in the form of `NO_PROXY`. */
  noProxy?: string;
  /** Refuses addresses that the author of the URL, and of `proxy`, may not reach. */
  guard?: AddressGuard;
  /** Connections for each origin. */
  connections?: number;
}

export interface HttpRequest {
  url: URL;
  method?: string;
  headers?: Record<string, string | string[]>;
  body?: string | Buffer;
  /** The longest silence, counted from when the request has a connection. */
  idleMs?: number;
  /** The longest that it may take in all. An answer that trickles in is never idle. */
  limitMs?: number;
  signal?: AbortSignal;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export class BodyTooLarge extends Error {
  constructor(limit: number) {
    super(`the answer is larger than ${limit % 2 ** 20 === 0 ? `${limit / 2 ** 20} MiB` : `${limit} bytes`}`);
  }
}

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** Node's 16 KiB is too little for a gateway's cookies, or an API server's warnings. */
const maxHeaderSize = 256 * 2 ** 10;
/** Node gives up on each address but the last after 250 ms, which is less than a round trip over a far VPN. */
const autoSelectFamilyAttemptTimeout = second;

/** Pooled connections on Node's own HTTP stack, which costs no start-up time. It follows no redirect. */
export class HttpClient {
  readonly #agents = new Map<string, Promise<Agent>>();

  constructor(private readonly settings: HttpSettings = {}) {}

  async send(request: HttpRequest & { maxBytes: number }): Promise<HttpResponse> {
    const response = await this.open(request);
    const body = await readBody(response, request.maxBytes);
    return { status: response.statusCode ?? 0, headers: response.headers, body };
  }

  /** Resolves with the headers. The caller must read or destroy the body. */
  async open(request: HttpRequest): Promise<IncomingMessage> {
    const { url, method = 'GET', headers, body, idleMs = 20 * second, limitMs, signal } = request;
    if (url.protocol !== 'https:' && url.protocol !== 'http:') throw new Error(`${url.protocol} is not HTTP`);
    this.settings.guard?.(url.hostname);
    const secure = url.protocol === 'https:';
    const proxy = this.#proxyFor(url);
    const agent = await this.agentFor(url, proxy);
    // Plain HTTP takes no tunnel: the proxy is given the whole URL.
    const isForwarded = proxy && !secure && !isSocks(proxy);
    const options = {
      ...{ method, agent, signal, maxHeaderSize },
      timeout: idleMs,
      tunnelMs: idleMs,
      headers: { 'user-agent': `landfall/${version}`, ...headers, ...(isForwarded && proxyLogin(proxy)) },
      ...(isForwarded && { path: url.origin + url.pathname + url.search }),
    };
    return new Promise((resolve, reject) => {
      let answer: IncomingMessage | undefined;
      const outgoing = (secure ? https : http).request(url, options);
      outgoing.on('response', (response) => {
        answer = response;
        resolve(response);
      });
      outgoing.on('timeout', () => (answer ?? outgoing).destroy(new Error(`no answer for ${idleMs / second}s`)));
      if (limitMs) {
        const late = (): void => {
          const error = new Error(`its answer took more than ${limitMs / second}s`);
          (answer ?? outgoing).destroy(error);
          // A request that still waits for a socket reports nothing until it has one.
          reject(error);
        };
        const timer = setTimeout(late, limitMs).unref();
        outgoing.once('close', () => clearTimeout(timer));
      }
      outgoing.on('error', (error) => {
        // A server may close an idle connection just as it is reused. That says nothing about the server.
        const stale = !answer && outgoing.reusedSocket && codeOf(error) === 'ECONNRESET';
        if (stale && (method === 'GET' || method === 'HEAD')) resolve(this.open(request));
        else reject(error);
      });
      outgoing.end(body);
    });
  }

  /** The pool for a URL. A cloud's SDK is given it, so that it has the same CAs and proxy. */
  agentFor(url: URL, proxy = this.#proxyFor(url)): Promise<Agent> {
    return getOrCreate(this.#agents, `${url.protocol}${proxy ?? ''}`, () =>
      this.#agent(url.protocol === 'https:', proxy),
    );
  }

  close(): void {
    for (const agent of this.#agents.values()) void agent.then((pool) => pool.destroy()).catch(() => undefined);
    this.#agents.clear();
  }

  #proxyFor(url: URL): URL | undefined {
    const { proxy, noProxy } = this.settings;
    const variables = proxy === undefined ? process.env : { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: noProxy };
    const address = proxy && !noProxy ? proxy : proxyFor(url, variables);
    return address ? parseProxy(address) : undefined;
  }

  async #agent(secure: boolean, proxy: URL | undefined): Promise<Agent> {
    const { connections, guard, tls = {} } = this.settings;
    const pool = { keepAlive: true, maxSockets: connections, timeout: 60 * second };
    const trust = secure || proxy?.protocol === 'https:' ? tlsOptions(tls) : {};
    // The proxy that the variables name is the administrator's.
    const dialGuard = proxy && !this.settings.proxy ? undefined : guard;
    // Checked on the address that is dialled, so that a name cannot resolve twice in two ways.
    const dial = { lookup: guardedLookup(dialGuard), autoSelectFamilyAttemptTimeout };
    if (!proxy) return secure ? new https.Agent({ ...pool, ...dial, ...trust }) : new http.Agent({ ...pool, ...dial });
    dialGuard?.(proxy.hostname);
    const { ProxyAgent } = await import('./proxy-agent.ts');
    return new ProxyAgent({ proxy, secure, dial, trust }, pool);
  }
}

export async function readBody(stream: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new BodyTooLarge(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}
