import { expect, test } from 'vitest';
import { lookups, problemIn } from '../../../test/support/lookups.ts';
import { memoryRegistry } from '../../../test/support/memory-registry.ts';
import { parsePlatform } from '../../model/image/platform.ts';
import { chooseTag } from './choose.ts';

function chooser({ repository }, config = {}) {
  const { lookup, services } = lookups(config);
  const choose = (selection, running?: string, nodes = ['linux/amd64']) =>
    chooseTag(lookup(), { repository, selection, running, platforms: async () => nodes.map(parsePlatform) });
  return Object.assign(choose, { catalog: services.catalog });
}

const json = (response, body, headers = {}) => response.writeHead(200, headers).end(JSON.stringify(body));
const isSecondPage = ({ url }) => url.includes('last=');
const builtOn = (day: string) => ({ created: `${day}T00:00:00Z` });

async function longRepository() {
  const registry = await memoryRegistry({ pageSize: 100 });
  for (let at = 0; at < 239; at++) registry.push(`1.${Math.floor(at / 8)}.${at % 8}`);
  registry.push('1.31.0');
  return registry;
}

test('reads every page, since the newest tag may be on the last', async () => {
  using registry = await longRepository();
  expect((await chooser(registry)({}, '1.0.0')).tag).toBe('1.31.0');
  expect(registry.count('GET tags')).toBe(3);
});

test.each([
  ['no Link', () => ({})],
  ["Artifactory's Link", (last) => ({ link: `</v2/api/tags/list?last=${last}>; rel="next"`, 'x-jfrog-version': '7' })],
  ['a Link among others', (last) => ({ link: `<x>; rel=prev, <list?last=${last}>; rel=next` })],
])('finds the next page with %s', async (_what, headers) => {
  using registry = await longRepository();
  registry.fault = ({ url }, response) => {
    if (!url.includes('/tags/')) return false;
    if (!url.startsWith('/v2/shop/api/')) return response.writeHead(404).end();
    const start = registry.tags.indexOf(/last=(.*)/.exec(url)?.[1]) + 1;
    const tags = registry.tags.slice(start, start + 100);
    return json(response, { tags }, tags.length === 100 ? headers(tags.at(-1)) : {});
  };
  expect((await chooser(registry)({})).tag).toBe('1.31.0');
});

test.each([
  ['is missing', (response) => response.writeHead(404).end(), 'RegistryUnreachable'],
  ['is refused', (response) => response.writeHead(403).end(), 'RegistryDenied'],
  ['is rate limited', (response) => response.writeHead(429, { 'retry-after': '60' }).end(), 'RateLimited'],
  ['is a web page', (response) => response.end('<html>'), 'RegistryUnreachable'],
  ['is cut short', (response) => response.end('{"tags":["1.13.0"'), 'RegistryUnreachable'],
  [
    'links to itself',
    (response) => json(response, { tags: [] }, { link: '<list?last=a>; rel=next' }),
    'RegistryUnreachable',
  ],
])('a listing whose second page %s decides nothing', async (_what, answer, reason) => {
  using registry = await longRepository();
  registry.fault = (request, response) => isSecondPage(request) && answer(response);
  expect(await problemIn(chooser(registry)({}, '1.0.0'))).toMatchObject({ reason });
});

test('a listing that never ends is given up at the limit', async () => {
  using registry = await memoryRegistry();
  registry.fault = (_request, response) => {
    const page = registry.requests.length;
    const tags = Array.from({ length: 100_001 }, (_, at) => `${page}${at}`);
    return json(response, { tags }, { link: `<list?last=${page}>; rel=next` });
  };
  const { reason, cause } = await problemIn(chooser(registry)({}));
  expect([reason, cause]).toEqual(['TooManyTags', `${registry.name} has more than 250000 tags.`]);
});

test('a short listing is no reason to go back, and the next whole one mends it', async () => {
  using registry = await memoryRegistry();
  for (const tag of ['4.6.0', '4.7.2', '4.8.0']) registry.push(tag);
  const choose = chooser(registry);
  registry.tags = ['4.6.0', '4.7.2'];
  expect(await problemIn(choose({}, '4.8.0'))).toMatchObject({
    reason: 'WouldDowngrade',
    cause: `The best listed tag of ${registry.name}, 4.7.2, is older than the running 4.8.0.`,
  });
  registry.tags = [];
  expect(await problemIn(choose({}, '4.8.0'))).toMatchObject({ reason: 'NoTagMatches' });
  registry.tags = ['4.8.0', '4.7.2'];
  expect((await choose({}, '4.8.0')).tag).toBe('4.8.0');
});

