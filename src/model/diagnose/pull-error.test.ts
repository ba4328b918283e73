import fc from 'fast-check';
import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { diagnosePull } from './pull-error.ts';

const anonymous = 'failed to authorize: failed to fetch anonymous token: unexpected status: 401 Unauthorized';

test.each([
  {
    message: `[failed to unpack image on snapshotter overlayfs: unexpected media type application/octet-stream for ${digest('e')}: not found, ${anonymous}]`,
    reason: 'NotAManifest',
  },
  {
    message: `[failed to resolve reference "r.example.com/api:1": r.example.com/api:1: not found, ${anonymous}]`,
    reason: 'TagNotFound',
  },
  { message: `[no match for platform in manifest: not found, ${anonymous}]`, reason: 'PlatformMissing' },
  { message: 'manifest unknown', image: `r.example.com/api@${digest('a')}`, reason: 'DigestNotFound' },
  { message: anonymous, reason: 'PullSecretMissing' },
  { message: anonymous, secrets: ['login'], reason: 'PullDenied' },
  {
    message: 'unexpected status from HEAD request to https://r.example.com/v2/api/manifests/1: 403 Forbidden',
    secrets: ['login'],
    reason: 'PullDenied',
  },
  { message: '429 Too Many Requests - Server message: toomanyrequests', reason: 'RateLimited', permanent: false },
  { message: 'dial tcp: lookup r.example.com: no such host', reason: 'RegistryUnreachable', permanent: false },
  {
    message: 'tls: failed to verify certificate: x509: certificate signed by unknown authority',
    reason: 'RegistryUnreachable',
  },
  { message: 'write /var/lib/containerd/data: no space left on device', reason: 'ImagePullFailing', permanent: false },
  {
    message: 'Back-off pulling image "r.example.com/certificate-denied:1"',
    image: 'r.example.com/certificate-denied:1',
    reason: 'ImagePullFailing',
    permanent: false,
  },
])('$reason: $message', ({ message, image = 'r.example.com/api:1', secrets = [], reason, permanent = true }) => {
  expect(diagnosePull({ image, message, secrets, namespace: 'shop' })).toMatchObject({
    problem: { reason },
    permanent,
  });
});

const image = 'r.example.com/api:1';
const containerd = (error: string) =>
  `failed to pull and unpack image "${image}": failed to resolve reference "${image}": failed to do request: Head "https://r.example.com/v2/api/manifests/1": ${error}`;
const crio = (error: string) =>
  `unable to pull image or OCI artifact: pull image err: initializing source docker://${image}: ${error}; artifact err: create image source: ${error}`;
const manifest = 'reading manifest 1 in r.example.com/api';
const diagnose = (message: string, name = image) =>
  diagnosePull({ image: name, message, secrets: [], namespace: 'shop' });

