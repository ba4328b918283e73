import { expect, test } from 'vitest';
import { retryDelay } from './retry.ts';

/** Each wait, until it gives up on a server that always answers the same. */
function delays(failure): number[] {
  const waits = [];
  for (;;) {
    const waitedMs = waits.reduce((sum, wait) => sum + wait, 0);
    const delay = retryDelay({ method: 'GET', isWatch: false, ...failure, failures: waits.length + 1, waitedMs });
    if (delay === undefined) return waits;
    waits.push(delay);
  }
}

test.each([429, 500, 503])('after %i the delays grow, and differ from those of another client', (status) => {
  const waits = delays({ status });
  expect(waits.length).toBeGreaterThan(1);
  expect(waits.slice(1).every((wait, before) => wait > waits[before])).toBe(true);
  expect(delays({ status })).not.toEqual(waits);
});

test('Retry-After is kept to, up to ten seconds at once and thirty in all', () => {
  expect(Math.min(...delays({ status: 429, retryAfter: '2' }))).toBeGreaterThanOrEqual(2000);
  expect(delays({ status: 429, retryAfter: '86400' })).toEqual([10_000, 10_000, 10_000]);
  expect(delays({ status: 429, retryAfter: '9'.repeat(400) })).toEqual([10_000, 10_000, 10_000]);
  expect(delays({ status: 429, retryAfter: 'soon' })).toHaveLength(delays({ status: 429 }).length);
});

test('a write is sent again only after 429, which proves that it was not made', () => {
  const repeated = [0, 409, 429, 500, 503, 504].filter(
    (status) => delays({ status, method: 'PATCH', retryAfter: '1' }).length,
  );
  expect(repeated).toEqual([429]);
});
