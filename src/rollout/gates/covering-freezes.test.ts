import { expect, test } from 'vitest';
import { parseSelector } from '../../model/api/selector.ts';
import { coveringFreezes } from './covering-freezes.ts';
import { freezeHold, isNamedAsHotfix } from './freeze.ts';
import { footprintOf, placesOf, rolloutPlace } from './freeze-places.ts';

const now = Date.parse('2027-01-02T00:00:00Z');
const freeze = (namespace, spec, name = 'f') => ({ metadata: { namespace, name }, spec: { reason: 'Sale', ...spec } });
const labels = async () => [{ tier: 'pay' }, { tier: 'web', team: 'a' }];
const covering = (...freezes) =>
  coveringFreezes(freezes, { places: [{ namespace: 'prod-shop', labels }], home: 'landfall', now });
const malformed = { matchExpressions: [{ key: 'tier', operator: 'In' }] };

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
  ['a selector that is malformed', 'prod-shop', { selector: malformed }, true],
  ['a malformed selector of another tenant', 'other', { selector: malformed }, false],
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
  const places = [rolloutPlace(request, { cluster, target: { resource: {} } }, { team: 'platform', env: 'prod' })];
  const freezes = [freeze('prod-shop', { selector: parseSelector(selector) })];
  const found = await coveringFreezes(freezes, { places, home: 'landfall', now });
  expect(found).toHaveLength(Number(covers));
});

test('a malformed selector is named by each rollout that it holds', async () => {
  const [{ reason }] = await covering(freeze('prod-shop', { selector: malformed }));
  expect(reason).toBe(
    'Sale. spec.selector is malformed, so the freeze holds as if it had none: In on tier needs values.',
  );
});

const workload = (namespace, name, labels) => ({
  ...{ kind: 'Deployment', namespace, name, labels },
  template: { spec: { containers: [{ name: 'app', image: `${name}:1` }] } },
});
const workloads = [
  workload('shop', 'api', { tier: 'pay' }),
  workload('shop', 'web', { tier: 'web' }),
  workload('blog', 'posts', { tier: 'text' }),
];
const neighbour = (namespace, name) => ({ kind: 'Deployment', namespace, name, container: 'app', to: `${name}:2` });

/** The write of an Application of team=a in argocd, which moves api unless told otherwise. */
async function placesOfWrite({ moves = ['api'], neighbours = [], target = ['Application', 'all'], ...observed }) {
  const [kind, name] = target;
  const cluster = { api: 'here', read: { get: async () => ({ metadata: { name, labels: { team: 'a' } } }) } };
  const sources = workloads.map((one) => ({ id: one.name, namespace: one.namespace, feeds: (it) => it === one }));
  const view = {
    request: { namespace: 'argocd', spec: { target: { kind, name } } },
    ports: { cluster, target: { resource: { kind } } },
    observation: { cluster, sources, workloads, ...observed },
  };
  return placesOf(await footprintOf(view, moves, neighbours));
}

const remote = { cluster: { api: 'there' } };
const withWeb = { neighbours: [neighbour('shop', 'web')] };

test.each([
  ['it moves a workload there', 'shop', '', {}, true],
  ['the rollout is there', 'argocd', '', {}, true],
  ['it moves nothing there', 'blog', '', {}, false],
  ['it moves a neighbour there', 'blog', '', { neighbours: [neighbour('blog', 'posts')] }, true],
  ['it moves a neighbour there that cannot be seen', 'mail', '', { neighbours: [neighbour('mail', 'x')] }, true],
  ['the workload is yet to be made', 'shop', '', { workloads: [] }, true],
  ['the workload has the labels', 'shop', 'tier=pay', {}, true],
  ['the Application has them', 'shop', 'team=a', {}, true],
  ['the two have them together', 'shop', 'team=a,tier=pay', {}, true],
  ['the Application has the label that it spares', 'shop', 'team!=a', {}, false],
  ['only a workload that stays has them', 'shop', 'tier=web', {}, false],
  ['a neighbour has them', 'shop', 'tier=web', withWeb, true],
  ['only its neighbour lacks what it spares', 'shop', 'team!=a', { ...withWeb, target: ['Deployment', 'api'] }, true],
  ["only another namespace's workload has them", 'shop', 'tier=text', { moves: ['api', 'posts'] }, false],
  ['the namespace is in another cluster', 'shop', '', remote, false],
  ['that cluster cannot be opened', 'shop', '', { workloads: [], readOnly: true }, false],
  ['a workload in another cluster has the labels', 'argocd', 'tier=pay', remote, true],
])('where %s, a freeze in %s for "%s"', async (_when, namespace, selector, write, covers) => {
  const subject = { places: await placesOfWrite(write), home: 'landfall', now };
  const spec = { selector: selector ? parseSelector(selector) : undefined };
  const both = [freeze(namespace, spec), freeze('landfall', { ...spec, namespaces: [namespace] })];
  expect(await coveringFreezes(both, subject)).toHaveLength(covers ? 2 : 0);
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

test("a namespace that only the rollout's files name holds it, and does not tell why", async () => {
  const places = [
    { namespace: 'prod-shop', labels },
    { namespace: 'other', labels, isOnlyRendered: true },
  ];
  const found = await coveringFreezes([freeze('prod-shop', {}), freeze('other', {})], {
    places,
    home: 'landfall',
    now,
  });
  expect(found.map(({ namespace, reason }) => [namespace, reason === 'Sale'])).toEqual([
    ['prod-shop', true],
    ['other', false],
  ]);
});
