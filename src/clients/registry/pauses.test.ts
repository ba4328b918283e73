import { expect, test } from 'vitest';
import { lookups, problemIn, setEnv, skipTime } from '../../../test/support/lookups.ts';
import { basic, memoryRegistry, wantsLogin } from '../../../test/support/memory-registry.ts';
import { hour, minute, second } from '../../base/duration.ts';

const answering =
  (status: number, headers = {}) =>
  (_request, response) =>
    response.writeHead(status, headers).end();

/** Polls every two seconds, each time after a push was announced. Gives the seconds at which the registry was asked. */
async function pollFor(ms: number, registry, { lookup, services }, ask = (one) => one.tagsOf(registry.repository)) {
  const asked: number[] = [];
  for (let at = 0; at < ms; at += 2 * second) {
    const before = registry.requests.length;
    services.catalog.markChanged(registry.repository);
    await ask(lookup({ maxAgeMs: second })).catch(() => undefined);
    if (registry.requests.length > before) asked.push(at / second);
    skipTime(2 * second);
  }
  return asked;
}

const gapsIn = (times: number[]): number[] => times.slice(1).map((time, at) => time - times[at]);

test.each([429, 500, 503])(
  'after a %i with no Retry-After, the delays double up to five minutes, until a success',
  async (status) => {
    using registry = await memoryRegistry();
    const controller = lookups();
    registry.fault = answering(status);
    const gaps = gapsIn(await pollFor(hour, registry, controller));
    for (const [at, gap] of gaps.entries()) {
      const nominal = Math.min(2 * 2 ** at, 300);
      // The clock also runs by itself.
      expect(gap).toBeGreaterThanOrEqual(nominal * 0.7 - 4);
      expect(gap).toBeLessThanOrEqual(nominal + 2);
    }
    expect(new Set(gaps.slice(8)).size, 'jitter').toBeGreaterThan(2);
    expect(registry.requests, 'three tries at first, then one each time').toHaveLength(3 + gaps.length);

    registry.fault = undefined;
    skipTime(5 * minute);
    expect(await pollFor(10 * second, registry, controller)).toHaveLength(5);
    registry.fault = answering(status);
    expect((await pollFor(10 * second, registry, controller)).length).toBeGreaterThan(2);
  },
);

test('the refusal stays the same during a delay, and says when it ends', async () => {
  using registry = await memoryRegistry();
  const controller = lookups();
  registry.fault = answering(503);
  await pollFor(minute, registry, controller);
  const polls = [];
  const problem = await problemIn(controller.lookup({ polls }).tagsOf(registry.repository));
  expect(problem.cause).toContain('it answered 503');
  expect(polls[0].staleAt).toBeGreaterThan(Date.now() - second);
});

test('a limit on pulls is backed off from, though each HEAD between them succeeds', async () => {
  using registry = await memoryRegistry();
  registry.push('1');
  registry.fault = (request, response) => request.method === 'GET' && answering(429)(request, response);
  const ask = async (lookup) => lookup.contentOf(registry.repository, await lookup.digestOf(registry.repository, '1'));
  await pollFor(10 * minute, registry, lookups(), ask);
  expect(registry.count('GET manifests')).toBeLessThan(14);
});

test.each([
  [429, 'shop/web', '1'],
  [503, 'shop/api', '2'],
])('a %i for one image does not hold %s:%s, which shares its login', async (status, repository, tag) => {
  using registry = await memoryRegistry();
  const { digest } = registry.push(tag);
  const controller = lookups();
  registry.fault = (request, response) =>
    request.url.endsWith('/api/manifests/1') && answering(status)(request, response);
  expect(
    (await pollFor(2 * minute, registry, controller, (one) => one.digestOf(registry.repository, '1'))).length,
  ).toBeLessThan(9);
  expect(await controller.lookup().digestOf({ ...registry.repository, repository }, tag)).toBe(digest);
});

test('a registry that is down is not asked three times about each of many images', async () => {
  using registry = await memoryRegistry();
  registry.fault = answering(503);
  const { lookup } = lookups();
  await Promise.all(
    Array.from({ length: 300 }, (_, at) =>
      problemIn(lookup().tagsOf({ ...registry.repository, repository: `r${at}` })),
    ),
  );
  expect(registry.requests.length).toBeLessThan(400);
});

test('a token server that is rate limited is backed off from too', async () => {
  using registry = await memoryRegistry();
  registry.fault = (request, response) =>
    (request.url.startsWith('/token')
      ? answering(429)
      : answering(401, { 'www-authenticate': `Bearer realm="${registry.url}/token"` }))(request, response);
  expect((await pollFor(10 * minute, registry, lookups())).length).toBeLessThan(12);
});

