import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { authority, leaf } from '../certificates.ts';
import { privateNetwork } from '../private-network.ts';

// A company's network: an API server, three proxies and an OpenID Connect issuer, each of which notes what it saw.

const hosts = ['api', 'other', 'proxy', 'login'].map((name) => `${name}.company.test`);
export const root = authority('company');
export const intermediate = authority('team', { issuer: root });
export const stranger = authority('stranger');
export const serverNames = [...hosts, 'kubernetes', '10.20.30.40', 'fd00::40', '::1'];
export const serverIdentity = leaf('api', { issuer: root, hosts: serverNames });
export const listPath = (namespace = 'default') => `/apis/landfall.dev/v1alpha1/namespaces/${namespace}/imagerollouts`;

const apiVersion = 'landfall.dev/v1alpha1';
const version = { groupVersion: apiVersion, version: 'v1alpha1' };
const kind = { name: 'imagerollouts', kind: 'ImageRollout', namespaced: true, verbs: ['list'] };
const discovery = {
  '/api': { kind: 'APIVersions', versions: [] },
  '/apis': { kind: 'APIGroupList', groups: [{ name: 'landfall.dev', versions: [version], preferredVersion: version }] },
  [`/apis/${apiVersion}`]: { kind: 'APIResourceList', groupVersion: apiVersion, resources: [kind] },
};

export function page(names: string[], next?: string) {
  const spec = { target: { kind: 'Deployment', name: 'api' }, images: [] };
  const items = names.map((name) => ({ apiVersion, kind: kind.kind, metadata: { name }, spec }));
  return { apiVersion, kind: 'ImageRolloutList', metadata: { resourceVersion: '1', continue: next }, items };
}

export function answer(response, status: number, body, headers = {}) {
  const failure = { apiVersion: 'v1', kind: 'Status', status: 'Failure', code: status, message: body };
  const json = JSON.stringify(typeof body === 'string' ? failure : body);
  const gzip = response.req.headers['accept-encoding']?.includes('gzip') && { 'content-encoding': 'gzip' };
  response.writeHead(status, { 'content-type': 'application/json', ...gzip, ...headers });
  response.end(gzip ? gzipSync(json) : json);
  return true;
}

const decoded = (login?: string) =>
  login?.replace(/^Basic (.*)/, (_all, pair) => `Basic ${Buffer.from(pair, 'base64')}`);

function identityOf({ url, headers, headersDistinct, socket }) {
  const impersonation = Object.entries(headersDistinct)
    .filter(([name]) => name.startsWith('impersonate-'))
    .map(([name, values]) => [name.slice(12), values.map((value) => Buffer.from(value, 'latin1').toString())]);
  return {
    path: new URL(url, 'http://any').pathname,
    login: decoded(headers.authorization),
    as: impersonation.length > 0 ? Object.fromEntries(impersonation) : undefined,
    certificate: socket.authorized ? socket.getPeerCertificate().subject?.CN : undefined,
    sni: socket.servername || undefined,
    gzip: headers['accept-encoding']?.includes('gzip') ?? false,
  };
}

async function socksHandshake(socket) {
  const next = async () => (await once(socket, 'data'))[0];
  const hasLogin = (await next()).subarray(2).includes(2);
  socket.write(Buffer.from([5, hasLogin ? 2 : 0]));
  let login: string | undefined;
  if (hasLogin) {
    const bytes = await next();
    login = `${bytes.subarray(2, 2 + bytes[1])}:${bytes.subarray(3 + bytes[1])}`;
    socket.write(Buffer.from([1, 0]));
  }
  const bytes = await next();
  const host = bytes[3] === 1 ? bytes.subarray(4, 8).join('.') : bytes.subarray(5, -2).toString();
  socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  return { login, target: `${host}:${bytes.readUInt16BE(bytes.length - 2)}` };
}

/** What listens on each port, for one run of one tool. */
function serversFor(row, seen) {
  let lists = 0;
  function api(request, response) {
    const url = new URL(request.url, 'http://any');
    if (row.refusesLogin && request.headers.authorization === row.refusesLogin)
      return answer(response, 401, 'Unauthorized');
    const known = Object.keys(discovery).find((path) => url.pathname.endsWith(path));
    if (known) return answer(response, 200, discovery[known]);
    if (!url.pathname.endsWith('/imagerollouts')) return answer(response, 404, 'not found');
    Object.assign(seen, identityOf(request));
    return row.respond?.(response, { url, nth: ++lists, login: seen.login }) || answer(response, 200, page(['shop']));
  }

  async function issuer(request, response) {
    if (request.url === '/moved/.well-known/openid-configuration')
      return answer(response, 302, '', { location: '/.well-known/openid-configuration' });
    if (request.method === 'GET') return answer(response, 200, { token_endpoint: 'https://login.company.test/token' });
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    seen.refresh = { ...form, login: decoded(request.headers.authorization) };
    answer(response, ...row.issue(seen.refresh));
  }

  const tls = ({ key, chain }) => ({ key, cert: chain });
  const clients = { ca: root.cert, requestCert: true, rejectUnauthorized: false };
  // A server adds the CAs that it knows to the chain that it sends, so this one knows none unless a client needs it.
  const secure = https.createServer(
    { ...tls(row.identity ?? serverIdentity), ...(!row.identity && clients), ...row.tls },
    api,
  );
  const behind = { 443: https.createServer(tls(serverIdentity), issuer), 6443: secure, 8080: http.createServer(api) };

  function tunnel(socket, scheme: string, target: string, login?: string) {
    seen.proxy = [scheme, target, login].filter(Boolean).join(' ');
    behind[target.split(':').at(-1)].emit('connection', socket);
  }
  const proxy = (server, scheme: string) =>
    server
      .on('request', (request, response) => {
        const login = decoded(request.headers['proxy-authorization']);
        seen.proxy = [scheme, new URL(request.url).origin, login].filter(Boolean).join(' ');
        api(request, response);
      })
      .on('connect', ({ url, headers }, socket) => {
        if (row.proxyRefuses) return socket.end(`HTTP/1.1 ${row.proxyRefuses}\r\n\r\n`);
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        tunnel(socket, scheme, url, decoded(headers['proxy-authorization']));
      });
  const socks = {
    emit: (_event, socket) =>
      socksHandshake(socket).then(
        ({ login, target }) => tunnel(socket, 'socks5', target, login),
        socket.destroy.bind(socket),
      ),
  };
  return {
    ...behind,
    1080: socks,
    3128: proxy(http.createServer(), 'http'),
    3129: proxy(https.createServer(tls(row.proxyIdentity ?? serverIdentity)), 'https'),
  };
}

/** It serves one run at a time, so that its ports can be the same in each row. */
export async function openCompany() {
  const network = await privateNetwork({ hosts, addresses: ['10.20.30.40', 'fd00::40'] });
  let servers = {};
  for (const port of [443, 1080, 3128, 3129, 6443, 8080]) {
    const emit = (event, socket) =>
      servers[port].emit(
        event,
        socket.on('error', () => undefined),
      );
    await network.serve({ emit }, port, '::');
  }
  return {
    network,
    /** Sets the servers up for a row, and gives the record that they fill. */
    prepare(row) {
      const seen = {};
      servers = serversFor(row, seen);
      return seen;
    },
  };
}
