import { createPrivateKey } from 'node:crypto';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { leaf } from '../certificates.ts';
import { answer, intermediate, page, root, stranger } from './company.ts';
import { base64, plain, plainServer, type Row, server } from './row.ts';

const alice = leaf('alice', { issuer: root });
const rsa = leaf('alice', { issuer: root, keyType: 'rsa' });
const asData = ({ chain, key }) => ({ 'client-certificate-data': base64(chain), 'client-key-data': base64(key) });
const keyAs = ({ key }, type, more = {}) => createPrivateKey(key).export({ type, format: 'pem', ...more });
const asAlice = { login: undefined, certificate: 'alice' };
const token = { token: 'secret' };
const curve = '-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n';

const [v1, v1beta1] = ['v1', 'v1beta1'].map((version) => `client.authentication.k8s.io/${version}`);
const reply = (status, apiVersion = v1) => JSON.stringify({ apiVersion, kind: 'ExecCredential', status });

/** The plugin notes what it was told, runs `script`, and prints the reply with the number of its run for `RUN`. */
function plugin({ exec = {}, user = {}, script = '', prints = reply(token) } = {}) {
  const lines = ['#!/bin/sh', 'printf "%s\\n" "$KUBERNETES_EXEC_INFO" >> runs', script];
  return {
    user: { ...user, exec: { apiVersion: v1, command: './plugin', interactiveMode: 'IfAvailable', ...exec } },
    files: { '.kube/plugin': [...lines, 'sed "s/RUN/$(wc -l < runs)/" reply'].join('\n'), reply: prints },
  };
}
const runs = (read) => read('runs').trim().split('\n');
const told = (read) => ({ told: JSON.parse(runs(read)[0]) });
const info = (spec, apiVersion = v1) => ({ told: { apiVersion, kind: 'ExecCredential', spec } });
const deviceCode = `echo 'Enter the code ABCD-1234' >&2
for try in $(seq 600); do [ -e confirmed ] || sleep 0.05; done; [ -e confirmed ] || exit 1`;
/** The second page says whether it was asked for with the login of the first. */
function byPage(response, { url, login }) {
  const before = url.searchParams.get('continue');
  return answer(response, 200, before ? page([before === login ? 'same-login' : 'new-login']) : page([], login));
}

