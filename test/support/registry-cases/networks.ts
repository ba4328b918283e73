import { createServer } from 'node:http';
import { expect } from 'vitest';
import { authority, leaf } from '../certificates.ts';
import { installHelper } from './docker-configs.ts';
import { paged } from './paging.ts';
import { auth, hasLogin, type Place, type Row, readsMore, reply, type Scene } from './scene.ts';

const name = 'registry.company.test';
/** An address that is neither loopback nor private. */
const remote = '203.0.113.7';
export const hosts = [
  name,
  'auth.company.test',
  'storage.company.test',
  'proxy.company.test',
  'registry.localhost',
  'index.docker.io',
  'registry-1.docker.io',
];
export const addresses = [remote, '10.1.2.3', '192.168.1.9'];

const root = authority('Company');
const issuer = authority('Team', { issuer: root });
const everyName = [...hosts, ...addresses, 'localhost', '127.0.0.1', 'behind.company.test'];
const serving = ({ key, chain }) => ({ key, cert: chain });
const tls = serving(leaf('registry', { issuer, hosts: everyName }));
const client = leaf('laptop', { issuer: root });
const company: Place = { name, tls };
const mutual: Place = { name, tls: { ...tls, requestCert: true, ca: root.cert } };

const untrusted = { landfall: /certificate is not trusted/, crane: /unknown authority/ };
const asDocker = { crane: /unknown authority/, why: 'Landfall reads more: it is set up as Docker or Podman accepts.' };
const plainRefused = {
  landfall: /does not speak TLS/,
  why: 'Whoever is on the path could force plain HTTP, read the login and choose the digest. Docker refuses it too.',
};

/** The company's root is among the system's. */
function trusted(when: string, more: Partial<Row> = {}): Row {
  const setUp = (scene: Scene) => {
    scene.etc['ssl/certs/ca-certificates.crt'] = root.cert;
    return more.setUp?.(scene);
  };
  return { when, at: company, ...more, setUp };
}

function certsFolder(folder: string, files: Record<string, string>, more: Partial<Row> = {}): Row {
  const setUp = (scene: Scene) => {
    const [target, path] = folder.startsWith('~/')
      ? [scene.files, folder.slice(2)]
      : [scene.etc, folder.slice('/etc/'.length)];
    for (const [file, pem] of Object.entries(files))
      target[`${path.replace('HOST', scene.registry.host)}/${file}`] = pem;
  };
  return { when: `${folder} has ${Object.keys(files).join(', ')}`, at: company, setUp, ...asDocker, ...more };
}

/** The registry's name resolves only at the proxy. */
function proxied(
  when: string,
  variables: (proxy: string) => object,
  more: Partial<Row> & { wants?: string } = {},
): Row {
  const setUp = async (scene: Scene) => {
    scene.tunnels = [];
    const proxy = createServer().on('connect', ({ url, headers }, socket) => {
      scene.tunnels.push(url);
      socket.on('error', () => undefined);
      if (more.wants && headers['proxy-authorization'] !== `Basic ${btoa(more.wants)}`) {
        return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      }
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      scene.servers[0].emit('connection', socket);
    });
    Object.assign(scene.env, variables(`proxy.company.test:${await scene.listen(proxy)}`));
  };
  return trusted(when, { at: { name: 'behind.company.test', tls }, ...more, setUp });
}

const direct = { at: company, saw: ({ tunnels }) => expect(tunnels).toEqual([]) };

function hub(when: string, image: string, prepare: (scene: Scene) => void, more: Partial<Row> = {}): Row {
  const setUp = async (scene: Scene) => {
    scene.name = image;
    await scene.wantTokens({ at: { name: 'auth.company.test', tls }, admits: hasLogin });
    prepare(scene);
  };
  const saw = ({ registry }) => expect(registry.requests.at(-1).path).toMatch(/^\/v2\/(library\/api\/|$)/);
  return trusted(when, { at: { name: 'docker.io', port: 443, tls }, saw, ...more, setUp });
}

const hubKey = (key: string) => (scene: Scene) => scene.dockerConfig({ auths: { [key]: { auth } } });

const daemon = (settings: (host: string) => object) => (scene: Scene) => {
  scene.etc['docker/daemon.json'] = JSON.stringify(settings(scene.registry.host));
};

