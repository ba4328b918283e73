import { expect, test } from 'vitest';
import { withoutSharedBlame } from './shared-blame.ts';

const version = (name, number) => ({ image: `shop/${name}`, digest: `${name}${number}` });
const moves = ['api', 'web'].map((name) => ({ name, from: `${name}1`, to: `${name}2`, digest: `${name}2` }));

/** Both ran 1, and 2 has failed. Gives what is rejected after each wanted pair in turn. */
function rejectedAfter(reason, ...pairs) {
  const images = ['api', 'web'].map((name) => ({ name, written: version(name, 1), rejected: [`${name}2`] }));
  let state = { images, history: [{ stage: 'verify', phase: 'Failed', reason, changes: moves }] };
  for (const [api, web] of pairs) {
    const resolved = new Map([
      ['api', { version: version('api', api) }],
      ['web', { version: version('web', web) }],
    ]);
    state = withoutSharedBlame(state, { request: { spec: {} }, resolved }) ?? state;
  }
  return state.images.flatMap(({ rejected = [] }) => rejected);
}

test('a failed check keeps its set out, and not the part that a mended release brings along', () => {
  expect(rejectedAfter('CheckFailed', [2, 2])).toEqual(['api2', 'web2']);
  expect(rejectedAfter('CheckFailed', [1, 2])).toEqual(['api2', 'web2']);
  expect(rejectedAfter('CheckFailed', [3, 2])).toEqual(['api2']);
  expect(rejectedAfter('CheckFailed', [3, 2], [2, 2])).toEqual(['api2']);
  expect(rejectedAfter('CrashLooping', [3, 2])).toEqual(['api2', 'web2']);
});
