import { expect, test } from 'vitest';
import { hour, isoTime } from '../../base/duration.ts';
import { provedMs } from './proofs.ts';
import { isWellFormed, withUsableProofs } from './upstream-status.ts';

const image = { name: 'api', image: 'shop/api:1', tag: '1', digest: `sha256:${'a'.repeat(64)}` };
const proof = { images: [image], verifiedAt: isoTime(0), since: isoTime(0), seenAt: isoTime(hour) };
const rollout = (...proofs) => ({
  metadata: {},
  spec: { images: [{ name: 'api' }], promoteTo: ['prod'] },
  status: { proofs },
});
const usable = (...proofs) => withUsableProofs(rollout(...proofs)).status.proofs;

test('an answer of another shape is no rollout, and one of a later version is', () => {
  expect(isWellFormed(rollout({ ...proof, addedLater: true }))).toBe(true);
  for (const answer of [
    {},
    rollout({ ...proof, images: 'api' }),
    rollout(null),
    { metadata: {}, spec: { images: [], promoteTo: 'prod' } },
  ])
    expect(isWellFormed(answer)).toBe(false);
});

test.each([{ tag: '1\nreplicas: 0' }, { tag: `1@sha256:${'b'.repeat(64)}` }, { digest: 'latest' }, { image: 'a; b' }])(
  'a proof of %j is none',
  (fault) => {
    expect(usable({ ...proof, images: [{ ...image, ...fault }] }, proof)).toEqual([proof]);
  },
);

test('a proof that no controller has renewed has lasted for no time', () => {
  const lasted = usable(proof, { ...proof, seenAt: undefined }).map((one) => provedMs(one, 2 * hour));
  expect(lasted).toEqual([hour, 0]);
});
