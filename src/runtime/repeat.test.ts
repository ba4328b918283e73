import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { repeat } from './repeat.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const repetition = { pauseMs: 1000, failure: 'kinds not listed' };
const newRuntime = () => ({ state: 'running', services: { log: { warn: vi.fn() } } });

test('it goes on after an error, until the work is done', async () => {
  const runtime = newRuntime();
  const work = vi
    .fn()
    .mockRejectedValueOnce(new Error('down'))
    .mockResolvedValueOnce(undefined)
    .mockResolvedValue('done');
  await repeat(runtime, repetition, work);
  expect(runtime.services.log.warn.mock.calls).toEqual([[{ error: 'down' }, 'kinds not listed']]);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(work).toHaveBeenCalledTimes(3);
});

test('it ends with the controller', async () => {
  const [runtime, work] = [newRuntime(), vi.fn()];
  await repeat(runtime, repetition, work);
  runtime.state = 'stopping';
  await vi.advanceTimersByTimeAsync(10_000);
  expect(work).toHaveBeenCalledTimes(1);
});
