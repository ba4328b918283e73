import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { minute, second } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import { RecentReads } from '../../base/shared.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { type AddressGuard, isLoopbackHost } from '../http/address.ts';
import { codeOf, HttpClient, readBody } from '../http/client.ts';
import { secureContextFor, type TlsSettings } from '../http/tls.ts';
import { connectionFault } from './connection-fault.ts';
import { type ApiCall, ApiError, apiError, hasStatus, unlessStatus, unreachable } from './errors.ts';
import type { KubeCredential, KubeLogin } from './login.ts';
import { decodeObject, listShape, protobufType, type Shape, statusShape } from './protobuf.ts';
import { pathOf, type Resource } from './resource.ts';
import { retryDelay } from './retry.ts';
import { warningReader } from './warnings.ts';

/** All that is needed to talk to one API server. */
export interface Connection {
  server: string;
  /** The namespace to use when none is given. */
  namespace: string;
  /** Whether this process is a pod of that cluster. */
  inCluster: boolean;
  tls: TlsSettings;
  proxy?: string;
  login: KubeLogin;
  /** Sent with each request, such as whom to act as. */
  headers?: Record<string, string | string[]>;
  disableCompression?: boolean;
  /** The longest that a request other than a watch may take. */
  requestTimeoutMs?: number;
  /** Set where a tenant named the server. */
  guard?: AddressGuard;
  /** The Secret or configured file that its kubeconfig is in. Fixes then name that, and no flag. */
  storedIn?: string;
}

export interface Scope {
  /** Absent: every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Named {
  namespace?: string;
  name: string;
}

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

interface Page<T> {
  items?: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

interface Pools {
  cert?: string;
  calls: HttpClient;
  streams: HttpClient;
}

export interface PatchOptions {
  type: 'merge' | 'json' | 'strategic' | 'apply';
  subresource?: string;
  dryRun?: boolean;
  /** For `apply`: take fields over from other managers. */
  force?: boolean;
}

export interface ApiRequest extends ApiCall {
  method: string;
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** A watch: it takes a connection of its own, and may be silent for this long. */
  streamIdleMs?: number;
  signal?: AbortSignal;
}

export type WriteObserver = (resource: Resource, object: KubeObject) => void;

export const fieldManager = 'landfall';
const pageSize = '500';
const largestAnswer = 400 * 2 ** 20;
/** From a server that a tenant named. Parsing it holds up all others. */
const largestTenantAnswer = 32 * 2 ** 20;
/** Of a listing from such a server, which could else go on for ever. */
const mostTenantPages = 100;
const redirects = [301, 302, 303, 307, 308];
const patchTypes = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  apply: 'application/apply-patch+yaml',
};

/** Requests to one API server. Every failure is an `ApiError`. */
export class KubeApi {
  /** Runs before every write, and throws to forbid it. */
  beforeWrite: (resource: Resource | undefined) => void = () => undefined;
  /** For what is not watched: discovery, and Argo CD's settings. */
  readonly recent = new RecentReads();
  readonly #writeObservers = new Set<WriteObserver>();
  #pools: Pools | undefined;
  #readWarnings: ((header: string) => void) | undefined;

  constructor(readonly connection: Connection) {}

  async get<T extends KubeObject>(resource: Resource<T>, { namespace, name }: Named): Promise<T | undefined> {
    // The API server would take such a name for another path.
    if (/^\.{0,2}$|\//.test(name)) return undefined;
    const path = pathOf(resource, namespace, name);
    const object = await unlessStatus(
      this.json<T>({ verb: 'get', method: 'GET', resource, namespace, name, path }),
      404,
    );
    return object && trimmed(resource, object);
  }

  /** Trims page by page, so that no more than one page is ever held whole. */
  async list<T extends KubeObject>(
    resource: Resource<T>,
    scope: Scope = {},
    { metadataOnly = false } = {},
  ): Promise<Listing<T>> {
    const { namespace, labelSelector, fieldSelector } = scope;
    const accept = metadataOnly ? 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' : undefined;
    const call = { verb: 'list', method: 'GET', resource, namespace, accept, path: pathOf(resource, namespace) };
    const read = async (limit: string | undefined): Promise<Listing<T>> => {
      const items: T[] = [];
      let next: string | undefined;
      for (let pages = 0; !this.connection.guard || pages < mostTenantPages; pages++) {
        const query = { labelSelector, fieldSelector, limit, continue: next };
        const page = await this.json<Page<T>>({ ...call, query }, resource.shape && listShape(resource.shape));
        if (!page?.metadata) throw this.#unreachable('its answer is not a list');
        for (const item of page.items ?? []) items.push(trimmed(resource, item));
        next = page.metadata.continue;
        if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
      }
      throw this.#unreachable(`its list has more than ${mostTenantPages} pages`);
    };
    return read(pageSize).catch((error: unknown) => {
      // The pages took longer than the server keeps a version. They would again, so the list is asked for whole.
      if (hasStatus(error, 410)) return read(undefined);
      throw error;
    });
  }

  create<T extends KubeObject>(resource: Resource<T>, object: KubeObject, { dryRun = false } = {}): Promise<T> {
    const { namespace } = object.metadata;
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, ...object };
    const path = pathOf(resource, namespace);
    return this.#write(resource, { verb: 'create', method: 'POST', namespace, path, body }, dryRun);
  }