test('a tie keeps the running tag, even when the listing has dropped it', async () => {
  using registry = await memoryRegistry();
  for (const tag of ['v3.6', 'v3.6.0']) registry.push(tag);
  const choose = chooser(registry);
  for (const listing of [['v3.6', 'v3.6.0'], ['v3.6.0', 'v3.6'], ['v3.6']]) {
    registry.tags = listing;
    expect((await choose({}, 'v3.6.0')).tag).toBe('v3.6.0');
  }
});

test('passes over tags that are gone, are no image or lack a platform, until that build arrives', async () => {
  using registry = await memoryRegistry();
  const [amd, arm] = ['amd64', 'arm64'].map((architecture) => registry.push(undefined, 'v', architecture));
  registry.pushIndex('1.1.0', [amd, arm]);
  registry.pushIndex('1.2.0', [amd]);
  registry.put({ config: { digest: amd.config, mediaType: 'application/vnd.cncf.helm.config.v1+json' } }, '1.3.0');
  registry.tags.push('1.4.0');
  const choose = () => chooser(registry)({}, '1.0.0', ['linux/amd64', 'linux/arm64']);
  const choice = await choose();
  expect([choice.tag, choice.warnings[0].reason]).toEqual(['1.1.0', 'PlatformMissing']);
  expect(choice.skipped()).toEqual([
    { tag: '1.4.0', why: 'its image is gone' },
    { tag: '1.3.0', why: 'an artifact, not an image' },
    { tag: '1.2.0', why: 'no build for linux/arm64' },
  ]);
  const digest = registry.pushIndex('1.2.0', [amd, arm]);
  expect(await choose()).toMatchObject({ tag: '1.2.0', digest, warnings: [] });
});

test('a fault while the best tag is looked at does not let the next best win', async () => {
  using registry = await memoryRegistry();
  for (const tag of ['1.1.0', '1.2.0']) registry.push(tag);
  registry.fault = ({ url }, response) =>
    url.endsWith('/1.2.0') && response.writeHead(429, { 'retry-after': '9' }).end();
  for (const order of ['semver', 'newest-build']) {
    expect(await problemIn(chooser(registry)({ order }, '1.0.0'))).toMatchObject({ reason: 'RateLimited' });
  }
});

test('newest-build goes by date, distrusts the future, and reads only what is new after a push', async () => {
  using registry = await memoryRegistry();
  for (let day = 10; day < 30; day++) registry.push(`b${40 - day}`, `${day}`, 'amd64', builtOn(`2024-01-${day}`));
  registry.push('wrong-clock', 'x', 'amd64', builtOn('2999-01-01'));
  const choose = chooser(registry);
  const choice = await choose({ order: 'newest-build' }, 'b20');
  expect([choice.tag, choice.warnings]).toEqual(['b11', []]);
  expect(choice.skipped()).toContainEqual({ tag: 'wrong-clock', why: 'its build date is in the future' });
  expect(choice.skipped()).toContainEqual({ tag: 'b30', why: 'older than the running b20' });
  registry.requests.length = 0;
  const labelled = {
    ...builtOn('1970-01-01'),
    config: { Labels: { 'org.opencontainers.image.created': '2024-02-01' } },
  };
  registry.push('a', 'a', 'amd64', labelled);
  choose.catalog.markChanged(registry.repository);
  expect((await choose({ order: 'newest-build' }, 'b11')).tag).toBe('a');
  expect([registry.count('GET manifests'), registry.count('GET blobs')]).toEqual([1, 1]);
  expect(registry.count('HEAD manifests')).toBeLessThan(15);
});

test('newest-build warns when different images share the date, and then keeps the running one', async () => {
  using registry = await memoryRegistry();
  for (const tag of ['a', 'b', 'c']) registry.push(tag, tag, 'amd64', builtOn('1970-01-01'));
  const { tag, warnings } = await chooser(registry)({ order: 'newest-build' }, 'a');
  expect([tag, warnings[0].reason]).toEqual(['a', 'BuildDatesEqual']);
});

test('newest-build does not go back from a running tag that the selection leaves out', async () => {
  using registry = await memoryRegistry();
  registry.push('main-old', 'old', 'amd64', builtOn('2024-01-01'));
  registry.push('hotfix', 'new', 'amd64', builtOn('2024-06-01'));
  const selection = { order: 'newest-build', allow: '^main-' };
  expect(await problemIn(chooser(registry)(selection, 'hotfix'))).toMatchObject({ reason: 'WouldDowngrade' });
  expect((await chooser(registry)({ ...selection, allowDowngrade: true }, 'hotfix')).tag).toBe('main-old');
});

test('newest-build reads no date where the registry lists by age', async () => {
  using registry = await memoryRegistry();
  for (const tag of ['z', 'a', 'm']) registry.push(tag);
  const choose = chooser(registry, { registries: [{ host: registry.host, listOrder: 'newest-last' }] });
  expect((await choose({ order: 'newest-build' }, 'z')).tag).toBe('m');
  expect(registry.count('HEAD manifests')).toBe(1);
});
