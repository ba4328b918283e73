import { expect, test } from 'vitest';
import { digest } from '../../../../test/support/objects.ts';
import { managersOf, mergePatch } from '../../object-fields.ts';
import { appFields } from './app-fields.ts';
import { assignmentsFor, presetFields } from './fields.ts';
import { givenField } from './given-path.ts';
import { operatorPresets } from './presets.ts';
import { customProgress } from './progress.ts';
import { fieldsInPlay, withGivenFields } from './select-fields.ts';

const [fluid, , , argo] = operatorPresets;
const pin = digest('a');
const metadata = { name: 'hot', namespace: 'shop', generation: 2 };
const templateWith = (image) => ({ template: { spec: { containers: [{ name: 'main', image }] } } });

function runtime(versions, classImage = 'cache:v1') {
  const spec = Object.fromEntries(Object.entries(versions).map(([name, runtimeVersion]) => [name, { runtimeVersion }]));
  const topology = Object.fromEntries(['master', 'worker', 'client'].map((name) => [name, templateWith(classImage)]));
  const object = { metadata, spec };
  return { preset: fluid, object, fields: presetFields(fluid, object, { topology }), workloads: [] };
}

const whole = { image: 'cache', imageTag: 'v1' };

test.each([
  { when: 'one states half', versions: { master: whole, worker: { imageTag: 'v2' } }, chosen: ['worker'] },
  {
    when: 'that was written',
    versions: { master: whole, worker: { ...whole, imageTag: `v2@${pin}` } },
    chosen: ['worker'],
  },
  { when: 'one states all', versions: { master: whole }, chosen: ['master'] },
  { when: 'none states any', versions: {}, chosen: ['master', 'worker'] },
  { when: 'the client states half', versions: { client: { imageTag: 'v2' } }, chosen: ['client'] },
  { when: 'an image is named', versions: { master: whole }, image: 'cache:v3', chosen: ['master', 'worker'] },
])('a Fluid rollout is for $chosen when $when', ({ versions, image = '', chosen }) => {
  expect(fieldsInPlay(runtime(versions), [{ name: '', image }]).map(({ id }) => id)).toEqual(chosen);
});

test('half a version that the class cannot complete is refused, unless the image is named', () => {
  const inspection = runtime({ worker: { imageTag: 'v2' } }, `cache@${pin}`);
  expect(() => fieldsInPlay(inspection, [{ name: '', image: '' }])).toThrow('the class pins');
  expect(fieldsInPlay(inspection, [{ name: '', image: 'cache:v2' }])).toHaveLength(2);
});

test.each([
  [`reg:5000/cache:v2@${pin}`, ['reg:5000/cache', `v2@${pin}`]],
  [`cache@${pin}`, ['cache@sha256', 'a'.repeat(64)]],
  ['cache:v2', ['cache', 'v2']],
])('%s is written as two halves that a colon joins again', (image, halves) => {
  expect(assignmentsFor({ path: ['image'], tagPath: ['tag'] }, image).map(({ value }) => value)).toEqual(halves);
});

const widget = {
  metadata: { ...metadata, annotations: { image: 'app:1' } },
  spec: {
    image: 'app:1',
    split: { image: { repository: 'shop/app', tag: 7 } },
    jobs: [
      { name: 'a', image: 'job:1' },
      { name: 'b', image: 'job:2' },
    ],
    serviceAccountName: 'reader',
    backend: 'db:5432',
    imagePullPolicy: 'Always',
    replicas: 2,
  },
};

test.each([
  [{ path: 'spec.image' }, 'app:1'],
  [{ path: 'spec.jobs[1].image' }, 'job:2'],
  [{ path: 'spec.split.image' }, 'shop/app:7'],
  [{ path: 'spec.split.image.repository', tagPath: 'spec.split.image.tag' }, 'shop/app:7'],
])('%o holds %s', (at, image) => {
  expect(givenField(widget, at, []).image).toBe(image);
});

test.each([
  ...['spec.serviceAccountName', 'spec.backend', 'spec.imagePullPolicy', 'spec.replicas'].map((path) => ({ path })),
  ...['spec.jobs', 'spec.jobs[5].image', 'spec.other.image', 'metadata.annotations.image'].map((path) => ({ path })),
  { path: 'spec.split.image.repository', tagPath: 'spec.serviceAccountName' },
])('a path cannot replace what is at %o', (at) => {
  expect(() => givenField(widget, at, [])).toThrow('a path can only replace an image');
});

test('a write into a list keeps its other entries, and names nothing else', () => {
  expect(mergePatch(widget, [{ path: ['spec', 'jobs', 1, 'image'], value: 'job:3' }])).toEqual({
    spec: { jobs: [widget.spec.jobs[0], { name: 'b', image: 'job:3' }] },
  });
  expect(widget.spec.jobs[1].image).toBe('job:2');
});

test("a field's managers include the owner of a list that has no keys", () => {
  const managedFields = [
    { manager: 'helm', operation: 'Apply', fieldsV1: { 'f:spec': { 'f:jobs': {} } } },
    { manager: 'scaler', operation: 'Update', fieldsV1: { 'f:spec': { 'f:replicas': {} } } },
  ];
  expect(managersOf({ ...widget, metadata: { managedFields } }, ['spec', 'jobs', 0, 'image'])).toEqual([
    { manager: 'helm', applies: true },
  ]);
});

test('an Argo Rollout that refers to a workload is refused with that cause', () => {
  const inspection = { preset: argo, object: { metadata, spec: { workloadRef: {} } }, fields: [], workloads: [] };
  expect(() => withGivenFields(inspection, [{ name: '', image: 'app:2' }])).toThrow('has no spec.template of its own');
});

test.each([
  { status: { observedGeneration: '1', phase: 'Healthy' }, pods: 2, weight: 'slow' },
  { status: { observedGeneration: '2', phase: 'Progressing' }, pods: 2, weight: 'slow' },
  { status: { observedGeneration: '2', phase: 'Paused' }, pods: 2, weight: 'held' },
  { status: { observedGeneration: '2', phase: 'Degraded' }, pods: 2, weight: 'fatal' },
  { status: { observedGeneration: '2', phase: 'Healthy' }, pods: 1, weight: 'slow' },
  { status: { observedGeneration: '2', phase: 'Healthy' }, pods: 2, weight: undefined },
  { status: undefined, pods: 2, weight: 'slow' },
])('a kind with phases, $status and $pods of 2 pods is held up: $weight', ({ status, pods, weight }) => {
  const rules = { phasePath: 'status.phase', done: ['Healthy'], held: ['Paused'], failed: ['Degraded'] };
  expect(customProgress('Rollout', { metadata, spec: { replicas: 2 }, status }, pods, rules)?.weight).toBe(weight);
});

test.each([
  { spec: { image: 'app:1' }, image: 'app:1', path: 'spec.image' },
  { spec: { image: 'app:1', version: { imageTag: '2' } }, image: 'app:2' },
  { spec: { className: 'c' }, image: 'cache:v1' },
  { spec: { className: 'c', version: { imageTag: 'v2' } }, image: 'cache:v2' },
  {
    spec: { className: 'c', version: whole, components: { main: { version: { imageTag: 'v3' } } } },
    image: 'cache:v3',
  },
])('an app with $spec asks for $image', ({ spec, image, path = 'spec.components.main.version.image' }) => {
  const itsClass = spec.className && { spec: { components: { main: templateWith('cache:v1') } } };
  expect(appFields({ metadata, spec }, itsClass)).toMatchObject([{ image, path: path.split('.') }]);
});
