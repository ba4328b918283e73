import { expect, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { changeFiles, statedIn } from './stated.ts';

test.each([
  ['a block of YAML', 'a.yaml', 'values: |\n  # ours\n  image:\n\n    tag: OLD\nnext: 1\n'],
  ['a quoted line of JSON', 'a.yaml', `patch: '[{"op": "add", "value": "OLD"}]'\n`],
  ['an assignment in a list', 'a.yaml', 'literals:\n- TAG=OLD\n'],
  ['YAML in an assignment', 'a.yaml', 'literals:\n- |\n  values.yaml=tag: OLD\n'],
  ['an environment file under a banner', 'a.env', `${'#'.repeat(80)}\r\nA=1\r\nTAG=OLD\r\n`],
])('a value in %s is found, and changes alone', (_what, file, text) => {
  using folder = folderOf({ [file]: text });
  const tree = folder.tree();
  const found = statedIn(tree, file).values.filter((value) => value.text === 'OLD');
  changeFiles(
    tree,
    found.map((place) => ({ ...place, value: 'v2' })),
  );
  expect(String(tree.read(file))).toBe(text.replace('OLD', 'v2'));
});

test.each([
  ['a banner alone', 'a.conf', `${'#'.repeat(80)}\nlisten 80;\n`, 0],
  ['assignments without end', 'a.yaml', `a: ${'a='.repeat(8000)}\n`, 1],
  ['blank lines without end', 'a.yaml', `a: "${'\\n'.repeat(200_000)}"\n`, 1],
])('%s is read to its end', (_what, file, text, count) => {
  using folder = folderOf({ [file]: text });
  expect(statedIn(folder.tree(), file).values).toHaveLength(count);
});
