import { expect } from 'vitest';
import { hostArchitecture } from '../../sandbox/images/push.ts';
import { namespaces, nodes as nodeKind } from '../../src/clients/kube/builtin.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, pullSecret } from '../support/manifests.ts';
import {
  heldOn,
  heldOnAll,
  holdDownloads,
  imagePull,
  isDownload,
  isFromNode,
  simulatedNodes,
  standing,
  watchPullers,
} from '../support/pulling.ts';
import { registryProxy } from '../support/servers.ts';

const finished = (site, name) => site.statusOf(name, ({ finishedAt }) => finishedAt, 'ImagePull');
const bare = { bare: true };

realTest(
  'the command moves the tag on each node, under the restricted level, and runs and leaves nothing',
  async ({ site }) => {
    const { nodes } = site.sandbox.layout;
    const [latest, empty] = [site.image('api:latest'), site.image('no-shell:1')];
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    const limits = [{ type: 'Container', min: { cpu: '1m', memory: '8Mi' } }];
    const [old, nothingRuns, pods, KUBECONFIG] = await Promise.all([
      site.push(latest, 'one'),
      site.push(empty, site.namespace, bare),
      watchPullers(site),
      site.account([rule('', ['pods'], [...reads, 'create', 'delete']), rule('', ['nodes'], reads)], {
        everywhere: true,
      }),
      site.api.patch(namespaces, { name: site.namespace }, { metadata: { labels } }, { type: 'merge' }),
      site.create({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'least' }, spec: { limits } }),
    ]);
    const pull = (...args) => site.start(['pull', '--node', nodes.join(), ...args], { env: { KUBECONFIG } }).done;

    const first = await pull(latest, empty, '-o', 'json');
    expect([first.code, first.json]).toMatchObject([0, { phase: 'Succeeded', desired: 2, succeeded: 2 }]);
    expect(first.stderr).toContain(`${nodes[1]}: ${empty} pulled`);
    expect(await heldOnAll(site, empty)).toEqual([nothingRuns.digest, nothingRuns.digest]);
    expect(pods.most).toBeLessThanOrEqual(2);

    const next = await site.push(latest, 'two');
    expect((await pull(latest, '--if-not-present')).stdout).toContain('Warning TagMoved');
    expect(await heldOnAll(site, latest)).toEqual([old.digest, old.digest]);
    pods.most = 0;
    expect((await pull(latest, '--parallelism', '1')).stdout).toContain('Succeeded: the image is on 2 nodes.');
    expect([pods.most, ...(await heldOnAll(site, latest))]).toEqual([1, next.digest, next.digest]);

    const states = pods.versions.flatMap(({ status }) => status.containerStatuses ?? []).map(({ state }) => state);
    expect(
      states.filter(({ running, terminated }) => running || (terminated && terminated.reason !== 'StartError')),
    ).toEqual([]);
    expect(await site.list('Pod')).toEqual([]);
  },
);

realTest('each bad input and fault is named for its node and image, and none is a success', async ({ site }) => {
  const [node] = site.sandbox.layout.nodes;
  const [registry, fleet] = [await registryProxy(site), simulatedNodes(site)];
  const [image, secret, foreign] = [site.image('api:1'), site.image('api:1', 'basic'), site.image('api:foreign')];
  const [stale, slow] = [registry.image('mirrored:latest'), registry.image('slow:1')];
  const old = await site.push(site.image('mirrored:latest'), 'old', bare);
  const [dead, full] = [await fleet.add('dead'), await fleet.add('full')];
  const pressure = { status: { conditions: [{ type: 'DiskPressure', status: 'True' }] } };
  await Promise.all([
    ...[image, secret, site.image('mirrored:latest'), site.image('slow:1')].map((name) => site.push(name, name, bare)),
    site.push(foreign, 'foreign', { ...bare, architecture: hostArchitecture === 'amd64' ? 'arm64' : 'amd64' }),
    site.create(pullSecret('wrong', site.sandbox.registries.basic, { username: 'sandbox', password: 'wrong' })),
    site.api.patch(nodeKind, { name: full }, pressure, { type: 'strategic', subresource: 'status' }),
    fleet.kill(dead),
    site.controller(),
  ]);
  registry.fault = (request) => {
    if (isFromNode(request)) request.url = request.url.replace('/manifests/latest', `/manifests/${old.digest}`);
    return isDownload(request) && request.url.includes('/slow/');
  };
  const rows = [
    ['NodeNotFound', { nodeNames: ['no-such-node'] }],
    ['NodeNotReady', { nodeNames: [dead] }],
    ['NodeFull', { nodeNames: [full] }],
    ['PullSecretMissing', { imagePullSecrets: [{ name: 'absent' }] }],
    ['PullDenied', { images: [secret], imagePullSecrets: [{ name: 'wrong' }] }, /refused the credentials.*wrong/],
    ['PlatformMissing', { images: [foreign] }],
    ['TagNotFound', { images: [site.image('api:none')] }],
    ['InvalidReference', { images: ['Not An Image'] }],
    ['StaleMirror', { images: [stale] }, new RegExp(`got ${old.digest}`)],
    ['PullTimedOut', { images: [slow], deadline: '3s' }],
  ].map(([reason, spec, cause = /./]) => ({
    reason,
    cause,
    spec: { images: [image], nodeNames: [node], retries: 0, ...spec },
  }));
  await site.create(
    ...rows.map(({ reason, spec }) => imagePull(reason.toLowerCase(), spec)),
    imagePull('nowhere', { images: [image], nodeSelector: { pool: 'none' } }),
    imagePull('brief', { images: [image], nodeNames: [dead], ttlAfterFinished: '0' }),
  );
  for (const { reason, spec, cause } of rows) {
    expect(await finished(site, reason.toLowerCase())).toMatchObject({
      ...{ phase: 'Failed', reason, succeeded: 0, failed: 1 },
      failures: [{ node: spec.nodeNames[0], image: spec.images[0], cause: expect.stringMatching(cause) }],
    });
  }
  expect(await finished(site, 'nowhere')).toMatchObject({
    reason: 'NoNodesMatch',
    cause: 'No node has the labels pool=none.',
  });
  await until(
    'pods and the expired pull to go',
    async () => !(await site.get('ImagePull', 'brief')) && (await site.list('Pod')).length === 0,
  );
});

