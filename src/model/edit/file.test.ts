import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { hold, mostHeld, withinBudget } from '../../base/budget.ts';
import { mebibyte } from '../../base/memory.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { intoYaml } from './embedded.ts';
import { type ValueChange, YamlFile } from './file.ts';
import { changeWherePossible } from './stated.ts';
import { Tree } from './tree.ts';

const file = 'edited.yaml';
const upTo = (count: number): number[] => Array.from({ length: count }, (_, at) => at);

function treeWith(text: string): Tree {
  const tree = new Tree(tmpdir());
  tree.write(file, Buffer.from(text));
  return tree;
}

const entry = fc.record({ name: fc.constant('a'), tag: fc.constantFrom('v1', '1', ''), sha: fc.constant('x') });
const change = fc.record({
  key: fc.constantFrom('tag', 'sha', 'more'),
  value: fc.constantFrom('v1', 'v2', '1.10', undefined),
});

test('changes that are made together give the text and the edits that they give one by one', () => {
  const styles = fc.constantFrom('block', 'flow', 'json', 'embedded');
  const rows = fc.array(fc.tuple(entry, change), { minLength: 5, maxLength: 9 });
  const property = fc.property(styles, rows, (style, all) => {
    const list = { list: all.map(([item]) => item) };
    const text = {
      block: stringify(list),
      flow: stringify(list, { collectionStyle: 'flow' }),
      json: JSON.stringify(list, null, 2),
      embedded: stringify({ patch: stringify(list) }),
    }[style];
    const start = style === 'embedded' ? ['patch', intoYaml, 0] : [];
    const changes = all.map(([, { key, value }], at): ValueChange => ({ path: [...start, 'list', at, key], value }));
    const [together, apart] = [treeWith(text), treeWith(text)];
    const edits = changes.flatMap((one) => new YamlFile(apart, file).apply([one]));
    expect(new YamlFile(together, file).apply(changes)).toEqual(edits);
    expect(String(together.read(file))).toBe(String(apart.read(file)));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

const anchored = 'a: &t v1\nb: *t\nc: v1\nd: v1\ne: v1\nf: v1\n';
const setting = (keys: string, value: (key: string) => string) =>
  [...keys].map((key) => ({ file, document: 0, path: [key], value: value(key) }));

test('among many changes, two for one anchored value still conflict', () => {
  const outcome = tried(() => new YamlFile(treeWith(anchored), file).apply(setting('abcdef', (key) => key)));
  expect(outcome instanceof Refusal && outcome.problem.reason).toBe('TargetConflict');
});

test('a key that two changes add to one map is added once', () => {
  const tree = treeWith('a: &m\n  x: v1\nb: *m\nc: v1\nd: v1\ne: v1\n');
  const added = ['a', 'b'].map((key) => ({ path: [key, 'z'], value: 'v2' }));
  new YamlFile(tree, file).apply([...added, ...setting('cde', () => 'v2')]);
  expect(String(tree.read(file))).toBe('a: &m\n  x: v1\n  z: v2\nb: *m\nc: v2\nd: v2\ne: v2\n');
});

test('markers pass over what cannot be set, and an anchor keeps the last', async () => {
  const tree = treeWith(`${anchored}g: [v1]\n`);
  await changeWherePossible(
    tree,
    setting('abcgdef', (key) => `v${key}`),
  );
  expect(String(tree.read(file))).toBe('a: &t vb\nb: *t\nc: vc\nd: vd\ne: ve\nf: vf\ng: [v1]\n');
});

test('thousands of changes to one document fit in the budget', async () => {
  const listOf = (fields: string): string =>
    `images:\n${upTo(2000)
      .map((at) => `- {name: a${at}, ${fields}}\n`)
      .join('')}`;
  const tree = treeWith(listOf('newTag: v1'));
  const changes = upTo(2000).flatMap((at) => [
    { path: ['images', at, 'newTag'], value: 'v2' },
    { path: ['images', at, 'digest'], value: 'abc' },
  ]);
  await withinBudget(async () => new YamlFile(tree, file).apply(changes));
  expect(String(tree.read(file))).toBe(listOf('newTag: v2, digest: abc'));
});

test('thousands of changes fit in the budget when some of them meet at an anchor', async () => {
  const valuesWith = (tag: string): string =>
    `tag: &t ${tag}\nalias: *t\nlast: *t\n${upTo(2000)
      .map((at) => `s${at}: ${tag}\n`)
      .join('')}`;
  const tree = treeWith(valuesWith('v1'));
  const changes = [...upTo(2000).map((at) => `s${at}`), 'alias', 'last'].map((key) => ({ path: [key], value: 'v2' }));
  await withinBudget(async () => new YamlFile(tree, file).apply(changes));
  expect(String(tree.read(file))).toBe(valuesWith('v2'));
});

test.for(['apply', 'applyAtOnce'])('%s names the file whose document can be read, but not edited', async (method) => {
  const before = `tag: v1\nlist:\n${'- a\n'.repeat(10_000)}`;
  const tree = treeWith(before);
  const edit = withinBudget(async () => {
    const opened = new YamlFile(tree, file);
    hold(mostHeld - 4 * mebibyte, 'Other files');
    return opened[method]([{ path: ['tag'], value: 'v2' }]);
  });
  await expect(edit).rejects.toThrow(`${file} is too large to work with`);
  expect(String(tree.read(file))).toBe(before);
});
