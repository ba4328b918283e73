import { expect } from 'vitest';
import { deleteManifest, pushIndex } from '../../sandbox/images/push.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { injectSidecar } from '../support/injector.ts';
import { container, deployment, pullSecret, workload } from '../support/manifests.ts';
import { registryProxy } from '../support/servers.ts';

const on = (node: string) => ({ pod: { nodeSelector: { 'kubernetes.io/hostname': node } } });
const verdictsOf = ({ json }) =>
  Object.fromEntries(
    json.items.map(({ name, verdict, reason }) => [name, [verdict, reason].filter(Boolean).join(' ')]),
  );
const isFailingToPull = async (site, app) =>
  (await site.pods(app))[0]?.status.containerStatuses?.[0].state.waiting?.reason.includes('ImagePull');

/** One replica on each node, with the tag moved in between. */
async function runTwoDigests(site, image: string) {
  const spread = {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { labelSelector: { matchLabels: { app: 'api' } }, topologyKey: 'kubernetes.io/hostname' },
      ],
    },
  };
  const old = await site.push(image, 'old');
  await site.run(deployment('api', image, { pod: { affinity: spread } }));
  const next = await site.push(image, 'new');
  await site.patch('Deployment', 'api', { spec: { replicas: 2 } });
  await site.ready('api', 2);
  return { old, next };
}

realTest(
  'Kubernetes reports success with two digests running, and check does not, even with the registry down',
  async ({ site }) => {
    const proxy = await registryProxy(site);
    const { old, next } = await runTwoDigests(site, proxy.image('api:dev'));
    expect(await site.kubectl('rollout', 'status', 'deploy/api')).toContain('successfully rolled out');
    expect(await site.versions('api')).toEqual(['new', 'old']);

    const { code, json } = await site.landfall('check', '-o', 'json');
    expect(code).toBe(1);
    expect(json.items).toMatchObject([
      {
        namespace: site.namespace,
        kind: 'Deployment',
        name: 'api',
        container: 'app',
        digest: next.digest,
        verdict: 'Stale',
        reason: 'MixedDigests',
        fix: `landfall rollout -n ${site.namespace} deployment/api`,
      },
    ]);
    expect(json.items[0].pods.map(({ digest, verdict }) => [verdict, digest]).sort()).toEqual([
      ['Current', next.digest],
      ['Stale', old.digest],
    ]);
    expect((await site.landfall('check', '--fail-on', 'failing')).code).toBe(0);
    for (const flags of [
      ['--exclude', 'deploy/a*'],
      ['--exclude-image', '*/api'],
      ['-l', 'app!=api'],
    ]) {
      expect((await site.landfall('check', '-o', 'json', ...flags)).json.items).toEqual([]);
    }

    proxy.fault = (_request, response) => response.writeHead(503).end();
    expect(verdictsOf(await site.landfall('check', 'deploy/api', '-o', 'json'))).toEqual({ api: 'Stale MixedDigests' });
  },
);

test('it covers bare pods, Jobs and unknown owners, and works with few rights', async ({ site }) => {
  const image = site.image('api:dev');
  await site.push(image, 'old');
  await site.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'thing' } });
  const ownerReferences = [
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: 'thing',
      uid: (await site.get('ConfigMap', 'thing')).metadata.uid,
      controller: true,
    },
  ];
  await Promise.all(
    [
      workload('Pod', 'bare', image),
      workload('Pod', 'owned', image, { metadata: { ownerReferences } }),
      workload('Job', 'job', image),
      deployment('api', image),
    ].map((object) => site.run(object)),
  );
  await site.create(deployment('idle', image, { replicas: 0 }));
  await until('a clean check', async () => (await site.landfall('check')).code === 0);
  await site.push(image, 'new');

  const stale = { api: 'Stale TagMoved', bare: 'Stale TagMoved', job: 'Stale TagMoved', thing: 'Stale TagMoved' };
  expect(verdictsOf(await site.landfall('check', '-o', 'json'))).toEqual({ ...stale, idle: 'NoPods' });
  expect(verdictsOf(await site.landfall('check', 'pod/bare', '-o', 'json'))).toEqual({ bare: 'Stale TagMoved' });
  expect((await site.landfall('check')).stdout).toMatch(
    /^Stale: TagMoved\n[\s\S]*\n5 containers in 5 workloads: 4 Stale, 1 NoPods\.\n$/,
  );

  const env = { KUBECONFIG: await site.account([rule('', ['pods'], reads), rule('apps', ['replicasets'], reads)]) };
  expect(verdictsOf(await site.start(['check', '-o', 'json'], { env }).done)).toEqual(stale);
  const everywhere = await site.start(['check', '-A', '-o', 'json'], { env }).done;
  expect(everywhere.json).toMatchObject({ reason: 'Forbidden', fix: expect.stringContaining('--resource=pods') });
});

test('a registry that cannot be read takes one line, and pins are still compared', async ({ site }) => {
  const proxy = await registryProxy(site);
  const [a, b, c] = ['a:1', 'b:1', 'c:1'].map(proxy.image);
  const [, , { pinned }] = await Promise.all([a, b, c].map((image) => site.push(image, image)));
  await Promise.all([site.run(deployment('a', a)), site.run(deployment('b', b)), site.run(deployment('c', pinned))]);
  proxy.fault = (_request, response) => response.destroy();

  const { code, stdout } = await site.landfall('check');
  expect(stdout.split('\n').filter((line) => line.includes(proxy.host))).toEqual([
    expect.stringContaining('2 containers'),
  ]);
  expect([code, stdout]).toEqual([3, expect.stringContaining('2 Unconfirmed, 1 Current')]);
});

