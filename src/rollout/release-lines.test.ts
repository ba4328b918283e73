import { expect, test } from 'vitest';
import { rankTags } from '../model/select/rank.ts';
import { linesOfOneRelease, withSharedSelection } from './release-lines.ts';
import { trackImages } from './sources.ts';

const admits = (selection, tag: string) => rankTags([tag], selection, tag).candidates.length > 0;

/** In a group, each image in use is a member. Gives the places that the release is for, by entry. */
function placesOf(inUse: string, select, stating: string, isGroup = true) {
  const sources = inUse.split(' ').map((image) => ({ id: image, member: isGroup ? image : undefined, image }));
  const given = ['api', 'web'].map((name) => ({ name, image: name, ...(name === stating && { select }) }));
  const entries = withSharedSelection(given);
  const tracked = linesOfOneRelease(entries, trackImages(entries, sources, 'the group', { admits }));
  expect(tracked.map(({ spec }) => spec)).toEqual(expect.arrayContaining(entries));
  for (const { spec } of tracked) expect(spec.select).toEqual(select);
  return tracked.flatMap((one) => one.sources.map(({ id }) => id)).join(' ');
}

test.each([
  ['api:1.4.0 web:0.9.0 web:1.4.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0'],
  ['api:1.4.0 web:1.4.0 web:2.0.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0'],
  ['api:1.4.0 web:1.3.0 web:1.4.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0 web:1.3.0'],
  ['api:1.4.1 web:1.3.0 web:1.4.0', { bump: 'patch' }, 'api:1.4.1 web:1.4.0'],
  ['api:1.4.0 web:0.9.0 web:1.4.0', { semver: '^1' }, 'api:1.4.0 web:1.4.0 web:0.9.0'],
  ['api:1.4.0 web:1.4.0-debug web:1.4.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0'],
  ['api:1.5.0 web:1.4.0 web:1.4.0-rc.1', { bump: 'minor' }, 'api:1.5.0 web:1.4.0 web:1.4.0-rc.1'],
  [
    'api:main-aaa1111 web:main-aaa1111 web:main-bbb2222',
    { allow: '^main-', order: 'alphabetical' },
    'api:main-aaa1111 web:main-aaa1111 web:main-bbb2222',
  ],
  [
    'api:main-aaa1111 web:main-aaa1111 web:stable',
    { allow: '^main-', order: 'alphabetical' },
    'api:main-aaa1111 web:main-aaa1111',
  ],
  [
    'api:main-aaa1111 web:main-aaa1111 web:main-bbb2222',
    { allow: '^main-', ignore: ['main-bbb2222'], order: 'alphabetical' },
    'api:main-aaa1111 web:main-aaa1111 web:main-bbb2222',
  ],
  ['api:1.4.0 api:2.0.0 web:1.4.0 web:2.0.0', { semver: '^2', bump: 'minor' }, 'api:2.0.0 web:2.0.0'],
])('among %s, %j is for %s, whichever entry states it', (inUse, select, expected) => {
  for (const stating of ['api', 'web']) expect(placesOf(inUse, select, stating)).toBe(expected);
});

test('two whole releases side by side are refused, with both tags', () => {
  expect(() => placesOf('api:1.4.0 api:2.0.0 web:1.4.0 web:2.0.0', { bump: 'minor' }, 'api')).toThrow(
    'spec.images[0] is for api, which runs as 1.4.0 and 2.0.0',
  );
});

test('containers of one workload that are a patch apart all move', () => {
  expect(placesOf('api:1.4.0 web:1.4.0 web:1.4.1', { bump: 'minor' }, 'api', false)).toBe(
    'api:1.4.0 web:1.4.0 web:1.4.1',
  );
});
