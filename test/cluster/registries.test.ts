import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { dockerConfigFor, registryLogin } from '../../sandbox/cluster/layout.ts';
import { pushIndex } from '../../sandbox/images/push.ts';
import { test, until } from '../support/cluster.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { memoryRegistry, wantsLogin } from '../support/memory-registry.ts';
import { registryProxy } from '../support/servers.ts';

const idle = { replicas: 0 };
const noPrePull = { prePull: { nodes: 'None' } };
const login = `${registryLogin.username}:${registryLogin.password}`;

test('resolve chooses among the tags of a real registry that wants tokens, and explains itself', async ({ site }) => {
  const name = site.image('api', 'bearer');
  const push = (tag: string, day: number, architecture = 'amd64') =>
    site.push(tag ? `${name}:${tag}` : name, tag, { bare: true, architecture, created: `2024-01-0${day}T00:00:00Z` });
  const both = await pushIndex(`${name}:3.5.0-alpine`, [await push('', 2), await push('', 2, 'arm64')]);
  for (const [tag, day] of Object.entries({
    '3.4.1-alpine': 1,
    '3.5.1-alpine': 3,
    '3.6.0': 4,
    'main-c0de-98': 6,
    'main-beef-104': 5,
  })) {
    await push(tag, day);
  }
  writeFileSync(join(site.folder, 'config.json'), dockerConfigFor([site.sandbox.registries.bearer]));
  const resolve = (...args: string[]) => site.start(['resolve', ...args], { env: { DOCKER_CONFIG: site.folder } }).done;
  const [flavoured, numbered, newest, none] = await Promise.all([
    resolve(`${name}:3.4.1-alpine`, '--semver', '3.x', '--platform', 'linux/arm64', '-o', 'json'),
    resolve(name, '--order', 'numeric', '--allow', '^main-.*-([0-9]+)$', '--extract', '$1'),
    resolve(name, '--order', 'newest-build', '--ignore', '*-98', '-o', 'json'),
    resolve(`${name}:4.8.0`, '--order', 'semver', '-o', 'json'),
  ]);
  expect(flavoured.json).toMatchObject({
    image: both.pinned,
    platforms: ['linux/amd64', 'linux/arm64'],
    lookupLogin: "Docker's config",
  });
  expect(flavoured.json.skipped).toHaveLength(5);
  expect(flavoured.json.skipped[0]).toEqual({ tag: '3.5.1-alpine', why: 'no build for linux/arm64' });
  expect(numbered.stdout).toMatch(/api:main-beef-104@sha256:.*ranks below main-beef-104 +main-c0de-98/s);
  expect(newest.json.tag).toBe('main-beef-104');
  expect([none.code, none.json.reason]).toEqual([1, 'WouldDowngrade']);
});

test("resolve takes the flags, the registries.conf and the credential sources of Image Updater's test", async ({
  site,
}) => {
  const host = site.sandbox.registries.basic;
  for (const tag of ['1.0.0', '1.1.0', '1.2.0', '2.0.0'])
    await site.push(`${site.image('api', 'basic')}:${tag}`, tag, { bare: true });
  await site.create(pullSecret('pull', host), {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'plain' },
    stringData: { login },
  });
  const [script, conf] = ['login.sh', 'registries.conf'].map((file) => join(site.folder, file));
  writeFileSync(script, `#!/bin/sh\necho '${login}'\n`, { mode: 0o755 });
  writeFileSync(
    conf,
    `registries:\n- {name: Own, prefix: registry.test, api_url: "http://${host}", credentials: "ext:${script}", defaultns: ${site.namespace}}`,
  );
  const tagWith = async (...args: string[]) => {
    const all = ['resolve', 'registry.test/api', '--registries-conf-path', conf, '-o', 'json', ...args];
    const { json } = await site.start(all, { env: { LOGIN: login } }).done;
    return json.cause ?? `${json.tag} by ${json.lookupLogin}`;
  };
  const results = await Promise.all([
    tagWith('--semver-constraint', '1.x', '--ignore-tags', '1.2.*', '--rate-limit', '50'),
    tagWith('--update-strategy', 'name', '--allow-tags', 'regexp:^1', '--credentials', 'env:LOGIN'),
    tagWith(
      '--update-strategy',
      'digest',
      '--semver-constraint',
      '1.0.0',
      '--credentials',
      `pullsecret:${site.namespace}/pull`,
    ),
    tagWith('--update-strategy', 'semver', '--credentials', `secret:${site.namespace}/plain#login`),
  ]);
  expect(results).toEqual([
    '1.1.0 by credential Own',
    ...['1.2.0', '1.0.0', '2.0.0'].map((tag) => `${tag} by credential of --credentials`),
  ]);
});

