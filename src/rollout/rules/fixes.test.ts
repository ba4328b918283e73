import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { restoresSameContent } from './earlier-versions.ts';
import { whyRestored } from './fixes.ts';

const resource = { namespace: 'shop', owner: { kind: 'ImageRollout', name: 'api' } };
const to = `old.test/api@${digest('a')}`;
const [moved, newer] = [`new.test/api@${digest('a')}`, `old.test/api@${digest('b')}`];

test.each([
  ['PullSecretMissing', newer, resource, /landfall resume --retry -n shop api after this step. Mend it.$/],
  ['PullSecretMissing', newer, { namespace: 'shop' }, /^Mend it.$/],
  ['CrashLooping', newer, resource, /Push a mended image/],
  ['CrashLooping', moved, resource, /Name the earlier repository .* resume with --retry/],
])('the fix after a rollback for %s from %s', (reason, from, request, fix) => {
  const write = { restores: { reason, cause: '', fix: 'Mend it.' }, changes: [{ from, to, digest: digest('a') }] };
  expect(whyRestored(write, request).fix).toMatch(fix);
});

test.each([
  [moved, true],
  [newer, false],
])('an undo of %s keeps the content: %s', (image, expected) => {
  const [written, previous] = [image, to].map((one) => ({ image: one, digest: one.split('@')[1] }));
  const write = { writtenAt: 'then', changes: [{ name: 'app', from: to, to: image, digest: written.digest }] };
  const images = [{ name: 'app', written, lastVerified: written, previous }];
  expect(restoresSameContent({ write, history: [], images })).toBe(expected);
});
