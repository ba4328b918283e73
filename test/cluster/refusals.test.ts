import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { exec, freePort } from '../../sandbox/exec.ts';
import { pushIndex } from '../../sandbox/images/push.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { test } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';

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
    ['2 InvalidArgument', 'deploy/api', '--waive', 'platforms'],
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
  expect((await rollout(site, 'deploy/applied', next, '--waive', 'owner')).json).toMatchObject({
    attempt: { waived: ['Owner'] },
    warnings: [{ reason: 'FieldOwnedElsewhere' }],
  });
  expect(await site.imageOf('applied')).toBe(pinned);
});
