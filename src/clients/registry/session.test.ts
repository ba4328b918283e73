import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { lookups, problemIn, scratch, setEnv, skipTime } from '../../../test/support/lookups.ts';
import { basic, memoryRegistry, wantsLogin } from '../../../test/support/memory-registry.ts';
import { serve } from '../../../test/support/servers.ts';
import { minute } from '../../base/duration.ts';

const login = 'user:pass:word';

/** Looks up as a person whose Docker config has this entry for the registry. */
function asPerson(registry, entry = { auth: btoa(login) }) {
  const { folder, write } = scratch();
  write('config.json', { auths: { [registry.host]: entry } });
  setEnv({ DOCKER_CONFIG: folder, REGISTRY_AUTH_FILE: `${folder}/none` });
  return lookups({}, { actor: 'person' }).lookup;
}

/** Makes the registry want tokens, from a server that gives the reply of `issue`, or its status. */
async function withTokens(registry, issue) {
  const valid = new Set();
  const server = await serve(async (request, response) => {
    const form = new URLSearchParams(request.method === 'POST' ? await text(request) : request.url.split('?')[1]);
    const reply = issue({
      method: request.method,
      authorization: request.headers.authorization,
      ...Object.fromEntries(form),
    });
    if (typeof reply === 'number') return response.writeHead(reply).end();
    valid.add(`Bearer ${reply.token ?? reply.access_token}`);
    response.end(JSON.stringify(reply));
  });
  const challenge = `Negotiate, Bearer realm="${server.url}/token",service="registry"`;
  registry.fault = ({ headers }, response) =>
    !valid.has(headers.authorization) && response.writeHead(401, { 'www-authenticate': challenge }).end();
  return { ...server, valid };
}

test('one token serves many requests, and is renewed before it expires and after it is revoked', async () => {
  using registry = await memoryRegistry();
  const { digest } = registry.push('1');
  const asked = [];
  using tokens = await withTokens(registry, (form) => ({ token: `t${asked.push(form)}`, expires_in: 300 }));
  const lookup = asPerson(registry);
  const poll = async () => expect(await lookup().digestOf(registry.repository, '1')).toBe(digest);
  for (let polls = 0; polls < 5; polls++) await poll();
  expect(asked).toEqual([
    { method: 'GET', authorization: basic(login), service: 'registry', scope: 'repository:shop/api:pull' },
  ]);
  skipTime(4.6 * minute);
  await poll();
  expect([asked.length, registry.requests.length]).toEqual([2, 7]);
  tokens.valid.clear();
  await poll();
  expect(asked).toHaveLength(3);
});

test("one repository's challenge spares the others a 401, and a wrong guess does no harm", async () => {
  using registry = await memoryRegistry();
  const { digest } = registry.push('1');
  using _tokens = await withTokens(registry, ({ scope }) => (scope.includes('shop/') ? { token: 't' } : 404));
  const lookup = asPerson(registry);
  const ask = (repository: string) => lookup().digestOf({ ...registry.repository, repository }, '1');
  for (const name of ['a', 'b', 'c']) await ask(`shop/${name}`);
  expect(registry.requests).toHaveLength(4);
  using _others = await withTokens(registry, () => ({ token: 'other' }));
  expect([await ask('shop/moved'), await ask('bank/api')]).toEqual([digest, digest]);
  registry.fault = ({ headers }, response) => headers.authorization && response.writeHead(403).end();
  expect(await ask('shop/public')).toBe(digest);
});

test('trades an identity token by OAuth2, and goes on with the one that it gets back', async () => {
  using registry = await memoryRegistry();
  const { digest } = registry.push('1');
  let turn = 0;
  using tokens = await withTokens(registry, ({ grant_type, refresh_token }) =>
    grant_type === 'refresh_token' && refresh_token === `r${turn}`
      ? { access_token: `t${++turn}`, refresh_token: `r${turn}` }
      : 401,
  );
  const lookup = asPerson(registry, { auth: btoa('00000000:'), identitytoken: 'r0' });
  for (const _ of [1, 2]) {
    expect(await lookup().digestOf(registry.repository, '1')).toBe(digest);
    tokens.valid.clear();
  }
  expect(turn).toBe(2);
});

