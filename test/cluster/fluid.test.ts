import { expect } from 'vitest';
import { realTest, until } from '../support/cluster.ts';
import { deployment, imageRollout, serving } from '../support/manifests.ts';
import {
  advancedKind,
  cacheRuntime,
  dataset,
  runtimeClass,
  runtimeKind,
  setUp,
  startFluid,
} from '../support/operators/fluid.ts';
import {
  alluxioKind,
  alluxioRuntime,
  engineImage,
  juiceKind,
  juiceRuntime,
  startEngine,
} from '../support/operators/fluid-charts.ts';
import { fluidFolder } from '../support/operators/real-operators.ts';
import { paste } from '../support/paste.ts';
import { registryProxy } from '../support/servers.ts';

/** Runs each command of a fix as it is printed, and gives their exit codes. */
async function pasteEach(site, fix: string) {
  const commands = fix.slice(fix.indexOf('landfall rollout')).split('; ');
  return (await Promise.all(commands.map((command) => paste(site, command)))).map(({ code }) => code);
}

async function versionIn(site, pod: string, container: string) {
  return (
    await until(`${pod} to run`, () => site.kubectl('exec', pod, '-c', container, '--', 'cat', '/version'))
  ).trim();
}

realTest('half a Fluid version is reported, completed from the class, and verified in place', async ({ site }) => {
  const [v1, v2] = [site.image('cache:v1'), site.image('cache:v2')];
  const [, next] = await Promise.all([site.push(v1, 'one'), site.push(v2, 'two'), startFluid(site)]);
  await site.create(
    runtimeClass(site.namespace, { master: v1, worker: v1, client: v1 }),
    dataset('hot'),
    cacheRuntime('hot', site.namespace, { master: {}, worker: {}, client: {} }),
  );
  const [[before]] = await Promise.all([site.ready('hot-worker'), setUp(site, 'hot')]);
  await site.patch(runtimeKind, 'hot', { spec: { worker: { runtimeVersion: { imageTag: 'v2' } } } });

  const check = await site.landfall('check', '-o', 'json');
  expect([check.code, check.json.items[0]]).toMatchObject([
    1,
    { kind: 'CacheRuntime', container: 'worker', image: v2, verdict: 'Stale', reason: 'IncompleteVersion' },
  ]);

  const rollout = await site.landfall('rollout', 'cacheruntime/hot');
  expect([rollout.code, rollout.stdout]).toEqual([0, expect.stringMatching(/^Verified/)]);
  expect(await site.versions('hot-worker')).toEqual(['two']);
  expect((await site.pods('hot-worker'))[0].metadata.uid).toBe(before.metadata.uid);
  const { spec } = await site.get(runtimeKind, 'hot');
  expect(spec.worker.runtimeVersion).toEqual({ image: site.image('cache'), imageTag: `v2@${next.digest}` });
  expect(await site.imageOf('hot-master', advancedKind)).toBe(v1);

  const again = await Promise.all(['rollout', 'check'].map((command) => site.landfall(command, 'cacheruntime/hot')));
  expect(again.map(({ code }) => code)).toEqual([0, 0]);
  expect((await site.get(runtimeKind, 'hot')).spec).toEqual(spec);

  const client = await site.landfall('rollout', 'cacheruntime/hot', v2, '--component=client', '--timeout=2s', '-ojson');
  expect([client.code, client.json.reason]).toEqual([1, 'NotPropagated']);
  expect(client.json.cause).toContain('only when it creates the workload');
  expect(await site.imageOf('hot-client', 'DaemonSet')).toBe(v1);
});

