import { X509Certificate } from 'node:crypto';
import { expect } from 'vitest';
import { authority, leaf } from '../certificates.ts';
import { answer, intermediate, listPath, page, root, serverIdentity, serverNames, stranger } from './company.ts';
import { base64, noCa, plain, plainServer, type Row, server } from './row.ts';

const trusting = (pem: string) => ({ cluster: { 'certificate-authority-data': base64(pem) } });
const ofTeam = leaf('api', { issuer: intermediate, hosts: serverNames });
const selfSigned = leaf('api', { hosts: serverNames });
const namedOnly = (...hosts: string[]) => leaf('api.company.test', { issuer: root, hosts });
const unknownCa: [RegExp, RegExp] = [/unknown authority/, /CA that is not trusted/];
const bundle = 'ssl/certs/ca-certificates.crt';
const broken = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
const [byAddress, byIpv6] = ['10.20.30.40', '[fd00::40]'].map((host) => ({ server: `https://${host}:6443` }));

export const trustRows: Row[] = [
  { name: 'a CA file', cluster: { ...noCa, 'certificate-authority': 'ca.pem' }, files: { '.kube/ca.pem': root.cert } },
  { name: 'a missing CA file', cluster: { ...noCa, 'certificate-authority': 'absent' }, fails: [/absent/, /absent/] },
  {
    name: 'a CA as a file and as data',
    cluster: { 'certificate-authority': 'config' },
    fails: [/both specified/, /both certificate-authority and certificate-authority-data/],
  },
  {
    name: 'a CA file in DER',
    cluster: { ...noCa, 'certificate-authority': 'ca.cer' },
    files: { '.kube/ca.cer': new X509Certificate(root.cert).raw },
    fails: [/as PEM/, /no certificate in PEM/],
  },
  { name: 'another CA', ...trusting(stranger.cert), fails: unknownCa },
  {
    name: 'a bundle with comments, CRLF, a key and a broken certificate',
    ...trusting(`# Ours\n${stranger.cert}${stranger.key}${broken}subject=x\n${root.cert}`.replaceAll('\n', '\r\n')),
  },
  { name: 'a server that sends its intermediate', identity: ofTeam },
  { name: 'a server that leaves it out', identity: { ...ofTeam, chain: ofTeam.cert }, fails: unknownCa },
  {
    name: 'a bundle that has the intermediate',
    identity: { ...ofTeam, chain: ofTeam.cert },
    ...trusting(root.cert + intermediate.cert),
  },
  { name: 'an intermediate as the CA', identity: ofTeam, ...trusting(intermediate.cert) },
  { name: "the server's own certificate as the CA", ...trusting(serverIdentity.cert) },
  { name: 'a self-signed certificate as the CA', identity: selfSigned, ...trusting(selfSigned.cert) },
  { name: 'an old CA of the same name first', ...trusting(authority('company', { expired: true }).cert + root.cert) },
  {
    name: 'an expired certificate',
    identity: leaf('api', { issuer: root, hosts: serverNames, expired: true }),
    fails: [/expired/, /expired/],
  },
  {
    name: 'a certificate for clients only',
    identity: leaf('api', { issuer: root, hosts: serverNames, extensions: ['extendedKeyUsage=clientAuth'] }),
    fails: [/key usage/, /purpose/],
  },
  { name: 'a wildcard', identity: namedOnly('*.company.test') },
  { name: 'a certificate of another name', identity: namedOnly('kubernetes'), fails: [/valid for kub/, /altnames/] },
  { name: 'a common name alone', identity: namedOnly(), fails: [/Common Name/, /altnames/] },
  {
    name: 'tls-server-name',
    identity: namedOnly('kubernetes'),
    cluster: { ...byAddress, 'tls-server-name': 'kubernetes' },
    sees: { sni: 'kubernetes' },
  },
  {
    name: 'tls-server-name that is an address',
    identity: namedOnly('10.96.0.1'),
    cluster: { 'tls-server-name': '10.96.0.1' },
    sees: { sni: undefined },
  },
  { name: 'a wrong --tls-server-name', flags: ['--tls-server-name=wrong'], fails: [/not wrong/, /altnames/] },
  { name: 'TLS 1.2', tls: { maxVersion: 'TLSv1.2' } },
  { name: 'insecure-skip-tls-verify', identity: selfSigned, cluster: { ...noCa, 'insecure-skip-tls-verify': true } },
  {
    name: 'insecure-skip-tls-verify with a CA',
    cluster: { 'insecure-skip-tls-verify': true },
    fails: [/insecure flag/, /both a CA and insecure-skip-tls-verify/],
  },
  { name: '--insecure-skip-tls-verify=true', identity: selfSigned, flags: ['--insecure-skip-tls-verify=true'] },
  {
    name: '--insecure-skip-tls-verify=false',
    identity: selfSigned,
    flags: ['--insecure-skip-tls-verify=false'],
    fails: unknownCa,
  },
  {
    name: '--certificate-authority ends insecure-skip-tls-verify',
    cluster: { ...noCa, 'insecure-skip-tls-verify': true },
    files: { 'ca.pem': stranger.cert },
    flags: ['--certificate-authority=ca.pem'],
    fails: unknownCa,
  },
  { name: "Debian's store", cluster: noCa, etc: { [bundle]: stranger.cert + root.cert } },
  { name: "Red Hat's store", cluster: noCa, etc: { 'pki/tls/certs/ca-bundle.crt': root.cert } },
  { name: "Alpine's store", cluster: noCa, etc: { 'ssl/cert.pem': root.cert } },
  {
    name: 'a link in /etc/ssl/certs',
    cluster: noCa,
    etc: { [bundle]: stranger.cert, 'ssl/certs/own.pem': { link: '../own.crt' }, 'ssl/own.crt': root.cert },
  },
  { name: 'a store without the CA', cluster: noCa, etc: { [bundle]: stranger.cert }, fails: unknownCa },
  {
    name: "a kubeconfig's CA replaces the store",
    ...trusting(stranger.cert),
    etc: { [bundle]: root.cert },
    fails: unknownCa,
  },
  { name: 'SSL_CERT_FILE', cluster: noCa, files: { ca: root.cert }, env: { SSL_CERT_FILE: 'ca' } },
  { name: 'SSL_CERT_DIR', cluster: noCa, files: { 'b/any': root.cert }, env: { SSL_CERT_DIR: 'absent:b' } },
  {
    name: 'SSL_CERT_FILE leaves the folders',
    cluster: noCa,
    etc: { [bundle]: root.cert },
    env: { SSL_CERT_FILE: 'absent' },
  },
  {
    name: 'both variables replace the store',
    cluster: noCa,
    etc: { [bundle]: root.cert },
    files: { 'own/ca': stranger.cert },
    env: { SSL_CERT_FILE: 'own/ca', SSL_CERT_DIR: 'own' },
    fails: unknownCa,
  },
];

