import { expect, test } from 'vitest';
import { workloadOf } from '../../../../test/support/objects.ts';
import { orRefusal, Refusal } from '../../../base/problem.ts';
import { findDrift } from '../../../rollout/rules/other-writers.ts';
import { placesOf } from './places.ts';
import { movesBySource, propose, wantedImages } from './propose.ts';

const unreadable = new Refusal({ reason: 'GitDenied', cause: 'No login.', fix: 'Give one.' });
const app = {
  metadata: { name: 'shop' },
  spec: { sources: [{ repoURL: 'a' }, { repoURL: 'b' }], destination: { namespace: 'shop' } },
};

test('where no rendering shows which source is meant, none is chosen unless it is named', () => {
  const workload = workloadOf('api', 'shop/api:1', []);
  const indexes = (at) => {
    const spec = { image: 'shop/api:2', at };
    const desired = [{ objects: unreadable }, { objects: unreadable }];
    const [source] = placesOf({
      app,
      desired,
      deployed: [{ object: workload, workloads: [workload] }],
      images: [spec],
    });
    return [...movesBySource({ app }, [{ spec, source }]).keys()].map(({ index }) => index);
  };
  expect(() => indexes(undefined)).toThrow('cannot tell which of them deploys shop/api');
  expect(indexes({ source: 1 })).toEqual([1]);
});

test('while Git is down, workloads that are not yet synced are no sign that a write was undone', () => {
  const workload = workloadOf('api', 'shop/api:1', []);
  const down = new Refusal({ reason: 'GitUnreachable', cause: 'No answer.', fix: 'Wait.' }, { retryAt: 1 });
  const driftWhen = (status) => {
    const sources = placesOf({
      app: { ...app, spec: { source: { repoURL: 'a' } }, status: { sync: { status } } },
      ...{ desired: [{ objects: down }], deployed: [{ object: workload, workloads: [workload] }], images: [] },
    });
    const changes = [{ source: sources[0].id, from: 'shop/api:1', to: 'shop/api:2' }];
    return findDrift(changes, sources, { spec: { target: { kind: 'Application', name: 'shop' } } })?.reason;
  };
  expect(['OutOfSync', 'Synced'].map(driftWhen)).toEqual([undefined, 'WriteReverted']);
});

const keys = { helm: { repository: 'image.name', tag: 'image.tag' } };
const fallingBack = [{ image: 'shop/api:2', fallback: keys }];

test.each([
  { when: 'no value is named', images: [{ image: 'shop/api:2' }], gives: 'GitDenied' },
  {
    when: 'the values are named',
    images: [{ image: 'shop/api:2', at: keys }],
    gives: 'image.name=shop/api image.tag=2',
  },
  {
    when: 'Image Updater has been writing it',
    helm: { parameters: [{ name: 'image.name', value: 'shop/api' }] },
    images: [{ image: 'shop/api:2' }],
    gives: 'image.name=shop/api image.tag=2',
  },
  { when: 'there is a fallback', images: fallingBack, gives: 'image.name=shop/api image.tag=2' },
  {
    when: 'there is a fallback, and the fault may pass',
    now: new Refusal({ reason: 'GitUnreachable', cause: 'No answer.', fix: 'Wait.' }, { retryAt: 0 }),
    images: fallingBack,
    gives: 'GitUnreachable',
  },
  {
    when: 'the fallback holds another repository',
    helm: { valuesObject: { image: { name: 'shop/web' } } },
    images: fallingBack,
    gives: 'GitDenied',
  },
  {
    when: 'an image that stays has the same fallback',
    tracked: [{ spec: { fallback: keys }, source: {}, to: 'shop/web:1' }],
    images: fallingBack,
    gives: 'TargetConflict',
  },
  {
    when: 'a version stands for a name',
    images: [{ image: 'shop/api:2', at: { helm: { tag: '2.90.0' } } }],
    gives: 'WriteHasNoEffect',
  },
  {
    when: '22 images have one pair of names',
    images: Array.from({ length: 22 }, (_, n) => ({ image: `shop/app${n}:2`, at: keys })),
    gives: 'TargetConflict',
  },
])(
  'a chart that cannot be rendered gives $gives when $when',
  async ({ helm, images, tracked, now = unreadable, gives }) => {
    const view = { type: 'helm', source: { helm }, appContext: { app } };
    const result = await orRefusal(propose({ view, now, images, tracked }));
    expect(
      result.problem?.reason ?? result.overrides.items.map(({ name, value }) => `${name}=${value}`).join(' '),
    ).toBe(gives);
    if (!result.problem) expect(result.warnings).toMatchObject([{ reason: 'RenderUnavailable' }]);
  },
);

const operand = (repository) => ({
  objects: [],
  named: { held: [], reach: new Map([['image.tag', []]]), spelled: new Map([['image.tag', `${repository}:1`]]) },
});
const unrendered = { type: 'helm', effective: { repoURL: 'a' }, objects: unreadable };

test.each([
  ['a variable has its default keys', { fallback: keys }, operand('shop/api'), {}, ['value:image.tag']],
  ['those keys are of another repository', { fallback: keys }, operand('shop/web'), {}, []],
  ['it is optional', { fallback: keys, optional: true }, operand('shop/api'), {}, []],
  ['the chart cannot be rendered', { at: keys }, unrendered, {}, ['value:image.tag']],
  ['nothing would show a write to a values file', { at: keys }, unrendered, { inGit: true, file: 'prod.yaml' }, []],
])('an image that no container has: where %s', (_when, spec, source, more, ids) => {
  const images = [{ image: 'shop/api', ...spec }];
  const one = { ...app, spec: { source: { repoURL: 'a' } } };
  expect(placesOf({ app: one, desired: [source], deployed: [], images, ...more }).map(({ id }) => id)).toEqual(ids);
});

test('the fallback moves a container to the repository only if the chart has that key, and moves it back', () => {
  const spec = { image: 'shop/api', fallback: keys };
  const movedIn = (held, ...more) => {
    const objects = [{ kind: 'Deployment', namespace: 'shop', name: 'api', images: [{ id: 'a', image: 'nginx:1' }] }];
    const desired = [{ objects, named: { held, reach: new Map([['image.tag', ['a']]]), spelled: new Map() } }, ...more];
    return placesOf({ app, desired, deployed: [], images: [spec] }).map((place) => place.isAt(keys) ?? false);
  };
  const held = [{ name: 'image.name', value: 'nginx' }];
  expect([movedIn(held), movedIn([]), movedIn(held, { objects: unreadable })].flat()).toEqual([true, false, false]);
  const aimOf = (to: string) => wantedImages([{ spec, source: {}, from: 'shop/api:2', to }])[0].at;
  expect(['nginx:1', 'shop/api:1'].map(aimOf)).toEqual([keys, undefined]);
});
