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
