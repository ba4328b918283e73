import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { appsFeature } from '../../src/features/apps/feature.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, pullSecret } from '../support/manifests.ts';
import { appClass, appStatus, component, managedApp, simpleApp, versionsOf } from '../support/operators/apps.ts';
import { libertyApplication } from '../support/operators/liberty.ts';
import { partialVersions } from '../support/operators/partial-versions.ts';
import { registryProxy } from '../support/servers.ts';

const kinds = ['Deployment', 'StatefulSet', 'DaemonSet'];
const settled = ({ components = {} }) => Object.values(components).every(({ phase }) => phase !== 'Progressing');
const nowhere = { nodeSelector: { 'example.com/nowhere': 'true' } };

async function startWithLogin(site) {
  await site.create(pullSecret('login', site.sandbox.registries.basic));
  return site.controller({ enable: ['apps'] });
}

test('every partial version gives the same result at creation and at update', async ({ site }) => {
  const [app, other, start] = ['app', 'other', 'start'].map((name) => site.image(name, 'basic'));
  const names = [`${app}:v1`, `${app}:v2`, `${other}:v1`, `${other}:v2`, `${start}:v0`];
  const pushed = new Map(await Promise.all(names.map(async (name) => [name, await site.push(name, name)])));
  const rows = partialVersions(app, other, pushed.get(`${app}:v1`).digest).map((row, position) => ({
    ...{ ...row, name: `c${position}`, kind: kinds[position % kinds.length] },
  }));
  const byName = (pick) => Object.fromEntries(rows.map((row) => [row.name, pick(row)]));
  const specWith = (versionOf) => ({
    ...{ className: site.namespace, replicas: 0, imagePullSecrets: [{ name: 'login' }], ...nowhere },
    components: byName((row) => ({ version: versionOf(row) })),
  });
  await startWithLogin(site);
  await site.create(
    appClass(
      site.namespace,
      byName(({ kind, inClass }) => component(kind, inClass)),
    ),
    managedApp(
      'updated',
      specWith(() => ({ image: start, imageTag: 'v0' })),
    ),
    managedApp(
      'created',
      specWith(({ version }) => version),
    ),
  );
  await appStatus(site, 'updated', 'NoPods');
  await site.patch('ManagedApp', 'updated', {
    spec: specWith(({ version }) => ({ image: null, imageTag: null, ...version })),
  });

  for (const [name, untouched] of [
    ['created', undefined],
    ['updated', pushed.get(`${start}:v0`).pinned],
  ]) {
    const isCurrent = (status) =>
      Object.values(status.components).every((one) => one.observedGeneration === status.observedGeneration);
    const { components } = await appStatus(site, name, (status) => isCurrent(status) && settled(status));
    const workloads = (await Promise.all(kinds.map((kind) => site.list(kind)))).flat();
    const imageOf = (row) =>
      workloads.find(({ metadata }) => metadata.name === `${name}-${row.name}`)?.spec.template.spec.containers[0].image;
    expect(byName((row) => [imageOf(row), components[row.name].reason ?? components[row.name].phase])).toEqual(
      byName(({ gives }) => (gives ? [pushed.get(gives).pinned, 'NoPods'] : [untouched, 'IncompleteVersion'])),
    );
  }
});