const proxy = 'http://proxy.company.test:3128';
const tlsProxy = 'https://proxy.company.test:3129';
const via = (scheme = 'http', login = '') => ({ proxy: `${scheme} api.company.test:6443 ${login}`.trim() });
const unless = (NO_PROXY: string) => ({ name: `NO_PROXY=${NO_PROXY}`, env: { HTTPS_PROXY: proxy, NO_PROXY } });
const unnamed = { sni: undefined };

export const proxyRows: Row[] = [
  { name: 'HTTPS_PROXY', env: { HTTPS_PROXY: proxy }, sees: via() },
  {
    name: 'https_proxy, with no scheme',
    env: { HTTPS_PROXY: '', https_proxy: 'proxy.company.test:3128' },
    sees: via(),
  },
  { name: 'upper case wins', env: { HTTPS_PROXY: `${proxy}/`, https_proxy: tlsProxy }, sees: via() },
  { name: 'HTTP_PROXY and ALL_PROXY are not for https', env: { HTTP_PROXY: proxy, ALL_PROXY: proxy } },
  {
    name: 'HTTP_PROXY, with a login',
    cluster: { server: plainServer },
    env: { http_proxy: 'me:it@proxy.company.test:3128' },
    sees: { ...plain, proxy: `http ${plainServer} Basic me:it` },
  },
  {
    name: 'a login with a domain and signs',
    env: { HTTPS_PROXY: 'http://CORP%5Cme:p@ss%23:1@proxy.company.test:3128' },
    sees: via('http', 'Basic CORP\\me:p@ss#:1'),
  },
  { name: 'a proxy at an IPv6 address', env: { HTTPS_PROXY: 'http://[fd00::40]:3128' }, sees: via() },
  { name: 'TLS to the proxy', env: { HTTPS_PROXY: tlsProxy }, sees: via('https') },
  { name: 'TLS to a proxy of another CA', env: { HTTPS_PROXY: tlsProxy }, proxyIdentity: selfSigned, fails: unknownCa },
  { name: 'SOCKS5 in a variable', env: { HTTPS_PROXY: 'socks5h://proxy.company.test' }, sees: via('socks5') },
  {
    name: 'a proxy that wants a login',
    env: { HTTPS_PROXY: proxy },
    proxyRefuses: '407 Proxy Authentication Required',
    fails: [/Proxy Authentication/, /proxy .* 407/],
  },
  {
    name: 'a proxy that forbids',
    env: { HTTPS_PROXY: proxy },
    proxyRefuses: '403 Forbidden',
    fails: [/Forbidden/, /proxy .* 403/],
  },
  { name: 'a proxy that is down', env: { HTTPS_PROXY: 'proxy.company.test:1' }, fails: [/refused/, /proxy .*REFUSED/] },
  {
    name: 'a name that only the proxy knows',
    cluster: { server: 'https://kubernetes:6443' },
    env: { HTTPS_PROXY: proxy },
    sees: { sni: 'kubernetes', proxy: 'http kubernetes:6443' },
  },
  {
    ...unless('10.20.31.0/24,30.40,10.20.30.40:443'),
    cluster: byAddress,
    sees: { ...unnamed, proxy: 'http 10.20.30.40:6443' },
  },
  {
    name: 'IPv6 behind a proxy',
    cluster: byIpv6,
    env: { HTTPS_PROXY: proxy },
    sees: { ...unnamed, proxy: 'http [fd00::40]:6443' },
  },
  unless('*'),
  unless('other, COMPANY.test ,'),
  unless('.company.test'),
  unless('*.company.test:6443'),
  { ...unless('pany.test,.api.company.test,api.company.test:443,api.*,127.0.0.1'), sees: via() },
  { ...unless('10.0.0.0/8'), cluster: byAddress, sees: unnamed },
  { ...unless('10.20.30.40:6443'), cluster: byAddress, sees: unnamed },
  { ...unless('fd00:0::40'), cluster: byIpv6, sees: unnamed },
  { ...unless('[fd00::40]:6443'), cluster: byIpv6, sees: unnamed },
  { ...unless('other api.company.test'), sees: via(), landfall: { why: 'was meant to be kept from it' } },
  { name: 'no_proxy', env: { HTTPS_PROXY: proxy, no_proxy: 'api.company.test' } },
  {
    name: 'proxy-url beats the variables',
    cluster: { 'proxy-url': proxy },
    env: { HTTPS_PROXY: tlsProxy, NO_PROXY: '*' },
    sees: via(),
  },
  {
    name: 'proxy-url with TLS and a login',
    cluster: { 'proxy-url': tlsProxy.replace('//', '//me:it@') },
    sees: via('https', 'Basic me:it'),
  },
  {
    name: 'proxy-url with SOCKS5 and a login',
    cluster: { 'proxy-url': 'socks5://me:p%40ss@localhost:1080' },
    sees: via('socks5', 'me:p@ss'),
  },
  {
    name: 'proxy-url with SOCKS5, to an http server by address',
    cluster: { server: 'http://10.20.30.40:8080', 'proxy-url': 'socks5://localhost:1080' },
    sees: { ...plain, proxy: 'socks5 10.20.30.40:8080' },
  },
  {
    name: 'proxy-url with no scheme',
    cluster: { 'proxy-url': 'proxy.company.test:3128' },
    fails: [/proxy-url/, /proxy-url/],
  },
];

