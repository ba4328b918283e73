import { expect, test } from 'vitest';
import { tried } from '../../base/problem.ts';
import { parseDocuments, readToLimit, yamlLimits } from './documents.ts';

const lines = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join('\n');
const text = 'kind: A\n---\n# nothing\n---\nkind: List\nitems: [{kind: B}]\n';

test.each([
  ['plain text', text],
  ['a file from Windows', Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ['JSON', '{"kind": "AList",\n\t"items": [{"kind": "A"}, {"kind": "B"}]}'],
  ['merge keys', 'kind: List\nbase: &a {kind: A}\nitems: [*a, {<<: *a, kind: B}]'],
])('reads %s', (_what, content) => {
  expect(parseDocuments(content, 'f.yaml')).toEqual([{ kind: 'A' }, { kind: 'B' }]);
});

test('reads what is just within the limit on nesting', () => {
  const nested = '['.repeat(yamlLimits.depth) + ']'.repeat(yamlLimits.depth);
  expect(JSON.stringify(parseDocuments(nested, 'f.yaml')[0])).toBe(nested);
});

test.each([
  ['a huge file', Buffer.alloc(yamlLimits.bytes + 1, ' '), 'larger than 32 MiB'],
  ['one level too many', '['.repeat(201) + ']'.repeat(201), 'nests deeper than 200'],
  ['a million brackets', '['.repeat(1e6), 'nests deeper than 200'],
  ['a long run of dashes', '- '.repeat(1e5), 'nests deeper than 200'],
  ['deep indentation', lines(300, (at) => `${' '.repeat(at)}a:`), 'nests deeper than 200'],
  ['an alias inside itself', '&a [*a]', 'nests deeper than 200'],
  ['a chain of aliases', `a0: &a0 []\n${lines(250, (at) => `a${at + 1}: &a${at + 1} [*a${at}]`)}`, 'nests deeper'],
  ['aliases that multiply', `a0: &a0 x\n${lines(30, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`)}`, 'aliases'],
  [
    'empty lists that multiply',
    `a0: &a0 []\n${lines(40, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`)}`,
    'aliases',
  ],
  ['a long text repeated', `a: &a ${'x'.repeat(1e5)}\nb: [${'*a, '.repeat(400)}]`, 'expand to more than 32 MiB'],
  ['too many aliases', `a: &a x\nb: [${'*a, '.repeat(10_001)}]`, 'more than 10000 aliases'],
  ['a key given twice', 'a: 1\nb: 2\na: 3', 'unique at line 3, column 1'],
])('refuses %s', (_what, content, says) => {
  expect(() => parseDocuments(content, 'f.yaml')).toThrow(says);
});

test.each([
  'token: "hush',
  'token: hush: x',
  'token: *hush',
  'token: "\\xhush"',
  'token: |hush\n  x',
  'token: !a!hush x',
  '[a]hush',
])('does not quote %j, which may be a secret', (content) => {
  expect(() => parseDocuments(content, 'f.yaml')).toThrow(/^(?!.*hu)f\.yaml is not valid YAML/);
});

test.each([
  ['registries:\n  - host:\u00a0a\n    url: b\n', 'no-break spaces'],
  ['```yaml\nregistries: []\n```\n', 'Remove the ``` lines'],
])('names the slip in %j, which was copied from a page', (content, mending) => {
  expect(tried(() => parseDocuments(content, 'f.yaml')).problem.fix).toContain(mending);
});

test('refuses an input that never ends', async () => {
  async function* endless() {
    for (;;) yield Buffer.alloc(2 ** 20, '#');
  }
  const content = await readToLimit(endless());
  expect(() => parseDocuments(content, '-')).toThrow('larger than 32 MiB');
});