const jwt = (exp: number) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.c2ln`;
const [expired, fresh] = [jwt(1_000_000_000), jwt(4_000_000_000)];
const issuer = {
  'idp-issuer-url': 'https://login.company.test',
  'idp-certificate-authority-data': base64(root.cert),
  'client-id': 'kube',
  'client-secret': 'p@ss',
};
const oidc = (config = {}) => ({
  user: {
    'auth-provider': { name: 'oidc', config: { ...issuer, 'id-token': expired, 'refresh-token': 'one', ...config } },
  },
  issue: () => [200, { access_token: 'unused', token_type: 'bearer', id_token: fresh, refresh_token: 'two' }],
});
const grant = { grant_type: 'refresh_token', refresh_token: 'one' };
const refreshed = { login: `Bearer ${fresh}`, refresh: { ...grant, login: 'Basic kube:p%40ss' } };
const saved = (read) => ({ saved: parse(read('.kube/config')).users[0].user['auth-provider'].config });

export const loginRows: Row[] = [
  { name: 'a token file', user: { tokenFile: 'token' }, files: { '.kube/token': ' secret\r\n' } },
  {
    name: 'a token file beats a token',
    user: { token: 'old', tokenFile: 'token' },
    files: { '.kube/token': 'secret' },
  },
  { name: 'a token stands in for a missing token file', user: { ...token, tokenFile: 'absent' } },
  { name: 'a missing token file', user: { tokenFile: 'absent' }, fails: [/no such file/, /token file cannot be read/] },
  {
    name: 'an empty token file',
    user: { tokenFile: 't' },
    files: { '.kube/t': '\n' },
    fails: [/invalid header/, /empty/],
  },
  { name: 'a token with a line break', user: { token: 'secret\n' }, fails: [/invalid header/, /line break/] },
  { name: '--token', user: { token: 'old' }, flags: ['--token', 'secret'] },
  {
    name: '--token with a token file',
    user: { tokenFile: 'token' },
    files: { '.kube/token': 'secret' },
    flags: ['--token', 'given'],
    landfall: { why: 'as someone else than was asked for', sees: { login: 'Bearer given' } },
  },
  { name: 'a password', user: { username: 'josé', password: 'a:b' }, sees: { login: 'Basic josé:a:b' } },
  { name: 'a user with no password', user: { username: 'me' }, sees: { login: 'Basic me:' } },
  { name: '--username', user: {}, flags: ['--username=me', '--password=it'], sees: { login: 'Basic me:it' } },
  {
    name: 'a token and a password',
    user: { ...token, username: 'me' },
    fails: [/more than one/, /token and username/],
  },
  {
    name: "a password in the server's URL",
    cluster: { server: server.replace('//', '//me:p%40ss@') },
    sees: { login: 'Basic me:p@ss' },
  },
  {
    name: 'no login',
    user: {},
    fails: [/EOF/, /./],
    landfall: { why: 'may be a script', sees: { login: undefined } },
  },
  { name: 'no token goes to an http server', cluster: { server: plainServer }, sees: plain },
  { name: 'nor does --token', user: {}, flags: ['--server', plainServer, '--token=secret'], sees: plain },
  {
    name: 'nor is a plugin run for it',
    ...plugin({ script: 'exit 1' }),
    cluster: { server: plainServer },
    sees: plain,
  },

  { name: 'as', user: { ...token, as: 'josé' }, sees: { as: { user: ['josé'] } } },
  {
    name: 'as-uid and as-groups',
    user: { ...token, as: 'bob', 'as-uid': '7', 'as-groups': ['dev', 'a, b'] },
    sees: { as: { user: ['bob'], uid: ['7'], group: ['dev', 'a, b'] } },
  },
  {
    name: 'as-user-extra',
    user: { ...token, as: 'bob', 'as-user-extra': { 'acme.com/pro ject%': ['a', 'b'], "(it's)": ['c'] } },
    sees: { as: { user: ['bob'], 'extra-acme.com%2fpro%20ject%25': ['a', 'b'], "extra-%28it's%29": ['c'] } },
  },
  {
    name: 'as-groups alone',
    user: { ...token, 'as-groups': ['dev'] },
    fails: [/without impersonating/, /no user to act as/],
  },
  {
    name: 'as, with an http server',
    cluster: { server: plainServer },
    user: { as: 'bob' },
    sees: { ...plain, as: { user: ['bob'] } },
  },
  {
    name: '--as, --as-uid and --as-group',
    user: { ...token, as: 'bob', 'as-groups': ['old'] },
    flags: ['--as', 'eve', '--as-uid=8', '--as-group', 'a,b', '--as-group', 'c'],
    sees: { as: { user: ['eve'], uid: ['8'], group: ['a,b', 'c'] } },
  },

  { name: 'a certificate as data', user: asData(alice), sees: asAlice },
  {
    name: 'a certificate and its key in one file',
    user: { 'client-certificate': 'me.pem', 'client-key': 'me.pem' },
    files: { '.kube/me.pem': `Bag Attributes\n${alice.key}${alice.cert}`.replaceAll('\n', '\r\n') },
    sees: asAlice,
  },
  {
    name: '--client-certificate and --client-key',
    user: {},
    files: { cert: alice.cert, key: alice.key },
    flags: ['--client-certificate', 'cert', '--client-key', 'key'],
    sees: asAlice,
  },
  { name: 'a certificate with its intermediate', user: asData(leaf('alice', { issuer: intermediate })), sees: asAlice },
  { name: 'an RSA key in PKCS #1', user: asData({ ...rsa, key: keyAs(rsa, 'pkcs1') }), sees: asAlice },
  { name: 'an EC key after its curve', user: asData({ ...alice, key: curve + keyAs(alice, 'sec1') }), sees: asAlice },
  { name: 'an Ed25519 key', user: asData(leaf('alice', { issuer: root, keyType: 'ed25519' })), sees: asAlice },
  {
    name: 'an encrypted key',
    user: asData({ ...alice, key: keyAs(alice, 'pkcs8', { cipher: 'aes-128-cbc', passphrase: 'word' }) }),
    fails: [/private key/, /key is encrypted/],
  },
  {
    name: "another certificate's key",
    user: asData({ ...alice, key: rsa.key }),
    fails: [/does not match/, /not the key of/],
  },
  {
    name: 'a certificate with no key',
    user: { 'client-certificate-data': base64(alice.cert) },
    fails: [/must be specified/, /no client-key/],
  },
  {
    name: 'a certificate as a file and as data',
    user: { ...asData(alice), 'client-certificate': 'config' },
    fails: [/both specified/, /both client-certificate and client-certificate-data/],
  },
  { name: 'a key with no certificate', user: { ...token, 'client-key': 'absent' } },
  { name: 'a certificate and a token', user: { ...asData(alice), ...token }, sees: { certificate: 'alice' } },

  { name: 'a plugin', ...plugin(), also: told, sees: info({ interactive: false }) },
  {
    name: 'a v1beta1 plugin',
    ...plugin({ exec: { apiVersion: v1beta1, interactiveMode: undefined }, prints: reply(token, v1beta1) }),
    also: told,
    sees: info({ interactive: false }, v1beta1),
  },
  {
    name: 'a plugin on PATH, with arguments and variables',
    ...plugin({
      exec: {
        command: 'sh',
        args: ['.kube/plugin', 'a b', ''],
        env: [{ name: 'OWN', value: 'new' }, { name: 'EMPTY' }],
      },
      script: 'echo "$# $1 $OWN $KEPT [$EMPTY]" > got',
    }),
    env: { OWN: 'old', KEPT: 'kept', EMPTY: 'full' },
    also: (read) => ({ got: read('got') }),
    sees: { got: '2 a b new kept []\n' },
  },
  {
    name: "a PATH in the plugin's variables does not find it",
    ...plugin({ exec: { command: 'cat', args: ['reply'], env: [{ name: 'PATH', value: '/nonexistent' }] } }),
  },
  {
    name: 'provideClusterInfo',
    ...plugin({ exec: { provideClusterInfo: true } }),
    cluster: {
      'tls-server-name': 'kubernetes',
      'proxy-url': 'http://proxy.company.test:3128',
      'disable-compression': true,
      extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'dev', tries: 2 } }],
    },
    also: told,
    sees: {
      ...{ sni: 'kubernetes', gzip: false, proxy: 'http api.company.test:6443' },
      ...info({
        interactive: false,
        cluster: {
          server,
          'tls-server-name': 'kubernetes',
          'certificate-authority-data': base64(root.cert),
          'proxy-url': 'http://proxy.company.test:3128',
          'disable-compression': true,
          config: { audience: 'dev', tries: 2 },
        },
      }),
    },
  },
  {
    name: "a plugin's certificate",
    ...plugin({ prints: reply({ clientCertificateData: alice.cert, clientKeyData: alice.key }) }),
    sees: asAlice,
  },
  {
    name: "a plugin's certificate with no key",
    ...plugin({ prints: reply({ clientCertificateData: alice.cert }) }),
    fails: [/not both/, /certificate or a key without the other/],
  },
  { name: 'a plugin, and as', ...plugin({ user: { as: 'bob' } }), sees: { as: { user: ['bob'] } } },
  { name: 'a token beats a plugin', ...plugin({ script: 'exit 1' }), flags: ['--token=secret'] },
  { name: 'a certificate beats a plugin', ...plugin({ script: 'exit 1', user: asData(alice) }), sees: asAlice },
  {
    name: 'a password beats a plugin',
    ...plugin({ script: 'exit 1', user: { username: 'me', password: 'it' } }),
    sees: { login: 'Basic me:it' },
  },
  {
    name: 'a plugin runs once while its token lasts',
    ...plugin({ prints: reply({ token: 'RUN', expirationTimestamp: '2099-01-01T00:00:00+02:00' }) }),
    respond: byPage,
    sees: { login: expect.any(String), listed: ['same-login'] },
  },
  {
    name: 'a plugin runs again when its token has expired',
    ...plugin({ prints: reply({ token: 'RUN', expirationTimestamp: '2020-01-01T00:00:00Z' }) }),
    respond: byPage,
    sees: { login: expect.any(String), listed: ['new-login'] },
  },
  {
    name: 'a plugin runs again when its token is refused',
    ...plugin({ prints: reply({ token: 'RUN' }) }),
    refusesLogin: 'Bearer 1',
    sees: { login: 'Bearer 2' },
  },
  { name: 'a device code shows while the plugin waits', ...plugin({ script: deviceCode }) },
  {
    name: 'a device code shows in a terminal',
    ...plugin({ script: `[ -t 0 ] && [ -t 2 ] || exit 1\n${deviceCode}`, exec: { interactiveMode: 'Always' } }),
    terminal: true,
    also: told,
    sees: info({ interactive: true }),
  },
  {
    name: 'interactiveMode Never, in a terminal',
    ...plugin({ script: `[ -t 0 ] && exit 1\n${deviceCode}`, exec: { interactiveMode: 'Never' } }),
    terminal: true,
    also: told,
    sees: info({ interactive: false }),
  },
  {
    name: 'interactiveMode Always, with no terminal',
    ...plugin({ exec: { interactiveMode: 'Always' } }),
    fails: [/not a terminal/, /needs a terminal/],
  },
  {
    name: 'a v1 plugin with no interactiveMode',
    ...plugin({ exec: { interactiveMode: undefined } }),
    fails: [/interactiveMode must be/, /interactiveMode/],
  },
  {
    name: 'a missing plugin',
    ...plugin({ exec: { command: 'absent', installHint: 'Run:\n  brew install it' } }),
    fails: [/brew install it/, /brew install it/],
  },
  {
    name: 'a plugin that fails',
    ...plugin({ script: 'echo session expired >&2; exit 3' }),
    fails: [/session expired/, /failed: session expired/],
  },
  {
    name: 'a v1alpha1 plugin',
    ...plugin({ exec: { apiVersion: v1.replace('v1', 'v1alpha1') } }),
    fails: [/invalid apiVersion/, /v1beta1/],
  },
  {
    name: 'a plugin that answers in another version',
    ...plugin({ prints: reply(token, v1beta1) }),
    fails: [/plugin returned version/, /another apiVersion/],
  },
  {
    name: 'a plugin that answers in YAML',
    ...plugin({ prints: `apiVersion: ${v1}\nkind: ExecCredential\nstatus:\n  token: secret\n` }),
  },
  {
    name: 'a plugin that prints a bare token',
    ...plugin({ prints: 'secret' }),
    fails: [/decoding/, /no ExecCredential/],
  },

  { name: 'an OIDC token that lasts', ...oidc({ 'id-token': fresh }), sees: { login: `Bearer ${fresh}` } },
  {
    name: 'an OIDC token is refreshed, and saved',
    ...oidc(),
    also: saved,
    sees: { ...refreshed, saved: { ...issuer, 'id-token': fresh, 'refresh-token': 'two' } },
  },
  {
    name: 'an OIDC issuer that keeps the refresh token',
    ...oidc({ 'id-token': undefined }),
    issue: () => [200, { access_token: 'unused', id_token: fresh }],
    also: saved,
    sees: { ...refreshed, saved: { ...issuer, 'id-token': fresh, 'refresh-token': 'one' } },
  },
  {
    name: 'an OIDC issuer that wants the client in the form',
    ...oidc({ 'client-secret': undefined }),
    issue: (form) => (form.client_id ? oidc().issue() : [401, { error: 'invalid_client' }]),
    sees: { ...refreshed, refresh: { ...grant, client_id: 'kube' } },
  },
  {
    name: 'an OIDC issuer that redirects, with its CA in a file',
    ...oidc({
      'idp-issuer-url': 'https://login.company.test/moved/',
      'idp-certificate-authority-data': undefined,
      'idp-certificate-authority': 'ca.pem',
    }),
    files: { 'ca.pem': root.cert },
    sees: refreshed,
  },
  {
    name: "an OIDC issuer behind a proxy, with the system's CA",
    ...oidc({ 'idp-certificate-authority-data': undefined }),
    etc: { 'ssl/certs/ca-certificates.crt': root.cert },
    env: { HTTPS_PROXY: 'proxy.company.test:3128', NO_PROXY: 'api.company.test' },
    sees: { ...refreshed, proxy: 'http login.company.test:443' },
  },
  {
    name: 'an OIDC issuer of another CA',
    ...oidc({ 'idp-certificate-authority-data': base64(stranger.cert) }),
    fails: [/unknown authority/, /cannot be refreshed.*certificate/],
  },
  {
    name: 'an OIDC refresh that is refused',
    ...oidc(),
    issue: () => [400, { error: 'invalid_grant' }],
    fails: [/invalid_grant/, /invalid_grant/],
  },
  {
    name: 'an expired OIDC token with no refresh token',
    ...oidc({ 'refresh-token': undefined }),
    fails: [/cannot refresh/, /no refresh-token/],
  },
  {
    name: 'an OIDC refresh while the kubeconfig is locked',
    ...oidc(),
    files: { '.kube/config.lock': '' },
    fails: [/config.lock/, /config.lock/],
  },
  {
    name: 'the gcp auth-provider',
    user: { 'auth-provider': { name: 'gcp', config: { 'access-token': 'secret' } } },
    fails: [/has been removed/, /gke-gcloud-auth-plugin/],
  },
];
