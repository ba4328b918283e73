import { expect, test } from 'vitest';
import { workloadOf } from '../../../../test/support/objects.ts';
import { slotsFedBy, trackImages } from '../../../rollout/sources.ts';
import { observationOf } from './observation.ts';

const at = (server: string) => ({ api: { connection: { server } } });
const home = at('https://home');
const problem = { reason: 'NotSynced', cause: 'It is behind.', fix: 'Sync it.' };

function member(name: string, more = {}) {
  const image = `shop/${name}:1`;
  const sources = [{ id: 'app', image, isAt: ({ containers }) => containers?.includes('app'), feeds: () => true }];
  return {
    title: `deployment/${name}`,
    observation: { sources, workloads: [workloadOf(name, image, [])], cluster: home, ...more },
  };
}

const api = { name: 'api', image: 'shop/api:2' };

test("a container's name brings an image to no member of another repository, unless that is replaced", () => {
  const placesFor = (entry) => {
    const observation = observationOf([member('api'), member('web')], [entry], home);
    const [{ sources }] = trackImages([entry], observation.sources, 'the group');
    return sources.flatMap((source) => slotsFedBy(source, observation).map(({ workload }) => workload.name));
  };
  expect(placesFor({ ...api, at: { containers: ['app'] } })).toEqual(['api']);
  expect(placesFor({ ...api, image: 'other/web:2', replaces: 'shop/web', at: { containers: ['app'] } })).toEqual([
    'web',
  ]);
  expect(() => placesFor({ ...api, image: 'other/web:2', at: { containers: ['app'] } })).toThrow('the group');
});

test('what ails a member counts only if it uses the images, or may', () => {
  const ailing = { lag: { weight: 'stuck', problem }, unobservable: problem, readOnly: true };
  const observe = (web, images = [api]) => observationOf([member('api'), member('web', web)], images, home);
  expect(observe(ailing)).toMatchObject({ lag: undefined, unobservable: undefined, readOnly: false });
  expect(observe(ailing, [{ name: 'web', image: 'shop/web:2' }])).toMatchObject(ailing);
  expect(observe({ ...ailing, sources: [], workloads: [] }).unobservable).toBe(problem);
});

test('members that use the images must be in one cluster', () => {
  const members = [member('api'), member('web', { cluster: at('https://edge') })];
  expect(observationOf(members, [api], home).workloads.map(({ name }) => name)).toEqual(['api']);
  expect(() => observationOf(members, [api, { name: 'web', image: 'shop/web:2' }], home)).toThrow(
    'target.selector chooses members that deploy to different clusters: deployment/api to https://home; deployment/web to https://edge.',
  );
});