test('rollouts that share tags share their polls, outlast a changed password, and wait for no dead registry', async ({
  site,
}) => {
  const proxy = await registryProxy(site);
  using rotating = await memoryRegistry();
  using dead = await memoryRegistry();
  let password = 'first-password';
  [rotating.fault, dead.fault] = [wantsLogin(() => `user:${password}`), () => true];
  const secret = () => pullSecret('login', rotating.host, { username: 'user', password });
  const first = rotating.push('7', 'one');
  const shared = Array.from({ length: 10 }, (_, at) => [`app-${at}`, proxy.image(`api:t${at % 2}`)]);
  for (const tag of ['t0', 't1']) await site.push(site.image(`api:${tag}`), tag, { bare: true });
  await site.create(
    secret(),
    deployment('private', rotating.name, { ...idle, pod: { imagePullSecrets: [{ name: 'login' }] } }),
    imageRollout('private', { image: rotating.name, select: { order: 'numeric' } }, noPrePull),
    ...[...shared, ['dead', `${dead.name}:1`]].flatMap(([name, image]) => [
      deployment(name, image, idle),
      imageRollout(name, image, noPrePull),
    ]),
  );
  const config = join(site.folder, 'config.yaml');
  writeFileSync(config, JSON.stringify({ registries: [{ host: dead.host, timeout: '1h' }] }));
  const controller = await site.controller({ args: ['--config', config] });
  for (const [name] of [...shared, ['private']]) await site.statusOf(name, 'NoPods');
  expect(await site.imageOf('private')).toBe(`${rotating.name}:7@${first.digest}`);
  const [before, since] = [proxy.requests.length, Date.now()];

  password = 'second-password';
  const second = rotating.push('8', 'two');
  await site.statusOf('private', ({ conditions }) => conditions.some(({ reason }) => reason === 'RegistryDenied'));
  await site.patch('Secret', 'login', { stringData: secret().stringData });
  await until('the new tag', async () => (await site.imageOf('private')) === `${rotating.name}:8@${second.digest}`);

  await until('more polls', () => proxy.requests.length >= before + 4);
  const [polls, intervals] = [proxy.requests.slice(before), Math.ceil((Date.now() - since) / 1000)];
  expect(polls.length).toBeLessThanOrEqual(2 * intervals);
  expect(new Set(polls.map(({ method }) => method))).toEqual(new Set(['HEAD']));
  expect(dead.requests).toHaveLength(1);
  const published = JSON.stringify([await site.list('ImageRollout'), await site.list('Event'), controller.output]);
  expect(published).not.toMatch(/(first|second)-password/);
});

test('images that share layers can be pushed to one repository at once', async ({ site }) => {
  const versions = ['a', 'a', 'a', 'b', 'b', 'b', 'c', 'c', 'c'];
  // Uploads that overlap collide in about one round of six.
  for (let round = 0; round < 30; round++) {
    const push = (version, tag) => site.push(site.image(`api-${round}:${tag}`), version, { bare: true });
    const pushed = await Promise.all(versions.map(push));
    expect(new Set(pushed.map(({ digest }) => digest)).size).toBe(3);
  }
});
