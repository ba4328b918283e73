import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { listenOnLoopback } from '../../../sandbox/exec.ts';
import { lookups, problemIn, scratch, setEnv } from '../../../test/support/lookups.ts';
import { memoryRegistry } from '../../../test/support/memory-registry.ts';
import { selfSigned } from '../../features/receivers/self-signed.ts';

async function secureRegistry(host: string, options = {}) {
  const registry = await memoryRegistry();
  const identity = selfSigned(host);
  const server = createServer({ ...identity, ...options }, registry.handle);
  const port = await listenOnLoopback(server);
  onTestFinished(() => void server.close().closeAllConnections());
  onTestFinished(registry.close);
  const repository = { registry: `${host}:${port}`, repository: 'shop/api' };
  const ask = (settings = {}) =>
    lookups({ registries: [{ host: repository.registry, ...settings }] })
      .lookup()
      .digestOf(repository, '1');
  return { ask, port, ca: identity.cert, digest: registry.push('1').digest };
}

test('a private CA is trusted once it is configured, and the refusal says how', async () => {
  const { ask, ca, digest } = await secureRegistry('localhost');
  expect((await problemIn(ask())).fix).toContain('caFile: FILE');
  expect((await problemIn(ask({ ca: 'nonsense' }))).cause).toContain('holds no certificate');
  expect(await ask({ caFile: scratch().write('ca.pem', ca.replaceAll('\n', '\r\n')) })).toBe(digest);
  expect(await ask({ insecure: true })).toBe(digest);
});

test('shows a client certificate to a registry that wants one', async () => {
  const { cert, key } = selfSigned('landfall');
  const { ask, ca, digest } = await secureRegistry('localhost', { requestCert: true, ca: cert });
  const { write } = scratch();
  expect(await problemIn(ask({ ca }))).toMatchObject({ reason: 'RegistryUnreachable' });
  expect(await ask({ ca, certFile: write('cert.pem', cert), keyFile: write('key.pem', key) })).toBe(digest);
});

test("goes through the proxy that the variables name, and still checks the registry's certificate", async () => {
  const { ask, ca, digest, port } = await secureRegistry('registry.test');
  const tunnels = [];
  const proxy = createProxy().on('connect', ({ url, headers }, socket) => {
    tunnels.push([url, headers['proxy-authorization']]);
    const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy());
    socket.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  onTestFinished(() => void proxy.close());
  setEnv({ HTTPS_PROXY: `http://user:p%40ss@127.0.0.1:${await listenOnLoopback(proxy)}`, NO_PROXY: '10.0.0.0/8' });
  expect(await ask({ ca })).toBe(digest);
  expect(tunnels).toEqual([[`registry.test:${port}`, `Basic ${btoa('user:p@ss')}`]]);
  expect((await problemIn(ask())).cause).toContain('not trusted');
});
