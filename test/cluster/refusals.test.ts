import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { registryLogin } from '../../sandbox/cluster/layout.ts';
import { exec, freePort } from '../../sandbox/exec.ts';
import { pushIndex } from '../../sandbox/images/push.ts';
import { nodes } from '../../src/clients/kube/builtin.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { realTest, test } from '../support/cluster.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';

/** Every refusal has a reason, a cause and a fix, and no stack trace. */
function refusal({ code, json, stderr }) {
  expect(json).toMatchObject({ cause: expect.stringMatching(/\w+ \w+/), fix: expect.stringMatching(/\w/) });
  expect(stderr).not.toMatch(/\n\s+at /);
  return `${code} ${json.reason}`;
}

const rollout = (site, ...args) => site.landfall('rollout', ...args, '-o', 'json');

test('bad input gets a reason, a cause and a fix, and changes nothing', async ({ site }) => {
  const image = site.image('api:1');
  const good = await site.push(image, 'one');
  const foreign = await site.push(site.image('api:lone'), 'foreign', { architecture: 's390x' });
  await pushIndex(site.image('api:index'), [foreign]);
  await site.push(site.image('web:1'), 'web');
  await site.create(deployment('api', image, { replicas: 0 }));
  const down = `localhost:${await freePort()}/api:1`;

  const cases = [
    ['2 InvalidReference', 'deploy/api', 'Api:1'],
    ['2 InvalidArgument', 'api'],
    ['2 InvalidArgument', 'deploy/api', '--timeout', 'soon'],
    ['2 InvalidArgument', 'deploy/api', '--dry-rum'],
    ['2 UnknownKind', 'deploymnt/api'],
    ['2 ClusterUnreachable', 'deploy/api', '--kubeconfig', join(site.folder, 'absent')],
    ['2 ClusterUnreachable', 'deploy/api', '--context', 'other'],
    ['4 TargetNotFound', 'deploy/apu'],
    ['4 ImageNotInTarget', 'deploy/api', site.image('web:1')],
    ['4 ImageNotInTarget', 'deploy/api', image, '--container', 'app,ap'],
    ['4 TargetConflict', 'deploy/api', image, site.image('api:lone')],
    ['4 TagNotFound', 'deploy/api', site.image('api:2')],
    ['4 NoTagMatches', 'deploy/api', '--semver', '^7'],
    ['4 DigestNotFound', 'deploy/api', `${site.image('api')}@sha256:${'0'.repeat(64)}`],
    ['4 NotAManifest', 'deploy/api', `${site.image('api')}@${good.config}`],
    ['4 PlatformMissing', 'deploy/api', site.image('api:lone')],
    ['4 PlatformMissing', 'deploy/api', site.image('api:index')],
    ['4 RegistryUnreachable', 'deploy/api', `app=${down}`],
  ];
  for (const [expected, ...args] of cases)
    expect([refusal(await rollout(site, ...args)), ...args]).toEqual([expected, ...args]);

  const env = { KUBECONFIG: await site.account([rule('apps', ['deployments'], reads), rule('', ['pods'], reads)]) };
  const forbidden = await site.start(['rollout', 'deploy/api', '-o', 'json'], { env }).done;
  expect([refusal(forbidden), forbidden.json.fix]).toEqual([
    '4 Forbidden',
    expect.stringContaining('--verb=patch --resource=deployments.apps'),
  ]);
  expect((await site.get('Deployment', 'api')).metadata.generation).toBe(1);
  expect(refusal(await site.landfall('check', '-n', 'no-such-namespace', '-o', 'json'))).toBe('1 TargetNotFound');
});

test('rollout -f runs a file once, and refuses a field that does not exist', async ({ site }) => {
  const { pinned } = await site.push(site.image('api:2'), 'two');
  await site.create(deployment('api', site.image('api:1'), { replicas: 0 }));
  const path = join(site.folder, 'rollout.yaml');
  writeFileSync(path, JSON.stringify(imageRollout('api', site.image('api:2'), { dryrun: true })));
  const typo = await rollout(site, '-f', path);
  expect([refusal(typo), typo.json.cause]).toEqual(['2 InvalidArgument', expect.stringContaining('dryrun')]);

  writeFileSync(path, JSON.stringify(imageRollout('api', site.image('api:2'))));
  expect((await rollout(site, '-f', path)).json.phase).toBe('NoPods');
  expect([await site.imageOf('api'), await site.list('ImageRollout')]).toEqual([pinned, []]);
});

