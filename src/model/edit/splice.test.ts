import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parsePath } from '../../base/path.ts';
import { removeKey, setValue } from './splice.ts';

const commented =
  "# cache:\n#   size: 2Gi\n\nhosts:\n    - shop.example.com\nimage:\n    tag: '2.0.0'   # set by automation\n";

test.each([
  ['a tag that reads as a number', 'tag: 1.9\n', 'tag', '1.10', 'tag: "1.10"\n'],
  ['a tag that reads as an exponent', 'tag: a\n', 'tag', '1234e56', 'tag: "1234e56"\n'],
  ['a tag that Go reads as a number', 'tag: a\n', 'tag', '2024_01', 'tag: "2024_01"\n'],
  ['a tag that Go reads as true', 'tag: a\n', 'tag', 'on', 'tag: "on"\n'],
  ['a tag that reads as a date', 'tag: a\n', 'tag', '2024-01-02', 'tag: "2024-01-02"\n'],
  ['comments and indentation', commented, 'image.tag', '2.1.0', commented.replace('2.0.0', '2.1.0')],
  ['an anchor', 'a: &r 1.4.0\nb: *r\n', 'a', '1.5.0', 'a: &r 1.5.0\nb: *r\n'],
  ['an alias', 'a: &r 1.4.0\nb: *r\n', 'b', '1.5.0', 'a: &r 1.5.0\nb: *r\n'],
  ['a merge key', 'a: &d {tag: v1}\nb:\n  <<: *d\n', 'b.tag', 'v2', 'a: &d {tag: v2}\nb:\n  <<: *d\n'],
  ['a type', 'a: !!str 1.4\n', 'a', '1.5', 'a: !!str "1.5"\n'],
  ['a key with dots', 'l:\n  a.io/b: v1\n', 'l["a.io/b"]', 'v2', 'l:\n  a.io/b: v2\n'],
  ['a list', 'j:\n- i: a\n- i: a\n', 'j[1].i', 'b', 'j:\n- i: a\n- i: b\n'],
  ['a folded block', 'a: >-\n  v1\nb: c\n', 'a', 'v2', 'a: >-\n  v2\nb: c\n'],
  ['a value on the next line', 'a:\n  v1 # c\n', 'a', 'v2', 'a:\n  v2 # c\n'],
  ['a repeated key', 'a: v1\na: v1\n', 'a', 'v2', 'a: v1\na: v2\n'],
  ['an empty value', 'a:\nb: c\n', 'a', 'v2', 'a: v2\nb: c\n'],
  ['an empty value with a comment', 'a: # none\nb: c\n', 'a', 'v2', 'a: v2 # none\nb: c\n'],
  ['null', 'a: ~\n', 'a', 'v2', 'a: v2\n'],
  [
    'a new key, with CRLF and no final newline',
    'a:\r\n    b: c',
    'a.d.e',
    'f',
    'a:\r\n    b: c\r\n    d:\r\n        e: f',
  ],
  ['a new key before a comment', 'a:\n  b: c\n\n# next\nd: e\n', 'a.t', 'v', 'a:\n  b: c\n  t: v\n\n# next\nd: e\n'],
  ['a new key after a block', 'a: |\n  x\n', 't', 'v', 'a: |\n  x\nt: v\n'],
  ['a new key in {}', 'a: {} # c\n', 'a.t', 'v', 'a: # c\n  t: v\n'],
  ['a new key in flow', 'a: {b: c}\n', 'a.t', 'v', 'a: {b: c, t: v}\n'],
  ['a new key in JSON', '{\n\t"a": "b"\n}', 't', 'v', '{\n\t"a": "b",\n\t"t": "v"\n}'],
  ['a file of comments', '# none\n', 'a.b', 'c', '# none\na:\n  b: c\n'],
])('sets %s', (_what, text, path, value, expected) => {
  expect(setValue(text, parsePath(path), value)).toBe(expected);
});

test.each([
  ['j: [a, b]\n', 'j[5].image', /no list with an item 5/],
  ['a: {b: c}\n', 'a', /holds a map/],
  ['a: text\n', 'a.b', /is not a map/],
])('refuses %j at %s', (text, path, why) => {
  expect(() => setValue(text, parsePath(path), 'v')).toThrow(why);
});

