import { expect, test } from 'vitest';
import { pod } from '../../../test/support/objects.ts';
import { isoTime, minute } from '../../base/duration.ts';
import { withProofs } from './proofs.ts';

const at = (minutes: number) => isoTime(minutes * minute);
const imagesOf = (set: string) =>
  set.split('+').map((digest) => ({ name: digest.slice(0, 3), image: `shop/${digest}`, digest }));
const proof = (set: string, since: number, until?: number) => ({
  images: imagesOf(set),
  verifiedAt: at(since),
  since: at(since),
  until: until && at(until),
});

/** api2 and web1 run. `exits` has the minute at which each of them last exited with an error. */
function afterExits(proofs, exits: Record<string, number>) {
  const images = imagesOf('api2+web1');
  const containers = images.map(({ name, image }) => {
    const state = { running: { startedAt: at(exits[name] ?? 0) } };
    const lastState = name in exits ? { terminated: { exitCode: 1, finishedAt: at(exits[name]) } } : {};
    const sightings = [{ pod: pod(name, image, { status: { state, lastState } }), match: 'same' }];
    return { change: { name }, slot: { name: 'app', list: 'containers' }, workload: {}, sightings };
  });
  const write = { images, landedAt: at(0), progress: { state: 'verified', finishedAt: at(0) } };
  const pods = { running: { containers }, assessment: { state: 'steady' } };
  return withProofs({ write, proofs, images: [] }, { request: { spec: {} }, target: {}, pods, now: 60 * minute });
}

const standing = (proofs) =>
  proofs.filter(({ withdrawn }) => !withdrawn).map(({ images }) => images.map(({ digest }) => digest).join('+'));

const proofs = [proof('api2+web1', 30), proof('api1+web1', 20, 30), proof('api2+web0', 10, 20)];

test.each([
  [{}, ['api2+web1', 'api1+web1', 'api2+web0']],
  [{ api: 25 }, ['api2+web1', 'api1+web1', 'api2+web0']],
  [{ api: 40 }, ['api1+web1']],
  [{ web: 40 }, ['api2+web0']],
  [{ api: 40, web: 40 }, []],
])('the exits %j leave the proofs %j', (exits, expected) => {
  expect(standing(afterExits(proofs, exits))).toEqual(expected);
});

test('a crash counts also after another has withdrawn the set that runs', () => {
  expect(standing(afterExits(afterExits(proofs, { api: 40 }), { api: 40, web: 50 }))).toEqual([]);
});

test('a set that was proved after the exit stands', () => {
  const later = [proof('api3+web1', 45, 55), ...afterExits(proofs, { web: 40 })];
  expect(standing(afterExits(later, { web: 40 }))).toEqual(['api3+web1', 'api2+web0']);
});

test.each([
  ['the same second as', 30, []],
  ['the second before', 30 - 1 / 60, ['api2+web1']],
])('an exit that the kubelet dates to %s a proof began', (_when, exit, expected) => {
  const begun = { ...proof('api2+web1', 30), since: isoTime(30 * minute + 250) };
  expect(standing(afterExits([begun], { api: exit }))).toEqual(expected);
});
