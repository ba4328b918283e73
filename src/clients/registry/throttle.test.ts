import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { until } from '../../../sandbox/exec.ts';
import { lookups, problemIn } from '../../../test/support/lookups.ts';
import { basic, memoryRegistry } from '../../../test/support/memory-registry.ts';
import { serve } from '../../../test/support/servers.ts';
import { asTenant } from '../../base/tenant.ts';
import { FairQueue } from './fair-queue.ts';

const times = (count: number) => Array.from({ length: count }, (_, at) => at);

/** A registry that several tenants ask. With the default timeout, whatever hangs does so for the whole test. */
async function sharedRegistry(settings = {}) {
  const registry = await memoryRegistry();
  const { lookup, secrets } = lookups({ registries: [{ host: registry.host, timeout: '1h', ...settings }] });
  const ask = (tenant: string, repository: string, tag = '1', request = {}) =>
    asTenant(tenant, () =>
      lookup({ namespace: tenant, ...request }).digestOf({ registry: registry.host, repository }, tag),
    );
  const from = (tenant: string) => registry.requests.filter(({ url }) => url.startsWith(`/v2/${tenant}/`)).length;
  const flood = (count: number, askOne) => times(count).map((at) => askOne(at).catch(() => undefined));
  return Object.assign(registry, { ask, from, flood, secrets, digest: registry.push('1').digest });
}

test.each([
  ['never answer', () => true],
  ['trickle', (response) => response.writeHead(200).flushHeaders() ?? true],
])("2,000 look-ups in one tenant's repositories that %s leave connections for another", async (_how, stall) => {
  using registry = await sharedRegistry();
  registry.fault = ({ url, method }, response) =>
    url.includes('/slow/') && (method === 'HEAD' ? response.writeHead(405).end() : stall(response));
  registry.flood(2000, (at) => registry.ask('slow', `slow/r${at}`));
  await until('its share to fill', () => registry.count('GET manifests') >= 13);
  const digests = await Promise.all(times(50).map((at) => registry.ask('shop', `shop/r${at}`)));
  expect(new Set(digests)).toEqual(new Set([registry.digest]));
  expect(registry.count('GET manifests')).toBe(13);
});

test('one slow repository leaves a connection for the others of its tenant', async () => {
  using registry = await sharedRegistry();
  registry.fault = ({ url }) => url.includes('/slow/');
  registry.flood(100, (at) => registry.ask('shop', 'slow/api', `t${at}`));
  await until('its share to fill', () => registry.from('slow') >= 12);
  expect(await registry.ask('shop', 'shop/api')).toBe(registry.digest);
});

test.each([
  ['at the token server of all', 'shared'],
  ['at a token server of their own', 'own'],
])("a tenant's tokens that never come, %s, hold up no other tenant's", async (_where, where) => {
  using registry = await sharedRegistry();
  const issue = ({ url }, response) =>
    url.includes('first') || !url.includes('slow') ? response.end('{"token":"t"}') : undefined;
  using shared = await serve(issue);
  using own = await serve(({ url }, response) => url.includes('first') && response.end('{"token":"t"}'));
  registry.fault = ({ url, headers }, response) => {
    const realm = url.includes('/slow/') ? { shared, own }[where] : shared;
    return (
      !headers.authorization && response.writeHead(401, { 'www-authenticate': `Bearer realm="${realm.url}"` }).end()
    );
  };
  // Its realm is the first that is known to work.
  await registry.ask('slow', 'slow/first');
  registry.flood(200, (at) => registry.ask('slow', `slow/r${at}`));
  await until('its share to fill', () => shared.requests.length + own.requests.length > 13);
  expect(await registry.ask('shop', 'shop/api')).toBe(registry.digest);
});

