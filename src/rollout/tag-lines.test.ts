import { expect, test } from 'vitest';
import { rankTags } from '../model/select/rank.ts';
import { byLine, placesForRelease } from './tag-lines.ts';

const admits = (selection, tag: string) => rankTags([tag], selection, tag).candidates.length > 0;

test.each([
  [{ semver: '3.12.x' }, '3.9.18 3.12.1', '3.12.1'],
  [{ allow: '^3\\.12\\.' }, '3.9.18 3.12.1', '3.12.1'],
  [{ flavour: 'pg16' }, '0.7.0-pg15 0.7.0-pg16', '0.7.0-pg16'],
  [{ ignore: ['1.5.1'] }, '1.5.0 1.5.1', '1.5.0 1.5.1'],
  [{ semver: '4.x' }, '3.9.18 3.12.1', '3.9.18 3.12.1'],
])('%j, among %s, follows %s', (select, inUse, followed) => {
  const sources = inUse.split(' ').map((tag) => ({ id: tag, image: `python:${tag}` }));
  const lines = byLine({ spec: { name: 'app', image: 'python', select }, sources }, { admits });
  expect(lines.flatMap((line) => line.sources.map(({ id }) => id)).join(' ')).toBe(followed);
});

test.each([
  [{ image: 'api:2.1' }, 'a=1.9 b=2.0', ['a b']],
  [{ image: 'api:1.9.1' }, 'a=1.9.0 b=2.0.0', ['a']],
  [{ image: 'api:2.1' }, 'a=1.9-debug b=2.0', ['b']],
  [{ image: 'api:2.1' }, 'a=1.9 a=2.0', ['a']],
  [{ image: 'api', select: { semver: '2.x' } }, 'a=1.9.0 b=2.0.0 c=2.3.0', ['c a b']],
  [{ image: 'api', select: { bump: 'patch' } }, 'a=2.0.0 b=2.3.0 c=2.3.1', ['a', 'c b']],
  [{ image: 'api', select: { bump: 'minor' } }, 'a=15.4 b=16.0 c=16.1', ['a', 'c b']],
  [{ image: 'api', select: { bump: 'major' } }, 'a=15.4 b=16.1', ['b a']],
  [{ image: 'api', select: { semver: '2.x' } }, 'a=2.0.0 b=3.0.0', ['a']],
])('in a group, %j among %s is for %j', (entry, inUse, expected) => {
  const sources = inUse.split(' ').map((id) => ({ id, member: id[0], image: `api:${id.slice(2)}` }));
  const lines = byLine({ spec: { name: 'app', ...entry }, sources }, { admits });
  expect(lines.map((line) => line.sources.map(({ member }) => member).join(' '))).toEqual(expected);
});

test.each([
  ['a=1.0.0 b=1.2.0 c=2.0.0', 'a=1.0.0 b=1.2.0'],
  ['a=1.0.0 b=1.0.0-debug', 'a=1.0.0'],
  ['a=1.1.0 a=1.9.0', 'a=1.1.0'],
])('in a group of %s, the release 1.1.1 is for %s', (inUse, expected) => {
  const sources = inUse.split(' ').map((id) => ({ id, member: id[0], image: `api:${id.slice(2)}` }));
  const places = placesForRelease({ spec: { name: 'app', image: 'api' }, sources }, 'api:1.1.1', {});
  expect(places.map(({ id }) => id).join(' ')).toBe(expected);
});
