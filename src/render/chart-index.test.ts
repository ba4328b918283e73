import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { withinBudget } from '../base/budget.ts';
import { listedFor } from './chart-index.ts';

const description = '- A line that looks like a release.\n'.repeat(100);
const releases = (name: string, count: number) =>
  Array.from({ length: count }, (_, at) => ({ description, urls: [`${name}-${at}.tgz`], version: `1.0.${at}` }));
const entries = { first: releases('first', 2), stack: releases('stack', 1200), last: releases('last', 1) };
const asHelmWrites = stringify({ apiVersion: 'v1', entries, generated: 'today' }, { indentSeq: false });

test.each([
  ['as Helm writes it', asHelmWrites],
  ['with Windows line ends', asHelmWrites.replaceAll('\n', '\r\n')],
  ['with indented lists', stringify({ entries })],
  ['in JSON', JSON.stringify({ entries })],
])('an index %s gives every release of a chart that has over 4 MiB of them', async (_what, text) => {
  const index = Buffer.from(text);
  for (const [name, listed] of Object.entries(entries))
    expect(await withinBudget(() => listedFor(index, name))).toEqual(
      listed.map(({ version, urls }) => ({ version, link: urls[0], digest: '' })),
    );
});

test('releases are read whose maintainers are an alias into another chart', async () => {
  const maintainers = [{ name: 'platform' }];
  const stack = releases('stack', 200).map((release) => ({ ...release, maintainers }));
  const index = Buffer.from(stringify({ entries: { first: [{ maintainers }], stack } }, { indentSeq: false }));
  expect(await withinBudget(() => listedFor(index, 'stack'))).toHaveLength(200);
});

const indexWith = (lines: string[]) => Buffer.from(['entries:', ...lines.map((line) => `  ${line}`), ''].join('\n'));

test("an alias of a release's version, URLs or digest is read", async () => {
  const first = ['- appVersion: &v 2.0.0', '  version: *v', '  digest: &d abc', '  urls: &id001', '  - a.tgz'];
  const index = indexWith(['app:', ...first, '- version: v2.0.0', '  digest: *d', '  urls: *id001']);
  expect(await withinBudget(() => listedFor(index, 'app'))).toEqual([
    { version: '2.0.0', link: 'a.tgz', digest: 'abc' },
    { version: 'v2.0.0', link: 'a.tgz', digest: 'abc' },
  ]);
});

test('a version that is an alias into another chart is refused, and not passed over', async () => {
  const index = indexWith(['first:', '- version: &v 2.0.0', 'app:', '- version: *v', '- version: 1.0.0']);
  await expect(withinBudget(() => listedFor(index, 'app'))).rejects.toThrow('is an alias of a distant anchor');
});
