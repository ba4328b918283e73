import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { entry, problem, wanted } from '../../../test/support/pull-objects.ts';
import { imagePullSpecSchema } from '../../model/api/image-pull.ts';
import { childJobsOf } from './children.ts';
import { kruiseImporters } from './importer.ts';
import { claimOf, withClaims } from './node-image.ts';
import { jobStatusOf } from './status.ts';
import { pullSpecOf } from './translate.ts';

const metadata = { name: 'warm', namespace: 'shop', uid: 'list' };
const list = (spec) => ({ kind: 'ImageListPullJob', metadata, spec: { images: ['a:1', 'b:1'], ...spec } });
const convert = (object, all = [object]) =>
  kruiseImporters.find(({ kind }) => kind === object.kind).convert(object, all);

test.each([
  [
    {},
    {
      parallelism: 1,
      imagePullPolicy: 'IfNotPresent',
      timeout: '600s',
      retries: 3,
      tolerations: [{ operator: 'Exists' }],
    },
  ],
  [
    { imagePullPolicy: 'Always', completionPolicy: { type: 'Never' } },
    { imagePullPolicy: 'Always', keepFresh: true },
  ],
  [{ imagePullPolicy: 'always' }, { imagePullPolicy: 'Always' }],
  [
    { parallelism: '0', pullPolicy: { backoffLimit: 0 } },
    { parallelism: 0, retries: 0 },
  ],
  [{ selector: {} }, { nodeSelector: undefined, nodeNames: undefined }],
  [
    { selector: { names: ['n1'] }, pullSecrets: ['login'] },
    { nodeNames: ['n1'], imagePullSecrets: [{ name: 'login' }] },
  ],
  [
    { completionPolicy: { activeDeadlineSeconds: 90, ttlSecondsAfterFinished: 0 } },
    { deadline: '90s', ttlAfterFinished: '0s' },
  ],
])('%j means %j', (template, expected) => {
  const spec = pullSpecOf(['a:1'], template);
  expect(spec).toMatchObject(expected);
  expect(imagePullSpecSchema.safeParse(spec).error).toBeUndefined();
});

test.each([
  { status: { observedGeneration: 1, succeeded: 2 }, message: 'job is running, no progress', succeeded: 0 },
  { status: { succeeded: 1, reason: 'PrePulling' }, message: 'job is running, progress 50.0%' },
  {
    status: { succeeded: 2, warnings: [problem('TagMoved')] },
    message: 'job is running, progress 100.0%; TagMoved: TagMoved happened. Fix: Mend it.',
  },
  {
    status: { failed: 2, finishedAt: '2026-01-01T00:01:00.500Z' },
    message: 'job exceeds activeDeadlineSeconds',
    completionTime: '2026-01-01T00:01:00Z',
  },
])('a job says "$message"', ({ status, ...expected }) => {
  const whole = { observedGeneration: 2, desired: 2, startedAt: '2026-01-01T00:00:00Z', ...status };
  expect(jobStatusOf({}, { metadata: { generation: 2 }, spec: { deadline: '60s' }, status: whole }, 0)).toMatchObject(
    expected,
  );
});

test('a list keeps the children that Kruise made, and replaces all of them when its template changes', () => {
  const theirs = {
    metadata: { name: 'warm-x7k2p' },
    spec: { image: 'a:1', imagePullPolicy: 'IfNotPresent', parallelism: 1 },
  };
  expect(childJobsOf(list({}), [theirs])).toMatchObject({
    kept: [theirs],
    missing: [{ spec: { image: 'b:1' } }],
    outdated: [],
  });
  const always = { spec: { imagePullPolicy: 'Always' } };
  expect(childJobsOf(list(always.spec), [theirs])).toMatchObject({
    kept: [],
    missing: [always, always],
    outdated: [theirs],
  });
});

function claim(uid: string, state: string, image = 'nginx') {
  const pull = { metadata: { namespace: 'shop', ownerReferences: [{ uid, controller: true }] }, spec: {} };
  return claimOf(pull, entry('n1', state, { image: wanted(image) }));
}

test('a NodeImage shows the worse of two jobs, keeps what others own, and drops what nobody does', () => {
  const both = withClaims(
    undefined,
    [claim('one', 'pulled'), claim('two', 'failed', 'docker.io/library/nginx:latest')],
    () => false,
  );
  expect(both.status).toMatchObject({ desired: 1, failed: 1, succeeded: 0 });
  const one = withClaims(both, [claim('one', 'pulled')], () => false);
  expect(one.status.imageStatuses.nginx.tags).toMatchObject([
    { tag: 'latest', phase: 'Succeeded', imageID: `nginx@${digest('a')}` },
  ]);
  expect(withClaims(one, [], () => true)).toEqual(one);
  expect(withClaims(one, [], () => false)).toMatchObject({
    spec: {},
    status: { desired: 0, imageStatuses: undefined },
  });
});

test('a tag that was written into a NodeImage by hand is kept, and told why nothing happens', () => {
  const { spec, status } = withClaims({ spec: { images: { nginx: { tags: [{ tag: '1' }] } } } }, [], () => false);
  expect([spec.images.nginx.tags, status.imageStatuses.nginx.tags[0].message]).toEqual([
    [{ tag: '1' }],
    expect.stringContaining('ImagePullJob'),
  ]);
});

test('an import lists what it could not carry, takes null for unset, and makes nothing of a child', () => {
  const given = list({
    paralelism: 5,
    podSelector: null,
    completionPolicy: { type: 'Never', ttlSecondsAfterFinished: 1 },
  });
  const { objects, dropped } = convert(given);
  expect(objects).toMatchObject([
    { kind: 'ImagePull', metadata: { name: 'warm', namespace: 'shop' }, spec: { images: ['a:1', 'b:1'] } },
  ]);
  expect(dropped.map(({ field }) => field)).toEqual([
    'spec.paralelism',
    'spec.parallelism',
    'spec.completionPolicy.ttlSecondsAfterFinished',
  ]);
  const ownerReferences = [{ kind: given.kind, name: 'warm', controller: true }];
  const child = {
    kind: 'ImagePullJob',
    metadata: { name: 'warm-x', namespace: 'shop', ownerReferences },
    spec: { image: 'a:1' },
  };
  expect([convert(child, [given, child]).objects.length, convert(child).objects.length]).toEqual([0, 1]);
});

test('an import refuses a job with no name', () => {
  expect(() => convert({ ...list({}), metadata: { name: null } })).toThrow('has no name');
});

test.each([
  [{ images: [] }, /spec\.images/],
  [{ images: ['Not An Image'] }, /Not An Image/],
  [{ parallelism: '10%' }, /spec\.parallelism/],
  [{ selector: { names: [] } }, /selector\.names is empty/],
])('an import refuses %j', (spec, message) => {
  expect(() => convert(list(spec))).toThrow(message);
});
