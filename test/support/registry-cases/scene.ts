import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { digestOf } from '../../../sandbox/images/layer.ts';
import { basic } from '../memory-registry.ts';

export const [username, password] = ['robot', 'hush:p@ss word'];
export const login = `${username}:${password}`;
export const auth = btoa(login);
export const tags = ['1.0.0', '1.1.0', '1.2.0', '1.3.0', '1.4.0', '1.5.0', '1.6.0'];

export const types = {
  image: 'application/vnd.oci.image.manifest.v1+json',
  index: 'application/vnd.oci.image.index.v1+json',
  config: 'application/vnd.oci.image.config.v1+json',
  dockerImage: 'application/vnd.docker.distribution.manifest.v2+json',
  dockerList: 'application/vnd.docker.distribution.manifest.list.v2+json',
  dockerConfig: 'application/vnd.docker.container.image.v1+json',
  signed: 'application/vnd.docker.distribution.manifest.v1+prettyjws',
};

export interface Place {
  name?: string;
  port?: number;
  address?: string;
  /** The options of a TLS server. */
  tls?: object;
}

/** One registry's behaviour, or one machine's set-up. Both tools must read the image unless the row says otherwise. */
export interface Row {
  when: string;
  /** The command of crane that is compared. Default: `digest`. */
  ask?: 'digest' | 'ls' | 'config' | 'manifest';
  at?: Place;
  setUp?(scene: Scene): unknown;
  /** Landfall refuses, with a reason and cause that match this. */
  landfall?: RegExp;
  /** crane does not give the right answer, and prints this. */
  crane?: RegExp;
  /** Needed where only one of them reads it. */
  why?: string;
  /** Asserts what the servers saw. */
  saw?(scene: Scene, tool: 'crane' | 'landfall'): void;
}

/** Returns something truthy for a request that it has dealt with. */
export type Handler = (request, response) => unknown;

const bytesOf = (body: unknown): Buffer =>
  Buffer.isBuffer(body) ? body : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));

export const reply =
  (status: number, headers = {}, body: unknown = ''): Handler =>
  (_request, response) =>
    response.writeHead(status, { 'content-length': bytesOf(body).length, ...headers }).end(bytesOf(body));

export const errorBody = (code: string, message: string) => ({ errors: [{ code, message }] });

/** Lets each handler have one request, in turn, and then lets the rest pass. */
export function inTurn(...handlers: Handler[]): Handler {
  return (request, response) => handlers.shift()?.(request, response);
}

/** Serves `shop/api`, or any other name, with one image under every tag. */
export class MockRegistry {
  host: string;
  url: string;
  /** Each has a `kind`, such as `HEAD manifests`, `GET tags` or `GET ping`. */
  readonly requests = [];
  readonly content = new Map<string, { type: string; body: Buffer }>();
  readonly #handlers: [RegExp, Handler][] = [];
  digest = this.publish(this.image());

  put(type: string, document: unknown) {
    const body = bytesOf(document);
    this.content.set(digestOf(body), { type, body });
    return { mediaType: type, digest: digestOf(body), size: body.length };
  }

  image({ type = types.image, configType = types.config, architecture = 'amd64', ...more } = {}) {
    const config = this.put(configType, { os: 'linux', architecture, rootfs: { type: 'layers', diff_ids: [] } });
    const image = this.put(type, { schemaVersion: 2, mediaType: type, config, layers: [], ...more });
    return { ...image, platform: { os: 'linux', architecture } };
  }

  index(manifests: object[], type = types.index) {
    return this.put(type, { schemaVersion: 2, mediaType: type, manifests });
  }

  publish({ digest }: { digest: string }): string {
    for (const tag of tags) this.content.set(tag, this.content.get(digest));
    this.digest = digest;
    return digest;
  }

  /** Handlers see a request in the order in which they were added. */
  on(kind: RegExp, handler: Handler): void {
    this.#handlers.push([kind, handler]);
  }

  seen(kind: RegExp) {
    return this.requests.filter((request) => kind.test(request.kind));
  }

  /** The ordinary answer. A header that is set to `undefined` is left out. */
  serve(request, response, headers = {}, encode = (body: Buffer) => body) {
    const found = request.kind.endsWith('tags')
      ? { type: 'application/json', body: bytesOf({ name: 'shop/api', tags }) }
      : this.content.get(request.path.split('/').at(-1));
    if (request.kind.endsWith('ping')) return reply(200, {}, {})(request, response);
    if (!found) return reply(404, {}, errorBody('MANIFEST_UNKNOWN', 'manifest unknown'))(request, response);
    const body = encode(found.body);
    const usual = {
      'content-type': found.type,
      'content-length': body.length,
      'docker-content-digest': digestOf(found.body),
    };
    const all = Object.entries({ ...usual, ...headers }).filter(([, value]) => value !== undefined);
    return response.writeHead(200, Object.fromEntries(all)).end(body);
  }