test.each([
  ['- n: a\n  d: x # c\n  t: b\n', '- n: a\n  t: b\n'],
  ['- d: x\n  n: a\n', '- n: a\n'],
  ['- n: a\r\n  d: x', '- n: a'],
  ['[{n: a, d: x}]', '[{n: a}]'],
])('removes a key from %j', (text, expected) => {
  expect(removeKey(text, [0, 'd'])).toBe(expected);
});

const word = fc.stringMatching(/^k[a-z0-9]{0,4}$/);
const tag = fc.oneof(
  fc.stringMatching(/^\w[\w.-]{0,10}$/),
  fc.stringMatching(/^[0-9][0-9._exob]{0,4}$/),
  fc.constantFrom('no', 'Null'),
);
const leaf = fc.record({
  text: word,
  quote: fc.constantFrom('', '"', "'"),
  after: fc.constantFrom('', '  ', ' # é: x', '\n', '\n# c'),
});
const { node } = fc.letrec((tie) => ({
  node: fc.record({
    flow: fc.boolean(),
    list: fc.boolean(),
    indent: fc.integer({ min: 1, max: 5 }),
    items: fc.array(fc.oneof({ maxDepth: 3 }, leaf, tie('node')), { minLength: 1, maxLength: 3 }),
  }),
}));

/** Spells a document with a slot for each value, so that the expected bytes owe nothing to the code under test. */
function spell(item, path, margin, slots, inFlow = false) {
  if (!item.items) return `${item.quote}<${slots.push({ ...item, path }) - 1}>${item.quote}${inFlow ? '' : item.after}`;
  const flow = inFlow || item.flow;
  const parts = item.items.map((child, n) => {
    const inner = spell(child, [...path, item.list ? n : `key${n}`], margin + item.indent, slots, flow);
    return `${item.list ? (flow ? '' : '-') : `key${n}:`}${inner.startsWith('\n') ? '' : ' '}${inner}`;
  });
  if (flow) return item.list ? `[${parts}]` : `{${parts.join(', ')} }`;
  return parts.map((part) => `\n${' '.repeat(margin)}${part}`).join('');
}

const document = fc
  .tuple(node, fc.constantFrom('\n', '\r\n'), fc.constantFrom('', '\n'), fc.nat())
  .map(([root, eol, end, pick]) => {
    const slots = [];
    const template = (spell(root, [], 0, slots) + end).replaceAll('\n', eol);
    const chosen = slots[pick % slots.length];
    const fill = (value: string) =>
      template.replace(/<([0-9]+)>/g, (_all, n) => (slots[n] === chosen ? value : slots[n].text));
    return { chosen, fill, text: fill(chosen.text) };
  });
const at = (text: string, path, version = '1.2') => path.reduce((value, step) => value[step], parse(text, { version }));

test("an edit changes the value's bytes and no others, and reads back as text", () => {
  const property = fc.property(document, tag, ({ chosen, fill, text }, value) => {
    const edited = setValue(text, chosen.path, value);
    expect(chosen.quote ? [fill(value)] : [fill(value), fill(`"${value}"`)]).toContain(edited);
    expect([at(edited, chosen.path), at(edited, chosen.path, '1.1')]).toEqual([value, value]);
  });
  fc.assert(property, { seed: 5, numRuns: 250 });
});

test('a new key only inserts bytes, in one place, with the line ends that the file has', () => {
  const inMap = document.filter(({ chosen }) => typeof chosen.path.at(-1) === 'string');
  const property = fc.property(inMap, tag, ({ chosen, text }, value) => {
    const path = [...chosen.path.slice(0, -1), 'image', 'tag'];
    const edited = setValue(text, path, value);
    const start = [...text, undefined].findIndex((letter, n) => letter !== edited[n]);
    expect(edited.slice(0, start) + edited.slice(start + edited.length - text.length)).toBe(text);
    expect(at(edited, path)).toBe(value);
    if (text.includes('\r')) expect(edited).not.toMatch(/(?<!\r)\n/);
  });
  fc.assert(property, { seed: 5, numRuns: 150 });
});
