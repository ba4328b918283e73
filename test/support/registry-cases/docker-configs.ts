import { expect } from 'vitest';
import { auth, hasLogin, password, type Row, readsMore, reply, type Scene, username } from './scene.ts';

const wrong = { auth: btoa('robot:hush-wrong') };
const denied = { landfall: /^RegistryDenied/, crane: /UNAUTHORIZED/ };
const more = readsMore(/UNAUTHORIZED/);

/** The registry wants the login by Basic. */
function machine(when: string, prepare: (scene: Scene, host: string) => unknown, outcome: Partial<Row> = {}): Row {
  const setUp = (scene: Scene) => {
    scene.wantBasic();
    return prepare(scene, scene.registry.host);
  };
  return { when, setUp, ...outcome };
}

const config = (when: string, make: (host: string) => object, outcome = {}) =>
  machine(when, (scene, host) => scene.dockerConfig(make(host)), outcome);
const key = (spelling: string, outcome = {}) =>
  config(`the key is ${spelling}`, (host) => ({ auths: { [spelling.replace('HOST', host)]: { auth } } }), outcome);
const entry = (when: string, fields: object, outcome = {}) =>
  config(when, (host) => ({ auths: { [host]: fields } }), outcome);
const good = (host: string) => ({ auths: { [host]: { auth } } });

const text = (when: string, write: (json: string) => string | Buffer, outcome = {}) =>
  machine(
    when,
    ({ files }, host) => {
      files['.docker/config.json'] = write(JSON.stringify(good(host), null, '\t'));
    },
    outcome,
  );

/** `variables` name paths in the home folder. */
const place = (when: string, path: string, variables: Record<string, string> = {}, outcome = {}) =>
  machine(
    when,
    (scene, host) => {
      scene.dockerConfig(good(host), path);
      for (const [name, value] of Object.entries(variables)) scene.env[name] = `${scene.home}/${value}`;
    },
    outcome,
  );

/** A credential helper that knows one server. */
export function installHelper(scene: Scene, server: string, answer: object = { Username: username, Secret: password }) {
  scene.files['bin/docker-credential-test'] = `#!/bin/sh
read -r server
[ "$1 $server" = 'get ${server}' ] && echo '${JSON.stringify(answer)}' && exit
echo 'credentials not found in native keychain'
exit 1
`;
}

const helper = (when: string, make: (host: string) => object, answer = undefined, outcome = {}) =>
  machine(
    when,
    (scene, host) => {
      installHelper(scene, host, answer);
      scene.dockerConfig(make(host));
    },
    outcome,
  );

const variable = (when: string, value: (host: string) => string, saved?: (host: string) => object, outcome = {}) =>
  machine(
    when,
    (scene, host) => {
      scene.env.DOCKER_AUTH_CONFIG = value(host);
      if (saved) scene.dockerConfig(saved(host));
    },
    outcome,
  );

function oddPassword(
  when: string,
  secret: string,
  encode = (bytes: Buffer) => bytes.toString('base64'),
  outcome = {},
): Row {
  const setUp = (scene: Scene) => {
    scene.logIn({ auth: encode(Buffer.from(`robot:${secret}`)) });
    scene.wantBasic(undefined, `robot:${secret}`);
  };
  return { when, setUp, ...outcome };
}