realTest("keepFresh brings back a workload's image that was removed, and survives a crash", async ({ site }) => {
  const [node] = site.sandbox.layout.nodes;
  const registry = await registryProxy(site);
  const image = registry.image('api:latest');
  const pod = { nodeSelector: { ...standing, 'kubernetes.io/hostname': node } };
  const [{ digest }, first] = await Promise.all([
    site.push(site.image('api:latest'), site.namespace, bare),
    site.controller({ args: ['--no-leader-elect'] }),
  ]);
  const release = holdDownloads(registry);
  await site.create(
    deployment('api', image, { replicas: 0, pod }),
    imagePull('fresh', { fromWorkloads: [{ name: 'api' }], keepFresh: true, recheckInterval: '2s' }),
  );
  const [left] = await until('a download', async () => registry.requests.some(isDownload) && site.list('Pod'));
  await first.stop('SIGKILL');
  await site.controller({ args: ['--no-leader-elect'] });
  expect(await site.get('Pod', left.metadata.name)).toBeUndefined();
  release();
  expect(await site.statusOf('fresh', 'Succeeded', 'ImagePull')).toMatchObject({
    nodes: [{ name: node }],
    images: [{ image, digest }],
  });

  await site.sandbox.ctr(node, ['images', 'rm', image]);
  await until('the image to come back', async () => (await heldOn(site, node, image)) === digest);
});

test('keepFresh serves a node that joins, and a restart pulls nothing again', async ({ site }) => {
  const [image, fleet] = [site.image('api:1'), simulatedNodes(site)];
  const [pods, first] = await Promise.all([watchPullers(site), site.controller(), site.push(image, 'one', bare)]);
  const spec = {
    images: [image],
    nodeSelector: { test: site.namespace },
    tolerations: [{ key: 'test', operator: 'Exists' }],
  };
  await site.create(imagePull('fresh', { ...spec, keepFresh: true }));
  expect((await site.statusOf('fresh', 'Waiting', 'ImagePull')).reason).toBe('NoNodesMatch');

  // A simulated node lists no image in its status, like a real one whose list is cut short.
  const early = await fleet.add('a');
  await site.statusOf('fresh', 'Succeeded', 'ImagePull');
  await first.stop();
  const late = await fleet.add('b');
  await site.controller();
  await site.statusOf('fresh', ({ succeeded }) => succeeded === 2, 'ImagePull');
  const nodeOfEach = new Map(pods.versions.map(({ metadata, spec }) => [metadata.name, spec.nodeName]));
  expect([...nodeOfEach.values()]).toEqual([early, late]);
});

test('a command names a node that is deleted mid-pull, and the pods of one that is killed go too', async ({ site }) => {
  // With no kubelet behind it, a pull there never ends.
  const [image, node] = [site.image('api:1'), `${site.namespace}-silent`];
  const taints = [{ key: 'test', effect: 'NoSchedule' }];
  await site.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: node }, spec: { taints } });
  await site.push(image, 'one', bare);
  const start = () => site.start(['pull', image, '--node', node, '-o', 'json']);
  const podsAre = (amount) => until(`${amount} pods`, async () => (await site.list('Pod')).length === amount);

  const killed = start();
  await podsAre(1);
  expect((await site.landfall('check', '-o', 'json')).json.items, 'a puller is no workload').toEqual([]);
  await killed.stop('SIGKILL');
  // The Job's lease would run out by itself in half a minute.
  const [anchor] = await site.list('Job');
  await site.patch('Job', anchor.metadata.name, { spec: { activeDeadlineSeconds: 1 } });
  await podsAre(0);

  const running = start();
  await podsAre(1);
  await site.api.delete(nodeKind, { name: node });
  const { code, json } = await running.done;
  expect([code, json.failures]).toMatchObject([1, [{ node, image, reason: 'NodeNotFound' }]]);
  expect([await site.list('Pod'), await site.list('Job')]).toEqual([[], []]);
});
