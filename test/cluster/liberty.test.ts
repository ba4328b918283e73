import { expect } from 'vitest';
import { realTest, test, until } from '../support/cluster.ts';
import { imageRollout, pullSecret } from '../support/manifests.ts';
import { appStatus } from '../support/operators/apps.ts';
import {
  libertyImage,
  libertyKind,
  plainApplication,
  startComponentOperator,
  startLiberty,
} from '../support/operators/liberty.ts';
import { libertyFolder } from '../support/operators/real-operators.ts';

const target = { kind: 'OpenLibertyApplication', name: 'shop' };

realTest('a Liberty application is healed of its race, then rolled out through its operator', async ({ site }) => {
  const image = site.image('shop:dev', 'basic');
  await Promise.all([site.push(image, 'one', libertyImage), startLiberty(site), site.controller({ enable: ['heal'] })]);
  await site.create(plainApplication('shop', image, {}, { annotations: { 'landfall.dev/heal': 'true' } }));
  await until('a failed pull', async () =>
    /ErrImagePull|ImagePullBackOff/.test(JSON.stringify(await site.pods('shop'))),
  );
  await site.create(pullSecret('login', site.sandbox.registries.basic));
  await site.patch('ServiceAccount', 'shop', { imagePullSecrets: [{ name: 'login' }] });
  await site.ready('shop');
  await until('the Event', async () => (await site.list('Event')).some(({ reason }) => reason === 'PodHealed'));

  const next = await site.push(image, 'two', libertyImage);
  const direct = await site.landfall('rollout', 'deploy/shop', '-o', 'json');
  expect(direct.json).toMatchObject({
    reason: 'OwnedByOperator',
    fix: expect.stringContaining('openlibertyapplication/shop'),
  });
  await site.create(imageRollout('shop', image, { target }));
  await site.statusOf('shop', 'Verified');
  expect(await site.versions('shop')).toEqual(['two']);
  expect((await site.get(libertyKind, 'shop')).spec.applicationImage).toBe(next.pinned);
  const after = await Promise.all([site.landfall('check', 'olapp/shop'), site.landfall('wait', 'olapp/shop', image)]);
  expect(after.map(({ code }) => code)).toEqual([0, 0]);
});

test('an operator that cannot apply the spec is quoted, and one that is silent is not waited for past the timeout', async ({
  site,
}) => {
  const [v1, v2] = [site.image('shop:1'), site.image('shop:2')];
  const [, next, operator] = await Promise.all([
    site.push(v1, 'one'),
    site.push(v2, 'two'),
    startComponentOperator(site),
    startLiberty(site),
  ]);
  const application = plainApplication('shop', v1, { replicas: 0 });
  const component = {
    ...plainApplication('job', v1, { replicas: 0 }),
    apiVersion: 'rc.app.stacks/v1',
    kind: 'RuntimeComponent',
  };
  await site.create(application, component);
  await until('the workloads', async () => (await site.list('Deployment')).length === 2);
  expect((await site.landfall('rollout', 'comp/job', v2)).stdout).toMatch(/^NoPods/);
  expect(await site.imageOf('job')).toBe(next.pinned);

  operator.paused = true;
  await site.patch(libertyKind, 'shop', { spec: { pullSecret: 'absent' } });
  await until('the condition', async () =>
    JSON.stringify((await site.get(libertyKind, 'shop')).status).includes('not found'),
  );
  const [silent, refused] = await Promise.all([
    site.landfall('rollout', 'comp/job', v1, '--timeout=2s', '-ojson'),
    site.landfall('rollout', 'olapp/shop', v2, '--timeout=2s', '-ojson'),
  ]);
  expect([silent.code, silent.json.phase, silent.json.reason]).toEqual([1, 'Failed', 'NotPropagated']);
  expect([refused.code, refused.json.cause]).toEqual([
    1,
    expect.stringMatching(/operator reports: .*"absent" not found/),
  ]);
  expect(await site.imageOf('shop')).toBe(v1);
});