  /** Fails with 409 when the object has changed since its `resourceVersion`. */
  replace<T extends KubeObject>(resource: Resource<T>, object: T, subresource?: string): Promise<T> {
    const { namespace, name } = object.metadata;
    const body = { ...object, apiVersion: resource.apiVersion, kind: resource.kind };
    const path = pathOf(resource, namespace, name, subresource);
    return this.#write(resource, { verb: 'update', method: 'PUT', namespace, subresource, path, body }, false);
  }

  patch<T extends KubeObject>(resource: Resource<T>, named: Named, body: unknown, options: PatchOptions): Promise<T> {
    const { type, subresource, dryRun = false, force } = options;
    const { namespace, name } = named;
    const path = pathOf(resource, namespace, name, subresource);
    const request = { verb: 'patch', method: 'PATCH', namespace, subresource, path, body };
    const query = { force: force ? 'true' : undefined };
    return this.#write(resource, { ...request, query, contentType: patchTypes[type] }, dryRun);
  }

  /** An object that is already gone, or that has been replaced since `uid`, is no error. */
  async delete(resource: Resource, named: Named & { uid?: string }, gracePeriodSeconds?: number): Promise<void> {
    const { namespace, name, uid } = named;
    const body = { gracePeriodSeconds, propagationPolicy: 'Background', preconditions: uid ? { uid } : undefined };
    const path = pathOf(resource, namespace, name);
    await unlessStatus(this.json({ verb: 'delete', method: 'DELETE', resource, namespace, path, body }), 404, 409);
  }

  /** Lets caches see this process's own writes before their watches do. */
  onWrite(observer: WriteObserver): void {
    this.#writeObservers.add(observer);
  }

  /** The API server warns of deprecated kinds, and of what a policy would refuse. Each text is told once. */
  onWarning(tell: (text: string) => void): void {
    this.#readWarnings = warningReader(tell);
  }

  /** With a shape, the answer may come as protobuf, and then has only those fields. */
  async json<T>(request: ApiRequest, shape?: Shape): Promise<T> {
    const accept = shape ? `${protobufType}, application/json` : request.accept;
    const body = await this.#content(await this.open({ ...request, accept }), shape);
    if (typeof body === 'string') throw this.#unreachable('its answer is not JSON');
    return body as T;
  }

