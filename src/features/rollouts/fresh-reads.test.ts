import { describe, expect, it, vi } from 'vitest';
import { freshReader } from './fresh-reads.ts';

const metadataOf = (rollouts) => rollouts.map(({ metadata }) => metadata);

function fleetOf(size) {
  const stored = Array.from({ length: size }, (_, index) => ({
    metadata: { namespace: `team-${index % 2}`, name: `app-${Math.floor(index / 2)}`, generation: 1 },
  }));
  const api = {
    list: vi.fn(async () => ({ items: structuredClone(stored) })),
    get: vi.fn(async (_, { namespace, name }) =>
      stored.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name),
    ),
  };
  const read = freshReader(api, undefined, () => size);
  return { stored, api, read, readAll: (rollouts) => Promise.all(rollouts.map(({ metadata }) => read(metadata))) };
}

describe('fresh reads of rollouts', () => {
  it('answers many from one list, each with its own rollout, and a deleted one with none', async () => {
    const { stored, api, readAll } = fleetOf(20);
    const asked = [...stored];
    stored.pop();
    expect(await readAll(asked)).toEqual([...metadataOf(stored), undefined]);
    expect([api.list.mock.calls.length, api.get.mock.calls.length]).toEqual([1, 0]);
  });

  it.each([
    [3, 3],
    [20, 1000],
  ])('reads %i of %i one by one', async (count, size) => {
    const { stored, api, readAll } = fleetOf(size);
    expect(await readAll(stored.slice(0, count))).toEqual(metadataOf(stored.slice(0, count)));
    expect([api.list.mock.calls.length, api.get.mock.calls.length]).toEqual([0, count]);
  });

  it('does not answer from a list that began before the question', async () => {
    const { stored, api, read, readAll } = fleetOf(20);
    let answer = (_listing) => undefined;
    const items = structuredClone(stored);
    api.list.mockImplementationOnce(
      () =>
        new Promise((resolve) => {
          answer = resolve;
        }),
    );
    const early = readAll(stored);
    await vi.waitFor(() => expect(api.list).toHaveBeenCalled());
    stored[0].metadata.generation = 2;
    const late = read(stored[0].metadata);
    answer({ items });
    expect([(await early)[0].generation, (await late).generation]).toEqual([1, 2]);
  });

  it('fails all whose list failed, and lists again the next time', async () => {
    const { stored, api, read, readAll } = fleetOf(20);
    api.list.mockRejectedValueOnce(new Error('refused'));
    const results = await Promise.allSettled(stored.map(({ metadata }) => read(metadata)));
    expect(results.map(({ status }) => status)).toEqual(stored.map(() => 'rejected'));
    expect(await readAll(stored)).toEqual(metadataOf(stored));
  });
});