test.each([
  ['has no POST', ({ method, authorization }) => (method === 'POST' ? 404 : authorization === basic(login))],
  ['has no GET', ({ method, password }) => (method === 'GET' ? 405 : password === 'pass:word' || 400)],
])('gets a token from a server that %s', async (_what, passes) => {
  using registry = await memoryRegistry();
  const { digest } = registry.push('1');
  using _tokens = await withTokens(registry, (form) => (passes(form) === true ? { token: 't' } : passes(form) || 401));
  const lookup = asPerson(registry, { auth: btoa(login), identitytoken: 'r' });
  expect(await lookup().digestOf(registry.repository, '1')).toBe(digest);
});

test('a login follows no redirect, link or challenge to another host', async () => {
  using registry = await memoryRegistry();
  using other = await memoryRegistry();
  const { digest, config } = registry.push('1');
  other.push('1');
  const guard = wantsLogin(login);
  registry.fault = (request, response) => {
    if (guard(request, response)) return true;
    const elsewhere = other.url + request.url;
    if (request.url.includes('/blobs/')) return response.writeHead(307, { location: elsewhere }).end();
    return (
      request.url.includes('/tags/') && response.writeHead(200, { link: `<${elsewhere}>; rel=next` }).end('{"tags":[]}')
    );
  };
  const lookup = () => asPerson(registry)();
  expect((await lookup().contentOf(registry.repository, digest)).builds).toHaveLength(1);
  expect(await lookup().tagsOf(registry.repository)).toEqual(other.tags);
  other.fault = (_request, response) =>
    response.writeHead(401, { 'www-authenticate': `Bearer realm="${other.url}/token"` }).end();
  expect(await problemIn(lookup().imageConfig(registry.repository, config))).toMatchObject({
    reason: 'RegistryDenied',
  });
  expect(other.requests.length).toBeGreaterThan(1);
  for (const { url, headers } of other.requests)
    expect([/blobs|tags/.test(url), headers.authorization]).toEqual([true, undefined]);
});

test("a mirror is not shown the registry's login", async () => {
  using registry = await memoryRegistry();
  using mirror = await memoryRegistry();
  const { digest } = registry.push('1');
  [registry.fault, mirror.fault] = [wantsLogin(login), wantsLogin('its:own')];
  const { lookup, secrets } = lookups({ registries: [{ host: registry.host, mirrors: [mirror.url] }] });
  secrets.set('shop/login', { login });
  await lookup({ credentials: { secretRef: { name: 'login', key: 'login' } } }).contentOf(registry.repository, digest);
  expect(new Set(mirror.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([undefined]));
});

test("a server's words are passed on, unless they repeat the login", async () => {
  using registry = await memoryRegistry();
  const guard = wantsLogin(login);
  for (const [message, isShown] of [
    ['quota exceeded', true],
    ['bad password pass:word', false],
    [`bad ${basic(login)}`, false],
  ]) {
    registry.fault = (request, response) =>
      guard(request, response) || response.writeHead(403).end(JSON.stringify({ errors: [{ message }] }));
    const { reason, cause } = await problemIn(asPerson(registry)().tagsOf(registry.repository));
    expect([reason, cause.includes(message)]).toEqual(['RegistryDenied', isShown]);
  }
});

test("in a cluster, a tenant's registry, realm or redirect reaches loopback only where that is allowed", async () => {
  using registry = await memoryRegistry();
  using inner = await memoryRegistry();
  const { digest } = registry.push('1');
  const ask = (config, repository = registry.repository) =>
    lookups(config, { inCluster: true }).lookup().digestOf(repository, '1');
  const refusal = { reason: 'RegistryUnreachable', fix: 'The administrator can add it to allowAddresses.' };
  for (const host of ['localhost', '127.0.0.1', '127.1', '0x7f.0.0.1', '[::ffff:7f00:1]']) {
    expect(await problemIn(ask({}, { registry: `${host}:${inner.port}`, repository: 'shop/api' })), host).toMatchObject(
      refusal,
    );
  }
  const configured = { registries: [{ host: registry.host, url: registry.url }] };
  for (const config of [configured, { allowAddresses: ['localhost'] }]) expect(await ask(config)).toBe(digest);
  for (const [status, headers] of [
    [302, { location: inner.url }],
    [401, { 'www-authenticate': `Bearer realm="${inner.url}"` }],
  ]) {
    registry.fault = (_request, response) => response.writeHead(status, headers).end();
    expect(await problemIn(ask(configured))).toMatchObject(refusal);
  }
  const file = `file://${scratch().write('token', { token: 't' })}`;
  registry.fault = (_request, response) =>
    response.writeHead(401, { 'www-authenticate': `Bearer realm="${file}"` }).end();
  expect((await problemIn(ask(configured))).cause).toContain('file: is not HTTP');
  expect(inner.requests).toEqual([]);
});
