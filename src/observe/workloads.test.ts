import { expect, test } from 'vitest';
import { crashing, pod } from '../../test/support/objects.ts';
import { workloadKinds } from './workloads.ts';

const selector = { matchLabels: { app: 'api' } };
const ownedBy = (kind, name, uid = name) => [{ kind, name, uid, controller: true }];
const replicaSet = (name, revision, owner = 'api') => ({
  metadata: {
    name,
    uid: name,
    ownerReferences: ownedBy('Deployment', owner),
    annotations: { 'deployment.kubernetes.io/revision': revision },
  },
  spec: { selector },
});
const podOf = (set, { uid = set, status = {} } = {}) =>
  pod(uid, 'app:1', {
    status,
    metadata: { labels: { 'pod-template-hash': set.split('-')[1] }, ownerReferences: ownedBy('ReplicaSet', set, uid) },
  });
const sets = [
  replicaSet('api-a', '9'),
  replicaSet('api-b', '10'),
  replicaSet('legacy', '1'),
  replicaSet('api-c', '1', 'web'),
];

test.each([
  { when: 'is settled', pods: [podOf('api-b')], counts: [1, 1], owned: ['api-b'], reads: false },
  {
    when: 'rolls out well',
    pods: [podOf('api-a'), podOf('api-b')],
    counts: [2, 1],
    owned: ['api-a', 'api-b'],
    reads: false,
  },
  {
    when: 'leaves a crash behind',
    pods: [podOf('api-a', { status: crashing }), podOf('api-b')],
    counts: [2, 1],
    owned: ['api-a', 'api-b'],
    outdated: ['api-a'],
  },
  {
    when: 'has no new pod yet',
    pods: [podOf('api-b', { status: crashing })],
    counts: [1, 0],
    owned: ['api-b'],
    outdated: ['api-b'],
  },
  {
    when: 'adopted a ReplicaSet',
    pods: [podOf('api-b'), podOf('legacy')],
    counts: [2, 1],
    owned: ['api-b', 'legacy'],
    outdated: ['legacy'],
  },
  { when: "selects another's pod", pods: [podOf('api-b'), podOf('api-c')], counts: [1, 1], owned: ['api-b'] },
  {
    when: 'was deleted and made again',
    pods: [podOf('api-b'), podOf('api-b', { uid: 'gone' })],
    counts: [1, 1],
    owned: ['api-b'],
  },
])('finds the pods of a Deployment that $when', async ({ pods, counts, owned, outdated = [], reads = true }) => {
  const listed = [];
  const read = { list: async ({ kind }) => listed.push(kind) && (kind === 'Pod' ? pods : sets) };
  const deployment = {
    metadata: { name: 'api', uid: 'api' },
    spec: { selector, template: { spec: pods[0].spec } },
    status: { replicas: counts[0], updatedReplicas: counts[1] },
  };
  const workload = await workloadKinds[0].read(deployment, read);
  const names = (some = []) => some.map(({ metadata }) => metadata.name);
  expect([names(workload.pods), names(workload.outdated), listed.includes('ReplicaSet')]).toEqual([
    owned,
    outdated,
    reads,
  ]);
});

const rolling = (rollingUpdate) => ({ updateStrategy: { type: 'RollingUpdate', rollingUpdate } });

test.each([
  ['Deployment', { strategy: { type: 'Recreate' } }, true],
  ['StatefulSet', {}, true],
  ['StatefulSet', { updateStrategy: { type: 'OnDelete' } }, false],
  ['StatefulSet', { replicas: 3, ...rolling({ partition: 2 }) }, true],
  ['StatefulSet', { replicas: 3, ...rolling({ partition: 3 }) }, false],
  ['DaemonSet', rolling({ maxSurge: 0 }), true],
  ['DaemonSet', rolling({ maxSurge: '0%' }), true],
  ['DaemonSet', rolling({ maxSurge: 1 }), false],
  ['DaemonSet', rolling({ maxSurge: '10%' }), false],
  ['DaemonSet', { updateStrategy: { type: 'OnDelete' } }, false],
])('a %s with %j is pre-pulled, and a write stops its pods first: %s', async (kind, spec, stopsPodsFirst) => {
  const object = { metadata: { name: 'api' }, spec: { selector, ...spec } };
  const { read } = workloadKinds.find(({ resource }) => resource.kind === kind);
  expect(await read(object, { list: async () => [] })).toMatchObject({ pullIsDowntime: true, stopsPodsFirst });
});

test.each([
  [1, 1, '25%', true],
  [3, '100%', '25%', true],
  [3, 2, '25%', false],
  [1, '25%', '25%', false],
  [1, '25%', 0, true],
  [2, '25%', '0%', false],
])(
  'a Deployment of %d pods with maxUnavailable %s and maxSurge %s stops them first: %s',
  async (replicas, maxUnavailable, maxSurge, stopsPodsFirst) => {
    const spec = { selector, replicas, strategy: { rollingUpdate: { maxUnavailable, maxSurge } } };
    const { read } = workloadKinds.find(({ resource }) => resource.kind === 'Deployment');
    expect(await read({ metadata: { name: 'api' }, spec }, { list: async () => [] })).toMatchObject({ stopsPodsFirst });
  },
);
