import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { mostHeld, withinBudget } from '../../base/budget.ts';
import { locate } from './locate.ts';

test.each([
  ['the nearest anchor before it', 'a: &t 1\nb: &t 2\nc: *t\nd: &t 3\n', ['c'], 2],
  ['an anchor on a key', '&t a: 1\nc: *t\n', ['c'], 'a'],
  ['an anchor inside one of the same name', 'a: &t {b: &t 2}\nc: *t\n', ['c'], 2],
  ['a map that is merged', 'a: &m {b: 1}\nc: {<<: [*m]}\nd: &m {b: 2}\n', ['c', 'b'], 1],
  ['nothing, where its anchor comes later', 'c: *t\na: &t 1\n', ['c'], undefined],
])('an alias names %s', (_what, text, path, value) => {
  expect(locate(parseDocument(text), path).node?.value).toBe(value);
});

test('the aliases of a document cost one search together', async () => {
  const keys = Array.from({ length: 150 }, (_, at) => `s${at}`);
  const document = parseDocument(`tag: &t v1\n${keys.map((key) => `${key}: *t\n`).join('')}`);
  // As long as to be over the budget if it is searched for each, whatever the heap.
  document.range[2] = mostHeld / 100;
  const found = await withinBudget(async () => keys.map((key) => locate(document, [key]).node.value));
  expect(found).toEqual(keys.map(() => 'v1'));
});
