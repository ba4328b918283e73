import http, { type Agent, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { SecureContext } from 'node:tls';
import { getOrCreate } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { version } from '../../base/version.ts';
import { type AddressGuard, guardedLookup } from './address.ts';
import { proxyFor } from './proxy.ts';

export interface TlsSettings {
  /** PEM. Replaces the system's roots. */
  ca?: string | string[];
  cert?: string;
  key?: string;
  /** In place of the three above. It is built once, where they are parsed for each connection. */
  secureContext?: SecureContext;
  servername?: string;
  insecure?: boolean;
}

export interface HttpSettings {
  tls?: TlsSettings;
  /** Overrides the proxy variables. */
  proxy?: string;
  /** Refuses addresses that the URL's author may not reach. */
  guard?: AddressGuard;
  /** Connections for each origin. */
  connections?: number;
}

export interface HttpRequest {
  url: URL;
  method?: string;
  headers?: Record<string, string>;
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
    const { tls = {}, guard } = this.settings;
    if (url.protocol !== 'https:' && url.protocol !== 'http:') throw new Error(`${url.protocol} is not HTTP`);
    guard?.(url.hostname);
    const proxy = this.settings.proxy ?? proxyFor(url);
    const agent = await getOrCreate(this.#agents, `${url.protocol}${proxy ?? ''}`, () => this.#agent(url, proxy));
    const { insecure, ...trust } = tls;
    return new Promise((resolve, reject) => {
      let answer: IncomingMessage | undefined;
      const outgoing = (url.protocol === 'https:' ? https : http).request(url, {
        ...trust,
        method,
        agent,
        signal,
        timeout: idleMs,
        rejectUnauthorized: !insecure,
        headers: { 'user-agent': `landfall/${version}`, ...headers },
        // Checked on the address that is dialled, so that a name cannot resolve twice in two ways.
        ...(!proxy && { lookup: guardedLookup(guard) }),
      });
      outgoing.on('response', (response) => {
        answer = response;
        resolve(response);
      });
      outgoing.on('timeout', () => (answer ?? outgoing).destroy(new Error(`no answer for ${idleMs / second}s`)));
      if (limitMs) {
        const late = (): unknown =>
          (answer ?? outgoing).destroy(new Error(`its answer took more than ${limitMs / second}s`));
        const timer = setTimeout(late, limitMs).unref();
        outgoing.once('close', () => clearTimeout(timer));
      }
      if (proxy) {
        // Until a proxy has opened its tunnel there is no socket, and so neither a timeout nor an abort.
        const timer = setTimeout(() => {
          outgoing.destroy();
          reject(new Error('the proxy does not answer'));
        }, idleMs).unref();
        outgoing.once('socket', () => clearTimeout(timer)).once('error', () => clearTimeout(timer));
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

  close(): void {
    for (const agent of this.#agents.values()) void agent.then((pool) => pool.destroy());
    this.#agents.clear();
  }

  async #agent(url: URL, proxy: string | undefined): Promise<Agent> {
    const options = { keepAlive: true, maxSockets: this.settings.connections, timeout: 60 * second };
    const secure = url.protocol === 'https:';
    if (!proxy) return secure ? new https.Agent(options) : new http.Agent(options);
    const { HttpProxyAgent, HttpsProxyAgent } = await import('./proxy-agent.ts');
    return secure ? new HttpsProxyAgent(proxy, options) : new HttpProxyAgent(proxy, options);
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
