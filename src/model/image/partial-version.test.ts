import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { partialVersions } from '../../../test/support/operators/partial-versions.ts';
import { completeVersion } from './partial-version.ts';

const pin = digest('a');

test.each([
  ...partialVersions('app', 'new', pin),
  ...partialVersions('reg:5000/app', 'new', pin),
  { version: { image: '', imageTag: 'v2' }, inClass: 'app:v1', gives: 'app:v2' },
  { version: { imageTag: `v2@${pin}` }, inClass: 'app:v1', gives: `app:v2@${pin}` },
  { version: { image: 'new:v3' }, inClass: 'app:v1', gives: 'new:v3' },
  { version: { image: 'new@sha256', imageTag: 'a'.repeat(64) }, inClass: '', gives: `new@${pin}` },
  { version: {}, inClass: '' },
])('$version with the class image "$inClass" gives $gives', ({ version, inClass, gives }) => {
  expect(completeVersion(version, inClass)).toMatchObject(
    gives ? { image: gives } : { problem: { reason: 'IncompleteVersion' } },
  );
});

test('two tags are refused, not joined', () => {
  expect(completeVersion({ image: 'app:v1', imageTag: 'v2' })).toMatchObject({
    problem: { reason: 'InvalidArgument' },
  });
});
