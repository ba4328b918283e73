import { expect, test } from 'vitest';
import { rankTags } from '../model/select/rank.ts';
import { oneLineForEach, withSharedSelection } from './release-lines.ts';
import { trackImages } from './sources.ts';

const admits = (selection, tag: string) => rankTags([tag], selection, tag).candidates.length > 0;

/** Each image in use is a member. Gives the places that the release is for, by entry. */
function placesOf(inUse: string, select, stating: string) {
  const sources = inUse.split(' ').map((image) => ({ id: image, member: image, image }));
  const given = ['api', 'web'].map((name) => ({ name, image: name, ...(name === stating && { select }) }));
  const entries = withSharedSelection(given);
  const tracked = oneLineForEach(entries, trackImages(entries, sources, 'the group', { admits }));
  expect(tracked.map(({ spec }) => [spec.name, spec.select])).toEqual([
    ['api', select],
    ['web', select],
  ]);
  return tracked.flatMap((one) => one.sources.map(({ id }) => id)).join(' ');
}

test.each([
  ['api:1.4.0 web:0.9.0 web:1.4.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0'],
  ['api:1.4.0 web:1.4.0 web:2.0.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0'],
  ['api:1.4.0 web:1.3.0 web:1.4.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0 web:1.3.0'],
  ['api:1.4.1 web:1.3.0 web:1.4.0', { bump: 'patch' }, 'api:1.4.1 web:1.4.0'],
  ['api:1.4.0 web:0.9.0 web:1.4.0', { semver: '^1' }, 'api:1.4.0 web:1.4.0 web:0.9.0'],
  ['api:1.4.0 web:1.4.0-debug web:1.4.0', { bump: 'minor' }, 'api:1.4.0 web:1.4.0'],
  ['api:1.4.0 api:2.0.0 web:1.4.0 web:2.0.0', { semver: '^2', bump: 'minor' }, 'api:2.0.0 web:2.0.0'],
])('among %s, %j is for %s, whichever entry states it', (inUse, select, expected) => {
  for (const stating of ['api', 'web']) expect(placesOf(inUse, select, stating)).toBe(expected);
});

test('two whole releases side by side are refused, with both tags', () => {
  expect(() => placesOf('api:1.4.0 api:2.0.0 web:1.4.0 web:2.0.0', { bump: 'minor' }, 'api')).toThrow(
    'spec.images[0] is for api, which runs as 1.4.0 and 2.0.0',
  );
});