test.each([
  ['the connections', { connections: 2 }],
  ['a rate', { requestsPerSecond: 100 }],
])(
  'under a limit on %s, a request does not wait behind the queue of a tenant with a bad login',
  async (_what, settings) => {
    using registry = await sharedRegistry(settings);
    let [seenBefore, queuedAt] = [0, 0];
    registry.fault = ({ url, headers }, response) => {
      if (!url.includes('/shop/')) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
      seenBefore = registry.from('bad');
      return headers.authorization === basic('user:wrong');
    };
    registry.secrets.set('bad/login', { key: 'user:wrong' });
    await registry.ask('shop', 'shop/first');
    registry.flood(2000, (at) =>
      registry.ask('bad', `bad/r${at}`, '1', { credentials: { secretRef: { name: 'login', key: 'key' } } }),
    );
    await until('the flood', () => registry.from('bad') > 10, undefined, 5);
    queuedAt = registry.from('bad');
    expect(await registry.ask('shop', 'shop/api')).toBe(registry.digest);
    expect(seenBefore - queuedAt).toBeLessThan(20);
  },
);

test.each([
  ['an answer', '1', false],
  ['a token', '2', true],
])("%s that a tenant would share is not waited for in another's queue", async (_what, tag, wantsTokens) => {
  using registry = await sharedRegistry();
  const { digest } = registry.push(tag);
  using realm = await serve(({ url }, response) => url.includes('slow') || response.end('{"token":"t"}'));
  registry.fault = ({ url, headers }, response) =>
    wantsTokens
      ? !headers.authorization && response.writeHead(401, { 'www-authenticate': `Bearer realm="${realm.url}"` }).end()
      : url.includes('/slow/');
  await registry.ask('slow', 'library/first');
  registry.flood(100, (at) => registry.ask('slow', `slow/r${at}`));
  await until('its share to fill', () => (wantsTokens ? realm : registry).requests.length > 13, undefined, 5);
  registry.flood(1, () => registry.ask('slow', 'library/nginx'));
  await nextTurn();
  expect(await registry.ask('shop', 'library/nginx', tag)).toBe(digest);
});

test('tenants that are in no queue share one request, however long it takes', async () => {
  using registry = await sharedRegistry();
  registry.fault = (_request, response) =>
    setTimeout(() => response.writeHead(200, { 'docker-content-digest': registry.digest }).end(), 800);
  await Promise.all(times(20).map((at) => registry.ask(`tenant-${at}`, 'library/nginx')));
  expect(registry.requests).toHaveLength(1);
});

test("one tenant's silent repository is no outage for another", async () => {
  using registry = await sharedRegistry({ timeout: '1s' });
  registry.fault = ({ url }) => url.includes('/slow/');
  expect((await problemIn(registry.ask('slow', 'slow/api'))).cause).toContain('no answer');
  await registry.ask('shop', 'shop/api').catch(() => undefined);
  expect(registry.from('shop')).toBe(1);
});

test('the queue never hands out more than it has, and serves everything in the end, each repository in order', () => {
  const parties = fc.record({
    tenant: fc.constantFrom('a', 'b', undefined),
    repository: fc.constantFrom('x', 'y', 'z'),
  });
  const property = fc.property(
    fc.integer({ min: 1, max: 16 }),
    fc.array(fc.oneof(parties, fc.nat()), { maxLength: 200, size: 'max' }),
    (slots, steps) => {
      const queue = new FairQueue<{ lane: string; at: number }>(slots);
      const [active, lastServed] = [[], new Map()];
      let waiting = 0;
      const handOut = () => {
        for (let next = queue.take(); next; next = queue.take(), waiting--) {
          expect(active.push(next)).toBeLessThanOrEqual(slots);
          expect(next.item.at).toBeGreaterThan(lastServed.get(next.item.lane) ?? -1);
          lastServed.set(next.item.lane, next.item.at);
        }
      };
      for (const [at, step] of steps.entries()) {
        if (typeof step === 'number') active.splice(step % active.length, 1)[0]?.done();
        else {
          queue.add(step, { lane: `${step.tenant} ${step.repository}`, at });
          waiting++;
        }
        handOut();
      }
      for (; active.length > 0; handOut()) active.pop().done();
      expect(waiting).toBe(0);
    },
  );
  fc.assert(property, { seed: 15, numRuns: 200 });
});