const failsFirst =
  (times: number, status: number) =>
  (response, { nth }) =>
    nth <= times && answer(response, status, 'busy', { 'retry-after': '0' });
const redirect =
  (status: number, to: string) =>
  (response, { url }) =>
    !url.pathname.startsWith('/moved') &&
    answer(response, status, '', { location: `${to}${url.pathname}${url.search}` });

export const serverRows: Row[] = [
  { name: 'a trailing slash', cluster: { server: `${server}/` } },
  {
    name: 'a path, as Rancher has',
    cluster: { server: `${server}/k8s/c-1/?a=b#c` },
    sees: { path: `/k8s/c-1${listPath()}` },
  },
  { name: 'capitals', cluster: { server: server.toUpperCase() }, sees: { sni: expect.stringMatching(/^api/i) } },
  { name: 'no scheme means http', cluster: { server: 'api.company.test:8080' }, sees: plain },
  { name: 'an address', cluster: byAddress, sees: unnamed },
  { name: 'IPv6', cluster: byIpv6, sees: unnamed },
  {
    name: 'loopback is never proxied',
    cluster: { server: 'https://[::1]:6443' },
    env: { HTTPS_PROXY: proxy },
    sees: unnamed,
    landfall: { why: 'costs more than it saves', sees: { ...unnamed, gzip: false } },
  },
  { name: 'a server that is down', cluster: { server: 'https://api.company.test:1' }, fails: [/refused/, /REFUSED/] },
  { name: 'disable-compression', cluster: { 'disable-compression': true }, sees: { gzip: false } },
  { name: '--disable-compression', flags: ['--disable-compression'], sees: { gzip: false } },
  { name: 'a refused token', refusesLogin: 'Bearer secret', fails: [/logged in/, /refused the login/] },
  {
    name: 'warnings, each once',
    respond(response, { nth }) {
      const warning = [
        '299 - "v1 is \\"old\\", go on", 299 host:1 "two" "Sat, 25 Aug 2012 23:34:45 GMT"',
        '110 - "stale"',
      ];
      return answer(response, 200, nth === 1 ? page([], 'more') : page(['shop']), { warning });
    },
    also: (_read, said) => ({ said }),
    sees: { said: 'Warning: v1 is "old", go on\nWarning: two\n' },
  },
  {
    name: 'large headers',
    respond: (response) => answer(response, 200, page(['shop']), { 'set-cookie': 'a'.repeat(40_000) }),
  },
  { name: '429 with Retry-After, five times', respond: failsFirst(5, 429) },
  { name: '503 with Retry-After', respond: failsFirst(1, 503) },
  { name: '500 for good', respond: (response) => answer(response, 500, 'etcd is down'), fails: [/etcd is/, /etcd is/] },
  { name: 'a connection that is cut', respond: (response, { nth }) => nth === 1 && response.destroy() },
  { name: '--request-timeout', respond: () => true, flags: ['--request-timeout=1'], fails: [/Timeout|deadline/, /1s/] },
  { name: '--request-timeout=0', flags: ['--request-timeout=0'] },
  { name: 'a redirect', respond: redirect(302, '/moved'), sees: { path: `/moved${listPath()}` } },
  { name: 'a redirect without end', respond: redirect(307, ''), fails: [/10 redirects/, /without end/] },
  {
    name: 'a redirect to another host',
    respond: redirect(307, 'https://other.company.test:6443/moved'),
    sees: { path: `/moved${listPath()}`, sni: 'other.company.test' },
    landfall: { why: 'would get your login', says: /redirects to https:\/\/other.company.test:6443/ },
  },
  {
    name: 'pages',
    respond: (response, { url }) => !url.searchParams.has('continue') && answer(response, 200, page(['cart'], 'a+/=')),
    sees: { listed: ['cart', 'shop'] },
  },
  {
    name: 'an expired continue',
    respond(response, { url, nth }) {
      if (nth === 1) return answer(response, 200, page(['gone'], 'old'));
      const status = { apiVersion: 'v1', kind: 'Status', status: 'Failure', code: 410, reason: 'Expired' };
      return url.searchParams.has('continue') && answer(response, 410, { ...status, message: 'too old' });
    },
    fails: [/too old/, /./],
    landfall: { why: 'must not rest on a part of a list' },
  },
];
