import { expect, test } from 'vitest';
import { digest, pod, workloadOf } from '../../../test/support/objects.ts';
import { withWayBack } from './earlier-versions.ts';
import { hasNewMember, noWayBackWarning } from './members.ts';

const spec = { name: 'web', image: 'shop/web' };
const versionOf = (tag: string, letter: string) => ({
  image: `shop/web:${tag}@${digest(letter)}`,
  tag,
  digest: digest(letter),
});
const [first, second] = [versionOf('1.0.0', 'a'), versionOf('1.1.0', 'b')];
const member = (name: string, image: string) => ({
  id: name,
  member: name,
  image,
  feeds: (workload) => workload.name === name,
});
const write = { images: [{ name: 'web', ...second }], changes: [{ name: 'web', source: 'old', to: second.image }] };

test.each([
  ['shop/web:1.0.0', true],
  ['shop/web:1.1.0-alpine', false],
])('whether a member on %s is one that the write has yet to cover: %s', (image, isNew) => {
  const tracked = { images: [{ spec, sources: [member('old', second.image), member('other', image)] }] };
  expect(hasNewMember({ write }, { tracked })).toBe(isNew);
});

test.each([
  ['joins', 'new', undefined],
  ['was written, and so has a hotfix', 'old', first],
])('what a member runs that %s', (_what, name, wayBack) => {
  const target = { workloads: [workloadOf(name, first.image, [pod(name, first.image)])] };
  const moves = [{ spec, source: member(name, first.image), from: first.image, to: second.image }];
  const status = { name: 'web', written: second, lastVerified: second };
  expect(withWayBack(status, { write, history: [] }, target, moves).previous).toEqual(wayBack);
});

test('a group that is to be rolled back on failure is warned where it could not be', () => {
  const group = { target: { selector: {} }, verify: { onFailure: 'RollBack' } };
  const moves = [{ spec, from: first.image, to: second.image }];
  const warned = (images, found = []) => noWayBackWarning(group, { images }, moves, new Map(found)).length;
  expect([warned([]), warned([], [['web', first]]), warned([{ name: 'web', written: first }])]).toEqual([1, 0, 0]);
});
