import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { auth, errorBody, hasLogin, inTurn, password, type Row, readsMore, reply, type Scene } from './scene.ts';

const denied = { landfall: /^RegistryDenied/, crane: /UNAUTHORIZED/ };
const pull = 'repository:shop/api:pull';
const scopesOf = ({ form }): string[] => form.getAll('scope').flatMap((scope: string) => scope.split(' '));
const isPing = ({ kind }): boolean => kind.endsWith('ping');
const tradesIdentity = ({ method, form }): boolean =>
  method === 'POST' && form.get('grant_type') === 'refresh_token' && form.get('refresh_token') === 'hush-identity';

function basicRow(when: string, challenge: string | string[]): Row {
  const setUp = (scene: Scene) => {
    scene.logIn();
    scene.wantBasic(challenge);
  };
  return { when, setUp };
}

/** The token server wants the login, unless `options` says otherwise. */
function tokenRow(when: string, options: Parameters<Scene['wantTokens']>[0], more: Partial<Row> = {}): Row {
  const setUp = async (scene: Scene) => {
    scene.logIn();
    await scene.wantTokens({ admits: hasLogin, ...options });
    await more.setUp?.(scene);
  };
  return { when, ...more, setUp };
}

const spelled = (when: string, challenge: (realm: string) => string | string[], more = {}) =>
  tokenRow(when, { challenge }, more);

const withIdentityToken = { setUp: (scene) => scene.logIn({ auth, identitytoken: 'hush-identity' }) };

/** Only `/v2/` says how to log in. */
const unchallenged = (status: number): Row[] => [
  {
    when: `Basic is named at /v2/ alone, and the repository answers a bare ${status}`,
    setUp(scene) {
      scene.logIn();
      scene.registry.on(
        /manifests|blobs/,
        (request, response) => !hasLogin(request) && reply(status)(request, response),
      );
      scene.wantBasic();
    },
  },
  {
    when: `Bearer is named at /v2/ alone, and the repository answers a bare ${status}`,
    ask: 'ls',
    async setUp(scene) {
      scene.registry.on(
        /tags/,
        (request, response) => !request.headers.authorization && reply(status)(request, response),
      );
      await scene.wantTokens();
    },
  },
  {
    when: `nothing names a scheme, and the repository answers ${status} until it gets Basic`,
    setUp(scene) {
      scene.logIn();
      scene.registry.on(
        /manifests|blobs/,
        (request, response) => !hasLogin(request) && reply(status)(request, response),
      );
    },
  },
];