realTest(
  'a class of every kind runs, recovers from a first image that is not there, and passes on an edit',
  async ({ site }) => {
    const image = (tag) => site.image(`cache:${tag}`, 'basic');
    await Promise.all(['v1', 'v2'].map((tag) => site.push(image(tag), tag)));
    await startWithLogin(site);
    const parts = Object.fromEntries(kinds.map((kind) => [kind.toLowerCase(), component(kind, image('v1'))]));
    const nodeSelector = { 'kubernetes.io/hostname': site.sandbox.layout.nodes[0] };
    const spec = {
      className: site.namespace,
      imagePullSecrets: [{ name: 'login' }],
      nodeSelector,
      version: { imageTag: 'v9' },
    };
    await site.create(appClass(site.namespace, parts), managedApp('hot', spec));
    const versions = () => Promise.all(Object.keys(parts).map((name) => versionsOf(site, 'hot', name)));
    expect((await appStatus(site, 'hot', 'Blocked')).reason).toBe('TagNotFound');
    expect(await site.list('Pod')).toEqual([]);

    await site.patch('ManagedApp', 'hot', {
      spec: { version: null, components: { statefulset: { version: { imageTag: 'v2' } } } },
    });
    expect((await appStatus(site, 'hot', 'Verified')).pods).toBe('3/3');
    expect(await versions()).toEqual([['v1'], ['v2'], ['v1']]);
    const untouched = (await site.get('StatefulSet', 'hot-statefulset')).metadata.generation;

    const edit = { components: { deployment: component('Deployment', image('v2')), daemonset: null } };
    await site.patch('ManagedAppClass', site.namespace, { spec: edit });
    await appStatus(
      site,
      'hot',
      ({ phase, components }) => phase === 'Verified' && components.deployment.images[0].lastVerified.tag === 'v2',
    );
    await until('the dropped component to go', async () => (await site.list('DaemonSet')).length === 0);
    expect(await versionsOf(site, 'hot', 'deployment')).toEqual(['v2']);
    expect((await site.get('StatefulSet', 'hot-statefulset')).metadata.generation).toBe(untouched);

    const rollout = await site.landfall('rollout', 'mapp/hot', image('v1'), '--component', 'statefulset');
    expect([rollout.code, await versionsOf(site, 'hot', 'statefulset')]).toEqual([0, ['v1']]);
  },
);

realTest(
  'an imported application waits for a secret that is 10 s late, and no pull of its pods fails',
  async ({ site }) => {
    const [image, open] = [site.image('shop:1', 'basic'), site.image('open:1')];
    const script = 'trap "exit 0" TERM; httpd -f -p 9080 -h / & wait';
    await Promise.all([
      site.push(image, 'shop', { script }),
      site.push(open, 'open'),
      site.controller({ enable: ['apps'] }),
    ]);
    const route = { host: 'shop.example.com', path: '/shop' };
    const source = libertyApplication(
      'shop',
      { applicationImage: image, pullPolicy: 'Always', expose: true, route },
      'v1beta2',
    );
    const [imported] = (await site.start(['import', '-', '-o', 'json'], { input: JSON.stringify(source) }).done).json
      .items;
    const dueAt = Date.now() + 10_000;
    await site.create(
      { ...imported, spec: { ...imported.spec, verify: { soak: '1s' } } },
      simpleApp('open', open, { imagePullSecrets: [{ name: 'absent' }] }),
    );
    const waitsBecause = async (text) =>
      expect(await appStatus(site, 'shop', ({ cause }) => cause?.includes(text))).toMatchObject({
        phase: 'Waiting',
        reason: 'PullSecretMissing',
      });

    // The steps in which OpenShift gives an account its secret.
    await waitsBecause('lists a pull secret');
    await site.patch('ServiceAccount', 'shop', { imagePullSecrets: [{ name: 'late' }] });
    await waitsBecause('late does not exist');
    const secret = pullSecret('late', site.sandbox.registries.basic);
    await site.create({ ...secret, stringData: { '.dockerconfigjson': '{}' } });
    await waitsBecause('late holds none');
    await appStatus(site, 'open', 'Verified');
    await sleep(Math.max(0, dueAt - Date.now()));
    expect(await site.get('Deployment', 'shop')).toBeUndefined();
    await site.patch('Secret', 'late', { stringData: secret.stringData });

    await appStatus(site, 'shop', 'Verified');
    const reasons = await until("the kubelet's Events", async () => {
      const events = (await site.list('Event')).filter(({ involvedObject }) => involvedObject.name.startsWith('shop-'));
      return events.some(({ reason }) => reason === 'Started') && events.map(({ reason }) => reason);
    });
    expect(reasons.filter((reason) => /Pull|Failed$|BackOff/.test(reason)).sort()).toEqual(['Pulled', 'Pulling']);
    const [[pod], service, ingress] = await Promise.all([
      site.list('Pod', 'landfall.dev/app=shop'),
      site.get('Service', 'shop'),
      site.get('networking.k8s.io/v1/Ingress', 'shop'),
    ]);
    expect(pod.spec.containers[0].imagePullPolicy).toBe('Always');
    expect(pod.metadata.labels).toMatchObject(service.spec.selector);
    const [{ port, targetPort }] = service.spec.ports;
    expect(ingress.spec.rules).toMatchObject([
      {
        host: route.host,
        http: { paths: [{ path: route.path, backend: { service: { name: 'shop', port: { number: port } } } }] },
      },
    ]);
    expect(
      await site.kubectl('exec', pod.metadata.name, '--', 'wget', '-qO-', `127.0.0.1:${targetPort}/version`),
    ).toMatch(/^shop/);
  },
);

