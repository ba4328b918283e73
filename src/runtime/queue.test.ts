import { afterEach, expect, test, vi } from 'vitest';
import { Queue } from './queue.ts';

afterEach(() => vi.useRealTimers());

test('a burst is one run, a request during a run is one more, and a slow key holds up no other', async () => {
  const runs = [];
  let release = () => undefined;
  const queue = new Queue(async (key) => {
    runs.push(key);
    if (runs.length > 1) return undefined;
    await new Promise((resolve) => {
      release = resolve;
    });
  }, expect.unreachable);
  for (const key of ['slow', 'slow', 'quick']) queue.add(key);
  await vi.waitUntil(() => runs.length === 2);
  for (const key of ['slow', 'slow']) queue.add(key);
  expect(runs).toEqual(['slow', 'quick']);
  release();
  await queue.idle();
  expect(runs).toEqual(['slow', 'quick', 'slow']);
});

test('failures back off, however often the key is asked for', async () => {
  vi.useFakeTimers();
  const failures = vi.fn();
  const queue = new Queue(() => Promise.reject(new Error('down')), failures);
  for (let tick = 0; tick < 600; tick++) {
    queue.add('key');
    await vi.advanceTimersByTimeAsync(100);
  }
  expect(failures.mock.calls.length).toBeGreaterThan(5);
  expect(failures.mock.calls.length).toBeLessThan(15);
});

test('a rest is extended without the work, until its check gives up, fails, or is overtaken', async () => {
  vi.useFakeTimers();
  const checks = [];
  const rest = () => ({ until: Date.now() + 1000, extend: () => checks.shift()() });
  const work = vi.fn(async () => rest());
  const queue = new Queue(work, expect.unreachable);
  const after = async (ms) => (await vi.advanceTimersByTimeAsync(ms)) && work.mock.calls.length;
  const longer = async () => rest();
  queue.add('key');
  checks.push(longer, longer, async () => undefined);
  expect([await after(2500), await after(1000)]).toEqual([1, 2]);
  checks.push(() => Promise.reject(new Error('down')));
  expect(await after(1000)).toBe(3);

  let answer = (_rest) => undefined;
  checks.push(() => new Promise((resolve) => (answer = resolve)));
  await after(1000);
  queue.add('key');
  expect(await after(1)).toBe(4);
  answer(undefined);
  expect(await after(1)).toBe(4);
  await queue.stop();
});
