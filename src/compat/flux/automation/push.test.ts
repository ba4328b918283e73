import { expect, test } from 'vitest';
import { pushSettingsOf } from './push.ts';

const settings = (push, pushBranch = 'main') => pushSettingsOf({ git: { push }, pushBranch, checkoutBranch: 'main' });

test.each([
  ['HEAD:refs/heads/copy', 'main', false],
  ['+refs/heads/main:refs/heads/copy', 'main', true],
  ['refs/heads/auto:refs/heads/copy', 'auto', true],
  ['+refs/heads/auto:refs/heads/main', 'auto', false],
])('the refspec %s, after a push to %s, is forced: %s', (refspec, branch, isForced) => {
  expect(settings({ refspec }, branch).second).toEqual({ ref: refspec.split(':')[1], isForced });
});

test.each([':refs/heads/old', 'refs/heads/*:refs/heads/*', 'refs/heads/other:refs/for/main', 'main'])(
  'refuses the refspec %s',
  (refspec) => {
    expect(() => settings({ refspec })).toThrow(/^spec.git.push.refspec/);
  },
);

test('an option with no value keeps its equals sign, as Flux sends it', () => {
  const options = { 'merge_request.create': '', 'merge_request.target': 'main' };
  expect(settings({ options }).options).toEqual(['merge_request.create=', 'merge_request.target=main']);
});
