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
