import { expect, test } from 'vitest';
import { parseWindow, windowState } from './windows.ts';

const berlin = (schedule, duration, kind?) => ({ schedule, duration, kind, timeZone: 'Europe/Berlin' });
const office = berlin('0 9 * * Mon-Thu', '8h');
const night = berlin('0 22 * * Fri', '6h');
const freeze = berlin('0 0 24 12 *', '240h', 'Deny');
const small = berlin('30 2 * * *', '1h');

test.each([
  { when: 'it has just begun', windows: [office], now: '2026-01-05T08:00:00Z', opens: 'now' },
  { when: 'it is about to', windows: [office], now: '2026-01-05T07:59:59.999Z', opens: '2026-01-05T08:00' },
  { when: 'it is about to end', windows: [office], now: '2026-01-05T15:59:59.999Z', opens: 'now' },
  { when: 'it has just ended', windows: [office], now: '2026-01-05T16:00:00Z', opens: '2026-01-06T08:00' },
  { when: 'summer time begins first', windows: [office], now: '2026-03-27T12:00:00Z', opens: '2026-03-30T07:00' },
  { when: 'it runs past midnight', windows: [night], now: '2026-01-10T02:30:00Z', opens: 'now' },
  { when: 'another is next', windows: [office, night], now: '2026-01-09T12:00:00Z', opens: '2026-01-09T21:00' },
  { when: 'its hour is skipped', windows: [small], now: '2026-03-29T00:00:00Z', opens: '2026-03-29T01:00' },
  { when: 'it began in the skipped hour', windows: [small], now: '2026-03-29T01:45:00Z', opens: 'now' },
  { when: 'its hour comes twice', windows: [small], now: '2026-10-25T00:45:00Z', opens: 'now' },
  { when: 'the clocks go back in it', windows: [small], now: '2026-10-25T01:15:00Z', opens: 'now' },
  { when: 'its hour has come twice', windows: [small], now: '2026-10-25T02:45:00Z', opens: '2026-10-26T01:30' },
  { when: 'no denial applies', windows: [freeze], now: '2026-06-01T00:00:00Z', opens: 'now' },
  { when: 'a denial wins', windows: [office, freeze], now: '2026-12-28T10:00:00Z', opens: '2027-01-04T08:00' },
  { when: 'it is always denied', windows: [berlin('* * * * *', '1h', 'Deny')], now: '2026-01-05', opens: 'never' },
  { when: 'its day never comes', windows: [berlin('0 0 30 2 *', '1h')], now: '2026-01-05', opens: 'never' },
  { when: 'it has no zone', windows: [{ schedule: '@daily', duration: '1h' }], now: '2026-01-05T00:30Z', opens: 'now' },
])('opens $opens when $when', ({ windows, now, opens }) => {
  const state = windowState(windows.map(parseWindow), Date.parse(now));
  const later = state.opensAt ? new Date(state.opensAt).toISOString().slice(0, 16) : 'never';
  expect(state.open ? 'now' : later).toBe(opens);
});

test('a denial has no gap in the nights when the clocks change', () => {
  const windows = [parseWindow(berlin('0 * * * *', '2h', 'Deny'), 0)];
  for (const night of ['2026-03-29', '2026-10-25'])
    for (const hour of ['00:10', '01:10', '01:50', '02:10', '03:10'])
      expect(windowState(windows, Date.parse(`${night}T${hour}Z`)).open, `${night} ${hour}`).toBe(false);
});

test.each([
  [{ schedule: '0 0 9 * * *' }, 'not five cron fields'],
  [{ schedule: '09:00-17:00' }, 'not five cron fields'],
  [{ schedule: 'CRON_TZ=UTC 0 9 * * *' }, 'not five cron fields'],
  [{ schedule: '0 25 * * *' }, 'has the schedule "0 25 * * *"'],
  [{ schedule: '0 9 * * Funday' }, 'has the schedule'],
  [{ schedule: '@reboot' }, 'has the schedule'],
  [{ timeZone: 'Europe/Berlim' }, 'unknown time zone'],
  [{ duration: '0s' }, 'lasts no time'],
])('refuses %j', (fault, says) => {
  expect(() => parseWindow({ ...office, ...fault }, 3)).toThrow(says);
});
