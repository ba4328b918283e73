import { expect, test } from 'vitest';
import { workloadOf } from '../../../../test/support/objects.ts';
import { orRefusal, Refusal } from '../../../base/problem.ts';
import { findDrift } from '../../../rollout/rules/other-writers.ts';
import { placesOf } from './places.ts';
import { movesBySource, propose } from './propose.ts';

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
])('a chart that cannot be rendered gives $gives when $when', async ({ helm, images, gives }) => {
  const view = { type: 'helm', source: { helm }, appContext: { app } };
  const result = await orRefusal(propose({ view, now: unreadable, images }));
  expect(result.problem?.reason ?? result.overrides.items.map(({ name, value }) => `${name}=${value}`).join(' ')).toBe(
    gives,
  );
  if (!result.problem) expect(result.warnings).toMatchObject([{ reason: 'RenderUnavailable' }]);
});
