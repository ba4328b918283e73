import { expect, test } from 'vitest';
import { pod } from '../../test/support/objects.ts';
import { node } from '../../test/support/pull-objects.ts';
import { selects } from '../model/api/selector.ts';
import { choose } from './choose.ts';

const gpu = { key: 'gpu', operator: 'Exists' };
const template = {
  containers: [{ image: 'model:1' }],
  initContainers: [{ image: 'init:1' }],
  serviceAccountName: 'ml',
};
const labels = { app: 'api' };
const objects = {
  nodes: [
    node('a', { labels: { pool: 'web' } }),
    node('cordoned', { taints: [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }] }),
    node('g', { labels: { pool: 'gpu' }, taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
  ],
  pods: [
    pod('live', 'api:1', { metadata: { labels }, spec: { nodeName: 'g' } }),
    pod('leaving', 'api:1', { metadata: { labels, deletionTimestamp: 'now' }, spec: { nodeName: 'a' } }),
  ],
  deployments: [
    {
      metadata: { name: 'ml' },
      spec: { template: { spec: { ...template, nodeSelector: { pool: 'gpu' }, tolerations: [gpu] } } },
    },
  ],
};
const read = {
  list: async ({ plural }, _namespace, selector) =>
    (objects[plural] ?? []).filter(({ metadata }) => selects(selector, metadata.labels)),
};
const chosen = (spec) => choose(read, 'shop', { images: ['api:1'], ...spec });

test.each([
  { spec: {}, names: ['a', 'cordoned'], reason: 'NodesTainted' },
  { spec: { tolerations: [gpu] }, names: ['a', 'cordoned', 'g'] },
  { spec: { nodeSelector: { pool: 'web' } }, names: ['a'] },
  { spec: { nodeSelector: { matchLabels: { pool: 'web' } } }, names: ['a'] },
  { spec: { nodeSelector: { pool: 'gpu' } }, names: [], reason: 'NoNodesMatch' },
  { spec: { nodeNames: ['g'] }, names: ['g'] },
  { spec: { nodeNames: ['g'], nodeSelector: { pool: 'web' } }, names: [], reason: 'NoNodesMatch' },
  { spec: { podSelector: labels }, names: ['g'] },
  { spec: { podSelector: { app: 'none' } }, names: [], reason: 'NoNodesMatch' },
])('$spec chooses $names', async ({ spec, names, reason }) => {
  const { groups, problem, warnings } = await chosen(spec);
  expect([groups[0].nodes.map(({ metadata }) => metadata.name), (problem ?? warnings[0])?.reason]).toEqual([
    names,
    reason,
  ]);
});

test("a workload's images go where it could run, as its pods would pull them", async () => {
  const { groups } = await chosen({ fromWorkloads: [{ kind: 'deploy', name: 'ml' }] });
  expect(groups[1]).toMatchObject({
    images: ['model:1', 'init:1'],
    as: { serviceAccountName: 'ml' },
    nodes: [objects.nodes[2]],
  });
});

test.each([
  { choice: { name: 'absent' }, reason: 'TargetNotFound' },
  { choice: { kind: 'Service' }, reason: 'UnknownKind' },
])('$choice is $reason', async ({ choice, reason }) => {
  await expect(chosen({ fromWorkloads: [choice] })).rejects.toMatchObject({ problem: { reason } });
});
