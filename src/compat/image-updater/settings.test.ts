import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { messageFrom } from '../../adapters/writers/git/templates.ts';
import { updaterOptions } from './options.ts';
import { nativeFlags, settingsFrom, webhookSettings } from './settings.ts';

const given = (parts = {}) => ({ flags: {}, env: {}, configMap: {}, ...parts });

test('a flag beats its variable, and that its ConfigMap key', () => {
  const [flags, env, configMap] = [{ interval: '1s' }, { IMAGE_UPDATER_INTERVAL: '2s' }, { interval: '3s' }];
  const sources = [
    { flags, env, configMap },
    { env, configMap },
    { env: { IMAGE_UPDATER_INTERVAL: '' }, configMap },
    {},
  ];
  expect(sources.map((parts) => settingsFrom(given(parts)).defaults.interval)).toEqual(['1s', '2s', '3s', '2m']);
});

test.each([
  [{}, 'serve'],
  [{ once: true }, 'once'],
  [{ interval: '0' }, 'once'],
  [{ dryRun: true, once: true }, 'dry-run'],
  [{ dryRun: 'false' }, 'serve'],
])('%j means %s', (flags, mode) => expect(settingsFrom(given({ flags })).mode).toBe(mode));

test("commits keep Image Updater's author and subject", () => {
  const { author, message } = settingsFrom(given()).defaults.commit;
  const changes = [{ name: 'web', from: 'ghcr.io/shop/web:1', to: 'ghcr.io/shop/web:2' }];
  expect(author).toEqual({ name: 'argocd-image-updater', email: 'noreply@argoproj.io' });
  expect(messageFrom(message, { subject: { name: 'shop' }, changes })).toBe(
    'build: automatic update of shop\n\nshop/web: 1 -> 2',
  );
});

test.each([
  [{ selector: 'owner=landfall' }, true],
  [{ selector: 'owner=landfall', matchApplicationLabel: 'tier' }, false],
  [{ matchApplicationName: ['db', 'sh*'] }, true],
  [{ matchApplicationName: ['db'] }, false],
  [{ watchNamespaces: '*' }, true],
  [{ watchNamespaces: 'team, argocd' }, true],
  [{ applicationNamespace: 'team' }, false],
])('with %j, serving the Application is %s', (flags, isServed) => {
  const metadata = { name: 'shop', namespace: 'argocd', labels: { owner: 'landfall' } };
  expect(settingsFrom(given({ flags })).serves({ metadata })).toBe(isServed);
});

test.each([
  [{ env: { IMAGE_UPDATER_INTERVAL: '120' } }, /"120" is no value for IMAGE_UPDATER_INTERVAL/],
  [{ configMap: { 'kube.events': 'yes' } }, /the ConfigMap key kube.events/],
  [{ configMap: { 'git.commit-message-template': '{{ .Nope }}' } }, /Nope/],
])('refuses %j', (parts, cause) => expect(() => settingsFrom(given(parts))).toThrow(cause));

test('what has no effect is named, and a secret is not repeated', () => {
  const { unsupported } = settingsFrom(
    given({
      flags: { metricsSecure: 'false', gitCommitMethod: 'api' },
      env: { ARGOCD_TOKEN: 'hunter2', APPLICATIONS_API: 'kubernetes' },
      configMap: { intervall: '1m' },
    }),
  );
  expect(unsupported.map(({ setting }) => setting)).toEqual([
    '--git-commit-method',
    'ARGOCD_TOKEN',
    'the ConfigMap key intervall',
  ]);
  expect(JSON.stringify(unsupported)).not.toContain('hunter2');
});

test("flags that Landfall has under other names become Landfall's", () => {
  const flags = {
    logLevel: 'info',
    loglevel: 'TRACE',
    leaderElection: 'false',
    metricsBindAddress: '0',
    healthPort: '8080',
  };
  expect(nativeFlags(given({ flags }))).toEqual({ logLevel: 'debug', leaderElect: false, healthAddress: ':8080' });
});

test('only senders with a secret are served, unless secrets are not required', () => {
  const stored = { data: { 'webhook.harbor-secret': btoa('stored\n'), 'webhook.docker-secret': btoa('beaten') } };
  const env = { DOCKER_WEBHOOK_SECRET: 'hub', ALIYUN_ACR_WEBHOOK_SECRET: 'ali' };
  expect(webhookSettings(given({ env }), stored)).toMatchObject({
    ...{ address: ':8082', selfSigned: true, minVersion: '1.3' },
    receivers: [
      { type: 'dockerhub', secret: 'hub' },
      { type: 'harbor', secret: 'stored' },
      { type: 'aliyun', secret: 'ali' },
    ],
  });
  const open = webhookSettings(given({ env, configMap: { 'webhook.require-secret': 'false', 'disable-tls': 'true' } }));
  expect([open.selfSigned, open.receivers.filter(({ unauthenticated }) => unauthenticated).length]).toEqual([
    undefined,
    5,
  ]);
});

test('the migration page names every setting', () => {
  const page = readFileSync(new URL('../../../docs/other-tools/image-updater.md', import.meta.url), 'utf8');
  const names = updaterOptions
    .filter(({ flag }) => !flag.endsWith('-webhook-secret'))
    .flatMap(({ flag, variable, key }) => [`--${flag}`, variable ?? [], key ?? []].flat());
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
