import { expect } from 'vitest';
import { nodes as nodeKind } from '../../src/clients/kube/builtin.ts';
import { realTest, test } from '../support/cluster.ts';
import { deployment, imageRollout, pullSecret, workload } from '../support/manifests.ts';
import { heldOnAll, isDownload, simulatedNodes, standing, watchPullers } from '../support/pulling.ts';
import { registryProxy } from '../support/servers.ts';

realTest('a Recreate Deployment is not written until the nodes have the image, by digest', async ({ site }) => {
  const registry = await registryProxy(site, 'basic');
  const [old, next] = [site.image('api:1'), registry.image('api:2')];
  const [, { digest }] = await Promise.all([
    site.push(old, 'one'),
    site.push(site.image('api:2', 'basic'), site.namespace),
  ]);
  const account = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: 'api' },
    imagePullSecrets: [{ name: 'login' }],
  };
  await site.create(pullSecret('login', registry.host), account);
  const pod = { serviceAccountName: 'api', nodeSelector: standing };
  await site.run(deployment('api', old, { strategy: { type: 'Recreate' }, pod }));
  const rollout = () => site.landfall('rollout', 'deploy/api', `app=${next}`, '--no-wait', '-o', 'json');

  // The manifest is there, so only a real pull finds that a layer is not.
  registry.fault = (request, response) => isDownload(request) && response.writeHead(404).end();
  const { code, json } = await rollout();
  expect([code, json]).toMatchObject([
    4,
    { attempt: { stage: 'pre-pull' }, cause: expect.stringMatching(/^Node node/) },
  ]);
  expect(await site.imageOf('api')).toBe(old);

  registry.fault = undefined;
  await rollout();
  expect(await heldOnAll(site, registry.image(`api@${digest}`))).toEqual([digest, digest]);
  expect(await heldOnAll(site, next)).toEqual([undefined, undefined]);
  expect(await site.imageOf('api')).toBe(`${next}@${digest}`);
});

test('a dead or draining node, or a refused puller, only warns; a rolling Deployment warms nothing', async ({
  site,
}) => {
  const fleet = simulatedNodes(site);
  const [old, next, last] = ['1', '2', '3'].map((tag) => site.image(`api:${tag}`));
  const [good, dead, draining] = [await fleet.add('good'), await fleet.add('dead'), await fleet.add('draining')];
  const [pods] = await Promise.all([
    watchPullers(site),
    ...[old, next, last].map((image) => site.push(image, image)),
    fleet.kill(dead),
    site.api.patch(nodeKind, { name: draining }, { spec: { unschedulable: true } }, { type: 'merge' }),
    site.controller(),
  ]);
  const pod = { nodeSelector: { test: site.namespace }, tolerations: [{ key: 'test', operator: 'Exists' }] };
  await Promise.all([site.run(workload('StatefulSet', 'db', old, { pod })), site.run(deployment('api', old, { pod }))]);
  const target = { kind: 'StatefulSet', name: 'db' };
  await site.create(imageRollout('db', next, { target }), imageRollout('api', last));
  const reasons = ({ warnings }) => warnings.map(({ reason }) => reason).sort();
  expect(reasons(await site.statusOf('db', 'Verified'))).toEqual(['NodeDraining', 'NodeNotReady']);
  await site.statusOf('api', 'Verified');
  expect([pods.names.size, pods.versions[0].spec.nodeName]).toEqual([1, good]);

  // Only a puller has a deadline, and so this scope.
  const spec = { hard: { pods: '0' }, scopes: ['Terminating'] };
  await site.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'none' }, spec });
  await site.patch('ResourceQuota', 'none', { status: { hard: spec.hard, used: { pods: '0' } } }, 'status');
  await site.patch('ImageRollout', 'db', { spec: { images: [{ name: 'app', image: last }] } });
  expect(reasons(await site.statusOf('db', 'Verified'))).toContain('PullerRefused');
  expect(await site.imageOf('db', 'StatefulSet')).toContain(last);
});