  /** Resolves with the body of a successful answer, unread. */
  async open(request: ApiRequest): Promise<IncomingMessage> {
    const { login, storedIn } = this.connection;
    const { method, signal, streamIdleMs } = request;
    let wasRefused = false;
    for (let failures = 0, waitedMs = 0; ; ) {
      const credential = await login.credential();
      const outcome = await this.#follow(request, credential);
      const response = outcome instanceof ApiError ? undefined : outcome;
      const status = response?.statusCode ?? 0;
      if (response && status >= 200 && status < 300) return response;
      const error = response
        ? apiError(status, await this.#content(response, statusShape), request, storedIn)
        : outcome;
      if (status === 401) login.drop(credential);
      if (status === 401 && !wasRefused) {
        wasRefused = true;
        continue;
      }
      const retryAfter = response?.headers['retry-after'];
      const delay = retryDelay({ status, retryAfter, method, isWatch: !!streamIdleMs, failures: ++failures, waitedMs });
      if (delay === undefined) throw error;
      waitedMs += delay;
      if (waitedMs > (this.connection.requestTimeoutMs ?? waitedMs)) throw error;
      await sleep(delay, 0, { signal }).catch((aborted: unknown) => Promise.reject(this.#unreachable(aborted)));
    }
  }

  close(): void {
    this.#pools?.calls.close();
    this.#pools?.streams.close();
  }

  #unreachable(error: unknown): ApiError {
    return unreachable(this.connection.server, error, this.connection.storedIn);
  }

  async #write<T extends KubeObject>(resource: Resource<T>, request: ApiRequest, dryRun: boolean): Promise<T> {
    const query = { ...request.query, fieldManager, dryRun: dryRun ? 'All' : undefined };
    const object = await this.json<T>({ ...request, resource, query });
    if (!dryRun) for (const observer of this.#writeObservers) observer(resource, object);
    return trimmed(resource, object);
  }

  /** Follows redirects within the server. A connection that was cut is given back, as it may be tried again. */
  async #follow(request: ApiRequest, credential: KubeCredential): Promise<IncomingMessage | ApiError> {
    const { server, storedIn } = this.connection;
    let url = new URL(server.replace(/\/+$/, '') + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(name, value);
    for (let hops = 0; hops < 10; hops++) {
      if (request.method !== 'GET') this.beforeWrite(request.resource);
      const response = await this.#send(url, request, credential).catch((error: unknown) => {
        if (codeOf(error) === 'ECONNRESET') return connectionFault(server, error, storedIn);
        throw connectionFault(server, error, storedIn);
      });
      if (response instanceof ApiError) return response;
      const { location, warning } = response.headers;
      if (warning) this.#readWarnings?.(warning);
      const status = response.statusCode ?? 0;
      if (!location || !redirects.includes(status) || !URL.canParse(location, url.href)) return response;
      response.destroy();
      const next = new URL(location, url);
      if (next.origin !== url.origin) throw this.#unreachable(`it redirects to ${next.origin}, which gets no login`);
      // Such a redirect asks for a GET, whose success would be taken for the write's.
      if (request.method !== 'GET' && status < 307) throw this.#unreachable(`it redirects a write with ${status}`);
      url = next;
    }
    throw this.#unreachable('it redirects without end');
  }

  async #send(url: URL, request: ApiRequest, credential: KubeCredential): Promise<IncomingMessage> {
    const { disableCompression, requestTimeoutMs, guard } = this.connection;
    const { method, body, contentType = 'application/json', streamIdleMs, signal } = request;
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const headers = {
      accept: request.accept ?? 'application/json',
      ...(credential.authorization && { authorization: credential.authorization }),
      ...this.connection.headers,
      ...(payload && { 'content-type': contentType, 'content-length': `${payload.length}` }),
      // Compression pays over a real network only.
      ...(request.verb === 'list' &&
        !disableCompression &&
        !isLoopbackHost(url.hostname) && { 'accept-encoding': 'gzip' }),
    };
    const { calls, streams } = this.#poolsFor(credential);
    const common = { url, method, headers, body: payload, signal };
    if (streamIdleMs) return streams.open({ ...common, idleMs: streamIdleMs });
    const idleMs = requestTimeoutMs ?? (method === 'GET' ? 30 : 60) * second;
    return calls.open({ ...common, idleMs, limitMs: requestTimeoutMs ?? (guard && 2 * minute) });
  }

  #poolsFor({ cert, key }: KubeCredential): Pools {
    if (this.#pools && this.#pools.cert === cert) return this.#pools;
    const { server, proxy, guard, tls } = this.connection;
    const secureContext = /^https:/i.test(server) ? secureContextFor({ ...tls, cert, key }) : undefined;
    const settings = { proxy, guard, tls: { ...tls, secureContext, ignoreCommonName: true } };
    this.#pools = { cert, calls: new HttpClient({ ...settings, connections: 16 }), streams: new HttpClient(settings) };
    return this.#pools;
  }

  /** An object, or the text where it is none. */
  async #content(response: IncomingMessage, shape: Shape | undefined): Promise<unknown> {
    const gunzip = response.headers['content-encoding'] === 'gzip' ? response.pipe(createGunzip()) : undefined;
    if (gunzip) response.on('error', (error) => gunzip.destroy(error));
    try {
      const bytes = await readBody(gunzip ?? response, this.connection.guard ? largestTenantAnswer : largestAnswer);
      if (shape && response.headers['content-type']?.startsWith(protobufType)) return decodeObject(bytes, shape);
      const text = bytes.toString();
      return parseJson(text) ?? text;
    } catch (error) {
      throw this.#unreachable(error);
    }
  }
}

export function trimmed<T extends KubeObject>(resource: Resource<T>, object: T): T {
  return resource.trim ? resource.trim(object) : object;
}
