import { expect, test } from 'vitest';
import { until } from '../../../sandbox/exec.ts';
import { lookups, problemIn, skipTime } from '../../../test/support/lookups.ts';
import { memoryRegistry } from '../../../test/support/memory-registry.ts';
import { hour, minute, second } from '../../base/duration.ts';

const times = (count: number) => Array.from({ length: count }, (_, at) => at);

test('polls with HEAD, and fetches a body once for each digest', async () => {
  using registry = await memoryRegistry();
  const { lookup } = lookups();
  const poll = async () =>
    lookup().contentOf(registry.repository, await lookup().digestOf(registry.repository, 'stable'));
  for (const version of ['one', 'two']) {
    const { digest } = registry.push('stable', version);
    for (const _ of times(50)) expect((await poll()).digest).toBe(digest);
  }
  expect(['HEAD manifests', 'GET manifests', 'GET blobs'].map(registry.count)).toEqual([100, 2, 2]);
});

test('1,000 askers that share 50 tags cost 50 requests an interval, spread out by jitter', async () => {
  using registry = await memoryRegistry();
  for (const at of times(50)) registry.push(`t${at}`);
  const { lookup } = lookups();
  const wakes = new Set<number>();
  const ask = (at) =>
    lookup({ maxAgeMs: minute, polls: { push: ({ staleAt }) => wakes.add(staleAt) } }).digestOf(
      registry.repository,
      `t${at % 50}`,
    );
  skipTime(0);
  const start = Date.now();
  await Promise.all(times(1000).map(ask));
  expect(registry.requests).toHaveLength(50);
  expect(Math.min(...wakes)).toBeGreaterThanOrEqual(start + minute);
  expect(Math.max(...wakes) - Math.min(...wakes)).toBeGreaterThan(2 * second);
  await Promise.all(times(1000).map(ask));
  expect(registry.requests).toHaveLength(50);
  skipTime(1.1 * minute);
  await Promise.all(times(1000).map(ask));
  expect(registry.requests).toHaveLength(100);
});

test('a poll can be repeated for as long as its answer is the same, and no refusal', async () => {
  using registry = await memoryRegistry();
  const { lookup } = lookups();
  const pollOf = async (ask) => {
    const polls = [];
    await ask(lookup({ maxAgeMs: minute, polls })).catch(() => undefined);
    expect(polls).toHaveLength(1);
    return polls[0];
  };
  const repeatLater = (poll) => {
    skipTime(2 * minute);
    return poll.repeat();
  };
  const tag = () => pollOf((one) => one.digestOf(registry.repository, 'stable'));
  registry.push('other');
  expect(await repeatLater(await tag())).toBeUndefined();

  registry.push('stable', 'one');
  const [digest, listing] = [await tag(), await pollOf((one) => one.tagsOf(registry.repository))];
  for (const poll of [digest, listing]) expect((await repeatLater(poll)).staleAt).toBeGreaterThan(Date.now());
  registry.push('stable', 'two');
  expect([await repeatLater(digest), await repeatLater(listing)]).toEqual([undefined, expect.anything()]);
  registry.push('new');
  expect(await repeatLater(listing)).toBeUndefined();

  const last = await tag();
  registry.fault = (_request, response) => response.writeHead(403).end();
  expect(await repeatLater(last)).toBeUndefined();
});

test.each([
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
])('finds an image that is served only to those who accept %s', async (type) => {
  using registry = await memoryRegistry();
  const digest = registry.pushIndex('2', [registry.push(undefined, 'v')]);
  registry.fault = ({ headers }, response) => !headers.accept?.includes(type) && response.writeHead(404).end();
  const lookup = lookups().lookup();
  expect(await lookup.digestOf(registry.repository, '2')).toBe(digest);
  expect((await lookup.contentOf(registry.repository, digest)).builds).toHaveLength(1);
});

test.each([
  ['refuses HEAD', 405],
  ['sends no digest', 200],
])('hashes the manifest of a registry that %s', async (_what, status) => {
  using registry = await memoryRegistry();
  const { digest } = registry.push('1');
  registry.fault = ({ method }, response) => method === 'HEAD' && response.writeHead(status).end();
  expect(await lookups().lookup().digestOf(registry.repository, '1')).toBe(digest);
});

test('takes a manifest of 4 MiB, and refuses one past the limit, one that is not what was asked for, and a blob', async () => {
  using registry = await memoryRegistry();
  const { config, digest } = registry.push('1');
  const padded = (mebibytes: number) =>
    registry.put({ config: { digest: config }, note: 'x'.repeat(mebibytes * 2 ** 20) });
  const content = (wanted: string) => lookups().lookup().contentOf(registry.repository, wanted);
  expect((await content(padded(4))).builds).toHaveLength(1);
  expect((await problemIn(content(padded(8)))).cause).toContain('larger than 8 MiB');
  expect(await problemIn(content(config))).toMatchObject({ reason: 'NotAManifest' });
  registry.fault = (_request, response) => response.end(JSON.stringify({ manifests: [] }));
  expect((await problemIn(content(digest))).cause).toContain('has another digest');
});

