import { expect, test } from 'vitest';
import { crashing, digest, pod, workloadOf } from '../../../../test/support/objects.ts';
import { tried } from '../../../base/problem.ts';
import { refuseIfIgnored, soleUsers } from './creation-only.ts';
import { presetFields } from './fields.ts';
import { laggingSlots, withWorkloads } from './inspect.ts';
import { lagOf } from './lag.ts';
import { operatorPresets } from './presets.ts';

const pin = digest('a');

function set(name: string, images: Record<string, string>, more = {}) {
  const containers = Object.entries(images).map(([name, image]) => ({ name, image }));
  return workloadOf(name, '', [], { kind: 'StatefulSet', template: { spec: { containers } }, ...more });
}

function inspected(kind: string, spec, workloads, status = {}) {
  const preset = operatorPresets.find((one) => one.kind === kind);
  const object = { metadata: { name: 'hot', namespace: 'shop' }, spec, status };
  return withWorkloads({ preset, object, fields: presetFields(preset, object, undefined) }, workloads);
}

const alluxio = (image = 'engine:1') => [
  set('hot-master', { 'alluxio-master': image, 'alluxio-job-master': image }),
  set('hot-worker', { 'alluxio-worker': image }),
  set('hot-fuse', { 'alluxio-fuse': 'fuse:1' }, { kind: 'DaemonSet' }),
];

const next = { image: 'engine', imageTag: '2' };

test.each([
  [
    'AlluxioRuntime',
    { alluxioVersion: next },
    ['alluxio-master', 'alluxio-job-worker', 'journal-format'],
    'alluxio-fuse',
  ],
  ['AlluxioRuntime', { initUsers: next }, ['init-users', 'init-fuse'], 'journal-format'],
  ['GooseFSRuntime', { goosefsVersion: next }, ['goosefs-job-master', 'goosefs-worker'], 'goosefs-fuse'],
  ['JindoRuntime', { jindoVersion: next }, ['jindofs-master', 'jindofs-worker'], 'init-port-check'],
  ['JindoRuntime', { fuse: next }, ['jindofs-fuse'], 'jindofs-worker'],
  ['JuiceFSRuntime', { juicefsVersion: next }, ['juicefs-worker'], 'juicefs-fuse'],
  ['EFCRuntime', { fuse: { version: next } }, ['efc-fuse'], 'efc-worker'],
  ['ThinRuntime', { fuse: next }, ['thin-fuse'], 'thin-worker'],
  ['VineyardRuntime', { worker: next }, ['vineyard-worker'], 'metrics'],
])('%s with %j feeds %j and not %s, though they share an image', (kind, spec, fed, other) => {
  const inspection = inspected(kind, spec, [
    set('hot', Object.fromEntries([...fed, other].map((name) => [name, 'engine:1']))),
  ]);
  const lagging = inspection.fields.flatMap((field) => laggingSlots(inspection, field));
  expect(lagging.map(({ slot }) => slot.name)).toEqual(fed);
});

test.each([
  { version: undefined, has: 'engine:1', means: 'engine:1' },
  { version: { imageTag: '2' }, has: 'reg:5000/engine:1', means: 'reg:5000/engine:2' },
  { version: { imageTag: '2' }, has: `engine:1@${pin}`, means: 'engine:2' },
  { version: { image: 'mirror/engine' }, has: 'engine:1', means: 'mirror/engine:1' },
  { version: { image: 'engine:3' }, has: 'engine:3', means: 'engine:3' },
  { version: { imageTag: '2' }, has: undefined, means: 'IncompleteVersion' },
  { version: { image: 'engine' }, has: undefined, means: 'IncompleteVersion' },
  { version: next, has: undefined, means: 'engine:2' },
])('$version means $means where the workloads have $has', ({ version, has, means }) => {
  const [field] = inspected('AlluxioRuntime', { alluxioVersion: version }, has ? alluxio(has) : []).fields;
  expect(field.problem?.reason ?? field.image).toBe(means);
});

test('a component that the operator did not make is no place for an image', () => {
  const { fields } = inspected('AlluxioRuntime', { initUsers: next }, alluxio());
  expect(fields.map(({ id }) => id)).toEqual(['runtime', 'fuse']);
});

test.each([
  { image: 'engine:2', ids: ['runtime'] },
  { image: 'mirror/fuse:2', replaces: 'fuse', ids: ['fuse'] },
  { image: '', ids: ['runtime', 'fuse'] },
  { image: 'engine:2', at: { component: 'fuse' }, ids: [] },
])('$image at $at can only mean $ids', ({ ids, ...spec }) => {
  expect(soleUsers(inspected('AlluxioRuntime', {}, alluxio()), [spec]).map(({ id }) => id)).toEqual(ids);
});

test.each([
  { when: 'the workloads have another image', workloads: alluxio(), reason: 'WriteHasNoEffect' },
  { when: 'they have it already', workloads: alluxio(`engine:2@${pin}`) },
  { when: 'they are still to be made', workloads: [] },
  { when: 'the component is named', workloads: alluxio(), at: { component: 'runtime' } },
])('a write that is read only at creation gives $reason when $when', ({ workloads, at, reason }) => {
  const inspection = inspected('AlluxioRuntime', { alluxioVersion: { ...next, imageTag: '1' } }, workloads);
  const move = { source: { id: 'runtime' }, spec: { at }, from: 'engine:1', to: `engine:2@${pin}` };
  expect(tried(() => refuseIfIgnored(inspection, [move]))?.problem.reason).toBe(reason);
});

test('an ignored image is not waited for, and the fix names each container of each workload', () => {
  const inspection = inspected('AlluxioRuntime', { alluxioVersion: next, fuse: next }, alluxio());
  const { weight, problem } = lagOf(inspection, inspection.fields);
  expect(weight).toBe('failing');
  expect(problem.fix.split(/[:;] /).slice(1)).toEqual([
    'landfall rollout -n shop statefulset/hot-master alluxio-master=engine:2 alluxio-job-master=engine:2 --force-live',
    'landfall rollout -n shop statefulset/hot-worker alluxio-worker=engine:2 --force-live',
  ]);
});

test.each([
  {
    status: { setupDuration: '9s' },
    pods: [pod('p', 'engine:1', { status: crashing })],
    weight: 'stuck',
    says: 'still has engine:1.$',
  },
  { status: {}, pods: [pod('p', 'engine:1')], weight: 'stuck', says: 'ready once' },
  { status: {}, pods: [pod('p', 'engine:1', { status: crashing })], weight: 'failing', says: 'ready once' },
])('a JuiceFS runtime with $status that lags is $weight', ({ status, pods, weight, says }) => {
  const workloads = [set('hot-worker', { 'juicefs-worker': 'engine:1' }, { pods })];
  const inspection = inspected('JuiceFSRuntime', { juicefsVersion: next }, workloads, status);
  expect(lagOf(inspection, inspection.fields)).toMatchObject({
    weight,
    problem: { cause: expect.stringMatching(says) },
  });
});

test('the advice to delete a FUSE pod says what that costs', () => {
  const unfinished = { weight: 'held', problem: { reason: 'ManualRollout', cause: 'Held.' } };
  const held = ['worker', 'fuse'].map((role) => set(role, { [`juicefs-${role}`]: 'engine:1' }, { unfinished }));
  const causes = inspected('JuiceFSRuntime', {}, held).workloads.map((one) => one.unfinished.problem.cause);
  expect(causes).toEqual(['Held.', expect.stringContaining('breaks the mounts')]);
});
