import { expect, test, vi } from 'vitest';
import { RecentReads, sharedBy } from './shared.ts';

test('each owner has its own, made once', () => {
  const create = (owner) => ({ owner });
  const [one, other] = [sharedBy(() => 1), sharedBy(() => 2)];
  expect(one(create)).toBe(one(create));
  expect(other(create)).toEqual({ owner: 2 });
});

test('a read is shared while it is young enough, and a failure is not kept', async () => {
  const reads = new RecentReads();
  const read = vi.fn().mockRejectedValueOnce(new Error('down')).mockResolvedValueOnce(1).mockResolvedValue(2);
  await expect(reads.get('key', 60_000, read)).rejects.toThrow('down');
  expect([await reads.get('key', 60_000, read), await reads.get('key', 60_000, read)]).toEqual([1, 1]);
  expect(await reads.get('key', 0, read)).toBe(2);
});