test.each([
  ['in seconds', () => '120'],
  ['as a date', () => new Date(Date.now() + 2 * minute).toUTCString()],
])('leaves a registry alone for a Retry-After %s, even after a push', async (_how, after) => {
  using registry = await memoryRegistry();
  const { digest } = registry.push('1');
  registry.fault = (_request, response) => response.writeHead(429, { 'retry-after': after() }).end();
  const { lookup, services } = lookups();
  for (const tag of ['1', '2', '1']) {
    expect(await problemIn(lookup().digestOf(registry.repository, tag))).toMatchObject({ reason: 'RateLimited' });
    services.catalog.markChanged(registry.repository);
  }
  expect(registry.requests).toHaveLength(1);
  registry.fault = undefined;
  skipTime(2 * minute + second);
  expect(await lookup().digestOf(registry.repository, '1')).toBe(digest);
});

test('tries once more after a passing fault', async () => {
  using registry = await memoryRegistry();
  const { digest } = registry.push('1');
  registry.fault = (_request, response) => registry.requests.length === 1 && response.writeHead(502).end();
  expect(await lookups().lookup().digestOf(registry.repository, '1')).toBe(digest);
});

test('a silent registry gets its share of connections, and holds up no other', async () => {
  using silent = await memoryRegistry();
  using healthy = await memoryRegistry();
  const { digest } = healthy.push('1');
  silent.fault = ({ url }) => !url.endsWith('/first');
  const { lookup } = lookups({ registries: [{ host: silent.host, connections: 3, timeout: '1h' }] });
  silent.push('first');
  await lookup().digestOf(silent.repository, 'first');
  const stuck = times(40).map((at) => problemIn(lookup().digestOf(silent.repository, `t${at}`)));
  await until('its connections to fill', () => silent.requests.length > 3, undefined, 5);
  expect(await lookup().digestOf(healthy.repository, '1')).toBe(digest);
  expect(silent.requests).toHaveLength(4);
  silent.close();
  for (const problem of await Promise.all(stuck)) expect(problem.reason).toBe('RegistryUnreachable');
});

test('when a registry falls silent, those who wait fail together', async () => {
  using registry = await memoryRegistry();
  registry.fault = () => true;
  const { lookup } = lookups({ registries: [{ host: registry.host, connections: 1, timeout: '50ms' }] });
  const problems = await Promise.all(
    times(20).map((at) => problemIn(lookup().digestOf(registry.repository, `t${at}`))),
  );
  for (const { reason } of problems) expect(reason).toBe('RegistryUnreachable');
  expect(registry.requests.length).toBeLessThan(3);
});

test('gives up on an answer that trickles in', async () => {
  using registry = await memoryRegistry();
  registry.fault = (_request, response) => {
    const drip = setInterval(() => response.write(' '), 5);
    return response.on('close', () => clearInterval(drip));
  };
  const { lookup } = lookups({ registries: [{ host: registry.host, timeout: '30ms' }] });
  expect((await problemIn(lookup().tagsOf(registry.repository))).cause).toMatch(/took more than|no answer for/);
});

test('keeps to the rate that is set', async () => {
  using registry = await memoryRegistry();
  const { lookup } = lookups({ registries: [{ host: registry.host, requestsPerSecond: 100 }] });
  const start = performance.now();
  await Promise.all(times(12).map((at) => problemIn(lookup().digestOf(registry.repository, `t${at}`))));
  // Load can only make it slower.
  expect(performance.now() - start).toBeGreaterThan(100);
});

test('a mirror serves what a digest names, and is believed about tags only if that is set', async () => {
  using origin = await memoryRegistry();
  using mirror = await memoryRegistry();
  const old = mirror.push('dev', 'old');
  const { digest } = origin.push('dev', 'new');
  const via = (more) =>
    lookups({ registries: [{ host: origin.host, mirrors: [mirror.url], ...more }] }).lookup({ maxAgeMs: hour });
  expect(await via({}).digestOf(origin.repository, 'dev')).toBe(digest);
  expect(await via({ mirrorTags: true }).digestOf(origin.repository, 'dev')).toBe(old.digest);
  expect((await via({}).contentOf(origin.repository, old.digest)).builds).toHaveLength(1);
  expect(origin.count('GET manifests')).toBe(0);
  expect(mirror.requests[0].url).toContain(`?ns=${encodeURIComponent(origin.host)}`);
  mirror.close();
  expect((await via({}).contentOf(origin.repository, digest)).builds).toHaveLength(1);
});
