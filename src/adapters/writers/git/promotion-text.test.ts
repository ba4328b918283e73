import { expect, test } from 'vitest';
import { promotionSections } from './promotion-text.ts';

const promotion = { proofs: [] };

test.each([
  ['https://github.com/shop/api.git', 'abc', '[`abc...def`](https://github.com/shop/api/compare/abc...def)'],
  ['git@gitlab.com:shop/team/api.git', 'abc', '[`abc...def`](https://gitlab.com/shop/team/api/compare/abc...def)'],
  [
    'ssh://git@git.example.com:2222/shop/api',
    'abc',
    '[`abc...def`](https://git.example.com/shop/api/compare/abc...def)',
  ],
  [
    'https://github.com/shop/api',
    undefined,
    '[`def`](https://github.com/shop/api/commit/def) (the running image names no commit)',
  ],
  ['https://me:token@github.com/shop/api', 'abc', '`abc...def`'],
  ['https://x/a) @everyone [b', 'abc', '`abc...def`'],
  ['https://github.com/shop/api', 'a`) @all', '`a ) @all...def`'],
])('the commits of an image from %s', (repository, from, line) => {
  expect(promotionSections({ promotion, sourceChanges: [{ name: 'api', repository, from, to: 'def' }] }).at(-1)).toBe(
    `- \`api\`: ${line}`,
  );
});
