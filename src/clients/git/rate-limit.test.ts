import { afterEach, expect, test, vi } from 'vitest';
import { tried } from '../../base/problem.ts';
import { Allowance, limitedUntil } from './rate-limit.ts';

const now = Date.parse('2026-01-01T00:00:00Z');
const answer = (status, headers = {}, message = '') => ({
  status,
  headers,
  body: Buffer.from(JSON.stringify({ message })),
});
const secondary = answer(403, {}, 'You have exceeded a secondary rate limit.');
const reset = (prefix, remaining) => ({
  [`${prefix}ratelimit-remaining`]: remaining,
  [`${prefix}ratelimit-reset`]: `${now / 1000 + 900}`,
});

afterEach(() => vi.useRealTimers());

test.each([
  ['a refused token', answer(403, reset('x-', '10'), 'Resource not accessible by integration'), undefined],
  ['a request that is invalid', answer(422, reset('x-', '0'), 'Validation Failed'), undefined],
  ['a success that speaks of limits', answer(200, reset('x-', '0'), 'Raise the rate limit'), undefined],
  ['Retry-After, before the reset', answer(403, { 'retry-after': '30', ...reset('x-', '0') }), 30],
  ['Retry-After as a date', answer(429, { 'retry-after': 'Thu, 01 Jan 2026 00:02:00 GMT' }), 120],
  ['Retry-After of a day', answer(429, { 'retry-after': '86400' }), 3600],
  ['a spent primary limit', answer(403, reset('x-', '0')), 900],
  ["GitLab's headers", answer(429, reset('', '0')), 900],
  ['a secondary limit, whatever the primary reset', { ...secondary, headers: reset('x-', '10') }, 60],
  ['too much new content', answer(422, {}, 'was submitted too quickly'), 60],
])('%s', (_what, response, seconds) => {
  expect(limitedUntil(response, 0, now)).toBe(seconds && now + seconds * 1000);
});

test('the wait doubles while writes are refused, though reads go through, and starts over after a write', () => {
  vi.useFakeTimers({ now });
  const allowance = new Allowance();
  const minutesAfter = (response) => {
    allowance.note('read', answer(200), String);
    const [limit] = [1, 2].map(() => tried(() => allowance.note('write', response, String)));
    expect(tried(() => allowance.check())).toBe(limit);
    const waitMs = limit ? limit.retryAt - Date.now() : 0;
    vi.advanceTimersByTime(waitMs);
    return waitMs / 60_000;
  };
  expect([secondary, secondary, secondary, answer(201), secondary].map(minutesAfter)).toEqual([1, 2, 4, 0, 1]);
});