realTest.for(['basic', 'bearer'])(
  "on a %s registry, the pods' logins decide, not Landfall's own",
  async (registry, { site }) => {
    const [open, guarded, host] = [
      site.image('api:1'),
      site.image('api:2', registry),
      site.sandbox.registries[registry],
    ];
    await Promise.all([site.push(open, 'one'), site.push(guarded, 'two')]);
    await site.run(deployment('api', open));
    const attempt = () => rollout(site, 'deploy/api', `app=${guarded}`);

    const none = await attempt();
    expect([refusal(none), none.json.cause]).toEqual(['4 PullSecretMissing', expect.stringContaining('A trial pull')]);
    expect(none.json.images[0].lookupLogin).toBe("Docker's config");

    await site.create(pullSecret('old-login', host, { username: 'sandbox', password: 'expired' }));
    await site.patch('ServiceAccount', 'default', { imagePullSecrets: [{ name: 'old-login' }, { name: 'new-login' }] });
    const wrong = await attempt();
    expect([refusal(wrong), wrong.json.cause]).toEqual(['4 PullDenied', expect.stringContaining('old-login')]);
    expect([await site.imageOf('api'), await site.list('Pod', 'landfall.dev/puller')]).toEqual([open, []]);

    await site.create(pullSecret('new-login', host));
    expect((await attempt()).json).toMatchObject({ phase: 'Verified', images: [{ pullLogin: 'Secret new-login' }] });
    expect(await site.versions('api')).toEqual(['two']);
  },
);

realTest('a node with a login of its own passes by a trial pull, and then by a recent pull', async ({ site }) => {
  const name = `${site.namespace}-login`;
  const auth = `{ username = "${registryLogin.username}", password = "${registryLogin.password}" }`;
  const registryConfig = [`configs."${site.sandbox.registries.basic}".auth = ${auth}`];
  await site.sandbox.ask({ do: 'addNode', node: { name, taints: ['test:NoSchedule'], registryConfig } });
  site.onClose(async () => {
    for (const part of ['kubelet', 'containerd']) await site.sandbox.ask({ do: 'kill', part: `${part}-${name}` });
    await site.api.delete(nodes, { name });
  });
  const [open, second, third] = [site.image('api:1'), site.image('api:2', 'basic'), site.image('api:3', 'basic')];
  await Promise.all([open, second, third].map((image) => site.push(image, image.slice(-1))));
  const pod = { nodeSelector: { 'kubernetes.io/hostname': name }, tolerations: [{ key: 'test', operator: 'Exists' }] };
  await site.run(deployment('api', open, { pod, main: { imagePullPolicy: 'Always' } }));

  expect((await rollout(site, 'deploy/api', `app=${second}`)).json).toMatchObject({
    phase: 'Verified',
    images: [{ pullLogin: `a trial pull on ${name}` }],
  });
  expect((await rollout(site, 'deploy/api', third)).json).toMatchObject({
    phase: 'Verified',
    images: [{ pullLogin: expect.stringContaining('recent pull') }],
  });
  expect(await site.versions('api')).toEqual(['3']);
});

test('a live write is refused where it would be undone or would break its owner, unless forced', async ({ site }) => {
  const [old, next] = [site.image('api:1'), site.image('api:2')];
  const { pinned } = await site.push(next, 'two');
  await site.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'operator' } });
  const owner = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    name: 'operator',
    uid: (await site.get('ConfigMap', 'operator')).metadata.uid,
    controller: true,
  };
  const idle = (name, metadata = {}) => deployment(name, old, { replicas: 0, metadata });
  await site.create(
    idle('operated', { ownerReferences: [owner] }),
    idle('argo', {
      annotations: { 'argocd.argoproj.io/tracking-id': `${site.namespace}:apps/Deployment:${site.namespace}/argo` },
    }),
    idle('flux', {
      labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'flux-system' },
    }),
  );
  await site.sandbox.kubectl(
    ['-n', site.namespace, 'apply', '--server-side', '-f', '-'],
    JSON.stringify(idle('applied')),
  );
  const chart = join(site.folder, 'chart');
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  writeFileSync(join(chart, 'templates/deployment.yaml'), JSON.stringify(idle('charted')));
  await exec('helm', ['install', 'shop', chart, '-n', site.namespace], {
    env: { ...site.sandbox.env, HOME: site.folder },
  });

  const reasons = {
    operated: 'OwnedByOperator',
    argo: 'WriteWouldBeReverted',
    flux: 'WriteWouldBeReverted',
    applied: 'FieldOwnedElsewhere',
    charted: 'FieldOwnedElsewhere',
  };
  for (const [name, reason] of Object.entries(reasons)) {
    expect([name, refusal(await rollout(site, `deploy/${name}`, next)), await site.imageOf(name)]).toEqual([
      name,
      `4 ${reason}`,
      old,
    ]);
  }
  expect((await rollout(site, 'deploy/charted', next, '--force-live')).json).toMatchObject({
    phase: 'NoPods',
    warnings: [{ cause: expect.stringContaining('Helm release shop') }],
  });
  expect(await site.imageOf('charted')).toBe(pinned);
});
