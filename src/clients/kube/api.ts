import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { createGunzip } from 'node:zlib';
import { second } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import { RecentReads } from '../../base/shared.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { type AddressGuard, isLoopbackHost } from '../http/address.ts';
import { HttpClient, readBody, type TlsSettings } from '../http/client.ts';
import { type ApiCall, apiError, unlessStatus, unreachable } from './errors.ts';
import type { KubeCredential, KubeLogin } from './login.ts';
import { decodeObject, listShape, protobufType, type Shape, statusShape } from './protobuf.ts';
import { pathOf, type Resource } from './resource.ts';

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
  /** Set where a tenant named the server. */
  guard?: AddressGuard;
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

  constructor(readonly connection: Connection) {}

  async get<T extends KubeObject>(resource: Resource<T>, { namespace, name }: Named): Promise<T | undefined> {
    // The API server would take such a name for another path.
    if (/^\.{0,2}$|\//.test(name)) return undefined;
    const path = pathOf(resource, namespace, name);
    const object = await unlessStatus(this.json<T>({ verb: 'get', method: 'GET', resource, namespace, path }), 404);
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
    const items: T[] = [];
    for (let next: string | undefined; ; ) {
      const query = { labelSelector, fieldSelector, limit: pageSize, continue: next };
      const page = await this.json<Page<T>>({ ...call, query }, resource.shape && listShape(resource.shape));
      for (const item of page.items ?? []) items.push(trimmed(resource, item));
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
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

  /** With a shape, the answer may come as protobuf, and then has only those fields. */
  async json<T>(request: ApiRequest, shape?: Shape): Promise<T> {
    const accept = shape ? `${protobufType}, application/json` : request.accept;
    const body = await this.#content(await this.open({ ...request, accept }), shape);
    if (typeof body === 'string') throw unreachable(this.connection.server, 'its answer is not JSON');
    return body as T;
  }

  /** Resolves with the body of a successful answer, unread. */
  async open(request: ApiRequest): Promise<IncomingMessage> {
    for (let tries = 1; ; tries++) {
      const credential = await this.connection.login.credential();
      if (request.method !== 'GET') this.beforeWrite(request.resource);
      const response = await this.#send(request, credential);
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return response;
      const body = await this.#content(response, statusShape);
      if (status === 401 && tries === 1) this.connection.login.drop(credential);
      else if (status === 429 && tries < 5)
        await sleep(Math.min(Number(response.headers['retry-after']) || 1, 5) * second);
      else throw apiError(status, body, request);
    }
  }

  close(): void {
    this.#pools?.calls.close();
    this.#pools?.streams.close();
  }

  async #write<T extends KubeObject>(resource: Resource<T>, request: ApiRequest, dryRun: boolean): Promise<T> {
    const query = { ...request.query, fieldManager, dryRun: dryRun ? 'All' : undefined };
    const object = await this.json<T>({ ...request, resource, query });
    if (!dryRun) for (const observer of this.#writeObservers) observer(resource, object);
    return trimmed(resource, object);
  }

  async #send(request: ApiRequest, credential: KubeCredential): Promise<IncomingMessage> {
    const { server } = this.connection;
    const { method, body, contentType = 'application/json', streamIdleMs, signal } = request;
    const url = new URL(server.replace(/\/+$/, '') + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(name, value);
    const pools = this.#poolsFor(credential);
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const headers = {
      ...credential.headers,
      accept: request.accept ?? 'application/json',
      ...(credential.authorization && { authorization: credential.authorization }),
      ...(payload && { 'content-type': contentType, 'content-length': `${payload.length}` }),
      // Compression pays over a real network only.
      ...(request.verb === 'list' && !isLoopbackHost(url.hostname) && { 'accept-encoding': 'gzip' }),
    };
    const pool = streamIdleMs ? pools.streams : pools.calls;
    const idleMs = streamIdleMs ?? (method === 'GET' ? 30 : 60) * second;
    return pool.open({ url, method, headers, body: payload, idleMs, signal }).catch((error: unknown) => {
      throw unreachable(server, error);
    });
  }

  #poolsFor({ cert, key }: KubeCredential): Pools {
    if (this.#pools && this.#pools.cert === cert) return this.#pools;
    const { server, proxy, guard, tls: { ca, ...tls } = {} } = this.connection;
    try {
      const settings = { proxy, guard, tls: { ...tls, secureContext: createSecureContext({ ca, cert, key }) } };
      const calls = new HttpClient({ ...settings, connections: 16 });
      this.#pools = { cert, calls, streams: new HttpClient(settings) };
      return this.#pools;
    } catch (error) {
      throw unreachable(server, error);
    }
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
      throw unreachable(this.connection.server, error);
    }
  }
}

export function trimmed<T extends KubeObject>(resource: Resource<T>, object: T): T {
  return resource.trim ? resource.trim(object) : object;
}