test('a tag is followed only when asked, and a workload that is deleted comes back with its digest', async ({
  site,
}) => {
  const image = site.image('api:dev');
  const [first] = await Promise.all([site.push(image, 'one'), site.controller({ enable: ['apps'] })]);
  const spec = { replicas: 0, interval: '1s' };
  await site.create(simpleApp('still', image, spec), simpleApp('follows', image, { ...spec, follow: true }));
  await Promise.all(['still', 'follows'].map((name) => appStatus(site, name, 'NoPods')));
  const next = await site.push(image, 'two');
  await until('the push to be followed', async () => (await site.imageOf('follows')) === next.pinned);

  await site.patch('ManagedApp', 'still', { spec: { env: [{ name: 'MODE', value: 'fast' }] } });
  await appStatus(site, 'still', 'NoPods');
  await site.kubectl('delete', 'deploy/still');
  const { spec: remade } = await until('the workload', () => site.get('Deployment', 'still'));
  expect(remade.template.spec.containers).toMatchObject([
    { image: first.pinned, env: [{ name: 'MODE', value: 'fast' }] },
  ]);

  await site.kubectl('set', 'image', 'deploy/follows', `app=${site.image('api:hotfix')}`);
  expect(await appStatus(site, 'follows', 'Waiting')).toMatchObject({
    reason: 'Overridden',
    fix: expect.stringContaining('annotate'),
  });
});

realTest(
  'a first image that fails on the node does not wedge a StatefulSet, and a bad field is named',
  async ({ site }) => {
    const proxy = await registryProxy(site);
    const [bad, good] = [proxy.image('db:bad'), proxy.image('db:good')];
    const [{ digest }] = await Promise.all([
      site.push(bad, site.namespace),
      site.push(good, 'good'),
      site.controller({ enable: ['apps'] }),
    ]);
    proxy.fault = ({ url, headers }, response) =>
      headers['user-agent']?.startsWith('containerd') && url.includes(digest) && response.writeHead(404).end();
    const faults = [
      ['quantity', { resources: { limits: { cpu: 'lots' } } }, 'is not valid: quantities must match'],
      ['number', { env: [{ name: 'A', value: 1 }] }, 'value: expected string, got 1.'],
      ['typo', { resources: { limit: {} } }, 'resources.limit: field not declared'],
    ];
    await site.create(
      appClass(site.namespace, { db: component('StatefulSet', bad) }),
      managedApp('hot', { className: site.namespace }),
      ...faults.map(([name, spec]) => simpleApp(name, good, spec)),
    );
    for (const [name, , cause] of faults)
      expect(await appStatus(site, name, 'Blocked')).toMatchObject({
        reason: 'WriteRejected',
        cause: expect.stringContaining(cause),
      });

    await appStatus(site, 'hot', ({ reason }) => reason === 'DigestNotFound');
    await site.patch('ManagedApp', 'hot', { spec: { version: { imageTag: 'good' } } });
    await appStatus(site, 'hot', 'Verified');
    expect(await versionsOf(site, 'hot', 'db')).toEqual(['good']);
  },
);

