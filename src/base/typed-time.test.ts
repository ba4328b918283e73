import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parseTypedTime } from './typed-time.ts';

beforeAll(() => void vi.stubEnv('TZ', 'Europe/Berlin'));
afterAll(() => void vi.unstubAllEnvs());

/** A Friday, 13:00 in Berlin, two days before its clocks go forward. */
const now = Date.parse('2027-03-26T12:00:00Z');
const read = (text, after?) => new Date(parseTypedTime('--until', text, now, after)).toISOString().slice(0, 16);

test.each([
  ['2027-04-01T08:00:00Z', '2027-04-01T08:00'],
  ['2027-04-01T08:00:00.000+05:30', '2027-04-01T02:30'],
  ['2027-04-01 08:00 -0700', '2027-04-01T15:00'],
  ['2027-04-01 08:00 UTC', '2027-04-01T08:00'],
  ['2027-04-01 08:00', '2027-04-01T06:00'],
  ['2027-04-01', '2027-03-31T22:00'],
  ['2027-04-01 UTC', '2027-04-01T00:00'],
  ['2020-01-01', '2019-12-31T23:00'],
  ['18:00', '2027-03-26T17:00'],
  ['9:30', '2027-03-27T08:30'],
  ['12am', '2027-03-26T23:00'],
  ['6 PM', '2027-03-26T17:00'],
  ['today 9:00', '2027-03-26T08:00'],
  [' Tomorrow ', '2027-03-26T23:00'],
  ['monday 9am', '2027-03-29T07:00'],
  ['fri 16:00', '2027-03-26T15:00'],
  ['friday 12:00', '2027-04-02T10:00'],
  ['saturday 02:00 +14', '2027-04-02T12:00'],
])('reads %j as %s', (text, time) => {
  expect(read(text)).toBe(time);
});

test('a weekday comes after the start, and tomorrow after today', () => {
  const start = Date.parse('2027-04-09T12:00:00Z');
  expect([read('monday', start), read('tomorrow', start)]).toEqual(['2027-04-11T22:00', '2027-03-26T23:00']);
});

test.each([
  '',
  '9',
  '2h',
  'utc',
  'soon',
  '2027-02-30',
  '2027-13-01',
  '01/04/2027',
  '24:00',
  '13pm',
  '9:60',
  '9:00 CET',
])('refuses %j', (text) => {
  expect(() => read(text)).toThrow(`--until does not take "${text}".`);
});
