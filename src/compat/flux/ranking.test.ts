import { expect, test } from 'vitest';
import { chooseTag, compileExclusions } from './ranking.ts';

const semver = (range: string, filterTags?) => ({ policy: { semver: { range } }, filterTags });
const numerical = (order?: string, filterTags?) => ({ policy: { numerical: { order } }, filterTags });
const alphabetical = (order?: string, filterTags?) => ({ policy: { alphabetical: { order } }, filterTags });
const stamped = { pattern: '^main-[a-f0-9]+-(?P<ts>[0-9]+)', extract: '$ts' };

test.each([
  ['a range', semver('1.x'), '1.9.0 1.10.0 2.0.0 latest', '1.10.0'],
  ['versions of three numbers alone', semver('*'), '1.0.0 2 3.1', '1.0.0'],
  ['a v and leading zeros', semver('>=2020'), 'v2024.01.09 2023.12.31', 'v2024.01.09'],
  ['a suffix as a prerelease', semver('^1'), '1.0.0 1.1.0-alpine', '1.0.0'],
  ['prereleases that the range names', semver('^1.0.0-0'), '1.0.0 1.1.0-rc.2 1.1.0-rc.10', '1.1.0-rc.10'],
  ['the greater spelling of one version', semver('*'), '1.0.0 v1.0.0', 'v1.0.0'],
  ['an extracted version', semver('1.x', { pattern: '^(.*)-slim$', extract: '$1' }), '1.2.0-slim 1.3.0', '1.2.0-slim'],
  ['the greatest text', alphabetical(), '10 9 1', '9'],
  ['the least text', alphabetical('desc'), '10 9 2', '10'],
  ['a pattern with no anchors', alphabetical('asc', { pattern: 'rc' }), 'a-rc-1 z', 'a-rc-1'],
  ['the greatest number', numerical(), '10 9 1.5', '10'],
  ['the least number', numerical('desc'), '10 9 1e1', '9'],
  ['the lesser spelling of one number', numerical(), '1.0 1', '1'],
  ['a number with underscores', numerical(), '20270101_1200 20270101_0900 9', '20270101_1200'],
  ['a timestamp', numerical('asc', stamped), 'main-ff-100 main-0a-200 latest', 'main-0a-200'],
  ['the least tag of equal extracts', numerical('asc', stamped), 'main-ff-200 main-0a-200', 'main-0a-200'],
  ['an unknown group as nothing', alphabetical('asc', { pattern: '(.)', extract: '$1x' }), 'a b', 'a'],
])('chooses by %s, in any order of the list', (_when, rules, tags, chosen) => {
  expect(chooseTag(rules, tags.split(' '))).toBe(chosen);
  expect(chooseTag(rules, tags.split(' ').reverse())).toBe(chosen);
});

test.each([
  [numerical(), '1 latest', /needs every tag to be a number, unlike latest/],
  [numerical(), '1 123e456', /unlike 123e456/],
  [semver('2.x'), '1.0.0 2.1', /such as 1.0.0 and 2.1, none is a version of three numbers in the range 2.x/],
  [numerical('asc', stamped), 'latest', /Of 1 tag, none matches \^main-/],
  [semver('one'), '1.0.0', /^spec.policy.semver.range: "one" is not/],
  [alphabetical('up'), 'a', /^spec.policy.alphabetical.order is "up"/],
  [alphabetical('asc', { pattern: '(?=a)' }), 'a', /^spec.filterTags.pattern: /],
  [{ policy: {} }, 'a', /names no order/],
])('says why %j chooses none of %s', (rules, tags, cause) => {
  expect(() => chooseTag(rules, tags.split(' '))).toThrow(cause);
});

test('a given exclusion list takes the place of the usual one', () => {
  const tags = ['1.0', 'sha256-a.sig', '1.1-rc'];
  expect(tags.filter(compileExclusions(undefined))).toEqual(['1.0', '1.1-rc']);
  expect(tags.filter(compileExclusions(['rc']))).toEqual(['1.0', 'sha256-a.sig']);
  expect(() => compileExclusions(['a', '('])).toThrow(/^spec.exclusionList\[1\]: /);
});