test.each([
  [containerd('dial tcp 10.0.0.1:443: i/o timeout'), 'RegistryUnreachable', 'cannot reach the registry (i/o timeout)'],
  [
    containerd('dial tcp: lookup r.example.com on 10.0.0.2:53: read udp: i/o timeout'),
    'RegistryUnreachable',
    'look up',
  ],
  [containerd('dial tcp 10.0.0.1:443: connect: no route to host'), 'RegistryUnreachable', 'no route to host'],
  [containerd('Forbidden'), 'RegistryUnreachable', 'proxy'],
  [containerd('proxyconnect tcp: dial tcp: lookup proxy: no such host'), 'RegistryUnreachable', 'proxy'],
  [containerd('remote error: tls: certificate required'), 'RegistryUnreachable', 'client certificate'],
  [containerd('context canceled'), 'ImagePullFailing', 'cancelled'],
  [`failed to resolve image: ${image}: not found`, 'TagNotFound', 'does not have it'],
  [`${image}: not found`, 'TagNotFound', 'does not have it'],
  ['schema 1 image manifests are no longer supported: invalid argument', 'ImagePullFailing', 'schema 1'],
  [
    `failed to get reader from content store: content digest ${digest('a')}: not found`,
    'ImagePullFailing',
    "node's own store",
  ],
  [
    `image verifier bindir blocked pull of ${image} with digest ${digest('a')} for reason: denied`,
    'SignatureInvalid',
    'signature',
  ],
  [crio(`${manifest}: manifest unknown`), 'TagNotFound', 'does not have it'],
  [crio(`${manifest}: unknown: artifact shop/api:1 not found`), 'TagNotFound', 'does not have it'],
  [crio(`${manifest}: StatusCode: 404, "<html>"`), 'TagNotFound', 'does not have it'],
  [crio(`${manifest}: StatusCode: 403, ""`), 'PullSecretMissing', 'wants a login'],
  [crio(`${manifest}: received unexpected HTTP status: 522 `), 'RegistryUnreachable', 'an error of its own (522)'],
  [crio('unable to retrieve auth token: invalid username/password: unknown'), 'PullSecretMissing', 'wants a login'],
  [crio('registry r.example.com is blocked in /etc/containers/registries.conf'), 'ImagePullFailing', 'policy'],
  [
    crio(`(Mirrors also failed: [m.example.com/api:1: ${manifest}: manifest unknown]): ${image}: ${manifest}: denied`),
    'PullSecretMissing',
    'mirror, the registry does not have it',
  ],
  [`[${crio(`${manifest}: denied`)}, ${crio(`${manifest}: manifest unknown`)}]`, 'TagNotFound', 'does not have it'],
  [
    'short name mode is enforcing, but image name api:1 returns ambiguous list',
    'InvalidReference',
    'without a registry',
  ],
  [`image pull failed for ${image} because the signature validation failed`, 'SignatureInvalid', 'signature'],
  [`image pull failed for ${image} because the registry is unavailable.`, 'RegistryUnreachable', 'cannot reach'],
  [
    containerd('proxyconnect tcp: tls: first record does not look like a TLS handshake'),
    'RegistryUnreachable',
    'proxy',
  ],
  ["denied: client with IP '10.1.2.3' is not allowed access.", 'RegistryUnreachable', 'firewall'],
  [
    'failed to stat snapshot: dial unix /run/snapshotter.sock: connect: connection refused',
    'RuntimeUnavailable',
    'snapshotter',
  ],
  [`${manifest}: error parsing HTTP 401 response body: invalid character '<'`, 'PullSecretMissing', 'wants a login'],
  [`${manifest}: error parsing HTTP 429 response body: invalid character '<'`, 'RateLimited', 'rate-limited'],
  [`failed to extract layer ${digest('a')}: context deadline exceeded`, 'ImagePullFailing', 'unpacked'],
  ['pull QPS exceeded', 'RateLimited', 'the kubelet limits'],
  [
    'rpc error: code = Unavailable desc = connection error: desc = "transport: connection refused"',
    'RuntimeUnavailable',
    'runtime',
  ],
  [`Error response from daemon: manifest for ${image} not found: manifest unknown`, 'TagNotFound', 'does not have it'],
  ['image operating system "windows" cannot be used on this platform', 'PlatformMissing', 'no build'],
])('%s is %s', (message, reason, cause) => {
  expect(diagnose(message).problem).toMatchObject({ reason, cause: expect.stringContaining(cause) });
});

test.each([
  'failed to create temp dir: mkdir /var/lib/containerd/tmp: permission denied',
  'failed to extract layer: hcsshim::ImportLayer failed in Win32: Access is denied.',
  'failed to prepare extraction snapshot: lease "pull": not found',
  'failed to fetch oauth token: unexpected status: 404 Not Found',
  'error processing tar file: lchown /app: invalid argument',
])('"%s" is quoted to its end, and not guessed at', (error) => {
  const message = `Back-off pulling image "${image}": ErrImagePull: ${'failed to unpack: '.repeat(30)}${error}`;
  const { problem, permanent } = diagnose(message);
  expect([problem.reason, permanent, problem.cause.slice(-error.length)]).toEqual(['ImagePullFailing', false, error]);
});

test('no name changes a cause', () => {
  const word = fc.constantFrom(
    'denied',
    'forbidden',
    'unauthorized',
    'toomanyrequests',
    'eof',
    'proxyconnect',
    'x509',
    'no',
  );
  const property = fc.property(word, word, word, (host, repository, tag) => {
    const name = `${host}.example.com/${repository}:${tag}`;
    const asking = `initializing source docker://${name}: reading manifest ${tag} in ${host}.example.com/${repository}`;
    expect(diagnose(`${asking}: a new fault`, name).isUnknown).toBe(true);
    expect(diagnose(`${asking}: manifest unknown`, name).problem.reason).toBe('TagNotFound');
    expect(diagnose(`dial tcp: lookup ${host}: no such host`, name).problem.cause).toContain('look up');
  });
  fc.assert(property, { seed: 15, numRuns: 200 });
});