realTest(
  'a release that crashes is rolled back with its settings, until the app asks for something else',
  async ({ site }) => {
    const [v1, v2] = [site.image('api:1'), site.image('api:2')];
    const [first] = await Promise.all([
      site.push(v1, 'one'),
      site.push(v2, 'two', { script: 'exit 1' }),
      site.controller({ enable: ['apps'] }),
    ]);
    const mode = (value) => ({ env: [{ name: 'MODE', value }] });
    const template = async () => (await site.get('Deployment', 'shop')).spec.template.spec.containers[0];
    await site.create(simpleApp('shop', v1, { ...mode('old'), interval: '1s', verify: { onFailure: 'RollBack' } }));
    await appStatus(site, 'shop', 'Verified');
    expect((await site.landfall('wait', 'mapp/shop', v1, '--timeout=20s')).code).toBe(0);

    await site.patch('ManagedApp', 'shop', { spec: { image: v2, ...mode('new') } });
    await until('the write', async () => (await template()).image.startsWith(v2));
    // A newer version that cannot be written must not keep the crashing one in place.
    await site.patch('ManagedApp', 'shop', { spec: { image: site.image('api:absent') } });
    await until('the rollback', async () => (await template()).image === first.pinned);
    await site.patch('ManagedApp', 'shop', { spec: { image: v2, replicas: 2 } });
    expect(await appStatus(site, 'shop', 'RolledBack')).toMatchObject({
      fix: expect.stringContaining('landfall.dev/retry'),
    });
    expect([await template(), await versionsOf(site, 'shop')]).toMatchObject([mode('old'), ['one', 'one']]);
    const waited = await site.landfall('wait', 'mapp/shop', v2, '--timeout=1s', '-ojson');
    expect([waited.code, waited.json.cause]).toEqual([1, expect.stringContaining('is RolledBack')]);

    await site.patch('ManagedApp', 'shop', { spec: { image: v1, replicas: 2 } });
    await appStatus(site, 'shop', 'Verified');
    expect(await template()).toMatchObject({ image: first.pinned, ...mode('new') });
  },
);

realTest('an undo keeps an image out of an app until a retry', async ({ site }) => {
  const image = site.image('api:dev');
  await Promise.all([site.push(image, 'one'), site.controller({ enable: ['apps'] })]);
  await site.create(simpleApp('shop', image, { follow: true, interval: '1s' }));
  await appStatus(site, 'shop', 'Verified');
  const { digest } = await site.push(image, 'two');
  await appStatus(site, 'shop', ({ components }) => components.main.images[0].lastVerified.digest === digest);

  await site.kubectl('annotate', 'mapp/shop', 'landfall.dev/undo=1');
  await appStatus(site, 'shop', 'RolledBack');
  expect(await versionsOf(site, 'shop')).toEqual(['one']);
  await site.kubectl('annotate', 'mapp/shop', 'landfall.dev/retry=1');
  await appStatus(site, 'shop', 'Verified');
  expect(await versionsOf(site, 'shop')).toEqual(['two']);
});

test('an app is no stronger than edit in its namespace', async ({ site }) => {
  const image = site.image('api:1');
  await Promise.all([site.push(image, 'one'), site.controller({ enable: ['apps'] })]);
  await site.kubectl('label', 'namespace', site.namespace, 'pod-security.kubernetes.io/enforce=baseline');
  const privileged = component('Deployment', image, { main: { securityContext: { privileged: true } } });
  await site.create(
    deployment('taken', site.image('theirs:1'), { replicas: 0 }),
    appClass(site.namespace, { main: privileged }),
    managedApp('strong', { className: site.namespace }),
    simpleApp('taken', image),
    simpleApp('default', image),
  );

  await appStatus(site, 'strong', ({ cause }) => cause?.includes('violates PodSecurity'));
  for (const name of ['taken', 'default'])
    expect((await appStatus(site, name, 'Blocked')).reason).toBe('TargetConflict');
  expect([await site.list('Pod'), await site.imageOf('taken')]).toEqual([[], site.image('theirs:1')]);
  expect((await site.get('ServiceAccount', 'default')).metadata.ownerReferences).toBeUndefined();
  const withClass = (spec) => site.create(managedApp('refused', { className: site.namespace, ...spec }));
  await expect(withClass({ securityContext: { privileged: true } })).rejects.toThrow('unknown field');
  await expect(withClass({ serviceAccountName: 'admin' })).rejects.toThrow('the class sets the ServiceAccount');

  const grants = (rules) =>
    rules.flatMap(({ apiGroups: [group], resources, verbs }) =>
      resources.flatMap((resource) => verbs.map((verb) => `${verb} ${resource}.${group}`)),
    );
  const edit = grants((await site.get('rbac.authorization.k8s.io/v1/ClusterRole', 'edit')).rules);
  expect(
    grants(appsFeature.rules).filter((grant) => !edit.includes(grant) && !/landfall\.dev$|openshift\.io$/.test(grant)),
  ).toEqual([]);
});
