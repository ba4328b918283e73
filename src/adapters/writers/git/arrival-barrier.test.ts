import { afterEach, expect, test, vi } from 'vitest';
import { ArrivalBarrier } from './arrival-barrier.ts';

const clock = vi.hoisted(() => ({ now: 0 }));
vi.mock('node:timers/promises', () => ({
  async setTimeout(milliseconds) {
    clock.now += milliseconds;
  },
}));
afterEach(() => vi.restoreAllMocks());

/** At 10 s, every rollout that is not late arrives. Resolves with how long the push then waits. */
async function waitFor(rollouts, size) {
  vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
  const barrier = new ArrivalBarrier();
  for (const [index, { plannedAt }] of rollouts.entries()) {
    clock.now = plannedAt;
    await barrier.whilePlanning(async () => undefined);
    barrier.expect(`app-${index}`, 'plan');
  }
  clock.now = 10_000;
  for (const [index, { isLate }] of rollouts.entries()) if (!isLate) barrier.arrived(`app-${index}`);
  await barrier.complete(() => size);
  return clock.now - 10_000;
}

test.for([
  ['all began to plan long ago, and have arrived', [{ plannedAt: 5000 }, { plannedAt: 6000 }], 500, 0],
  ['the last began to plan just now', [{ plannedAt: 5000 }, { plannedAt: 9900 }], 500, 400],
  ['one rollout began to plan just now', [{ plannedAt: 9900 }], 1, 60],
  ['one has been on its way for long', [{ plannedAt: 5000 }, { plannedAt: 6000, isLate: true }], 500, 500],
  ['one is still expected', [{ plannedAt: 5000 }, { plannedAt: 9000, isLate: true }], 500, 1000],
])('how long a push waits when %s', async ([, rollouts, size, milliseconds]) => {
  expect(await waitFor(rollouts, size)).toBe(milliseconds);
});

test('a push waits for a plan that is being made', async () => {
  vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
  const barrier = new ArrivalBarrier();
  clock.now = 5000;
  void barrier.whilePlanning(() => new Promise(() => undefined));
  clock.now = 10_000;
  barrier.arrived('app');
  await barrier.complete(() => 1);
  expect(clock.now).toBe(20_000);
});
