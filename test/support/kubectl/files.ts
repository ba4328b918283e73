import { listPath, root } from './company.ts';
import { base64, kubeconfig, kubeconfigText, noCa, plain, plainServer, type Row, server } from './row.ts';

const text = kubeconfigText();
const own = (content) => ({ files: { '.kube/config': content } });
const other = kubeconfig({ user: { token: 'other' }, context: { namespace: 'shop' } }, 'prod');
const asOther = { login: 'Bearer other', path: listPath('shop') };
const both = { files: { a: kubeconfig(), b: other }, env: { KUBECONFIG: 'a:b' } };
const utf16 = Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
const ca = base64(root.cert);
const pod = {
  inPod: true,
  env: { KUBERNETES_SERVICE_HOST: '10.20.30.40', KUBERNETES_SERVICE_PORT: '6443' },
  files: { '.kube/config': undefined, 'pod/token': 'account', 'pod/ca.crt': root.cert, 'pod/namespace': 'home' },
};
const asPod = { login: 'Bearer account', path: listPath('home'), sni: undefined };

/** Finding, reading and merging kubeconfigs. */
export const fileRows: Row[] = [
  { name: '~/.kube/config' },
  { name: "a context's namespace", context: { namespace: 'shop' }, sees: { path: listPath('shop') } },
  { name: '--kubeconfig beats KUBECONFIG', ...both, flags: ['--kubeconfig', 'b'], sees: asOther },
  { name: '--kubeconfig of a missing file', flags: ['--kubeconfig=absent'], fails: [/no such file/, /absent cannot/] },
  { name: 'the first current-context wins', ...both, env: { KUBECONFIG: 'b:a' }, sees: asOther },
  { name: '--context from a later file', ...both, flags: ['--context', 'prod'], sees: asOther },
  { name: 'an unknown --context', flags: ['--context', 'dew'], fails: [/dew/, /Did you mean dev/] },
  {
    name: 'the first entry of a name wins whole',
    files: { a: kubeconfig(), b: kubeconfig({ user: { token: 'other', as: 'root' } }) },
    env: { KUBECONFIG: 'a:b' },
  },
  {
    name: 'empty, missing and repeated members of KUBECONFIG',
    files: { a: kubeconfig(), empty: '', comment: '# nothing\n' },
    env: { KUBECONFIG: ':absent:empty::comment:a:a:' },
  },
  {
    name: 'a broken member of KUBECONFIG',
    files: { a: kubeconfig(), b: 'users: [{token: secret' },
    env: { KUBECONFIG: 'a:b' },
    fails: [/error loading config file/, /b is not valid YAML/],
  },
  {
    name: 'each path is relative to its own file',
    files: {
      'a/config': { ...kubeconfig({ cluster: { ...noCa, 'certificate-authority': '../a/ca.pem' } }), users: null },
      'a/ca.pem': root.cert,
      'b/config': { users: [{ name: 'dev', user: { tokenFile: 'token' } }] },
      'b/token': 'secret',
    },
    env: { KUBECONFIG: 'a/config:b/config' },
  },
  {
    name: 'a path is relative to a link, not to its target',
    files: {
      '.kube/config': { link: '../real/config' },
      '.kube/token': 'secret',
      'real/config': kubeconfig({ user: { tokenFile: 'token' } }),
      'real/token': 'other',
    },
  },
  {
    name: 'a broken entry that is not used',
    files: { a: kubeconfig(), b: kubeconfig({ user: { tokenFile: 'absent', exec: {} } }, 'prod') },
    env: { KUBECONFIG: 'a:b' },
  },
  {
    name: 'a name twice in one file',
    ...own({ ...kubeconfig(), users: [...kubeconfig().users, ...kubeconfig().users] }),
    fails: [/duplicate name/, /two users named "dev"/],
  },
  {
    name: 'a context of a missing cluster',
    context: { cluster: 'gone' },
    flags: ['--server', plainServer],
    sees: plain,
  },
  { name: 'a context of a missing user', context: { user: 'gone' }, flags: ['--token', 'secret'] },
  {
    name: 'no kubeconfig',
    ...own(undefined),
    sees: plain,
    landfall: { why: 'may be any cluster', says: /no kubeconfig at/ },
  },
  {
    name: 'no current context',
    ...own({ ...kubeconfig(), 'current-context': '' }),
    sees: plain,
    landfall: { why: 'may be any cluster', says: /no current context/ },
  },
  { name: 'KUBERNETES_MASTER', ...own(undefined), env: { KUBERNETES_MASTER: plainServer }, sees: plain },

  { name: 'a byte order mark', ...own(`\ufeff${text}`) },
  { name: 'CRLF', ...own(text.replaceAll('\n', '\r\n')) },
  { name: 'UTF-16, as PowerShell saves it', ...own(utf16) },
  { name: 'UTF-16, big-endian', ...own(Buffer.from(utf16).swap16()) },
  { name: 'JSON with tabs', ...own(JSON.stringify(kubeconfig(), null, '\t')) },
  { name: 'JSON with a byte order mark', ...own(`\ufeff${JSON.stringify(kubeconfig())}`) },
  { name: 'document markers, and a second document', ...own(`---\n${text}---\ncurrent-context: prod\n`) },
  { name: 'no apiVersion and no kind', ...own(text.replace(/^(apiVersion|kind):.*\n/gm, '')) },
  {
    name: 'another kind',
    ...own({ apiVersion: 'v1', kind: 'Secret' }),
    fails: [/no kind "Secret"/, /not a kubeconfig/],
  },
  { name: 'a key twice', ...own(text.replace(/( +)token: secret/, '$1token: old\n$&')) },
  {
    name: 'unknown fields, extensions and nulls',
    cluster: { extensions: [{ name: 'cluster_info', extension: { provider: 'minikube' } }], 'proxy-url': null, new: 1 },
    user: { token: 'secret', exec: null, 'as-groups': null, 'as-user-extra': {} },
  },
  {
    name: 'anchors and merge keys',
    ...own(`current-context: &name dev
shared: &shared {server: "https://other.company.test:1", certificate-authority-data: ${ca}}
clusters: [{name: *name, cluster: {<<: *shared, server: "${server}"}}]
users: [{name: *name, user: {token: secret}}]
contexts: [{name: *name, context: {cluster: *name, user: *name}}]`),
  },
  { name: 'base64 on several lines', cluster: { 'certificate-authority-data': ca.replace(/.{64}/g, '$&\n') } },
  {
    name: 'PEM where base64 belongs',
    cluster: { 'certificate-authority-data': root.cert },
    fails: [/illegal base64/, /certificate-authority-data.* must be base64/],
  },
  {
    name: 'a YAML 1.1 boolean',
    ...own(
      text.replace(/certificate-authority-data: .*/, 'insecure-skip-tls-verify: yes\n      disable-compression: Off'),
    ),
  },
  {
    name: 'a boolean in quotes',
    cluster: { ...noCa, 'insecure-skip-tls-verify': 'true' },
    fails: [/cannot unmarshal string/, /must be true or false/],
  },
  { name: 'a name like a date', ...own(text.replaceAll(': dev', ': 2024-01-01')) },
  { name: 'a name like an exponent', ...own(text.replaceAll(': dev', ': e2')) },
  {
    name: 'a token that is a number',
    user: { token: 12345 },
    fails: [/cannot unmarshal number/, /token must be text/],
  },

  { name: 'in a pod', ...pod, sees: asPod },
  { name: 'in a pod, with IPv6', ...pod, env: { ...pod.env, KUBERNETES_SERVICE_HOST: 'fd00::40' }, sees: asPod },
  {
    name: 'in a pod, with POD_NAMESPACE',
    ...pod,
    env: { ...pod.env, POD_NAMESPACE: 'shop' },
    sees: { ...asPod, path: listPath('shop') },
  },
  { name: 'in a pod, with an empty kubeconfig', ...pod, files: { ...pod.files, '.kube/config': '' }, sees: asPod },
  {
    name: 'in a pod, with a kubeconfig that names no namespace',
    ...pod,
    files: { ...pod.files, '.kube/config': text },
    sees: { path: listPath('home') },
  },

  { name: '--namespace', context: { namespace: 'other' }, flags: ['-n', 'shop'], sees: { path: listPath('shop') } },
  { name: '--user', ...both, flags: ['--user', 'prod'], sees: { login: 'Bearer other' } },
  { name: 'an unknown --user', flags: ['--user', 'gone'], fails: [/"gone" does not exist/, /no user "gone"/] },
  {
    name: '--cluster',
    files: { a: kubeconfig(), b: kubeconfig({ cluster: { server: 'https://other.company.test:6443' } }, 'prod') },
    env: both.env,
    flags: ['--cluster=prod'],
    sees: { sni: 'other.company.test' },
  },
  { name: 'an unknown --cluster', flags: ['--cluster', 'gone'], fails: [/cluster "gone"/, /no cluster "gone"/] },
  {
    name: "--server drops the kubeconfig's tls-server-name",
    cluster: { 'tls-server-name': 'kubernetes' },
    flags: ['-s', 'https://other.company.test:6443'],
    sees: { sni: 'other.company.test' },
  },
  {
    name: 'flags alone',
    files: { '.kube/config': undefined, 'ca.pem': root.cert },
    flags: ['--server', server, '--token', 'secret', '--certificate-authority', 'ca.pem'],
  },
];