export const challenges: Row[] = [
  { when: 'no login is wanted' },
  basicRow('Basic', 'Basic realm="Registry Realm"'),
  basicRow('Basic with no realm', 'Basic'),
  basicRow('Basic in capitals, with a charset', 'BASIC realm="x", charset="UTF-8"'),
  basicRow('Negotiate, then Basic, in two headers', ['Negotiate', 'Basic realm="x"']),
  basicRow('a scheme that nobody knows, where Basic works', 'Custom realm="x"'),
  { when: 'Basic, and there is no login', setUp: (scene) => scene.wantBasic(), ...denied },
  {
    when: 'Basic, and the password is wrong',
    setUp(scene) {
      scene.logIn();
      scene.wantBasic(undefined, 'robot:another');
    },
    ...denied,
  },
  {
    when: 'Basic comes before a Bearer whose token server is gone',
    async setUp(scene) {
      scene.logIn();
      const gone = await scene.mock();
      gone.on(/./, reply(404));
      scene.wantBasic(['Basic realm="x"', `Bearer realm="${gone.url}/token"`]);
    },
  },
  {
    when: 'Basic comes before a Bearer whose tokens are not taken',
    async setUp(scene) {
      scene.logIn();
      const issuer = await scene.mock();
      issuer.on(/./, reply(200, {}, { token: 'useless' }));
      scene.wantBasic(['Basic realm="x"', `Bearer realm="${issuer.url}/token"`]);
    },
  },
  ...[401, 403, 404].flatMap(unchallenged),
  {
    when: 'an open registry turns down any login that it is shown',
    setUp(scene) {
      scene.logIn();
      scene.registry.on(/./, (request, response) => request.headers.authorization && reply(401)(request, response));
    },
    ...readsMore(/401/),
  },

  { when: 'Bearer, for anyone', setUp: (scene) => scene.wantTokens() },
  tokenRow(
    'Bearer, for a login',
    {},
    {
      saw({ registry, tokenServer }) {
        expect(registry.requests.filter(hasLogin)).toEqual([]);
        expect(tokenServer.requests.map(({ form }) => `${form.get('service')} ${form.getAll('scope')}`)).toEqual([
          `registry ${pull}`,
        ]);
      },
    },
  ),
  tokenRow(
    'the token server refuses the login',
    { admits: () => 401 },
    {
      ...denied,
      // More wrong tries would lock an account sooner.
      saw: ({ tokenServer }, tool) =>
        expect(tokenServer.requests.filter(hasLogin)).toHaveLength(tool === 'crane' ? 2 : 1),
    },
  ),
  tokenRow('the token server forbids the login', { admits: () => 403 }, denied),
  tokenRow('the token grants nothing', { accepts: () => false }, denied),
  tokenRow(
    'a stale login, at a public repository',
    { admits: (request) => !hasLogin(request) },
    readsMore(/UNAUTHORIZED/),
  ),
  spelled('bearer in lower case', (realm) => `bearer realm="${realm}",service="registry"`),
  spelled('parameters in capitals', (realm) => `Bearer REALM="${realm}",Service="registry"`),
  spelled('spaces between parameters', (realm) => `Bearer   realm="${realm}" ,  service="registry"`),
  spelled('a service with no quotes', (realm) => `Bearer service=registry,realm="${realm}"`),
  spelled('a realm with no quotes', (realm) => `Bearer realm=${realm},service=registry`, readsMore(/invalid realm/)),
  spelled('no service', (realm) => `Bearer realm="${realm}"`),
  spelled('a trailing comma', (realm) => `Bearer realm="${realm}",`),
  spelled(
    'an error before the realm',
    (realm) => `Bearer error="invalid_token",error_description="a, b=c",realm="${realm}"`,
  ),
  spelled('Bearer, then Basic, in two headers', (realm) => [`Bearer realm="${realm}"`, 'Basic realm="x"']),
  spelled('Bearer, then Basic, in one header', (realm) => `Bearer realm="${realm}", Basic realm="x"`),
  spelled('Negotiate and NTLM before Bearer', (realm) => ['Negotiate YWJj==', 'NTLM', `Bearer realm="${realm}"`]),
  spelled(
    'Basic, then Bearer, and only tokens work',
    (realm) => ['Basic realm="x"', `Bearer realm="${realm}"`],
    readsMore(/UNAUTHORIZED/),
  ),
  spelled('Bearer with no realm', () => 'Bearer service="registry"', {
    landfall: /^RegistryDenied/,
    crane: /missing realm/,
  }),
  spelled('a realm that is no URL', () => 'Bearer realm="Registry"', {
    landfall: /has no address/,
    crane: /invalid realm/,
  }),
  spelled('a realm that is a file', () => 'Bearer realm="file:///etc/passwd"', {
    landfall: /not HTTP/,
    crane: /invalid realm/,
  }),
  spelled(
    'a realm at a loopback address',
    (realm) => `Bearer realm="${realm.replace('localhost', '127.0.0.1')}"`,
    readsMore(/private or link-local/),
  ),
  tokenRow('a service with a comma, a space and an escaped quote', {
    challenge: (realm) => `Bearer realm="${realm}",service="a, \\"b\\""`,
    admits: ({ form }) => form.get('service') === 'a, "b"',
  }),
  tokenRow('a realm with a query of its own', {
    challenge: (realm) => `Bearer realm="${realm}?tenant=a%20b",service="registry"`,
    admits: ({ form }) => form.get('tenant') === 'a b',
  }),
  tokenRow('a token server that insists on the parameter service', {
    challenge: (realm) => `Bearer realm="${realm}"`,
    admits: ({ form }) => form.has('service') || 400,
  }),
  {
    when: "the realm is on the registry's own host",
    async setUp(scene) {
      scene.logIn();
      const server = await scene.wantTokens({
        admits: hasLogin,
        challenge: () => `Bearer realm="${scene.registry.url}/v2/token"`,
      });
      scene.registry.on(/token/, server.issue);
    },
  },

  tokenRow('the challenge names a placeholder scope, as GHCR does', {
    challenge: (realm) => `Bearer realm="${realm}",scope="repository:user/image:pull"`,
    accepts: (issuedTo) => scopesOf(issuedTo).includes(pull),
  }),
  tokenRow('the scope holds a comma', {
    challenge: (realm) => `Bearer realm="${realm}",scope="${pull},push"`,
    accepts: (issuedTo) => scopesOf(issuedTo).includes(`${pull},push`),
  }),
  tokenRow(
    'listing wants another scope, and only the first is read, as at ACR',
    {
      challenge: (realm, { kind }) =>
        `Bearer realm="${realm}",scope="${kind.endsWith('tags') ? 'repository:shop/api:metadata_read' : pull}"`,
      accepts: (issuedTo, { kind }) => scopesOf(issuedTo)[0].endsWith(kind.endsWith('tags') ? 'metadata_read' : 'pull'),
    },
    { ask: 'ls' },
  ),
  ...[401, 403].map((status) =>
    tokenRow(
      `a ${status} to the first token names one more scope, and no realm`,
      {
        status,
        challenge: (realm, { headers }) =>
          headers.authorization
            ? 'Bearer error="insufficient_scope",scope="repository:base:pull"'
            : `Bearer realm="${realm}"`,
        accepts: (issuedTo) => [pull, 'repository:base:pull'].every((scope) => scopesOf(issuedTo).includes(scope)),
      },
      { ask: 'ls', ...(status === 403 && readsMore(/UNAUTHORIZED/)) },
    ),
  ),
  {
    when: '/v2/ is open, and the repository wants a token',
    async setUp(scene) {
      scene.registry.on(/ping/, reply(200));
      await scene.wantTokens();
    },
    ...readsMore(/UNAUTHORIZED/),
  },
  { when: '/v2/ is not found', setUp: ({ registry }) => registry.on(/ping/, reply(404)), ...readsMore(/404/) },
  tokenRow(
    'each repository has a realm of its own',
    {
      challenge: (realm, request) => `Bearer realm="${realm}${isPing(request) ? '' : '/shop'}"`,
      accepts: ({ path }) => path === '/token/shop',
    },
    readsMore(/UNAUTHORIZED/),
  ),

  tokenRow('the reply has access_token', { answer: (token) => ({ access_token: token }) }),
  tokenRow('the reply has an empty token beside access_token', {
    answer: (token) => ({ token: '', access_token: token }),
  }),
  tokenRow('token and access_token differ', { answer: (token) => ({ token: 'other', access_token: token }) }),
  tokenRow('the reply spells it Token', { answer: (token) => ({ Token: token }) }),
  tokenRow('the lifetime is negative', { answer: (token) => ({ token, expires_in: -1 }) }),
  tokenRow('the token was issued long ago', {
    answer: (token) => ({ token, expires_in: 60, issued_at: '2001-01-01T00:00:00Z' }),
  }),
  tokenRow(
    'the lifetime is text',
    { answer: (token) => ({ token, expires_in: '300' }) },
    readsMore(/cannot unmarshal/),
  ),
  tokenRow(
    'the reply is 100 kB long',
    { answer: (token) => ({ token, note: 'x'.repeat(100_000) }) },
    readsMore(/unexpected end of JSON/),
  ),
  tokenRow(
    'the reply has no token',
    { answer: () => ({}) },
    { landfall: /sent no token/, crane: /no token in bearer response/ },
  ),
  tokenRow(
    'the reply is a web page',
    { answer: () => '<html>' },
    { landfall: /sent no token/, crane: /invalid character/ },
  ),
  tokenRow(
    'the reply is compressed',
    { answer: (token) => gzipSync(JSON.stringify({ token })) },
    {
      setUp({ tokenServer }) {
        tokenServer.fault = (_request, response) => void response.setHeader('content-encoding', 'gzip');
      },
    },
  ),
  tokenRow('the first token has expired when it arrives', { accepts: ({ serial }) => serial > 0 }, { ask: 'ls' }),
  tokenRow(
    'a token serves one request',
    { accepts: (issuedTo) => !issuedTo.isUsed && Object.assign(issuedTo, { isUsed: true }) },
    { ask: 'config' },
  ),
  tokenRow(
    'the token server fails twice',
    {},
    {
      setUp({ tokenServer }) {
        tokenServer.fault = inTurn(reply(503), reply(429));
      },
    },
  ),

  tokenRow(
    'an identity token is traded by POST',
    { admits: tradesIdentity, answer: (token) => ({ access_token: token }) },
    {
      ...withIdentityToken,
      saw: ({ tokenServer }) => expect(tokenServer.requests.map(scopesOf)).toEqual([[pull]]),
    },
  ),
  tokenRow(
    'an identity token has no user beside it',
    { admits: tradesIdentity },
    {
      setUp: (scene) => scene.logIn({ identitytoken: 'hush-identity' }),
    },
  ),
  tokenRow(
    'POST is not found, so the password goes by GET',
    { admits: (request) => hasLogin(request) || 404 },
    withIdentityToken,
  ),
  tokenRow(
    'POST is not allowed, so the password goes by GET',
    { admits: (request) => hasLogin(request) || 405 },
    { ...withIdentityToken, ...readsMore(/UNAUTHORIZED/) },
  ),
  tokenRow(
    'the token server has only POST',
    { admits: ({ method, form }) => (method === 'POST' && form.get('password') === password) || 405 },
    readsMore(/UNAUTHORIZED/),
  ),
  {
    when: 'an identity token is retired as the next is handed out',
    ask: 'ls',
    async setUp(scene) {
      let turn = 0;
      scene.logIn({ identitytoken: 'hush-0' });
      await scene.wantTokens({
        admits: ({ form }) => form.get('refresh_token') === `hush-${turn}`,
        answer: (token) => ({ access_token: token, refresh_token: `hush-${++turn}` }),
        accepts: ({ serial }) => serial > 0,
      });
    },
  },
  ...['Bearer realm="http://localhost:1/token"', 'Basic realm="x"'].map(
    (challenge): Row => ({
      when: `a registry token is sent as it is, to ${challenge.split(' ')[0]}`,
      setUp(scene) {
        const refuse = reply(401, { 'www-authenticate': challenge }, errorBody('UNAUTHORIZED', 'no access'));
        scene.logIn({ registrytoken: 'hush-given' });
        scene.registry.on(
          /./,
          (request, response) => request.headers.authorization !== 'Bearer hush-given' && refuse(request, response),
        );
      },
    }),
  ),
];
