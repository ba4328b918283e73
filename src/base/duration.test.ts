import { expect, test } from 'vitest';
import { formatDuration, isoTime, parseDuration, timeText } from './duration.ts';

test.each(['999999999d', `${'9'.repeat(400)}ms`, '18250d1s'])('%s counts as 50 years', (text) => {
  const ms = parseDuration(text);
  expect([formatDuration(ms), timeText(ms)]).toEqual(['18250d', '2019-12-20T00:00:00Z']);
});

test('a time beyond the calendar is its last day', () => {
  expect(isoTime(Number.POSITIVE_INFINITY)).toBe('9999-12-31T00:00:00.000Z');
});
