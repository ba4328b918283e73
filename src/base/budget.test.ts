import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { hold, holdOnce, mostHeld, pause, spend, withinBudget } from './budget.ts';
import { tried } from './problem.ts';
import { asTenant, takeTurn } from './tenant.ts';

const tooLarge = { problem: { reason: 'InputTooLarge', cause: expect.stringContaining('big.yaml') } };

test('no fallback can pass over an input that is too large', async () => {
  await expect(withinBudget(async () => tried(() => hold(mostHeld + 1, 'big.yaml')))).rejects.toMatchObject(tooLarge);
  const swallowing = () => (async () => spend(mostHeld + 1, 'big.yaml'))().catch(() => 'an edit');
  await expect(withinBudget(swallowing)).rejects.toMatchObject(tooLarge);
});

test('a loop that pauses in each round still comes to an end', async () => {
  const endless = async () => {
    for (;;) {
      spend(mostHeld, 'big.yaml');
      await pause();
    }
  };
  await expect(withinBudget(endless)).rejects.toThrow('work for one plan');
});

test('what is asked for again is made and counted once', async () => {
  let made = 0;
  const ask = () =>
    holdOnce(
      'key',
      'big.yaml',
      () => ++made,
      () => 0.6 * mostHeld,
    );
  expect(await withinBudget(async () => [ask(), ask()])).toEqual([1, 1]);
});

test('work that is too much at one go passes when it pauses', async () => {
  const work = (pauses: boolean) => async () => {
    for (let round = 0; round < 5; round++) {
      spend(mostHeld / 2, 'big.yaml');
      if (pauses) await pause();
    }
    return 'done';
  };
  await expect(withinBudget(work(false))).rejects.toMatchObject(tooLarge);
  expect(await withinBudget(work(true))).toBe('done');
});

test("a tenant's large pieces of work run one at a time, and another's small and large ones beside them", async () => {
  const [holding, gate] = [[], {}];
  gate.promise = new Promise((resolve) => Object.assign(gate, { resolve }));
  const run = (tenant: string, bytes: number, until?: Promise<unknown>) =>
    asTenant(tenant, () =>
      withinBudget(async () => {
        hold(bytes, 'big.yaml');
        holding.push(tenant);
        await until;
      }),
    );
  const held = [1, 2, 3].map(() => run('a', mostHeld / 2, gate.promise));
  await expect.poll(() => holding, { timeout: 30_000 }).toEqual(['a']);
  await Promise.all([run('b', 1000), run('b', mostHeld / 2)]);
  expect(holding).toEqual(['a', 'b', 'b']);
  gate.resolve();
  await Promise.all(held);
  expect(holding.slice(3)).toEqual(['a', 'a']);
});

test('a tenant that has had a long turn lets another finish first', async () => {
  const order = [];
  let other: Promise<unknown>;
  await asTenant('greedy', async () => {
    await takeTurn();
    for (const start = process.cpuUsage(); process.cpuUsage(start).user < 400_000; ) 'a'.repeat(1e5).split('');
    other = asTenant('modest', async () => {
      for (let round = 0; round < 20; round++) await setImmediate();
      order.push('modest');
    });
    await takeTurn();
    order.push('greedy');
  });
  await other;
  expect(order).toEqual(['modest', 'greedy']);
});
