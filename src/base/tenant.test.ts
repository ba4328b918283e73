import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { asTenant, takeTurn } from './tenant.ts';

test('after a second long turn a tenant rests, and another goes on meanwhile', async () => {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  vi.spyOn(process, 'cpuUsage').mockImplementation(() => ({ user: now * 1000, system: 0 }));
  onTestFinished(() => void vi.restoreAllMocks());
  const turns = [];
  const turn = (name: string, ms = 0) =>
    asTenant(name, async () => {
      await takeTurn();
      turns.push(name);
      now += ms;
    });

  await turn('shop');
  await turn('heavy', 200);
  await turn('heavy', 200);
  const next = turn('heavy');
  await turn('shop');
  await sleep(30);
  expect(turns).toEqual(['shop', 'heavy', 'heavy', 'shop']);
  await next;
  expect(turns).toEqual(['shop', 'heavy', 'heavy', 'shop', 'heavy']);
});
