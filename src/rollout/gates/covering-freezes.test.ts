import { expect, test } from 'vitest';
import { parseSelector } from '../../model/api/selector.ts';
import { coveringFreezes, labelsOf } from './covering-freezes.ts';
import { freezeHold, isNamedAsHotfix } from './freeze.ts';

const now = Date.parse('2027-01-02T00:00:00Z');
const freeze = (namespace, spec, name = 'f') => ({ metadata: { namespace, name }, spec: { reason: 'Sale', ...spec } });
const labels = async () => [{ tier: 'pay' }, { tier: 'web', team: 'a' }];
const covering = (...freezes) => coveringFreezes(freezes, { namespace: 'prod-shop', home: 'landfall', now, labels });

test.each([
  ['its own namespace', 'prod-shop', {}, true],
  ["the controller's, which names no other", 'landfall', {}, false],
  ["the controller's, for all", 'landfall', { namespaces: ['*'] }, true],
  ["the controller's, by a pattern", 'landfall', { namespaces: ['dev', 'prod-*'] }, true],
  ["the controller's, for others", 'landfall', { namespaces: ['prod'] }, false],
  ["another tenant's, for all", 'other', { namespaces: ['*', 'prod-shop'] }, false],
  ['its own, for all', 'prod-shop', { namespaces: ['*'] }, true],
  ['one that starts now', 'prod-shop', { start: '2027-01-02T01:00:00+01:00' }, true],
  ['one that lies ahead', 'prod-shop', { start: '2027-01-02T00:00:01Z' }, false],
  ['one that ends now', 'prod-shop', { until: '2027-01-02T00:00:00Z' }, false],
  ['one whose times cannot be read', 'prod-shop', { start: 'x', until: 'x' }, true],
  ['a selector for one member', 'prod-shop', { selector: parseSelector('tier=pay') }, true],
  ['a selector that no one member meets', 'prod-shop', { selector: parseSelector('tier=pay,team=a') }, false],
])('a freeze in %s', async (_what, namespace, spec, covers) => {
  expect(await covering(freeze(namespace, spec))).toHaveLength(Number(covers));
});

test.each([
  ['team=shop', true],
  ['team=platform', true],
  ['team=shop,env=prod', true],
  ['team=other', false],
])('%s covers a rollout of team=platform,env=prod whose target has team=shop: %s', async (selector, covers) => {
  const request = { namespace: 'prod-shop', spec: { target: { name: 'api' } } };
  const cluster = { read: { get: async () => ({ metadata: { labels: { team: 'shop' } } }) } };
  const labels = () => labelsOf(request, { cluster, target: { resource: {} } }, { team: 'platform', env: 'prod' });
  const freezes = [freeze('prod-shop', { selector: parseSelector(selector) })];
  const found = await coveringFreezes(freezes, { namespace: 'prod-shop', home: 'landfall', now, labels });
  expect(found).toHaveLength(Number(covers));
});

test('the strictest freeze is the cause, and no hotfix is offered that it would refuse', async () => {
  const request = { namespace: 'prod-shop', owner: { kind: 'ImageRollout', name: 'api' } };
  const [short, open] = [freeze('prod-shop', { until: '2027-02-01T00:00:00Z' }, 'a'), freeze('prod-shop', {}, 'b')];
  const strict = freeze('prod-shop', { until: '2027-01-03T00:00:00Z', hotfixes: 'Deny' }, 'c');
  expect(freezeHold(request, await covering(short, open), ['sha256:a']).problem).toMatchObject({
    cause: 'RolloutFreeze prod-shop/b holds with no end time: Sale. It is under 1 more freeze.',
    fix: expect.stringContaining('landfall approve -n prod-shop api sha256:a --hotfix'),
  });
  const fixFor = async (freezes, digests) => freezeHold(request, await covering(...freezes), digests).problem.fix;
  expect(await fixFor([short, open, strict], ['sha256:a'])).toMatch(/unfreeze -n prod-shop c$/);
  expect(await fixFor([open], [undefined])).toMatch(/unfreeze -n prod-shop b$/);
});

test.each([
  [['a', 'b'], true],
  [['a', 'c'], false],
  [['a', undefined], false],
  [[], false],
])('a write of %j, with a and b as hotfixes, is one: %s', (digests, isHotfix) => {
  expect(isNamedAsHotfix({ controls: { hotfix: 'a,b' } }, digests)).toBe(isHotfix);
});
