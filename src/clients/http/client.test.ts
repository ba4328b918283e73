import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { listenOnLoopback } from '../../../sandbox/exec.ts';
import { authority, leaf } from '../../../test/support/certificates.ts';
import { folderOf } from '../../../test/support/files.ts';
import { serve } from '../../../test/support/servers.ts';
import { AddressRefused, tenantGuard } from './address.ts';
import { HttpClient } from './client.ts';
import { systemRoots } from './roots.ts';
import { tlsSettings } from './tls.ts';

const [company, other] = [authority('company'), authority('other')];
const { key, cert } = leaf('forge', { issuer: company, hosts: ['127.0.0.1', 'forge.test'] });
afterEach(() => vi.unstubAllEnvs());

async function listening(server) {
  onTestFinished(() => void server.close().closeAllConnections?.());
  return `127.0.0.1:${await listenOnLoopback(server)}`;
}

const forge = () => createServer({ key, cert }, (_request, response) => response.end('reached'));

function get(settings, url: string, more = {}) {
  const client = settings instanceof HttpClient ? settings : new HttpClient(settings);
  onTestFinished(() => client.close());
  return client.send({ url: new URL(url), maxBytes: 100, ...more }).then(({ body }) => body.toString());
}

test.each(['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'])(
  "the CA in %s is trusted, also beside a Secret's own",
  async (variable) => {
    using folder = folderOf({ 'company.pem': company.cert });
    const url = `https://${await listening(forge())}`;
    await expect(get({}, url)).rejects.toThrow(/^unable to (verify|get local issuer)/);
    const folders = ['/nonexistent', folder.root].join(delimiter);
    vi.stubEnv(variable, variable === 'SSL_CERT_DIR' ? folders : join(folder.root, 'company.pem'));
    expect(await get({}, url)).toBe('reached');
    expect(await get({ tls: tlsSettings({ ca: other.cert }) }, url)).toBe('reached');
    await expect(get({ tls: { ca: other.cert } }, url)).rejects.toThrow(/^unable to (verify|get local issuer)/);
  },
);

test.runIf(process.platform === 'linux')("a machine's roots replace Node's, which serve where it has none", () => {
  using folder = folderOf({ 'company.pem': company.cert });
  expect(systemRoots({ SSL_CERT_FILE: '/nonexistent', SSL_CERT_DIR: folder.root })).toEqual([company.cert.trim()]);
  expect(systemRoots({ SSL_CERT_FILE: '/nonexistent', SSL_CERT_DIR: '/nonexistent' })).toContain(rootCertificates[0]);
});

test('requests share the tunnels of a proxy, up to the limit on connections', async () => {
  const [server, tunnels] = [forge(), []];
  const proxy = createHttpServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    server.emit('connection', socket);
  });
  const client = new HttpClient({ proxy: await listening(proxy), tls: { ca: company.cert }, connections: 2 });
  const answers = await Promise.all(Array.from({ length: 8 }, () => get(client, 'https://forge.test')));
  expect([new Set(answers), tunnels]).toEqual([new Set(['reached']), ['forge.test:443', 'forge.test:443']]);
});

test("a proxy's refusal is not taken for the server's answer, and reaches each request that waits", async () => {
  const proxy = createHttpServer().on('connect', (_request, socket) => socket.end('HTTP/1.1 407 No\r\n\r\n'));
  const address = await listening(proxy);
  const client = new HttpClient({ proxy: `http://me:hunter2@${address}`, connections: 1 });
  const failures = await Promise.all([1, 2, 3].map(() => get(client, 'https://forge.test').catch(String)));
  expect(failures).toEqual(
    Array(3).fill(`Error: the proxy ${address} failed: it answered 407, as it refused the login`),
  );
});

test.each(['http', 'https', 'socks5'])('a silent %s proxy is given up on', async (scheme) => {
  const proxy = `${scheme}://${await listening(createTcpServer((socket) => socket.resume()))}`;
  await expect(get({ proxy }, 'https://forge.test', { idleMs: 200 })).rejects.toThrow(/^the proxy \S+ failed/);
});

test("a tenant's proxy is under the guard, and the administrator's is not", async () => {
  using proxy = await serve((_request, response) => response.end('proxied'));
  const guard = tenantGuard();
  for (const address of [proxy.url, proxy.host, `socks5://127.0.0.1:${proxy.port}`, `socks5://127.1:${proxy.port}`])
    await expect(get({ guard, proxy: address }, 'http://forge.test')).rejects.toThrow(AddressRefused);
  vi.stubEnv('HTTP_PROXY', proxy.url);
  await expect(get({ guard }, proxy.url)).rejects.toThrow(AddressRefused);
  expect(await get({ guard }, 'http://forge.test/a?b')).toBe('proxied');
  expect(proxy.requests.map(({ url }) => url)).toEqual(['http://forge.test/a?b']);
});

test('an address of a proxy that is no URL is not quoted', async () => {
  await expect(get({ proxy: 'http://me:hun/ter2@proxy' }, 'https://forge.test')).rejects.toThrow(
    /^the proxy's address is not an http, https or socks5 URL$/,
  );
});