realTest('an image that only a node has is written by tag when asked, and ends Unconfirmed', async ({ site }) => {
  const proxy = await registryProxy(site);
  const [v1, local] = [proxy.image('cache:v1'), proxy.image('cache:local')];
  // It ignores TERM, so it still runs for a while after its pod has been edited.
  const script = serving('sleep 999999');
  await Promise.all([site.push(v1, 'one', { script }), site.push(local, 'local'), startFluid(site)]);
  const pod = { nodeSelector: { 'kubernetes.io/hostname': site.sandbox.layout.nodes[0] } };
  await site.create(
    runtimeClass(site.namespace, { worker: v1 }, pod),
    dataset('hot'),
    cacheRuntime('hot', site.namespace),
  );
  await Promise.all([site.run(deployment('loader', local, { pod })), setUp(site, 'hot')]);
  proxy.fault = ({ url }, response) => url.includes('/manifests/') && response.writeHead(404).end();

  const pinned = await site.landfall('rollout', 'cacheruntime/hot', local, '-o', 'json');
  expect([pinned.code, pinned.json.reason]).toEqual([4, 'TagNotFound']);
  const byTag = await site.landfall('rollout', 'cacheruntime/hot', local, '--no-pin', '-o', 'json');
  expect([byTag.code, byTag.json.phase, byTag.json.reason]).toEqual([3, 'Unconfirmed', 'DigestUnknown']);
  expect(await site.versions('hot-worker')).toEqual(['local']);
});

realTest('a runtime whose first image crashes takes no edit, and the fix gets it going', async ({ site }) => {
  const [bad, good] = [site.image('cache:bad'), site.image('cache:good')];
  await Promise.all([site.push(bad, 'bad', { script: 'exit 1' }), site.push(good, 'good'), startFluid(site)]);
  await site.create(runtimeClass(site.namespace, { worker: bad }), dataset('hot'), cacheRuntime('hot', site.namespace));
  await until('the pod', async () => (await site.pods('hot-worker')).length > 0);

  const { code, json } = await site.landfall('rollout', 'cacheruntime/hot', good, '--timeout=3s', '-ojson');
  expect([code, json.reason, json.cause]).toEqual([1, 'NotPropagated', expect.stringContaining('has been ready once')]);
  expect(await site.imageOf('hot-worker', advancedKind)).toBe(bad);
  expect(await pasteEach(site, json.fix)).toEqual([0]);
  expect(await site.versions('hot-worker')).toEqual(['good']);
});

// It takes minutes, and table tests cover its decisions.
realTest.runIf(fluidFolder)(
  'the controller rolls a crashing image back in place, and writes none that is absent',
  async ({ site }) => {
    const image = site.image('cache:dev');
    const [first] = await Promise.all([site.push(image, 'one'), startFluid(site), site.controller()]);
    const runtime = cacheRuntime('hot', site.namespace, { master: {}, worker: { replicas: 2 } });
    await site.create(runtimeClass(site.namespace, { master: image, worker: image }), dataset('hot'), runtime);
    await setUp(site, 'hot');
    const spec = { target: { kind: 'CacheRuntime', name: 'hot' }, verify: { onFailure: 'RollBack' } };
    await site.create(imageRollout('hot', image, spec));
    await site.statusOf('hot', 'Verified');

    await site.push(image, 'crash', { script: 'exit 1' });
    await site.statusOf('hot', 'RolledBack');
    expect([await site.versions('hot-master'), await site.versions('hot-worker')]).toEqual([['one'], ['one', 'one']]);
    const absent = await site.landfall('rollout', 'cacheruntime/hot', site.image('cache:absent'), '-ojson');
    expect([absent.code, await site.imageOf('hot-worker', advancedKind)]).toEqual([4, first.pinned]);

    await site.push(image, 'two');
    // The rollback pinned in place what this pod ran all along.
    expect((await site.statusOf('hot', 'Waiting')).fix).toMatch(/delete pod hot-worker-0$/);
    await site.kubectl('delete', 'pod', 'hot-worker-0');
    await site.statusOf('hot', 'Verified');
    expect([await site.versions('hot-master'), await site.versions('hot-worker')]).toEqual([['two'], ['two', 'two']]);
    expect((await site.landfall('wait', 'cacheruntime/hot', image)).code).toBe(0);
  },
);

