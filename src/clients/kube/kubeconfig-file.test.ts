import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { withValue } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { connectionFromText } from './kubeconfig.ts';
import { parseKubeconfig } from './kubeconfig-file.ts';

const seeded = { seed: 15, numRuns: 400 };
const secret = 'hunter2';
const kubeconfig = (user = {}, cluster = {}) => ({
  'current-context': 'dev',
  clusters: [{ name: 'c', cluster: { server: 'https://cluster.test', ...cluster } }],
  users: [{ name: 'u', user: { token: secret, ...user } }],
  contexts: [{ name: 'dev', context: { cluster: 'c', user: 'u' } }],
});
afterEach(() => vi.unstubAllEnvs());

async function expectConnectionOrRefusal(text: string) {
  const outcome = await connectionFromText(text, 'Secret shop/remote').catch((error) => error);
  if (!(outcome instanceof Error)) return void expect(outcome.server).toMatch(/^https?:\/\/[^@]+$/);
  expect(outcome).toBeInstanceOf(Refusal);
  expect(outcome.problem).toEqual({
    reason: 'ClusterUnreachable',
    cause: expect.stringMatching(/^\P{Cc}{10,1000}$/u),
    fix: expect.stringMatching(/^\P{Cc}{10,1500}$/u),
  });
  expect(JSON.stringify(outcome.problem)).not.toContain(secret);
}

test('whatever a YAML 1.1 or a JSON writer wrote is read back', async () => {
  const word = fc.oneof(
    fc.constantFrom('no', 'On', '1e3', '0x1f', '12:30', '2024-01-01', '~', '*a'),
    fc.string({ minLength: 1 }),
  );
  const user = fc.record({ token: word, as: word, 'as-groups': fc.array(word, { minLength: 1 }) });
  await fc.assert(
    fc.asyncProperty(user, fc.boolean(), async (fields, isJson) => {
      const text = isJson ? JSON.stringify(kubeconfig(fields)) : stringify(kubeconfig(fields), { version: '1.1' });
      expect((await parseKubeconfig(text, 'config')).user).toEqual([{ ...fields, name: 'u', file: 'config' }]);
    }),
    seeded,
  );
});

test('any value in any field gives a connection, or a refusal that quotes no secret', async () => {
  const within = (section: string, fields: string) =>
    fields.split(' ').map((field) => [`${section}s`, 0, section, field]);
  const paths = [
    ...within(
      'cluster',
      'server tls-server-name certificate-authority-data insecure-skip-tls-verify proxy-url extensions',
    ),
    ...within(
      'user',
      'token password client-certificate-data client-key-data as as-groups as-user-extra exec auth-provider',
    ),
    ...[['kind'], ['users'], ['users', 0], ['users', 0, 'user'], ['clusters', 1], ['contexts', 0, 'context']],
  ];
  const values = [
    secret,
    `${secret}\n`,
    [secret],
    { [secret]: 1 },
    btoa(secret),
    `https://me:${secret}@[`,
    `//:${secret}@a`,
  ];
  const change = fc.tuple(
    fc.constantFrom(...paths),
    fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(...values)),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 3 }), (changes) =>
      expectConnectionOrRefusal(
        JSON.stringify(changes.reduce((all, [path, value]) => withValue(all, path, value), kubeconfig())),
      ),
    ),
    { ...seeded, numRuns: 1500 },
  );
});

test('so does any slip of the keyboard', async () => {
  const typed = fc.constantFrom('', ...'\n\t :-[]{}"\'#|>%@,?\0', '*a', '&a ', '!!binary ', '!x ', '<<: ', '\n---\n');
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fc.nat(300), fc.nat(3), typed), { minLength: 1, maxLength: 4 }), (slips) =>
      expectConnectionOrRefusal(
        slips.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), stringify(kubeconfig())),
      ),
    ),
    seeded,
  );
});

const doubled = Array.from({ length: 40 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`);

test.each([
  ['aliases that double', ['a0: &a0 x', ...doubled].join('\n'), /not valid YAML/],
  ['an alias of itself', 'users: &a [*a]', /not valid YAML/],
  ['deep nesting', '['.repeat(4000), /not valid YAML/],
  ['a dense list', `a: [${'1,'.repeat(100_000)}]`, /too large/],
  ['a fault at each step', `a: ${'"" '.repeat(100_000)}`, /too large/],
  ['a wrong escape at each step', `a: "${'\\q'.repeat(100_000)}"`, /too large/],
  ['a long text', `a: ${'x'.repeat(2 ** 20)}`, /too large/],
])("a tenant's kubeconfig with %s is refused", async (_what, text, cause) => {
  await expect(connectionFromText(text, 'Secret shop/remote')).rejects.toThrow(cause);
});

test.each([
  [{ tokenFile: '/token' }, {}],
  [{ 'client-certificate': '/cert' }, {}],
  [{ 'client-key': '/key' }, {}],
  [{ exec: { command: 'id' } }, {}],
  [{ 'auth-provider': { name: 'oidc' } }, {}],
  [{}, { 'certificate-authority': '/ca' }],
  [{}, { 'proxy-url': 'socks5://proxy' }],
])("a tenant's kubeconfig names no file, program or other host: %j %j", async (user, cluster) => {
  const [field] = Object.keys({ ...user, ...cluster });
  await expect(connectionFromText(stringify(kubeconfig(user, cluster)), 'Secret shop/remote')).rejects.toThrow(
    `has ${field}, which is not used from a Secret`,
  );
});

test("a tenant's kubeconfig gets nothing of the pod's own", async () => {
  for (const name of ['KUBERNETES_SERVICE_HOST', 'KUBERNETES_MASTER', 'POD_NAMESPACE']) vi.stubEnv(name, 'own');
  await expect(connectionFromText('{}', 'Secret shop/remote')).rejects.toThrow('no current context');
  const { namespace, login } = await connectionFromText(stringify(kubeconfig({ token: '' })), 'Secret shop/remote');
  expect([namespace, await login.credential()]).toEqual(['default', {}]);
});

test.each([
  ['no current context', stringify({ ...kubeconfig(), 'current-context': '' }), /set current-context to one of dev/],
  ['a context that it lacks', stringify({ ...kubeconfig(), 'current-context': 'x' }), /current-context to one of dev/],
  ['base64 twice', Buffer.from(stringify(kubeconfig())).toString('base64'), /Store the file as it is/],
  ['only a token', secret, /Put a kubeconfig/],
  ['a redacted token', stringify(kubeconfig({ token: 'REDACTED' })), /--flatten$/],
  ['a CA in a file', stringify(kubeconfig({}, { 'certificate-authority': 'ca.crt' })), /Embed .*--flatten$/],
  ['groups and no user', stringify(kubeconfig({ 'as-groups': ['a'] })), /Set as/],
])('the fix for a Secret with %s names it, and no flag', async (_what, text, fix) => {
  const { problem } = await connectionFromText(text, 'Secret shop/remote').catch((error) => error);
  expect(problem.fix).toMatch(fix);
  for (const part of [problem.cause, problem.fix]) expect(part).toContain('Secret shop/remote');
  expect(problem.fix).not.toMatch(/KUBECONFIG|--context|--kubeconfig|--as/);
});

test('a user that the current context does not use may have a plugin', async () => {
  const file = kubeconfig();
  const users = [{ name: 'person', user: { exec: { command: 'login' } } }, ...file.users];
  const { login } = await connectionFromText(stringify({ ...file, users }), 'Secret shop/remote');
  expect(await login.credential()).toEqual({ authorization: `Bearer ${secret}` });
});
