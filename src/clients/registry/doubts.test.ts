import { expect, test } from 'vitest';
import { lookups, problemIn, skipTime } from '../../../test/support/lookups.ts';
import { memoryRegistry } from '../../../test/support/memory-registry.ts';
import { chooseTag } from './choose.ts';

/** `days` holds each tag with the day of its build, or with nothing. */
async function repositoryWith(days: Record<string, string>) {
  const registry = await memoryRegistry();
  const digests = {};
  for (const [tag, day] of Object.entries(days)) {
    digests[tag] = registry.push(tag, tag, 'amd64', { created: day && `${day}T00:00:00Z` }).digest;
  }
  const { lookup } = lookups();
  const choose = (selection, running?: string, runningDigest?: string) =>
    chooseTag(lookup(), {
      repository: registry.repository,
      selection,
      running,
      runningDigest,
      platforms: async () => [],
    });
  return Object.assign(registry, { digests, choose });
}

const undated = (tags: string) => Object.fromEntries(tags.split(' ').map((tag) => [tag, '']));

/** The selection that pasting the flags of a fix would give. */
function pasted(fix: string) {
  const flags = [...fix.matchAll(/--(semver|flavour|allow|extract) (?:'([^']+)'|([^\s,]+))/g)];
  return Object.fromEntries(flags.map(([, name, quoted, bare]) => [name, quoted ?? bare]));
}

test('no date is read where the names decide', async () => {
  using registry = await repositoryWith(undated('1.0.0 1.4.0 2.0.0 3.1.0 3.1.0-alpine'));
  expect((await registry.choose({}, '1.0.0')).tag).toBe('3.1.0');
  expect([registry.count('HEAD manifests'), registry.count('GET blobs')]).toEqual([1, 0]);
});

test.each([
  ['a stray', '5.1.2', { '5.1.2': '2025-07-06', '20.04.1': '2021-03-01' }],
  ['an older commit', '3.8.0-1a77c3d', { '3.8.0-1a77c3d': '2026-03-03', '3.8.0-f02be11': '2026-03-02' }],
])('%s that stays listed adds nothing to later polls', async (_what, running, days) => {
  using registry = await repositoryWith(days);
  await registry.choose({}, running);
  registry.requests.length = 0;
  expect((await registry.choose({}, running)).tag).toBe(running);
  expect(registry.requests).toHaveLength(2);
});

test('a date that cannot be read just now lets no doubtful tag win', async () => {
  using registry = await repositoryWith({ '5.1.2': '2025-07-06', '8.0.0': '2021-03-01' });
  registry.fault = ({ url }, response) =>
    url.includes('/blobs/') && response.writeHead(429, { 'retry-after': '9' }).end();
  expect(await problemIn(registry.choose({}, '5.1.2'))).toMatchObject({ reason: 'RateLimited' });
});

test('a refused look at a doubtful tag is tried again as soon as the registry allows', async () => {
  using registry = await repositoryWith({ '5.1.2': '2025-07-06', '20.04.1': '2021-03-01' });
  registry.fault = ({ url }, response) =>
    url.endsWith('/20.04.1') && response.writeHead(429, { 'retry-after': '9' }).end();
  expect(await problemIn(registry.choose({}, '5.1.2'))).toMatchObject({ reason: 'RateLimited' });
  registry.fault = undefined;
  skipTime(40_000);
  expect((await registry.choose({}, '5.1.2')).tag).toBe('5.1.2');
});

test('more strays than a choice looks at do not hide the release behind them', async () => {
  const strays = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`14.3.${at}`, '2021-01-01']));
  using registry = await repositoryWith({ ...strays, '5.1.0': '2025-01-01', '5.1.2': '2025-07-06' });
  const choice = await registry.choose({}, '5.1.0');
  expect(choice.tag).toBe('5.1.2');
  expect(choice.skipped()[1]).toEqual({ tag: '14.3.59', why: expect.stringMatching(/^a stray: built in 2021-01/) });
});

test('a stray is passed over when nothing runs yet', async () => {
  using registry = await repositoryWith({ '5.1.2': '2025-07-06', '20.04.1': '2021-03-01' });
  expect((await registry.choose({})).tag).toBe('5.1.2');
});

test('an ignored running commit is still not left for an older one', async () => {
  using registry = await repositoryWith({ '3.8.0-1a77c3d': '2026-03-03', '3.8.0-f02be11': '2026-03-02' });
  const selection = { ignore: ['*-1a77c3d'] };
  expect(await problemIn(registry.choose(selection, '3.8.0-1a77c3d'))).toMatchObject({ reason: 'WouldDowngrade' });
  expect((await registry.choose({ ...selection, allowDowngrade: true }, '3.8.0-1a77c3d')).tag).toBe('3.8.0-f02be11');
});

