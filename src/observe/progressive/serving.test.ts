import { expect, test } from 'vitest';
import { podOf, template } from '../../../test/support/progressive-objects.ts';
import { apiError } from '../../clients/kube/errors.ts';
import { rolloutReferences } from '../../clients/kube/progressive-kinds.ts';
import { selects } from '../../model/api/selector.ts';
import { workloadKinds } from '../workloads.ts';
import { servingWorkloads } from './serving.ts';

const [deployments] = workloadKinds;
const labels = { app: 'api' };
const idle = {
  metadata: { name: 'api', namespace: 'shop' },
  spec: { replicas: 0, selector: { matchLabels: labels }, template: template('api:1') },
};
const ofRollout = podOf('ro-h-1', 'api:1', { ...labels, 'rollouts-pod-template-hash': 'h' });
ofRollout.metadata.ownerReferences = [{ kind: 'ReplicaSet', name: 'ro-h', controller: true }];
const rollout = (workloadRef = {}) => ({
  metadata: { name: 'ro' },
  spec: { workloadRef: { kind: 'Deployment', name: 'api', ...workloadRef } },
});
const primary = (kind: string) => ({
  ...idle,
  metadata: { name: 'api-primary', ownerReferences: [{ kind, name: 'c', controller: true }] },
});

/** `refused` holds such as `list rollouts`. */
async function observe({ served = ['rollouts', 'canaries'], refused = [], ...objects }) {
  const asked = [];
  const all = (verb: string, resource) => {
    asked.push(resource.plural);
    if (refused.includes(`${verb} ${resource.plural}`)) throw apiError(403, 'forbidden', { verb, resource });
    return objects[resource.plural] ?? [];
  };
  const read = {
    get: async (resource, { name }) => all('get', resource).find(({ metadata }) => metadata.name === name),
    list: async (resource, _namespace, selector) =>
      all('list', resource).filter(({ metadata }) => selects(selector, metadata.labels)),
  };
  const api = { recent: { get: async () => served.map((name) => ({ name })) } };
  const found = await servingWorkloads({ api, read }, deployments, idle);
  return { asked, found: found.map(({ kind, pods, unseen }) => `${kind} ${unseen?.reason ?? pods.length}`) };
}

const blind = ['list rollouts', 'get rollouts', 'list canaries', 'get canaries'];

test.each([
  ['a Rollout refers to it', { rollouts: [rollout()], pods: [ofRollout] }, 'Rollout 1'],
  ['a Rollout refers to a ReplicaSet of its name', { rollouts: [rollout({ kind: 'ReplicaSet' })] }, 'Deployment 0'],
  [
    'the Rollout may be got and not listed',
    { refused: ['list rollouts'], rollouts: [rollout()], pods: [ofRollout] },
    'Rollout 1',
  ],
  ['the Rollout may not be read', { refused: blind, pods: [ofRollout] }, 'Deployment Forbidden'],
  ['the Canary may not be read', { refused: blind, deployments: [primary('Canary')] }, 'Deployment Forbidden'],
  [
    'only the pods of the primary may be read',
    { refused: [...blind, 'get deployments'], pods: [podOf('p', 'api:1', { app: 'api-primary' })] },
    'Deployment Forbidden',
  ],
  ['another operator has a primary', { refused: blind, deployments: [primary('Database')] }, 'Deployment 0'],
  ['neither may be read, and nothing runs', { refused: blind }, 'Deployment 0'],
])('what runs from a Deployment with no pods when %s', async (_when, world, expected) => {
  expect((await observe(world)).found).toEqual([expected]);
});

test('a cluster without the kinds is asked for pods alone', async () => {
  expect((await observe({ served: [] })).asked).toEqual(['pods']);
});

test('the progress of a Rollout wakes no Deployment', () => {
  const moved = {
    metadata: { name: 'ro', generation: 9 },
    spec: { ...rollout().spec, replicas: 3 },
    status: { phase: 'Paused' },
  };
  expect(rolloutReferences.trim(moved)).toEqual(rolloutReferences.trim(rollout()));
});
