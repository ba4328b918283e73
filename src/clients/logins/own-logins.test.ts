import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lookups, problemIn, scratch, setEnv, skipTime } from '../../../test/support/lookups.ts';
import { memoryRegistry, wantsLogin } from '../../../test/support/memory-registry.ts';
import { hour, second } from '../../base/duration.ts';

async function privateRegistry() {
  const registry = await memoryRegistry();
  const state = { password: 'first-password', ...registry.push('1') };
  registry.fault = wantsLogin(() => `user:${state.password}`);
  return Object.assign(registry, { state, ask: (lookup) => lookup.digestOf(registry.repository, '1') });
}

/** A script that prints what is in a file, and counts its runs. */
function loginScript(output = 'user:first-password') {
  const { folder, write } = scratch();
  write('output', output);
  const path = write('login', `#!/bin/sh\necho >> ${folder}/runs\ncat ${folder}/output\n`);
  const runs = () => (existsSync(`${folder}/runs`) ? readFileSync(`${folder}/runs`).length : 0);
  return { folder, write, path, runs };
}

test("the administrator's credential serves its hosts and namespaces alone, and the cache tells others nothing", async () => {
  using registry = await privateRegistry();
  using other = await privateRegistry();
  setEnv({ LOGIN: 'user:first-password' });
  const credential = { name: 'robot', hosts: [`${registry.host}/shop`], namespaces: ['shop-*'], env: 'LOGIN' };
  const { lookup } = lookups({ credentials: [credential] });
  const [inside, outside] = ['shop-a', 'bank'].map((namespace) => lookup({ namespace, maxAgeMs: hour }));
  const questions = [
    (asker) => registry.ask(asker),
    (asker) => asker.tagsOf(registry.repository),
    (asker) => asker.manifestOf(registry.repository, registry.state.digest),
    (asker) => asker.imageConfig(registry.repository, registry.state.config),
    (asker) => asker.confirm(registry.repository, registry.state.digest),
  ];
  for (const question of questions) {
    await question(inside);
    expect(await problemIn(question(outside))).toMatchObject({ reason: 'RegistryDenied' });
  }
  expect(inside.loginUsed).toBe('credential robot');
  expect(await problemIn(other.ask(inside))).toMatchObject({ reason: 'RegistryDenied' });
  expect(other.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  expect(await problemIn(inside.digestOf({ ...registry.repository, repository: 'shop-b/api' }, '1'))).toMatchObject({
    reason: 'RegistryDenied',
  });
  const byName = lookup({ namespace: 'bank', credentials: { name: 'robot' } });
  expect(await problemIn(registry.ask(byName))).toMatchObject({ reason: 'Forbidden' });
});

test('a Secret of the same name and user in another namespace shares no answer', async () => {
  using registry = await privateRegistry();
  const { lookup, secrets } = lookups();
  secrets.set('shop/login', { key: 'user:first-password' }).set('bank/login', { key: 'user:guess' });
  const ask = (namespace) =>
    registry.ask(lookup({ namespace, maxAgeMs: hour, credentials: { secretRef: { name: 'login', key: 'key' } } }));
  expect(await ask('shop')).toBe(registry.state.digest);
  expect((await problemIn(ask('bank'))).cause).toContain('Tried: Secret login and no login');
  expect((await problemIn(ask('other'))).cause).toBe('Secret login gives no login: it does not exist.');
});

test('a rollout names a program or a variable only where the administrator allows it', async () => {
  using registry = await privateRegistry();
  const { folder, path, runs } = loginScript();
  setEnv({ LOGIN: 'user:first-password' });
  const ask = (allowCredentials, credentials) => registry.ask(lookups({ allowCredentials }).lookup({ credentials }));
  const both = { scripts: [folder], env: ['LOG*'] };
  for (const [allowed, credentials, words] of [
    [undefined, { script: path }, 'allowCredentials.scripts'],
    [undefined, { env: 'LOGIN' }, 'allowCredentials.env'],
    [{ scripts: [`${folder}/safe`] }, { script: `${folder}/safe/../login` }, 'allowCredentials.scripts'],
    [{ scripts: [`${folder}/log`] }, { script: path }, 'allowCredentials.scripts'],
    [{ ...both, namespaces: ['bank'] }, { script: path }, 'shop to allowCredentials.namespaces'],
    [{ ...both, hosts: ['*.example.com'] }, { env: 'LOGIN' }, 'allowCredentials.hosts'],
  ]) {
    expect(await problemIn(ask(allowed, credentials))).toMatchObject({
      reason: 'Forbidden',
      fix: expect.stringContaining(words),
    });
  }
  expect([runs(), registry.requests.length]).toEqual([0, 0]);
  for (const credentials of [{ script: path }, { env: 'LOGIN' }])
    expect(await ask(both, credentials)).toBe(registry.state.digest);
});

test("a tenant's Secret cannot name a helper, and the controller has no use for its user's Docker config", async () => {
  using registry = await privateRegistry();
  const { folder, write, path, runs } = loginScript();
  write('docker-credential-test', readFileSync(path, 'utf8'));
  write('config.json', { auths: { [registry.host]: { auth: btoa('user:first-password') } } });
  setEnv({ PATH: `${folder}:${process.env.PATH}`, DOCKER_CONFIG: folder });
  const { lookup, secrets } = lookups();
  const auths = { [registry.host]: { auth: btoa('user:guess') } };
  secrets.set('shop/login', { '.dockerconfigjson': JSON.stringify({ auths, credsStore: 'test' }) });
  expect(await problemIn(registry.ask(lookup({ credentials: { secretRef: { name: 'login' } } })))).toMatchObject({
    reason: 'RegistryDenied',
  });
  expect(runs()).toBe(0);
});

test('a script runs once for each expiry, however many ask, and again when its login stops working', async () => {
  using registry = await privateRegistry();
  const { folder, write, path, runs } = loginScript('user:first-password\n');
  const credential = { name: 'ecr', hosts: [registry.host], namespaces: ['*'], script: path, expires: '10h' };
  const { lookup } = lookups({ credentials: [credential], allowCredentials: { scripts: [folder] } });
  const askers = [{}, { namespace: 'bank' }, { credentials: { script: path } }];
  const poll = () => Promise.all([...askers, ...askers].map((asker) => registry.ask(lookup(asker))));
  const runsAfter = async (hours: number) => {
    skipTime(hours * hour);
    await poll();
    return runs();
  };
  expect([await runsAfter(0), await runsAfter(9), await runsAfter(2), await runsAfter(1)]).toEqual([1, 1, 2, 2]);
  registry.state.password = 'second-password';
  write('output', 'user:second-password');
  expect(await runsAfter(0)).toBe(3);
});

test.each([
  ['echo the-secret; exit 3', 'exited with 3'],
  ['echo the-secret', 'a line with no colon'],
  ['echo Logging in; echo user:the-secret', '2 lines'],
  [`echo '{"password":"the-secret"}'`, 'JSON'],
  ['true', 'nothing'],
])('a script that does `%s` is described, and never quoted', async (body, words) => {
  using registry = await privateRegistry();
  const script = scratch().write('login', `#!/bin/sh\n${body}\n`);
  const { lookup } = lookups({ credentials: [{ name: 'ecr', hosts: ['*'], namespaces: ['*'], script }] });
  const { cause } = await problemIn(registry.ask(lookup()));
  expect(cause).toContain(words);
  expect(cause).not.toContain('the-secret');
});

test('a file that is replaced is read again once the old login is refused', async () => {
  using registry = await privateRegistry();
  const { write } = scratch();
  const file = write('login', '\uFEFFuser:first-password \r\n \r\n');
  const { lookup } = lookups({ credentials: [{ name: 'file', hosts: ['*'], namespaces: ['*'], file }] });
  await registry.ask(lookup());
  registry.state.password = 'second-password';
  write('login', 'user:second-password');
  skipTime(second);
  expect(await registry.ask(lookup())).toBe(registry.state.digest);
});

test.each([
  ['credsStore', () => ({ credsStore: 'test' }), 'docker-credential-test'],
  ['credHelpers', (host) => ({ credsStore: 'absent', credHelpers: { [host]: 'test' } }), 'docker-credential-test'],
  [
    'auths, past a missing helper',
    (host) => ({
      credsStore: 'absent',
      auths: { [`https://${host}/v2/`]: { username: 'user', password: 'first-password' } },
    }),
    "Docker's config",
  ],
])("a person's login is found through %s", async (_how, config, label) => {
  using registry = await privateRegistry();
  const { folder, write } = scratch();
  const answer = JSON.stringify({ Username: 'user', Secret: 'first-password' });
  write('docker-credential-test', `#!/bin/sh\n[ "$1 $(cat)" = 'get ${registry.host}' ] && echo '${answer}'\n`);
  write('config.json', config(registry.host));
  setEnv({ PATH: `${folder}:${process.env.PATH}`, DOCKER_CONFIG: folder, REGISTRY_AUTH_FILE: `${folder}/none` });
  const lookup = lookups({}, { actor: 'person' }).lookup();
  expect([await registry.ask(lookup), lookup.loginUsed]).toEqual([registry.state.digest, label]);
});
