import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { leastValuesIn } from './least-values.ts';

test.each([
  ['a flow list', 'data: [a, b, {c: d, e: f}]\n', 4],
  ['a block list', '- a\n- b: c\n', 3],
  ['JSON', '{"a":[1,2],"b":"x,y"}', 2],
  ['JSON in a block', 'a: &x |-\n  {"b": [1, 2],\n\n   "c": 3}\nd: e\n', 2],
  ['quoted texts', `a: "[1, \\", 2,\n  3]"\nb: 'it''s: [1, 2]'\n`, 2],
  ['comments and prose', '# a: [1, 2]\nb: one, two [3, 4] # c: d\n', 1],
])('%s', (_what, text, count) => {
  expect(leastValuesIn(text)).toBe(count);
});

const valuesIn = (value: unknown): number =>
  Object.values(typeof value === 'object' ? (value ?? {}) : {}).reduce((sum: number, item) => sum + valuesIn(item), 1);

test('it counts no more values than there are', () => {
  const property = fc.property(fc.jsonValue(), (value) => {
    for (const text of [stringify(value), stringify(value, { collectionStyle: 'flow' }), JSON.stringify(value)])
      expect(leastValuesIn(text)).toBeLessThanOrEqual(valuesIn(value));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