// A stand-in would add nothing to the tests of plain workloads.
realTest.runIf(libertyFolder).for([{ kind: 'Deployment' }, { kind: 'StatefulSet', statefulSet: {} }])(
  "a crashing image in the operator's $kind is rolled back, and an absent one is not written",
  async ({ kind, statefulSet }, { site }) => {
    const image = site.image('shop:dev');
    const [first] = await Promise.all([site.push(image, 'one', libertyImage), startLiberty(site), site.controller()]);
    await site.create(plainApplication('shop', image, { replicas: 2, statefulSet }));
    await site.ready('shop', 2);
    await site.create(imageRollout('shop', image, { target, verify: { onFailure: 'RollBack' } }));
    await site.statusOf('shop', 'Verified');

    await site.push(image, 'crash', { ...libertyImage, script: 'exit 1' });
    if (statefulSet) {
      // Kubernetes replaces no pod of an ordered StatefulSet that is not Ready.
      expect((await site.statusOf('shop', 'Waiting')).fix).toMatch(/delete pod shop-1$/);
      await site.kubectl('delete', 'pod', 'shop-1');
    }
    await site.statusOf('shop', 'RolledBack');
    expect(await site.versions('shop')).toEqual(['one', 'one']);
    const absent = await site.landfall('rollout', 'olapp/shop', site.image('shop:absent'), '-ojson');
    expect([absent.code, await site.imageOf('shop', kind)]).toEqual([4, first.pinned]);
  },
);

const zone = { maxSkew: 2, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'DoNotSchedule' };

test.runIf(libertyFolder).for([
  { with: 'default probes', probes: { readiness: {}, liveness: { periodSeconds: 5 }, startup: {} } },
  {
    with: 'file-based probes',
    probes: { enableFileBased: true, readiness: {}, startup: { timeoutSeconds: 4 }, checkInterval: '2s' },
  },
  {
    with: 'architectures',
    affinity: { architecture: ['arm64', 'amd64'] },
    topologySpreadConstraints: { constraints: [zone] },
  },
  {
    with: 'its own settings',
    ...{ applicationName: 'store', applicationVersion: '3', affinity: { nodeAffinityLabels: { pool: 'a, b' } } },
    env: [{ name: 'WLP_LOGGING_CONSOLE_FORMAT', value: 'simple' }],
  },
])(
  'an application with $with is imported with the pods that the operator gives it',
  async ({ with: _, ...spec }, { site }) => {
    const image = site.image('shop:1');
    await Promise.all([site.push(image, 'one'), startLiberty(site), site.controller({ enable: ['apps'] })]);
    await site.create(plainApplication('shop', image, { replicas: 0, ...spec }));
    const live = await until('the operator', async () => {
      const application = await site.get(libertyKind, 'shop');
      return application.status?.versions?.reconciled && application;
    });
    const theirs = (await site.get('Deployment', 'shop')).spec.template;
    const { json } = await site.start(['import', '-', '-o', 'json'], { input: JSON.stringify(live) }).done;
    await site.kubectl('delete', 'olapp/shop', '--cascade=foreground');
    await site.create(...json.items);
    await appStatus(site, 'shop', 'NoPods');
    const ours = (await site.get('Deployment', 'shop')).spec.template;

    const comparable = ({ spec: { containers, automountServiceAccountToken = true, ...pod } }) => {
      const [{ image: _, env, ports, securityContext, ...main }] = containers;
      return {
        ...{ ...pod, ...main, automountServiceAccountToken, port: ports[0].containerPort },
        env: env.filter(({ name }) => name !== 'SA_RESOURCE_VERSION'),
        securityContext: { privileged: false, readOnlyRootFilesystem: false, ...securityContext },
      };
    };
    expect(comparable(ours)).toEqual(comparable(theirs));
    const { 'app.kubernetes.io/managed-by': __, ...labels } = theirs.metadata.labels;
    expect(ours.metadata.labels).toMatchObject(labels);
  },
);
