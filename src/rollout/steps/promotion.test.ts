import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { isoTime } from '../../base/duration.ts';
import { adviceOn, holdForProof } from './promotion.ts';

const image = { name: 'api', image: 'shop/api:2', tag: '2', digest: digest('b') };
const standing = { images: [image], verifiedAt: isoTime(0), since: isoTime(0), until: isoTime(1) };
const withdrawn = { ...standing, withdrawn: { at: isoTime(1), reason: 'CrashLooping', cause: 'It crashed.' } };

/** A downstream that has written the image, and whose upstream has these proofs. */
function passWith(proofs, status = {}) {
  const upstream = { metadata: { uid: 'staging' }, spec: { promoteTo: ['shop'] }, status: { proofs } };
  return {
    request: { namespace: 'shop', spec: { from: [{ name: 'staging' }] } },
    ports: { cluster: { read: { get: async () => upstream } }, now: () => 2 },
    imageStatus: () => ({ written: image, ...status }),
  };
}

test('a withdrawn set stands in for a rejected one only where it has run', async () => {
  const attempt = { images: [image], restores: { reason: 'DigestRejected' } };
  const hold = async (status) => (await holdForProof(passWith([withdrawn], status), attempt, 'cached'))?.problem.reason;
  expect([await hold({}), await hold({ lastVerified: image })]).toEqual(['ProofWithdrawn', undefined]);
});

test.each([
  ['is withdrawn', [withdrawn], { objection: expect.stringContaining('It crashed.') }],
  ['stands', [standing], { objection: undefined }],
  ['is no longer kept', [], undefined],
])('the advice on a request whose proof %s', async (_what, proofs, advice) => {
  expect(await adviceOn(passWith(proofs), { images: [image] })).toEqual(advice);
});
