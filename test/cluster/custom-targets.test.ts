import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { rulesFor } from '../../src/controller/features.ts';
import { presetRules } from '../../src/features/rollouts/operator-rules.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, imageRollout, pullSecret, serving } from '../support/manifests.ts';
import { rolloutKind, startArgoRollouts } from '../support/operators/argo-rollouts.ts';
import { advancedKind, cacheRuntime, runtimeClass, runtimeKind, startFluid } from '../support/operators/fluid.ts';
import { libertyApplication, libertyKind, startLiberty } from '../support/operators/liberty.ts';
import { looseCrd, ownedBy, setFirstImage, startStandIn } from '../support/operators/stand-in.ts';
import { registryProxy } from '../support/servers.ts';

realTest('half a Fluid version is reported, completed from the class, and verified in place', async ({ site }) => {
  const [v1, v2] = [site.image('cache:v1'), site.image('cache:v2')];
  const [, next] = await Promise.all([site.push(v1, 'one'), site.push(v2, 'two')]);
  await startFluid(site);
  await site.create(
    runtimeClass(site.namespace, { master: v1, worker: v1, client: v1 }),
    cacheRuntime('hot', site.namespace, { master: { replicas: 0 } }),
  );
  const [before] = await site.ready('hot-worker');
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
  expect(spec).toEqual({
    runtimeClassName: site.namespace,
    master: { replicas: 0 },
    worker: { runtimeVersion: { image: site.image('cache'), imageTag: `v2@${next.digest}` } },
  });
  expect(await site.imageOf('hot-master', advancedKind)).toBe(v1);

  const again = await Promise.all(['rollout', 'check'].map((command) => site.landfall(command, 'cacheruntime/hot')));
  expect(again.map(({ code }) => code)).toEqual([0, 0]);
  expect((await site.get(runtimeKind, 'hot')).spec).toEqual(spec);

  const client = await site.landfall('rollout', 'cacheruntime/hot', v2, '--component=client', '--timeout=2s', '-ojson');
  expect([client.code, client.json.reason]).toEqual([1, 'NotPropagated']);
  expect(client.json.cause).toContain('only when it creates the workload');
});

realTest('an image that only a node has is written by tag when asked, and ends Unconfirmed', async ({ site }) => {
  const proxy = await registryProxy(site);
  const [v1, local] = [proxy.image('cache:v1'), proxy.image('cache:local')];
  // It ignores TERM, so it still runs for a while after its pod has been edited.
  const script = serving('sleep 999999');
  await Promise.all([site.push(v1, 'one', { script }), site.push(local, 'local'), startFluid(site)]);
  const [nodeName] = site.sandbox.layout.nodes;
  await site.create(runtimeClass(site.namespace, { worker: v1 }, { nodeName }), cacheRuntime('hot', site.namespace));
  await Promise.all([site.run(deployment('loader', local, { pod: { nodeName } })), site.ready('hot-worker')]);
  proxy.fault = ({ url }, response) => url.includes('/manifests/') && response.writeHead(404).end();

  const pinned = await site.landfall('rollout', 'cacheruntime/hot', local, '-o', 'json');
  expect([pinned.code, pinned.json.reason]).toEqual([4, 'TagNotFound']);
  const byTag = await site.landfall('rollout', 'cacheruntime/hot', local, '--no-pin', '-o', 'json');
  expect([byTag.code, byTag.json.phase, byTag.json.reason]).toEqual([3, 'Unconfirmed', 'DigestUnknown']);
  expect(await site.versions('hot-worker')).toEqual(['local']);
});

realTest('a Liberty application is healed of its race, then rolled out through its operator', async ({ site }) => {
  const image = site.image('shop:dev', 'basic');
  await site.push(image, 'one');
  const [operator] = await Promise.all([startLiberty(site), site.controller({ enable: ['heal'] })]);
  const application = libertyApplication('shop', { applicationImage: image }, 'v1beta2');
  application.metadata.annotations = { 'landfall.dev/heal': 'true' };
  const component = libertyApplication('job', { applicationImage: image, replicas: 0 });
  await site.create(application, { ...component, apiVersion: 'rc.app.stacks/v1', kind: 'RuntimeComponent' });
  await until('the first pod', async () => (await site.pods('shop')).length > 0);
  await site.create(pullSecret('login', site.sandbox.registries.basic));
  for (const name of ['shop', 'job'])
    await until('the account', () => site.patch('ServiceAccount', name, { imagePullSecrets: [{ name: 'login' }] }));
  await site.ready('shop');

  const next = await site.push(image, 'two');
  const direct = await site.landfall('rollout', 'deploy/shop', '-o', 'json');
  expect(direct.json).toMatchObject({
    reason: 'OwnedByOperator',
    fix: expect.stringContaining('openlibertyapplication/shop'),
  });
  await site.create(imageRollout('shop', image, { target: { kind: 'OpenLibertyApplication', name: 'shop' } }));
  expect((await site.landfall('rollout', 'comp/job')).stdout).toMatch(/^NoPods/);
  await site.statusOf('shop', 'Verified');
  expect(await site.versions('shop')).toEqual(['two']);
  expect([(await site.get(libertyKind, 'shop')).spec.applicationImage, await site.imageOf('job')]).toEqual([
    next.pinned,
    next.pinned,
  ]);

  operator.paused = true;
  await site.push(site.image('shop:3', 'basic'), 'three');
  const unheard = await site.landfall('rollout', 'comp/job', site.image('shop:3', 'basic'), '--timeout=2s', '-ojson');
  expect([unheard.code, unheard.json.phase, unheard.json.reason]).toEqual([1, 'Failed', 'NotPropagated']);
});