  readonly listener = async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://registry');
    const part = pathname === '/v2/' ? 'ping' : /\/(manifests|blobs|tags|token)\b/.exec(pathname)?.[1];
    const form = request.method === 'POST' ? new URLSearchParams(await text(request)) : searchParams;
    this.requests.push(Object.assign(request, { kind: `${request.method} ${part}`, path: pathname, form }));
    const isHandled = this.#handlers.some(([kind, handler]) => kind.test(request.kind) && handler(request, response));
    if (!isHandled) this.serve(request, response);
  };
}

/** All that one run of one tool meets: its servers, its home folder, its `/etc` and its variables. */
export class Scene {
  registry: MockRegistry;
  /** The repository, as the command is given it. */
  name: string;
  tag = tags[0];
  readonly env: Record<string, string> = {};
  readonly etc: Record<string, string> = {};
  /** By their path in the home folder. Those in `bin` are programs on the `PATH`. */
  readonly files: Record<string, string | Buffer> = {};
  /** Servers that Landfall must show no login. */
  readonly strangers: MockRegistry[] = [];
  readonly servers = [];
  tokenServer: MockRegistry;

  constructor(
    private readonly network,
    readonly home: string,
  ) {}

  listen(server, { port, address }: Place = {}): Promise<number> {
    this.servers.push(server);
    return this.network.serve(server, port, address);
  }

  async mock({ name = 'localhost', tls, ...place }: Place = {}): Promise<MockRegistry> {
    const mock = new MockRegistry();
    const port = await this.listen(tls ? createTlsServer(tls, mock.listener) : createServer(mock.listener), place);
    mock.host = port === (tls ? 443 : 80) ? name : `${name}:${port}`;
    mock.url = `${tls ? 'https' : 'http'}://${mock.host}`;
    return mock;
  }

  async stranger(place?: Place): Promise<MockRegistry> {
    this.strangers.push(await this.mock(place));
    return this.strangers.at(-1);
  }

  dockerConfig(config: object, path = '.docker/config.json'): void {
    this.files[path] = JSON.stringify(config);
  }

  logIn(entry: object = { auth }): void {
    this.dockerConfig({ auths: { [this.registry.host]: entry } });
  }

  wantBasic(challenge: string | string[] = 'Basic realm="Registry"', wanted = login): void {
    const refuse = reply(401, { 'www-authenticate': challenge }, errorBody('UNAUTHORIZED', 'authentication required'));
    this.registry.on(/./, (request, response) => {
      return request.headers.authorization !== basic(wanted) && refuse(request, response);
    });
  }

  /** Makes the registry want tokens. By default they are issued to anyone, for any scope. */
  async wantTokens({
    at = undefined as Place,
    challenge = (realm: string, _request): string | string[] => `Bearer realm="${realm}",service="registry"`,
    /** Gives `true`, or the status of its refusal. */
    admits = (_request): boolean | number => true,
    answer = (token: string): unknown => ({ token }),
    /** Whether the registry takes a token, by the request that it was issued to. */
    accepts = (_issuedTo, _request): boolean => true,
    status = 401,
  } = {}): Promise<MockRegistry> {
    const issued = new Map();
    const server = await this.mock(at);
    server.issue = (request, response) => {
      const verdict = admits(request);
      if (verdict !== true) return reply(verdict || 401, {}, errorBody('UNAUTHORIZED', 'no token'))(request, response);
      const token = `hush-token-${issued.size}`;
      issued.set(`Bearer ${token}`, Object.assign(request, { serial: issued.size }));
      return reply(200, { 'content-type': 'application/json' }, answer(token))(request, response);
    };
    server.on(/token/, (request, response) => server.fault?.(request, response) || server.issue(request, response));
    this.registry.on(/ping|manifests|blobs|tags/, (request, response) => {
      const issuedTo = issued.get(request.headers.authorization);
      if (issuedTo && accepts(issuedTo, request)) return false;
      const headers = { 'www-authenticate': challenge(`${server.url}/token`, request) };
      return reply(issuedTo ? status : 401, headers, errorBody('UNAUTHORIZED', 'no access'))(request, response);
    });
    this.tokenServer = server;
    return server;
  }
}

export const hasLogin = ({ headers }): boolean => headers.authorization === basic(login);

/** For a row in which Landfall reads what crane does not. */
export const readsMore = (crane: RegExp) => ({ crane, why: 'Landfall reads more.' });
