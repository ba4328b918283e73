import { expect, test } from 'vitest';
import { objectionIn, promotionSections, withObjection } from './promotion-text.ts';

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
    "[`def`](https://github.com/shop/api/commit/def) (the running image's commit is not known)",
  ],
  ['https://me:token@github.com/shop/api', 'abc', '[`abc...def`](https://github.com/shop/api/compare/abc...def)'],
  ['git+https://github.com/shop/api.git', 'abc', '[`abc...def`](https://github.com/shop/api/compare/abc...def)'],
  ['http://gitea:3000/shop/api', 'abc', '[`abc...def`](http://gitea:3000/shop/api/compare/abc...def)'],
  ['shop/api', 'abc', '`abc...def`'],
  ['https://x/a) @everyone [b', 'abc', '`abc...def`'],
  ['https://github.com/shop/api', 'a`) @all', '`a ) @all...def`'],
])('the commits of an image from %s', (repository, from, line) => {
  expect(promotionSections({ promotion, sourceChanges: [{ name: 'api', repository, from, to: 'def' }] }).at(-1)).toBe(
    `- \`api\`: ${line}`,
  );
});

test('a query is shown as it was asked', () => {
  const query = 'errors{code=~"5..|429"} gave 0.';
  const proofs = [{ upstream: 'staging/shop', since: '2030-01-01T00:00:00Z', checks: [query] }];
  expect(promotionSections({ promotion: { proofs } }).at(-1)).toContain(`Passed: \`${query}\``);
});

test('an objection is shown once, and goes without a trace', () => {
  const plain = { title: 'Draft: Update prod', body: '> A quote\n\nThe proof' };
  const marked = withObjection(withObjection(plain, 'It crashed.'), 'It was undone.');
  expect(marked).toEqual({
    title: 'Draft: Update prod (do not merge)',
    body: '> **Do not merge.** `It was undone.`\n\n> A quote\n\nThe proof',
  });
  const asSaved = { ...marked, body: marked.body.replaceAll('\n', '\r\n') };
  expect([withObjection(asSaved, 'It was undone.'), withObjection(marked, undefined)]).toEqual([asSaved, plain]);
  expect([objectionIn(asSaved), objectionIn(plain)]).toEqual(['It was undone.', undefined]);
});
