import { expect, test } from 'vitest';
import { skipTime } from '../../../../test/support/lookups.ts';
import { hour } from '../../../base/duration.ts';
import { Issuers } from './issuers.ts';
import { renewingLogin } from './renewing.ts';

test('a login is renewed before it expires, and outlasts a failed renewal for as long as it works', async () => {
  const issuer = { issued: 0, isDown: false };
  const login = renewingLogin({
    id: 'id',
    label: 'label',
    async issue() {
      if (issuer.isDown) throw new Error('it is down');
      return { credential: { username: 'user', password: `p${++issuer.issued}` }, expiresAt: Date.now() + 12 * hour };
    },
  });
  const passwordAfter = async (hours: number) => {
    skipTime(hours * hour);
    return (await login.credential()).password;
  };
  expect([await passwordAfter(0), await passwordAfter(9), await passwordAfter(1)]).toEqual(['p1', 'p1', 'p2']);
  issuer.isDown = true;
  expect(await passwordAfter(11)).toBe('p2');
  await expect(passwordAfter(2)).rejects.toThrow('it is down');
  issuer.isDown = false;
  expect(await passwordAfter(1)).toBe('p3');
});

test.each([
  [
    'aws',
    '123456789012.dkr.ecr-fips.us-east-1.amazonaws.com',
    '123456789012.dkr.ecr.us-east-1.amazonaws.com.example.com',
  ],
  ['aws', '123456789012.dkr-ecr.eu-west-1.on.aws', 'bucket.s3.amazonaws.com'],
  ['azure', 'shop.azurecr.io', 'shopazurecr.io'],
  ['google', 'europe-west1-docker.pkg.dev', 'notgcr.io'],
])("a token of %s's is for %s, and never for %s", (cloud, own, other) => {
  expect([own, other].map((host) => new Issuers().cloud(cloud, host).length)).toEqual([1, 0]);
});