realTest('an Alluxio runtime ignores a new image, so none is written until its workloads have it', async ({ site }) => {
  const [v1, v2] = [site.image('alluxio:2.9.0'), site.image('alluxio:2.9.1')];
  await Promise.all([
    site.push(v1, 'one', engineImage),
    site.push(v2, 'two', engineImage),
    startEngine(site, 'alluxio'),
  ]);
  // The tag is left to the controller.
  const alluxioVersion = { image: site.image('alluxio') };
  await site.create(...alluxioRuntime('hot', { alluxioVersion }));
  await setUp(site, 'hot', alluxioKind);
  expect(await versionIn(site, 'hot-worker-0', 'alluxio-job-worker')).toBe('one');
  const stale = async () =>
    (await site.landfall('check', 'alluxio/hot', '-ojson')).json.items.filter(({ kind }) => kind === 'AlluxioRuntime');
  expect(await stale()).toEqual([]);

  const { code, json } = await site.landfall('rollout', 'alluxio/hot', v2, '-ojson');
  expect([code, json.reason]).toEqual([4, 'WriteHasNoEffect']);
  expect((await site.get(alluxioKind, 'hot')).spec.alluxioVersion).toEqual(alluxioVersion);

  await site.patch(alluxioKind, 'hot', { spec: { alluxioVersion: { imageTag: '2.9.1' } } });
  expect(await stale()).toMatchObject([{ container: 'runtime', image: v2, verdict: 'Stale', reason: 'NotPropagated' }]);
  const waited = await site.landfall('wait', 'alluxio/hot', v2, '--timeout=2s', '-ojson');
  expect([waited.code, waited.json.reason, await site.imageOf('hot-worker', 'StatefulSet')]).toEqual([
    1,
    'NotPropagated',
    v1,
  ]);

  expect(await pasteEach(site, json.fix)).toEqual([5, 5]);
  await site.kubectl('delete', 'pod', 'hot-master-0', 'hot-worker-0');
  expect((await site.landfall('rollout', 'alluxio/hot', v2, '--soak=1s')).stdout).toMatch(/^Verified/);
  expect(await versionIn(site, 'hot-master-0', 'alluxio-job-master')).toBe('two');
  expect(await stale()).toEqual([]);
});

realTest('a JuiceFS runtime passes an image on, and its pods wait to be deleted', async ({ site }) => {
  const [v1, v2] = [site.image('juicefs:ce-v1'), site.image('juicefs:ce-v2')];
  const [, next] = await Promise.all([
    site.push(v1, 'one', engineImage),
    site.push(v2, 'two', engineImage),
    startEngine(site, 'juicefs'),
  ]);
  await site.create(...juiceRuntime('hot', { juicefsVersion: { image: site.image('juicefs'), imageTag: 'ce-v1' } }));
  await Promise.all([setUp(site, 'hot', juiceKind), site.controller()]);

  await site.create(
    imageRollout('hot', v2, { target: { kind: 'JuiceFSRuntime', name: 'hot' }, verify: { soak: '1s' } }),
  );
  const { reason, fix } = await site.statusOf('hot', 'Waiting');
  expect([reason, fix]).toEqual(['ManualRollout', expect.stringMatching(/delete pod hot-worker-0$/)]);
  expect(await site.imageOf('hot-worker', 'StatefulSet')).toBe(next.pinned);
  expect(await versionIn(site, 'hot-worker-0', 'juicefs-worker')).toBe('one');
  await site.kubectl('delete', 'pod', 'hot-worker-0');
  await site.statusOf('hot', 'Verified');
  expect(await versionIn(site, 'hot-worker-0', 'juicefs-worker')).toBe('two');

  const fuse = await site.landfall('rollout', 'juicefs/hot', v2, '--component=fuse');
  expect([fuse.stdout, await site.imageOf('hot-fuse', 'DaemonSet')]).toEqual([
    expect.stringMatching(/^NoPods/),
    next.pinned,
  ]);
});