export const networks: Row[] = [
  { when: 'plain HTTP at 127.0.0.1', at: { name: '127.0.0.1' } },
  { when: 'plain HTTP at [::1]', at: { name: '[::1]', address: '::1' } },
  { when: 'plain HTTP at a name under localhost', at: { name: 'registry.localhost' } },
  trusted('TLS at localhost', { at: { tls }, ask: 'ls' }),
  trusted('TLS at 127.0.0.1, with tokens', {
    at: { name: '127.0.0.1', tls },
    setUp: (scene) => scene.wantTokens({ at: { tls } }),
  }),
  trusted('TLS at 127.0.0.1, on the usual port', { at: { name: '127.0.0.1', port: 443, tls } }),
  trusted('TLS at a private address', { at: { name: '10.1.2.3', address: '10.1.2.3', tls } }),
  ...['10.1.2.3', '192.168.1.9'].map(
    (address): Row => ({ when: `plain HTTP at ${address}`, at: { name: address, address }, ...plainRefused }),
  ),
  {
    when: 'plain HTTP at a name',
    at: { name },
    landfall: /does not speak TLS/,
    crane: /HTTP response to HTTPS client/,
  },
  {
    when: "plain HTTP at one of Docker's insecure-registries",
    at: { name },
    setUp: daemon((host) => ({ 'insecure-registries': [host] })),
    ...asDocker,
    crane: /HTTP response to HTTPS client/,
  },
  {
    when: "plain HTTP in a range of Docker's insecure-registries",
    at: { name: '10.1.2.3', address: '10.1.2.3' },
    setUp: daemon(() => ({ 'insecure-registries': ['10.0.0.0/8'] })),
  },
  {
    when: "an unknown CA at one of Docker's insecure-registries",
    at: company,
    setUp: daemon((host) => ({ 'insecure-registries': [`http://${host}`] })),
    ...asDocker,
  },
  {
    when: "an unknown CA, and Docker's insecure-registries has another port",
    at: company,
    setUp: daemon(() => ({ 'insecure-registries': [name] })),
    ...untrusted,
  },

  trusted("a company's CA in the system's bundle"),
  { when: "a company's CA that nothing names", at: company, ...untrusted },
  {
    when: "a company's CA in SSL_CERT_FILE",
    at: company,
    setUp(scene) {
      scene.files['ca.pem'] = root.cert;
      scene.env.SSL_CERT_FILE = `${scene.home}/ca.pem`;
    },
  },
  {
    when: "a company's CA in SSL_CERT_DIR",
    at: company,
    setUp(scene) {
      scene.files['roots/company.pem'] = root.cert;
      scene.env.SSL_CERT_DIR = `${scene.home}/roots`;
    },
  },
  trusted('a certificate for another name', {
    at: { name, tls: serving(leaf('other', { issuer, hosts: ['other.test'] })) },
    landfall: /does not match|not valid for|another name/,
    crane: /is valid for other.test/,
  }),
  trusted('a certificate that has expired', {
    at: { name, tls: serving(leaf('old', { issuer, hosts: [name], expired: true })) },
    landfall: /expired/,
    crane: /expired/,
  }),
  ...['/etc/docker', '~/.docker', '~/.config/docker', '/etc/containers', '~/.config/containers'].map((folder) =>
    certsFolder(`${folder}/certs.d/HOST`, { 'ca.crt': root.cert }),
  ),
  certsFolder(
    '/etc/docker/certs.d/HOST',
    { 'company.crt': root.cert, 'laptop.cert': client.cert, 'laptop.key': client.key },
    { at: mutual },
  ),
  certsFolder(
    '/etc/docker/certs.d/HOST',
    { 'ca.crt': root.cert, 'client.cert': client.cert },
    { at: mutual, landfall: /wants a client certificate/, why: undefined },
  ),
  certsFolder('/etc/docker/certs.d/HOST', { 'ca.crt': root.cert, 'empty.crt': '', 'README.txt': 'Ask IT.' }),
  certsFolder('/etc/docker/certs.d/other.company.test', { 'ca.crt': root.cert }, { ...untrusted, why: undefined }),
  {
    when: "certs.d has the registry's CA and client certificate, and blobs are at a host that the system trusts",
    at: mutual,
    ask: 'config',
    async setUp(scene) {
      const world = authority('World');
      const identity = serving(leaf('storage', { issuer: world, hosts: ['storage.company.test'] }));
      const storage = await scene.stranger({
        name: 'storage.company.test',
        tls: { ...identity, requestCert: true, rejectUnauthorized: false },
      });
      storage.on(
        /./,
        (request, response) => request.socket.getPeerCertificate().subject && reply(400)(request, response),
      );
      scene.registry.on(/blobs/, (request, response) =>
        reply(307, { location: storage.url + request.path })(request, response),
      );
      scene.etc['ssl/certs/ca-certificates.crt'] = world.cert;
      const files = { 'ca.crt': root.cert, 'a.cert': client.cert, 'a.key': client.key };
      for (const [file, pem] of Object.entries(files)) scene.etc[`docker/certs.d/${scene.registry.host}/${file}`] = pem;
    },
    ...asDocker,
  },
  trusted('a client certificate is wanted, and there is none', {
    at: mutual,
    landfall: /wants a client certificate/,
    crane: /certificate required|connection reset|broken pipe/,
  }),

  trusted("the realm is at another of the company's hosts", {
    setUp(scene) {
      scene.logIn();
      return scene.wantTokens({ at: { name: 'auth.company.test', tls }, admits: hasLogin });
    },
  }),
  trusted('the realm is plain HTTP', {
    async setUp(scene) {
      scene.logIn();
      scene.strangers.push(await scene.wantTokens({ at: { name: 'auth.company.test' } }));
    },
    landfall: /is not HTTPS/,
    crane: /not allowed for a secure registry/,
  }),
  trusted("a remote registry's realm is on this machine", {
    at: { name: remote, address: remote, tls },
    setUp: (scene) => scene.wantTokens({ at: { tls } }),
    landfall: /loopback or link-local/,
    why: 'A remote registry must not make Landfall call services on this machine.',
    saw: ({ tokenServer }, tool) => expect(tokenServer.requests.length > 0).toBe(tool === 'crane'),
  }),
  trusted('a proxy that ends TLS writes http into links', {
    ask: 'ls',
    setUp(scene) {
      scene.logIn();
      scene.wantBasic();
      paged(scene.registry, (last, { host }) => `<http://${host}/v2/shop/api/tags/list?last=${last}>; rel="next"`);
    },
  }),
  trusted('a proxy that ends TLS writes http into redirects', {
    setUp(scene) {
      scene.logIn();
      scene.wantBasic();
      scene.registry.on(
        /manifests/,
        (request, response) =>
          !request.form.has('moved') &&
          reply(307, { location: `http://${scene.registry.host}${request.path}?moved` })(request, response),
      );
    },
  }),
  ...(
    [
      ['blobs', {}],
      [
        'manifests',
        { landfall: /plain HTTP/, why: 'Over plain HTTP, whoever is on the path could choose the digest of a tag.' },
      ],
    ] as const
  ).map(([kind, outcome]) =>
    trusted(`${kind} are redirected to plain HTTP`, {
      ask: 'config',
      async setUp(scene) {
        const storage = await scene.stranger({ name: 'storage.company.test' });
        scene.registry.on(new RegExp(kind), (request, response) =>
          reply(307, { location: storage.url + request.path })(request, response),
        );
      },
      ...outcome,
    }),
  ),
  trusted('the name has the port 443, and links leave it out', {
    at: { ...company, port: 443 },
    ask: 'ls',
    setUp(scene) {
      scene.name = `${name}:443/shop/api`;
      scene.dockerConfig({ auths: { [`${name}:443`]: { auth } } });
      scene.wantBasic();
      paged(scene.registry, (last) => `<https://${name}/v2/shop/api/tags/list?last=${last}>; rel="next"`);
    },
    ...readsMore(/UNAUTHORIZED/),
  }),

  proxied('HTTPS_PROXY', (proxy) => ({ HTTPS_PROXY: `http://${proxy}` })),
  proxied('https_proxy with no scheme', (proxy) => ({ https_proxy: proxy })),
  proxied('a proxy with a login', (proxy) => ({ HTTPS_PROXY: `http://me:hush%40work@${proxy}` }), {
    wants: 'me:hush@work',
  }),
  proxied('a proxy that refuses its login', (proxy) => ({ HTTPS_PROXY: `http://me:hush-wrong@${proxy}` }), {
    wants: 'me:hush@work',
    landfall: /^RegistryUnreachable.*407/,
    crane: /Proxy Authentication Required/,
  }),
  proxied(
    'NO_PROXY has the domain',
    (proxy) => ({ HTTPS_PROXY: `http://${proxy}`, NO_PROXY: 'other.test, .company.test' }),
    direct,
  ),
  proxied('NO_PROXY has the range', (proxy) => ({ HTTPS_PROXY: `http://${proxy}`, no_proxy: '10.0.0.0/8' }), {
    ...direct,
    at: { name: '10.1.2.3', address: '10.1.2.3', tls },
  }),
  proxied('HTTP_PROXY is not for TLS', (proxy) => ({ HTTP_PROXY: `http://${proxy}` }), direct),

  hub("Docker Hub, under docker login's key", 'api', hubKey('https://index.docker.io/v1/')),
  hub('Docker Hub by its old name', 'index.docker.io/api', hubKey('index.docker.io'), readsMore(/UNAUTHORIZED/)),
  hub("Docker Hub, under podman login's key", 'docker.io/library/api', hubKey('docker.io'), readsMore(/UNAUTHORIZED/)),
  hub("Docker Hub, under the key of its API's host", 'api', hubKey('registry-1.docker.io'), readsMore(/UNAUTHORIZED/)),
  hub(
    "Docker Hub, beside Docker Desktop's own tokens",
    'api',
    (scene) => {
      const other = { auth: btoa('robot:hush-session') };
      const auths = {
        'https://index.docker.io/v1/': { auth },
        'https://index.docker.io/v1/access-token': other,
        'https://index.docker.io/v1/refresh-token': other,
      };
      scene.dockerConfig({ auths });
    },
    { saw: ({ tokenServer }) => expect(tokenServer.requests.map(hasLogin)).toEqual([true]) },
  ),
  hub('Docker Hub, from a helper', 'api', (scene) => {
    installHelper(scene, 'https://index.docker.io/v1/');
    scene.dockerConfig({ credsStore: 'test' });
  }),
];
