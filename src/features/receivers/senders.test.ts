import fc from 'fast-check';
import { expect, test } from 'vitest';
import { webhookSenders } from '../../model/api/registry-config.ts';
import { parseReference } from '../../model/image/reference.ts';
import { concerns } from './match.ts';
import { pushesIn } from './senders.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const bodyOf = (document) => Buffer.from(JSON.stringify(document));
const ghcrPackage = (version) => ({
  name: 'api',
  package_type: 'CONTAINER',
  owner: { login: 'Shop' },
  package_version: version,
});
const ecrEvent = (action: string, result = 'SUCCESS') => ({
  detail: { 'action-type': action, result, 'repository-name': 'shop/api', 'image-tag': '1' },
});
const pubsub = (message) => ({ message: { data: btoa(JSON.stringify(message)) } });
const target = { repository: 'shop/api', tag: '1', url: `http://a/v2/shop/api/manifests/${digest}` };
const harborData = { resources: [{ tag: '1' }], repository: { repo_full_name: 'shop/api' } };
const zotData = { name: 'shop/api', reference: '1', digest, manifest: '{}' };

// The sender, its notification, an image that it concerns, and one that it does not.
// biome-ignore format: a table
const pushes = [
  ['dockerhub', { push_data: { tag: '1' }, repository: { repo_name: 'shop/api' } }, 'shop/api', 'example.com/shop/api'],
  ['dockerhub', { push_data: {}, repository: { repo_name: 'nginx' } }, 'nginx', 'shop/nginx'],
  ['ghcr', { action: 'published', package: ghcrPackage({ container_metadata: { tag: { name: '1' } } }) }, 'ghcr.io/shop/api', 'shop/api'],
  ['ghcr', { action: 'updated', registry_package: ghcrPackage({ package_url: 'ghcr.io/Shop/app/api:1' }) }, 'ghcr.io/shop/app/api', 'ghcr.io/shop/api'],
  ['harbor', { type: 'PUSH_ARTIFACT', event_data: harborData }, 'example.com/shop/api', 'example.com/other/shop/api'],
  ['harbor', { type: 'harbor.artifact.pushed', data: harborData }, 'example.com/shop/api', 'example.com/shop/web'],
  ['quay', { repository: 'shop/api', updated_tags: ['1'] }, 'quay.io/shop/api', 'quay.io/shop/api2'],
  ['acr', { action: 'push', target }, 'shop.azurecr.io/shop/api', 'shop.azurecr.io/api'],
  ['ecr', ecrEvent('PUSH'), '123456789012.dkr.ecr.eu-west-1.amazonaws.com/shop/api', 'example.com/shop'],
  ['google', pubsub({ action: 'INSERT', tag: 'eu.gcr.io/shop/api:1' }), 'eu.gcr.io/shop/api', 'us.gcr.io/shop/api'],
  ['artifactory', { domain: 'docker', event_type: 'pushed', data: { image_name: 'shop/api', tag: '1' } }, 'example.com/virtual/shop/api', 'example.com/myshop/api'],
  ['distribution', { events: [{ action: 'pull', target: { ...target, repository: 'web' } }, { action: 'push', target }] }, 'depot:5000/shop/api', 'depot:5000/web'],
  ['nexus', { action: 'CREATED', component: { name: 'shop/api', version: '1' } }, 'example.com/shop/api', 'example.com/api'],
  ['nexus', { action: 'UPDATED', asset: { name: 'v2/shop/api/manifests/1' } }, 'example.com/hosted/shop/api', 'example.com/api'],
  ['aliyun', { push_data: { tag: '1' }, repository: { namespace: 'shop', name: 'api' } }, 'example.com/shop/api', 'example.com/api'],
  ['zot', { type: 'zotregistry.image.updated', data: zotData }, 'depot:5000/shop/api', 'depot:5000/api'],
  ['cloudevents', { specversion: '1.0', type: 'com.amazon.ecr.image.push', subject: 'shop/api:1' }, 'example.com/shop/api', 'example.com/api'],
];

