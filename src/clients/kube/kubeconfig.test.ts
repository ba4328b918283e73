import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { configuredConnection, loadConnection } from './kubeconfig.ts';

const folder = mkdtempSync(join(tmpdir(), 'landfall-kubeconfig-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

function file(name, content) {
  writeFileSync(join(folder, name), content, { mode: 0o755 });
  return join(folder, name);
}

const config = (user, server = 'https://127.0.0.1:1') => `
current-context: dev
clusters: [{name: c, cluster: {server: "${server}"}}]
contexts: [{name: dev, context: {cluster: c, user: u, namespace: shop}}]
users: [{name: u, user: ${JSON.stringify(user)}}]`;

test('of several files the first wins, and a path is relative to its file', async () => {
  file('token', 'secret\n');
  const paths = [
    join(folder, 'absent'),
    file('a', config({ tokenFile: 'token' })),
    file('b', config({ token: 'other' }, 'https://127.0.0.1:2')),
  ];
  vi.stubEnv('KUBECONFIG', paths.join(delimiter));
  const { server, namespace, login } = await loadConnection();
  expect([server, namespace, (await login.credential()).authorization]).toEqual([
    'https://127.0.0.1:1',
    'shop',
    'Bearer secret',
  ]);
});

test('a login plugin runs once for many callers, and again when its token is refused', async () => {
  file('plugin', `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> ${folder}/runs\necho '{"status":{"token":"issued"}}'`);
  const { login } = await loadConnection({
    kubeconfig: file(
      'c',
      config({
        exec: { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', interactiveMode: 'Never' },
      }),
    ),
  });
  const [credential] = await Promise.all([login.credential(), login.credential(), login.credential()]);
  expect(credential.authorization).toBe('Bearer issued');
  login.drop(credential);
  await login.credential();
  expect(readFileSync(join(folder, 'runs'), 'utf8').match(/ExecCredential/g)).toHaveLength(2);
});

test('a missing or broken kubeconfig is named, and its content is not', async () => {
  vi.stubEnv('KUBECONFIG', join(folder, 'absent'));
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
  await expect(loadConnection()).rejects.toThrow(/no kubeconfig at .*absent/);
  await expect(loadConnection({ kubeconfig: file('d', 'users: [{token: hunter2') })).rejects.toThrow(
    /^(?!.*hunter2).*not valid YAML/,
  );
  await expect(loadConnection({ kubeconfig: file('e', config({})), context: 'dew' })).rejects.toThrow(
    'Did you mean dev?',
  );
});

test.each([
  ['is missing', () => ({ kubeconfig: join(folder, 'absent') }), /^Put a kubeconfig/],
  ['lacks the context', () => ({ kubeconfig: file('f', config({})), context: 'x' }), /entry's context to one of dev/],
  ['has no token file', () => ({ kubeconfig: file('g', config({ tokenFile: 'absent' })) }), /needs no person/],
])('the fix for a configured kubeconfig that %s names it', async (_what, entryOf, fix) => {
  const entry = entryOf();
  const { problem } = await configuredConnection(entry, 'cluster staging', {})
    .then(({ login }) => login.credential())
    .catch((error) => error);
  expect(problem.fix).toMatch(fix);
  expect(problem.fix).toContain(`${entry.kubeconfig} (cluster staging`);
});
