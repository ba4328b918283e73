import { expect, test } from 'vitest';
import { bestFirst, movesFrom, parsePolicy } from './policy.ts';
import { parseSchedule } from './schedule.ts';

/** `minor loose` has `matchPreRelease: false`, and `force same` has `matchTag`. */
function policyOf(words: string) {
  const [text, option] = words.split(' ');
  return parsePolicy('keel.sh/policy', text, { matchTag: option === 'same', matchPreRelease: option !== 'loose' });
}

// biome-ignore format: a table
test.each([
  ['patch', '1.2.3', '1.2.4 1.2.10 1.3.0 2.0.0', '1.2.10'],
  ['minor', '1.2.3', '1.2.4 1.10.0 1.9.0 2.0.0', '1.10.0'],
  ['major', '1.2.3', '1.3.0 2.0.0 3.0.0-rc.1 20240101 latest', '2.0.0'],
  ['major', '2.0.0', '1.0.0 2.0.0 v2.0.0 2.0', undefined],
  ['major', 'v1.2.3', '1.2.4 V2.0.0 2.0.0.1', '1.2.4'],
  ['major', '1.2.3', '1.2.4 2024.01.05', '2024.01.05'],
  ['minor', '1.2', '1.3 1.2.9 2', '1.3'],
  ['patch', '1.2', '1.2.1 1.3', '1.2.1'],
  ['minor', '1', '1.1 2', '1.1'],
  ['minor', '1.2.3', '1.3 1.3.0', '1.3'],
  ['minor', '1.2.3-alpine', '1.3.0-alpine 1.4.0 1.5.0-alpine3.20', '1.3.0-alpine'],
  ['minor', '1.0.0-rc.1', '1.0.0-rc.2 1.0.0', undefined],
  ['minor loose', '1.0.0-rc.1', '1.0.0-rc.2 1.0.0-rc.10', '1.0.0-rc.10'],
  ['minor loose', '1.0.0', '1.1.0-rc.1 1.0.1 2.0.0', '1.1.0-rc.1'],
  ['all', '1.0.0-alpine', '1.0.0 2.0.0-beta 2.0.0-alpine', '2.0.0-beta'],
  ['all', '1.0.0-9', '1.0.0-010', '1.0.0-010'],
  ['patch', 'latest', '1.0.0 2.0.0-rc.1 latest 3', '2.0.0-rc.1'],
  ['major', 'stable', '1.0.0 stable', undefined],
  ['force', '1.0.0', 'dev 1.0.0 2 1.1.0', '2'],
  ['force', '1.1.0', 'dev 1.0.0 1.1.0', undefined],
  ['force', 'latest', 'dev latest 0.1.0', '0.1.0'],
  ['force', 'latest', 'dev latest', 'dev'],
  ['force', 'dev', 'dev latest', undefined],
  ['force same', 'dev', '1.0.0 dev', undefined],
  ['glob:build-*', 'build-10', 'build-9 build-11 rebuild-99', 'build-9'],
  ['glob:build-*', 'latest', 'build-9', undefined],
  ['glob:1.?', '0', '1.2 1x?', undefined],
  ['glob:*.*-slim', '0', '1.2-slim 9x2-slim', '1.2-slim'],
  ['regexp:^b\\d+$', 'latest', 'b10 b9 b9x', 'b9'],
  ['regexp:-(?P<compare>\\d+)$', 'f-1', 'f-1 a-3 c-2', 'a-3'],
  ['regexp:-(?P<compare>\\d+)$', 'f-3', 'a-3 f-3', undefined],
])('a poll with %s from %s, among %s, moves to %s', (words, running, tags, wanted) => {
  const policy = policyOf(words);
  const ranked = tags.split(' ').flatMap((tag) => policy.rank(tag) ?? []);
  const [chosen] = movesFrom(policy, running, ranked.sort(bestFirst));
  expect(chosen).toBe(wanted);
});

test.each([
  ['minor', '1.2.3', '1.2.3', false],
  ['minor', 'latest', 'latest', true],
  ['minor', 'latest', 'pr-12', false],
  ['force', '1.2.3', '1.2.3', true],
  ['force', '1.2.3', '1.2.2', false],
  ['force', '1.2.3', '9f3c2ab', true],
  ['force same', 'dev', 'dev', true],
  ['force same', 'dev', 'main', false],
  ['glob:dev-*', 'dev-2', 'dev-2', false],
  ['regexp:^dev-', 'dev-2', 'dev-1', true],
])('with %s from %s, a push of %s is taken: %s', (words, running, tag, isTaken) => {
  expect(policyOf(words).accepts(running, tag)).toBe(isTaken);
});

test.each([
  ['Minor', 'Did you mean minor?'],
  ['glob:api:*', 'colon'],
  ['regexp:(?=a)', 'not a usable pattern'],
  ['regexp:(a{999}){999}', 'repeats too much'],
])('the policy %s is refused', (text, why) => {
  expect(() => policyOf(text)).toThrow(`keel.sh/policy is "${text}"`);
  expect(() => policyOf(text)).toThrow(why);
});

const local = (day: number, hours = 0, minutes = 0, seconds = 0) =>
  new Date(2024, 0, day, hours, minutes, seconds).getTime();

test.each([
  ['@every 1h30m', local(1, 1, 30, 7), 0],
  ['@every 500ms', local(1, 0, 0, 8), 0],
  ['@hourly', local(1, 1), 0],
  ['@midnight', local(2), 0],
  ['@weekly', local(7), 0],
  ['5/10 * * * * *', local(1, 0, 0, 15), 0],
  ['0 */60 * * * *', local(1, 1), 0],
  ['0 0 */24 * * *', local(2), 0],
  ['0 30 3 ? * WED', local(3, 3, 30), 0],
  ['0 0 0 */2 * 1', local(15), 0],
  ['0 0 0 4 * 3', local(3), 0],
  ['*/5 * * * *', local(1, 0, 5), 1],
  ['0 30 * * *', local(1, 0, 30), 0],
])('the schedule %s', (text, next, noted) => {
  const notes = [];
  expect([parseSchedule('it', text, notes).nextAfter(local(1, 0, 0, 7)), notes.length]).toEqual([next, noted]);
});

test.each(['', '5m', '@every 5', '@every 1d', '@reboot', '* * * *', '61 * * * * *'])('"%s" is no schedule', (text) => {
  expect(parseSchedule('it', text, [])).toBeUndefined();
});
