import { expect } from 'vitest';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { appStatus, simpleApp } from '../support/operators/apps.ts';
import { routeKind, startOpenShift } from '../support/operators/openshift.ts';
import { registryProxy } from '../support/servers.ts';

realTest('commands resolve ImageStreams through the cluster, with no route to its registry', async ({ site }) => {
  const registry = await registryProxy(site);
  registry.fault = ({ headers }, response) => !headers['user-agent']?.startsWith('containerd') && response.destroy();
  const openShift = await startOpenShift(site, registry.host);
  const push = async (version) => {
    const pushed = await site.push(site.image('api:dev'), version);
    await openShift.tag('api:dev', pushed);
    return pushed.digest;
  };
  const internal = registry.image('api:dev');
  const first = await push('one');
  await site.run(deployment('api', internal));
  const second = await push('two');

  const [check, resolved, pulled] = await Promise.all([
    openShift.landfall('check', '-o', 'json'),
    openShift.landfall('resolve', 'api:dev', '-n', site.namespace, '-o', 'json'),
    openShift.landfall('pull', 'api:dev', '-o', 'json'),
  ]);
  expect([pulled.code, pulled.stdout]).toEqual([0, expect.stringContaining(second)]);
  expect(check.json.items).toMatchObject([{ verdict: 'Stale', digest: second }]);
  expect(resolved.json).toMatchObject({ image: `${internal}@${second}`, platforms: [expect.stringMatching(/^linux/)] });
  expect((await openShift.landfall('rollout', 'deploy/api', 'api:dev')).stdout).toMatch(/^Verified/);
  expect([await site.imageOf('api'), await site.versions('api')]).toEqual([`${internal}@${second}`, ['two']]);

  // The same namespace and name in another registry, with a tag that the stream does not know of.
  const elsewhere = await site.push(site.image('api:dev'), 'elsewhere');
  const planned = async (image) =>
    (await openShift.landfall('rollout', 'deploy/api', `app=${image}`, '--dry-run', '-ojson')).json.attempt.edits[0].to;
  expect(await Promise.all([site.image('api:dev'), `api:dev@${first}`].map(planned))).toEqual([
    elsewhere.pinned,
    `${internal}@${first}`,
  ]);

  const triggers = [
    {
      from: { kind: 'ImageStreamTag', name: 'api:dev' },
      fieldPath: 'spec.template.spec.containers[?(@.name=="app")].image',
    },
  ];
  await site.kubectl('annotate', 'deploy/api', `image.openshift.io/triggers=${JSON.stringify(triggers)}`);
  const triggered = await openShift.landfall('rollout', 'deploy/api', `api@${first}`, '-o', 'json');
  expect([triggered.code, triggered.json.reason]).toEqual([4, 'WriteWouldBeReverted']);
});

test('the controller follows a push to a stream without polling, and exposes an app with a Route', async ({ site }) => {
  const openShift = await startOpenShift(site, site.sandbox.registries.open);
  const image = site.image('api:dev');
  await openShift.tag('api:dev', await site.push(image, 'one'));
  await openShift.controller('apps');
  const expose = { host: 'shop.example.com', path: '/shop' };
  await site.create(
    simpleApp('shop', 'api:dev', { replicas: 0, interval: '1h', expose }),
    deployment('api', image, { replicas: 0 }),
    imageRollout('api', 'api:dev', { interval: '1h' }),
  );
  await Promise.all([appStatus(site, 'shop', 'NoPods'), site.statusOf('api', 'NoPods')]);
  expect((await site.get(routeKind, 'shop')).spec).toMatchObject({ ...expose, to: { kind: 'Service', name: 'shop' } });
  expect(await site.list('networking.k8s.io/v1/Ingress')).toEqual([]);

  const next = await site.push(image, 'two');
  await openShift.tag('api:dev', next);
  for (const name of ['shop', 'api'])
    await until(`${name} to follow`, async () => (await site.imageOf(name)) === next.pinned);
  await site.patch('ManagedApp', 'shop', { spec: { expose: null } });
  await until('the Route to go', async () => !(await site.get(routeKind, 'shop')));
});

test('under resolve-names a name means the stream, and a tag that OpenShift would replace is not written', async ({
  site,
}) => {
  const openShift = await startOpenShift(site, site.sandbox.registries.open);
  const [pushed, elsewhere] = await Promise.all([
    site.push(site.image('api:dev'), 'one'),
    site.push(site.image('api:dev', 'bearer'), 'other'),
  ]);
  await openShift.tag('api:dev', pushed);
  const metadata = { annotations: { 'alpha.image.policy.openshift.io/resolve-names': '*' } };
  const onTemplate = deployment('inner', 'team/api:dev', { replicas: 0 });
  Object.assign(onTemplate.spec.template.metadata, metadata);
  await site.create(
    deployment('outer', 'api:dev', { replicas: 0, metadata }),
    onTemplate,
    deployment('plain', 'api:dev', { replicas: 0 }),
  );

  const { items } = (await openShift.landfall('check', '-ojson')).json;
  expect(Object.fromEntries(items.map(({ name, digest }) => [name, digest]))).toEqual({
    outer: pushed.digest,
    inner: pushed.digest,
  });
  await Promise.all([
    openShift.landfall('rollout', 'deploy/outer'),
    openShift.landfall('rollout', 'deploy/inner', 'team/api:dev'),
  ]);
  expect([await site.imageOf('outer'), await site.imageOf('inner')]).toEqual([pushed.pinned, pushed.pinned]);

  expect((await openShift.landfall('rollout', 'deploy/inner', 'team/api:dev')).stdout).toMatch(/^NoPods/);

  const other = `app=${site.image('api:dev', 'bearer')}`;
  const byTag = await openShift.landfall('rollout', 'deploy/outer', other, '--no-pin', '-ojson');
  expect([byTag.code, byTag.json.reason, await site.imageOf('outer')]).toEqual([4, 'ImageRewritten', pushed.pinned]);
  await site.create(pullSecret('login', site.sandbox.registries.bearer));
  await site.patch('ServiceAccount', 'default', { imagePullSecrets: [{ name: 'login' }] });
  await openShift.landfall('rollout', 'deploy/outer', other);
  expect(await site.imageOf('outer')).toBe(elsewhere.pinned);
});