realTest('it finds a pin that is gone or is a blob, and a pod that missed its secret', async ({ site }) => {
  const [open, guarded] = [site.image('api:1'), site.image('api:1', 'basic')];
  const [gone, kept] = [
    await site.push(site.image('api:0'), 'gone'),
    await site.push(open, 'kept'),
    await site.push(guarded, 'private'),
  ];
  await Promise.all([site.run(deployment('gone', gone.pinned)), site.run(deployment('pinned', kept.pinned))]);
  await deleteManifest(open, gone.digest);
  const moved = await site.push(open, 'moved');
  await site.create(
    deployment('blob', `${open}@${kept.config}`),
    deployment('early', guarded),
    deployment('typo', site.image('api:nope')),
  );
  for (const app of ['blob', 'early', 'typo']) await until(`${app} to fail`, () => isFailingToPull(site, app));
  await site.create(pullSecret('login', site.sandbox.registries.basic));
  await site.patch('ServiceAccount', 'default', { imagePullSecrets: [{ name: 'login' }] });

  const result = await site.landfall('check', '-o', 'json');
  expect(verdictsOf(result)).toEqual({
    gone: 'Failing DigestNotFound',
    blob: 'Failing NotAManifest',
    early: 'Failing PullSecretNotOnPod',
    typo: 'Failing TagNotFound',
    pinned: 'Current',
  });
  expect(result.json.items.at(-1).newerDigest).toBe(moved.digest);

  // The printed fix must work.
  await site.sandbox.kubectl(
    result.json.items
      .find(({ name }) => name === 'early')
      .fix.split(' ')
      .slice(1),
  );
  await site.ready('early');
  expect((await site.landfall('check', 'deploy/early')).code).toBe(0);
});

realTest('other digests and tags for the same content raise no alarm', async ({ site }) => {
  const name = site.image('api');
  const native = await site.push(name, 'native');
  const [foreign, rebuilt] = await Promise.all(
    ['one', 'two'].map((version) => site.push(name, version, { architecture: 's390x' })),
  );
  // The runtime reports the first of the digests that it knows for some content, so the wanted index must sort last.
  const [first, second] = (
    await Promise.all(
      [foreign, rebuilt].map((other) => pushIndex(name, [native, other]).then((index) => ({ ...index, other }))),
    )
  ).sort((a, b) => a.digest.localeCompare(b.digest));
  await site.run(deployment('first', `${name}@${first.digest}`, on('node1')));
  await site.run(deployment('platform', `${name}@${native.digest}`, on('node2')));
  for (const tag of ['2.0.0', '2.0.1']) await pushIndex(`${name}:${tag}`, [native, second.other]);
  const [[pinned]] = await Promise.all([
    site.run(deployment('pinned', `${name}@${second.digest}`, on('node1'))),
    site.run(deployment('a', `${name}:2.0.0`, on('node1'))),
    site.run(deployment('b', `${name}:2.0.1`, on('node2'))),
  ]);
  expect(pinned.status.containerStatuses[0].imageID).toBe(`${name}@${first.digest}`);
  await until('a clean check', async () => (await site.landfall('check')).code === 0, 30_000);

  await site.kubectl('delete', 'deploy/first');
  await deleteManifest(name, first.digest);
  expect(verdictsOf(await site.landfall('check', 'deploy/pinned', '-o', 'json'))).toEqual({ pinned: 'Current' });
  expect((await site.landfall('rollout', 'deploy/b')).code).toBe(0);
  expect(await site.imageOf('b')).toBe(`${name}:2.0.1@${second.digest}`);
});

realTest('a messy namespace raises no false alarm', async ({ site }) => {
  const [image, mesh] = [site.image('api:dev'), site.image('mesh:1')];
  await Promise.all([site.push(image, 'old'), site.push(mesh, 'mesh')]);
  await injectSidecar(site, container('mesh', mesh));
  // The sidecar would keep these from finishing.
  const uninjected = (name, script) =>
    workload('Job', name, image, { main: { command: ['sh', '-c', script], readinessProbe: undefined } });
  await site.create(uninjected('done', 'exit 0'), uninjected('crashed', 'exit 1'));
  const [[victim]] = await Promise.all([
    site.run(deployment('api', image, { replicas: 2 })),
    site.run(deployment('web', mesh)),
  ]);
  // What an eviction leaves behind. It joins the ReplicaSet once it has failed, or it would be deleted as one too many.
  await site.create(workload('Pod', 'evicted', image, { pod: { schedulerName: 'none' } }));
  await site.patch(
    'Pod',
    'evicted',
    { status: { phase: 'Failed', reason: 'Evicted', containerStatuses: victim.status.containerStatuses } },
    'status',
  );
  await site.patch('Pod', 'evicted', {
    metadata: { labels: victim.metadata.labels, ownerReferences: victim.metadata.ownerReferences },
  });
  await until('the Jobs to end', async () =>
    (await site.list('Job')).every(({ status }) =>
      status.conditions?.some(({ type }) => /^(Complete|Failed)$/.test(type)),
    ),
  );
  await site.ready('api', 2);
  await site.push(image, 'new');

  const rollout = site.start(['rollout', 'deploy/api']);
  await rollout.says('write');
  await site.patch('Deployment', 'api', { spec: { replicas: 3 } });
  expect((await rollout.done).stdout).toMatch(/^Verified/);
  await site.ready('api', 3);
  expect(await site.versions('api')).toEqual(['new', 'new', 'new']);
  expect((await site.get('Pod', 'evicted')).status.phase).toBe('Failed');
  expect(await site.landfall('check')).toMatchObject({
    code: 0,
    stdout: '6 containers in 4 workloads: 4 Current, 2 NoPods.\n',
  });

  await site.push(mesh, 'newer mesh');
  expect((await site.landfall('check')).stdout).toContain(`injected ${mesh}, in 2 workloads`);
});