test('the pinned digest counts, not where latest has moved since', async () => {
  using registry = await repositoryWith(undated('1.4.0 1.5.0 2.0.0'));
  registry.push('latest', '2.0.0', 'amd64', { created: '' });
  expect((await registry.choose({ semver: '^1' }, 'latest', registry.digests['1.4.0'])).tag).toBe('1.5.0');
  expect((await problemIn(registry.choose({ semver: '^1' }, 'latest'))).cause).toContain('latest, which is 2.0.0');
});

test('a digest alone keeps the flavour of the tag that holds it, and is refused where none does', async () => {
  using registry = await repositoryWith({ '1.4.0-alpine': '', '1.5.0-alpine': '', '1.5.0': '2026-02-01' });
  expect((await registry.choose({}, undefined, registry.digests['1.4.0-alpine'])).tag).toBe('1.5.0-alpine');
  const { digest } = registry.push(undefined, 'untagged', 'amd64', { created: '2026-01-01T00:00:00Z' });
  expect((await problemIn(registry.choose({}, undefined, digest))).cause).toContain('its flavour is not known');
  expect((await registry.choose({ flavour: 'none' }, undefined, digest)).tag).toBe('1.5.0');
});

test('a bump needs a version to start from, unless it allows every step', async () => {
  using registry = await repositoryWith(undated('main 1.5.0'));
  for (const running of ['main', undefined]) {
    const refused = registry.choose({ bump: 'minor', allowDowngrade: true }, running);
    expect(await problemIn(refused)).toMatchObject({ reason: 'RunningTagUnreadable' });
  }
  expect((await registry.choose({ bump: 'major' })).tag).toBe('1.5.0');
});

test.each([
  ['7.2.4-debian-11-r5', '7.2.4-debian-12-r9 7.4.1-debian-12-r2', '7.4.1-debian-12-r2'],
  ['3.11.4-slim-buster', '3.11.5-slim-bookworm 3.11.5-slim-bullseye 3.11.5-bullseye', '3.11.5-slim-bullseye'],
  ['5.0.4-jammy', '5.0.5 5.0.6 5.0.7', '5.0.7'],
])('the fix for the end of %s moves to its successor', async (running, tags, successor) => {
  using registry = await repositoryWith(undated(`${running} ${tags}`));
  registry.tags = tags.split(' ');
  const { tag, warnings } = await registry.choose({}, running);
  expect([tag, warnings[0].reason]).toEqual([running, 'FlavourEnded']);
  expect(await registry.choose(pasted(warnings[0].fix), running)).toMatchObject({ tag: successor, warnings: [] });
});

test.each([
  [{ semver: '^2' }, '2.0.0-rc.1', '1.9.0 2.0.0-rc.2', '2.0.0-rc.2'],
  [{ semver: '>=2.0.0, <3' }, '2.0.0-rc.1', '2.0.0-rc.2', '2.0.0-rc.2'],
  [{ bump: 'minor' }, '0.5.0-beta', '0.6.0-beta 1.0.0-beta', '0.6.0-beta'],
  [{ order: 'numeric' }, 'main-1a77c3d-98', 'main-9081726-104 pr-f02be11-200', 'main-9081726-104'],
  [{ semver: '^2', allowDowngrade: true }, 'ee-1.0.0', '2.0.0', '2.0.0'],
  [{ order: 'numeric' }, 'build-98', 'build-104', 'build-104'],
  [{ semver: '^8' }, '7.2.4-debian-11-r5', '8.0.1-debian-12-r2', '8.0.1-debian-12-r2'],
])('when %j cannot follow %s, the fix names a setting that does', async (selection, running, tags, winner) => {
  using registry = await repositoryWith(undated(`${running} ${tags}`));
  const { fix } = await problemIn(registry.choose(selection, running));
  expect((await registry.choose({ ...selection, ...pasted(fix) }, running)).tag).toBe(winner);
});

test('says why each near miss lost, the nearest first', async () => {
  using registry = await repositoryWith(
    undated('latest 21.0.8_9-jdk 21-jre 21.0.7_6-jre 21.0.8_9-jre 21.0.9-jre 24.0.2_12-jre'),
  );
  expect((await registry.choose({ bump: 'minor' }, '21.0.7_6-jre')).skipped()).toEqual([
    { tag: '21.0.7_6-jre', why: 'ranks below 21.0.8_9-jre' },
    { tag: '24.0.2_12-jre', why: 'more than a minor step from 21.0.7' },
    { tag: '21.0.9-jre', why: 'has no revision' },
    { tag: '21-jre', why: 'a short tag that moves from release to release' },
    { tag: '21.0.8_9-jdk', why: 'flavour jdk, not jre' },
    { tag: 'latest', why: 'not a version' },
  ]);
});