test.each(pushes)('reads a push from %s (%#)', (sender, document, concerned, other) => {
  const [push, ...rest] = pushesIn(sender, bodyOf(document));
  expect([push.isTagged, rest]).toEqual([true, []]);
  expect([concerned, other].map((image) => concerns(push, parseReference(image), {}))).toEqual([true, false]);
  expect(pushesIn(sender, Buffer.from(String(new URLSearchParams({ payload: JSON.stringify(document) }))))).toEqual([
    push,
  ]);
});

test.each([
  ['ghcr', { zen: 'a ping' }],
  ['ghcr', { action: 'published', package: { ...ghcrPackage({}), package_type: 'npm' } }],
  ['harbor', { type: 'PULL_ARTIFACT', event_data: harborData }],
  ['acr', { action: 'ping' }],
  ['ecr', ecrEvent('DELETE')],
  ['ecr', ecrEvent('PUSH', 'FAILURE')],
  ['google', pubsub({ action: 'DELETE', tag: 'gcr.io/shop/api:1' })],
  [
    'distribution',
    { events: [{ action: 'push', target: { repository: 'api', url: `http://a/v2/api/blobs/${digest}` } }] },
  ],
])('finds no push in another event of %s (%#)', (sender, document) => {
  expect(pushesIn(sender, bodyOf(document))).toEqual([]);
});

const binaryMode = (type: string, more = {}) => ({ 'ce-specversion': '1.0', 'ce-type': type, ...more });

test.each(['zot', 'cloudevents'])("%s reads zot's events, whose type is in a header", (sender) => {
  const read = (type: string, data = zotData) => pushesIn(sender, bodyOf(data), binaryMode(`zotregistry.${type}`));
  expect(read('image.updated')).toEqual([{ path: 'shop/api', isTagged: true }]);
  expect(read('image.updated', { ...zotData, reference: digest })).toEqual([{ path: 'shop/api', isTagged: false }]);
  const others = ['image.deleted', 'image.lint_failed', 'image.scanned', 'repository.created'];
  expect(others.flatMap((type) => read(type))).toEqual([]);
});

test("reads any other CloudEvent's attributes from its headers too", () => {
  const headers = binaryMode('com.amazon.ecr.image.push', { 'ce-subject': 'shop%2Fapi:1' });
  expect(pushesIn('cloudevents', bodyOf({}), headers)).toEqual([{ path: 'shop/api', isTagged: true }]);
});

test('a value of any type, in any place of a notification, gives paths or nothing', () => {
  const damaged = (value, at: { left: number }, other) => {
    if (at.left-- === 0) return other;
    if (Array.isArray(value)) return value.map((item) => damaged(item, at, other));
    return typeof value === 'object'
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, damaged(item, at, other)]))
      : value;
  };
  const property = fc.property(
    fc.constantFrom(...pushes),
    fc.nat(10),
    fc.jsonValue({ maxDepth: 1 }),
    ([sender, document], left, other) =>
      (pushesIn(sender, bodyOf(damaged(document, { left }, other))) ?? []).every(
        ({ path }) => typeof path === 'string',
      ),
  );
  fc.assert(property, { seed: 4, numRuns: 500 });
  expect(new Set(pushes.map(([sender]) => sender))).toEqual(new Set(webhookSenders));
});

test('hosts confine a receiver, and let it speak for a cache that serves the repository under a prefix', () => {
  const push = { host: 'docker.io', path: 'shop/api', isTagged: true };
  const images = ['cache.example.com/hub/shop/api', 'cache.example.com/other/shop/api', 'shop/api'];
  expect(images.map((image) => concerns(push, parseReference(image), { hosts: ['cache.example.com/hub'] }))).toEqual([
    true,
    false,
    false,
  ]);
});
