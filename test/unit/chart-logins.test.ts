import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { listenOnLoopback } from '../../sandbox/exec.ts';
import { renderContext } from '../../src/adapters/targets/argocd/checkouts.ts';
import { createServices } from '../../src/clients/services.ts';
import { selfSigned } from '../../src/features/receivers/self-signed.ts';
import { fetchChart } from '../../src/render/chart-repository.ts';
import { memoryRegistry } from '../support/memory-registry.ts';

const [identity, client] = [selfSigned(), selfSigned('client')];
const ca = identity.cert;
const certificate = { tlsClientCert: client.cert, tlsClientKey: client.key };
const archive = '"the chart"';

afterEach(() => vi.unstubAllEnvs());

async function listening(server) {
  onTestFinished(() => void server.close().closeAllConnections());
  return `localhost:${await listenOnLoopback(server)}`;
}

/** Answers as a Helm repository and as a registry, each with the chart `api`. */
async function chartServer(link = 'api.tgz') {
  const registry = await memoryRegistry();
  onTestFinished(registry.close);
  const layer = { mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', digest: registry.put('the chart') };
  registry.put({ schemaVersion: 2, layers: [layer] }, '1.0.0');
  const index = JSON.stringify({ entries: { api: [{ version: '1.0.0', urls: [link] }] } });
  return (request, response) =>
    request.url.includes('/v2/')
      ? registry.handle(request, response)
      : response.end(request.url.endsWith('.tgz') ? archive : index);
}

const wantingCertificate = (handle, rejectUnauthorized = true) =>
  listening(createServer({ ...identity, requestCert: true, rejectUnauthorized, ca: client.cert }, handle));

/** The chart, or the fix. */
const fetched = (repository: string, context) =>
  fetchChart({ repository, name: 'api', version: '1.0.0' }, context).then(String, (error) => error.problem.fix);

const processWith = () => {
  const services = createServices({ actor: 'controller' });
  return (login) => ({ services, loginFor: async () => login });
};

test.for(['https', 'oci'])(
  'over %s, each login has its own CA and certificate, and no share in another',
  async (scheme) => {
    const repository = `${scheme}://${await wantingCertificate(await chartServer())}/shop`;
    const as = processWith();
    for (const [login, outcome] of [
      [{ ca, ...certificate }, archive],
      [{ insecure: true, ...certificate }, archive],
      [certificate, 'For a private CA'],
      [{ ca: client.cert, ...certificate }, 'For a private CA'],
      [{ ca }, 'Give it a client certificate'],
      [{ ca, ...certificate, tlsClientKey: 'no key' }, 'Give it a client certificate'],
    ])
      expect(await fetched(repository, as(login))).toContain(outcome);
  },
);

test("an archive on another server is fetched with the repository's CA, and with nothing that says who asks", async () => {
  const seen = [];
  const elsewhere = await wantingCertificate(({ headers, socket }, response) => {
    seen.push([headers.authorization, socket.getPeerCertificate().subject]);
    response.end(archive);
  }, false);
  const host = await wantingCertificate(await chartServer(`https://${elsewhere}/api.tgz`));
  const login = { username: 'u', password: 'p', ca, ...certificate };
  expect(await fetched(`https://${host}`, processWith()(login))).toBe(archive);
  expect(seen).toEqual([[undefined, undefined]]);
});

test('a registry that speaks no TLS is read only by an insecure login', async () => {
  // Loopback may always be plain, so a proxy there stands for a registry elsewhere.
  const proxy = createProxy(await chartServer()).on('connect', (_request, socket) => socket.destroy());
  const address = `http://${await listening(proxy)}`;
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY']) vi.stubEnv(name, address);
  for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, '');
  const as = processWith();
  expect(await fetched('oci://registry.test/shop', as({ insecure: true }))).toBe(archive);
  expect(await fetched('oci://registry.test/shop', as({}))).toContain('Check that registry.test is up');
});

test.for([
  ['a Helm repository', (host) => ({ repoURL: `https://${host}/shop`, chart: 'api' }), 'https'],
  ['a registry of charts', (host) => ({ repoURL: `${host}/shop`, chart: 'api' }), 'oci'],
  ['an OCI source', (host) => ({ repoURL: `oci://${host}/shop/api` }), 'oci'],
])("%s is reached with Argo CD's Secret and certificates", async ([_what, sourceAt, scheme]) => {
  const host = await wantingCertificate(await chartServer());
  const source = sourceAt(host);
  const fields = { url: source.repoURL, tlsClientCertData: client.cert, tlsClientCertKey: client.key };
  const installation = {
    secrets: async () => [{ name: 'charts', type: 'repository', fields }],
    settings: async (name) => (name === 'argocd-tls-certs-cm' ? { localhost: ca } : {}),
  };
  const services = createServices({ actor: 'controller' });
  const context = renderContext({ app: { metadata: {}, spec: { source } }, installation, services });
  expect(await fetched(`${scheme}://${host}/shop`, context)).toBe(archive);
});

test.for(['https', 'oci'])(
  "over %s, the proxy of Argo CD's Secret is used, under the rule for tenants",
  async (scheme) => {
    const server = createServer(identity, await chartServer());
    const tunnels = new Set();
    const proxy = await listening(
      createProxy().on('connect', ({ url }, socket) => {
        tunnels.add(url);
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        server.emit('connection', socket);
      }),
    );
    const repository = `${scheme}://charts.test/shop`;
    const source = { repoURL: repository.replace('oci://', ''), chart: 'api' };
    const fetchWith = (more, options) => {
      const fields = { url: source.repoURL, insecure: 'true', proxy: `http://${proxy}`, ...more };
      const installation = {
        secrets: async () => [{ name: 'charts', type: 'repository', fields }],
        settings: async () => ({}),
      };
      const services = createServices({ actor: 'controller', ...options });
      return fetched(repository, renderContext({ app: { metadata: {}, spec: { source } }, installation, services }));
    };
    const config = { registries: [{ host: 'charts.test' }] };
    expect(await fetchWith({}, { inCluster: true, config })).toContain('allowAddresses');
    expect([...tunnels]).toEqual([]);
    expect(await fetchWith({ noProxy: 'other.test' }, {})).toBe(archive);
    expect([...tunnels]).toEqual(['charts.test:443']);
  },
);
