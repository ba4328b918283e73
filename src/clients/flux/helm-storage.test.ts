import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { withinBudget } from '../../base/budget.ts';
import { manifestIn } from './helm-storage.ts';

const read = (packed: Buffer) => withinBudget(() => manifestIn(packed.toString('base64')));
const releaseOf = (mebibytes: number) =>
  Buffer.concat([
    gzipSync('{"manifest":"kind: A","chart":"'),
    ...Array(mebibytes).fill(gzipSync('a'.repeat(2 ** 20))),
    gzipSync('"}'),
  ]);

test('reads a release that is just within the limit', async () => {
  expect(await read(releaseOf(31))).toBe('kind: A');
});

test.each([
  ['unpacks to 700 MiB', releaseOf(700)],
  ['is cut short', releaseOf(1).subarray(0, 100)],
  ['is not packed', Buffer.from('{"manifest":"kind: A"}')],
])('a release that %s shows nothing', async (_what, packed) => {
  expect(await read(packed)).toBe('');
});