realTest('an Argo Rollout waits at its pause, and is verified once promoted', async ({ site }) => {
  const [v1, v2] = [site.image('api:1'), site.image('api:2')];
  await Promise.all([site.push(v1, 'one'), site.push(v2, 'two'), startArgoRollouts(site)]);
  await site.run({ ...deployment('api', v1, { replicas: 1 }), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' });

  const paused = await site.landfall('rollout', 'ro/api', v2, '-o', 'json');
  expect([paused.code, paused.json.reason]).toEqual([5, 'ManualRollout']);
  expect(paused.json.fix).toBe(`kubectl argo rollouts promote -n ${site.namespace} api`);
  await site.patch(rolloutKind, 'api', { metadata: { annotations: { promoted: 'yes' } } });
  await site.ready('api');
  expect((await site.landfall('wait', 'ro/api', v2)).code).toBe(0);
  expect(await site.versions('api')).toEqual(['two']);
});

test('a command takes any kind, the controller only listed ones, and a path can only replace an image', async ({
  site,
}) => {
  const [group, repository] = ['widgets.landfall.test', site.image('widget')];
  const [two, three] = await Promise.all(['2', '3'].map((tag) => site.push(`${repository}:${tag}`, tag)));
  const kinds = ['Widget', 'Gadget'];
  // Widget a owns its Deployment, and b only selects its own.
  const reconcile = async (widget) => {
    const { metadata, spec } = widget;
    const image = `${spec.image.repository}:${spec.image.tag}`;
    const live = await site.get('Deployment', metadata.name);
    if (live) return setFirstImage(site, 'Deployment', live, image);
    await site.create(
      deployment(metadata.name, image, {
        replicas: 0,
        metadata: metadata.name === 'a' ? { ownerReferences: ownedBy(widget) } : {},
      }),
    );
  };
  await startStandIn(
    site,
    kinds.map((kind) => looseCrd(group, kind)),
    { [`${group}/v1alpha1/Widget`]: reconcile },
  );
  const spec = { image: { repository, tag: '1' }, serviceAccountName: 'reader', selector: { app: 'b' } };
  const objects = [
    ['Widget', 'a'],
    ['Widget', 'b'],
    ['Gadget', 'c'],
  ];
  await site.create(
    ...objects.map(([kind, name]) => ({ apiVersion: `${group}/v1alpha1`, kind, metadata: { name }, spec })),
  );
  await until('the workloads', async () => (await site.list('Deployment')).length === 2);

  const rollout = async (...flags) =>
    (await site.landfall('rollout', 'widget/a', `${repository}:2`, '-ojson', ...flags)).json;
  expect(await rollout()).toMatchObject({
    reason: 'ImageNotInTarget',
    fix: expect.stringContaining('--path spec.image'),
  });
  expect(await rollout('--path', 'spec.image')).toMatchObject({ phase: 'NoPods' });
  expect(await site.imageOf('a')).toBe(two.pinned);

  const images = [{ path: 'spec.image.repository', tagPath: 'spec.image.tag' }];
  const targetKinds = [{ group, versions: ['v1alpha1'], kind: 'Widget', plural: 'widgets', images }];
  const config = join(site.folder, 'config.json');
  writeFileSync(config, JSON.stringify({ targetKinds }));
  // It has the right to write Gadgets, so only the list keeps a tenant from them.
  const rules = [...rulesFor({}), ...presetRules([...targetKinds, { group, plural: 'gadgets' }])];
  await site.controller({
    args: ['--config', config],
    env: { KUBECONFIG: await site.account(rules, { everywhere: true }) },
  });
  const aimedAt = (kind, name, path) =>
    imageRollout(
      name,
      { image: `${repository}:3`, at: path && { path } },
      { target: { apiVersion: `${group}/v1alpha1`, kind, name } },
    );
  await site.create(
    aimedAt('Widget', 'a', 'spec.serviceAccountName'),
    aimedAt('Widget', 'b'),
    aimedAt('Gadget', 'c', 'spec.image'),
  );
  expect((await site.statusOf('a', 'Blocked')).reason).toBe('NotAnImageField');
  expect((await site.statusOf('c', 'Blocked')).reason).toBe('UnknownKind');
  await site.statusOf('b', 'NoPods');
  expect(await site.imageOf('b')).toBe(three.pinned);
  expect((await site.get(`${group}/v1alpha1/Widget`, 'a')).spec.serviceAccountName).toBe('reader');
  expect((await site.get(`${group}/v1alpha1/Gadget`, 'c')).spec).toEqual(spec);
});