/** The registry lets in any password of `user`, and tells `spent` to wait. */
async function withSpentLogin(retryAfter: () => string, config = (_host: string) => ({})) {
  const registry = await memoryRegistry();
  const { digest } = registry.push('1');
  registry.fault = (request, response) =>
    request.headers.authorization === basic('user:spent')
      ? answering(429, { 'retry-after': retryAfter() })(request, response)
      : wantsLogin('user:fresh')(request, response);
  const controller = lookups(config(registry.host));
  controller.secrets.set('spent/login', { key: 'user:spent' }).set('fresh/login', { key: 'user:fresh' });
  const ask = (namespace: string, repository = 'shop/api') =>
    controller
      .lookup({ namespace, credentials: { secretRef: { name: 'login', key: 'key' } } })
      .digestOf({ ...registry.repository, repository }, '1');
  return Object.assign(registry, { digest, ask, controller });
}

test.each([
  ['in seconds', () => '86400'],
  ['as a date', () => new Date(Date.now() + 24 * hour).toUTCString()],
  ['past any date', () => '9'.repeat(400)],
])('a long Retry-After %s holds that login alone, in every repository, for an hour', async (_how, retryAfter) => {
  using registry = await withSpentLogin(retryAfter);
  expect(await problemIn(registry.ask('spent'))).toMatchObject({ reason: 'RateLimited' });
  const before = registry.requests.length;
  skipTime(59 * minute);
  for (const repository of ['shop/api', 'shop/web']) {
    expect(await problemIn(registry.ask('spent', repository))).toMatchObject({ reason: 'RateLimited' });
  }
  expect(registry.requests, 'not even with no login').toHaveLength(before);
  expect(await registry.ask('fresh')).toBe(registry.digest);
  registry.fault = undefined;
  skipTime(2 * minute);
  expect(await registry.ask('spent')).toBe(registry.digest);
});

test('where the first login must wait, the next is tried', async () => {
  setEnv({ SPENT: 'user:spent', FRESH: 'user:fresh' });
  const credentials = (host: string) =>
    ['SPENT', 'FRESH'].map((env) => ({ name: env, env, hosts: [host], namespaces: ['*'] }));
  using registry = await withSpentLogin(
    () => '86400',
    (host) => ({ credentials: credentials(host) }),
  );
  const lookup = registry.controller.lookup();
  expect([await lookup.digestOf(registry.repository, '1'), lookup.loginUsed]).toEqual([
    registry.digest,
    'credential FRESH',
  ]);
});

test("a date in Retry-After counts from the registry's clock", async () => {
  using registry = await memoryRegistry();
  const [date, later] = [0, 1].map((minutes) => new Date(Date.UTC(2001, 0, 1, 0, minutes)).toUTCString());
  registry.fault = answering(429, { date, 'retry-after': later });
  const [first, next] = await pollFor(70 * second, registry, lookups());
  expect(next - first).toBeGreaterThanOrEqual(56);
});

test('the Retry-After of a host that a registry redirects to holds nothing else', async () => {
  using registry = await memoryRegistry();
  using storage = await memoryRegistry();
  const { digest, config } = registry.push('1');
  storage.fault = answering(503, { 'retry-after': '600' });
  registry.fault = (request, response) =>
    request.url.includes('/blobs/') && answering(307, { location: storage.url })(request, response);
  const { lookup } = lookups();
  await problemIn(lookup().imageConfig(registry.repository, config));
  expect(await lookup().digestOf(registry.repository, '1')).toBe(digest);
  skipTime(9 * minute);
  await problemIn(lookup().imageConfig(registry.repository, config));
  expect(storage.requests).toHaveLength(1);
});

test.each([
  ['a tag that is absent', undefined],
  ['a repository that is forbidden', answering(403)],
  ['a repository that wants a login', wantsLogin('user:password')],
])('each poll of %s is one request, and a HEAD again once it is there', async (_what, fault) => {
  using registry = await memoryRegistry();
  const controller = lookups();
  const poll = (ms: number) => pollFor(ms, registry, controller, (one) => one.digestOf(registry.repository, '1'));
  registry.fault = fault;
  await poll(second);
  const before = registry.requests.length;
  await poll(20 * second);
  expect(registry.requests).toHaveLength(before + 10);
  registry.fault = undefined;
  registry.push('1');
  await poll(6 * second);
  expect(registry.requests.slice(before + 10).map(({ method }) => method)).toEqual(['GET', 'HEAD', 'HEAD']);
});
