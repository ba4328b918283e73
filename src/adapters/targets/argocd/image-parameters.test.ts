import { expect, test } from 'vitest';
import { restatedLists } from './image-parameters.ts';

const [api, web] = ['shop/api', 'shop/web'].map((repository) => ({ repository, tag: '1' }));
const both = [{ image: 'shop/api' }, { image: 'shop/web' }];

test.each([
  ["only the rollout's images", [api, web], {}, both, ['shop/api', '1', 'shop/web', '1']],
  ['another image', [api, web], {}, [both[0]], []],
  ['another setting', [{ ...api, port: '80' }], {}, both, []],
  ['what the Application has too', [api], { values: [{ images: [api] }] }, both, []],
])('a list is restated whole or not at all, where it holds %s', (_what, images, options, tracked, restated) => {
  const found = restatedLists([{ path: ['images', 0, 'tag'] }], { images }, options, tracked);
  expect(found.map(({ value }) => value)).toEqual(restated);
});