export const dockerConfigs: Row[] = [
  ...['https://HOST', 'http://HOST/', 'https://HOST/v1/', 'https://HOST/v2/', 'https://HOST/v2', 'HOST/'].map(
    (spelling) => key(spelling),
  ),
  ...['HOST/shop/api', 'HOST/shop', 'https://HOST/artifactory/api/docker/shop', 'HOST/bank', 'oci://HOST'].map(
    (spelling) => key(spelling),
  ),
  key('localhost', denied),
  key('HOST0', denied),
  config(
    'the key of the repository beats that of the host',
    (host) => ({ auths: { [host]: wrong, [`${host}/shop/api`]: { auth } } }),
    {
      saw: ({ registry }) =>
        expect(registry.requests.filter(({ headers }) => headers.authorization).every(hasLogin)).toBe(true),
    },
  ),
  config(
    'the bare key beats one with a scheme',
    (host) => ({ auths: { [`https://${host}`]: wrong, [host]: { auth } } }),
    {
      saw: ({ registry }) =>
        expect(registry.requests.filter(({ headers }) => headers.authorization).every(hasLogin)).toBe(true),
    },
  ),
  config(
    "another host's entry is malformed",
    (host) => ({ auths: { other: { auth: '!' }, [host]: { auth } } }),
    readsMore(/illegal base64/),
  ),
  config('there are other settings', (host) => ({
    ...good(host),
    psFormat: 'table',
    plugins: { a: { b: 'c' } },
    proxies: { default: { httpProxy: 'http://localhost:1' } },
    credHelpers: null,
  })),
  config('the field is spelled Auths', (host) => ({ Auths: { [host]: { Auth: auth } } })),
  config('auths is null', () => ({ auths: null }), denied),
  config('the hosts are at the top, as in .dockercfg', (host) => good(host).auths, denied),
  entry('a user and a password', { username, password, email: 'robot@example.com' }),
  entry('Username and Password', { Username: username, Password: password }),
  entry('auth beats a user and a password', { auth, username: 'other', password: 'hush-wrong' }),
  entry('auth is empty beside a user and a password', { auth: '', username, password }),
  entry('the entry is empty', {}, denied),
  entry('the entry is null', null, denied),
  entry(
    'auth has no colon',
    { auth: btoa('hush') },
    { landfall: /^RegistryDenied.*malformed/, crane: /invalid auth configuration/ },
  ),
  entry(
    'auth is not encoded',
    { auth: `${username}:${password}` },
    { landfall: /^RegistryDenied.*malformed/, crane: /illegal base64/ },
  ),
  oddPassword('the password is not ASCII', 'hush-pässwörd-密'),
  oddPassword("the password is a JSON key, as Google's is", '{\n  "private_key": "hush"\n}\n'),
  oddPassword(
    'auth is wrapped, as base64 prints it',
    'hush'.repeat(30),
    (bytes) => `${bytes.toString('base64').replace(/.{76}/g, '$&\n')}\n`,
  ),
  oddPassword('auth has no padding', 'hush', (bytes) => bytes.toString('base64url'), readsMore(/illegal base64/)),
  text('the file has CRLF', (json) => json.replaceAll('\n', '\r\n')),
  text('the file has a byte order mark', (json) => `\uFEFF${json}`, readsMore(/invalid character/)),
  text('the file is UTF-16', (json) => Buffer.from(`\uFEFF${json}`, 'utf16le'), readsMore(/invalid character/)),
  text('the file is empty', () => '', denied),
  text('the file is cut short', (json) => json.slice(0, -3), {
    landfall: /^RegistryDenied.*not valid JSON/,
    crane: /unexpected EOF/,
  }),
  text('something follows the document', (json) => `${json}\n}\n`),
  {
    when: 'the file is broken, and no login is wanted',
    setUp: ({ files }) => Object.assign(files, { '.docker/config.json': '{' }),
    ...readsMore(/unexpected EOF/),
  },

  place('DOCKER_CONFIG', 'ci/config.json', { DOCKER_CONFIG: 'ci' }),
  place('DOCKER_CONFIG hides the home folder', '.docker/config.json', { DOCKER_CONFIG: 'empty' }, denied),
  place('REGISTRY_AUTH_FILE', 'login.json', { REGISTRY_AUTH_FILE: 'login.json' }),
  place("Podman's runtime folder", 'run/containers/auth.json', { XDG_RUNTIME_DIR: 'run' }),
  place('REGISTRY_AUTH_FILE names no file', 'run/containers/auth.json', {
    XDG_RUNTIME_DIR: 'run',
    REGISTRY_AUTH_FILE: 'none',
  }),
  place("Podman's lasting file", '.config/containers/auth.json', { XDG_RUNTIME_DIR: 'run' }, more),
  place(
    "Podman's lasting file under XDG_CONFIG_HOME",
    'settings/containers/auth.json',
    { XDG_CONFIG_HOME: 'settings' },
    more,
  ),
  machine(
    "Docker's config lacks the host, and Podman's has it",
    (scene, host) => {
      scene.dockerConfig({ auths: {} });
      scene.dockerConfig(good(host), 'run/containers/auth.json');
      scene.env.XDG_RUNTIME_DIR = `${scene.home}/run`;
    },
    more,
  ),
  variable('DOCKER_AUTH_CONFIG, with no file', (host) => JSON.stringify(good(host)), undefined, more),
  variable(
    'DOCKER_AUTH_CONFIG beats the file',
    (host) => JSON.stringify(good(host)),
    (host) => ({ auths: { [host]: wrong } }),
    {
      saw: ({ registry }) =>
        expect(registry.requests.filter(({ headers }) => headers.authorization).every(hasLogin)).toBe(true),
    },
  ),
  variable('DOCKER_AUTH_CONFIG lacks the host', () => JSON.stringify(good('other')), good),
  variable('DOCKER_AUTH_CONFIG is broken', () => '{"auths', good),

  helper('credsStore', (host) => ({ credsStore: 'test', auths: { [host]: {} } })),
  helper('credHelpers', (host) => ({ credHelpers: { [host]: 'test' } })),
  helper(
    'credHelpers beats credsStore',
    (host) => ({ credsStore: 'absent', credHelpers: { [host]: 'test' } }),
    undefined,
    readsMore(/docker-credential-absent/),
  ),
  helper('credHelpers names another repository too', (host) => ({
    credHelpers: { [host]: 'test', [`${host}/bank`]: 'absent' },
  })),
  helper('a helper beats auths', (host) => ({ credsStore: 'test', auths: { [host]: wrong } })),
  helper('the fields are spelled CredsStore, username and secret', () => ({ CredsStore: 'test' }), {
    username,
    secret: password,
  }),
  helper(
    'an empty helper turns credsStore off for a host',
    (host) => ({ ...good(host), credsStore: 'test', credHelpers: { [host]: '' } }),
    { Username: username, Secret: 'hush-wrong' },
  ),
  helper('a helper prints no login', () => ({ credsStore: 'test' }), {}, denied),
  config('a helper is not installed', () => ({ credsStore: 'absent' }), {
    landfall: /docker-credential-absent cannot be run/,
    crane: /executable file not found/,
  }),
  config(
    'a helper is not installed, and auths has the login',
    (host) => ({ ...good(host), credsStore: 'absent' }),
    readsMore(/executable file not found/),
  ),
  machine(
    'a helper has nothing, and auths has the login',
    (scene, host) => {
      installHelper(scene, 'other');
      scene.dockerConfig({ ...good(host), credsStore: 'test' });
    },
    more,
  ),
  machine('a helper keeps the login under the repository', (scene, host) => {
    installHelper(scene, `${host}/shop/api`);
    scene.dockerConfig({ credHelpers: { [`${host}/shop/api`]: 'test' } });
  }),
  {
    when: 'a helper gives an identity token',
    async setUp(scene) {
      installHelper(scene, scene.registry.host, { Username: '<token>', Secret: 'hush-identity' });
      scene.dockerConfig({ credsStore: 'test' });
      await scene.wantTokens({ admits: ({ form }) => form.get('refresh_token') === 'hush-identity' });
    },
  },
  {
    when: 'the field is spelled identityToken',
    async setUp(scene) {
      scene.logIn({ identityToken: 'hush-identity' });
      await scene.wantTokens({ admits: ({ form }) => form.get('refresh_token') === 'hush-identity' });
    },
  },
  {
    when: 'a gateway before the registry and its realm wants HttpHeaders',
    ask: 'config',
    async setUp(scene) {
      const gateway = (request, response) =>
        request.headers['x-gateway'] !== 'hush-gateway' && reply(403)(request, response);
      const storage = await scene.mock();
      scene.dockerConfig({ HttpHeaders: { 'X-Gateway': 'hush-gateway', 'User-Agent': 'Docker-Client/19' } });
      scene.registry.on(/./, gateway);
      Object.assign(await scene.wantTokens(), { fault: gateway });
      scene.registry.on(/blobs/, (request, response) =>
        reply(307, { location: storage.url + request.path })(request, response),
      );
      scene.storage = storage;
    },
    saw({ registry, storage }, tool) {
      expect(registry.requests[0].headers['user-agent']).not.toContain('Docker-Client');
      // They may hold a secret, so Landfall keeps them from a host that it is redirected to.
      expect('x-gateway' in storage.requests[0].headers).toBe(tool === 'crane');
    },
  },
];
