import { expect } from 'vitest';
import { usualChart } from '../support/argocd/files.ts';
import { realTest } from '../support/cluster.ts';
import { helmFleet, kustomizedFleet } from '../support/flux/fleet.ts';
import { Flux, helmRelease, kustomization, yamlOf } from '../support/flux/index.ts';
import { deployment, imageRollout } from '../support/manifests.ts';

const changedFiles = (origin, range = 'main~1..main') => origin.git('diff', '--name-only', range).trim().split('\n');

async function start(site, filesFor) {
  const repository = site.image('api');
  const [flux] = await Promise.all([Flux.start(site), site.push(`${repository}:1`, 'one')]);
  const { origin } = await flux.bootstrap(filesFor(site, repository));
  await site.ready('api');
  return { flux, origin, repository };
}

const rollout = async (site, ...args) => {
  const { code, json } = await site.landfall('rollout', ...args, '-o', 'json');
  return { code, ...json };
};

realTest.for([
  ['HelmRelease', 'api', helmFleet, 'apps/prod/values.yaml'],
  ['Kustomization', 'apps', kustomizedFleet, 'apps/prod/kustomization.yaml'],
])('a rollout that names only a %s takes a push to the pods, and reverts a crash in Git', async (row, { site }) => {
  const [kind, name, files, file] = row;
  const { flux, origin, repository } = await start(site, files);
  await site.controller({ enable: ['flux'] });
  const spec = { target: { kind, name }, verify: { onFailure: 'RollBack' } };
  await site.create(imageRollout('api', { image: repository, select: { semver: '*' } }, spec));
  const two = await site.push(`${repository}:2`, 'two');
  await site.statusOf('api', ({ phase, attempt }) => phase === 'Verified' && attempt.changes[0].digest === two.digest);
  expect(await site.versions('api')).toEqual(['two']);
  expect(changedFiles(origin)).toEqual([file]);
  const good = origin.read(file);

  await site.push(`${repository}:3`, 'three', { script: 'exit 1' });
  expect((await site.statusOf('api', 'RolledBack')).reason).toBe('CrashLooping');
  expect([origin.read(file), origin.read(file, 'main~1')]).toEqual([good, expect.stringMatching(/\b"?3(@|"|\n)/)]);
  expect([await site.imageOf('api'), await site.versions('api')]).toEqual([two.pinned, ['two']]);
  await flux.condition(kind, name);
  const check = await site.landfall('check', `${kind}/${name}`, '-o', 'json');
  expect([check.code, check.json.items]).toMatchObject([0, [{ name: 'api', verdict: 'Current' }]]);
});

realTest('a release that Flux rolls back fails with its reason, and is then reverted in Git', async ({ site }) => {
  const upgrade = { timeout: '20s', remediation: { remediateLastFailure: true } };
  const values = (site, repository) => ({
    ...helmFleet(site, repository),
    'apps/prod/kustomization.yaml': yamlOf({ namespace: site.namespace, resources: ['api.yaml'] }),
    // Flux does not watch a ConfigMap, so only a request brings its change to the release.
    'apps/prod/api.yaml': yamlOf(
      helmRelease('api', site.namespace, { upgrade, valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }),
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'values' },
        data: { 'values.yaml': 'image:\n  tag: "1"\n' },
      },
    ),
  });
  const { flux, origin, repository } = await start(site, values);
  await flux.condition('HelmRelease', 'api');
  // It never opens its port, which Landfall alone would wait ten minutes for.
  await site.push(`${repository}:2`, 'two', { script: 'exec sleep 9999' });
  await site.push(`${repository}:3`, 'three', { script: 'exec sleep 9999' });

  const held = await rollout(site, 'hr/api', `${repository}:2`);
  expect(held).toMatchObject({ code: 1, phase: 'Failed', reason: 'RolloutStuck' });
  expect(held.cause).toMatch(/UpgradeFailed: .* Flux then rolled the release back/);
  expect([await site.versions('api'), origin.read('apps/prod/api.yaml')]).toEqual([
    ['one'],
    expect.stringContaining('2@'),
  ]);
  for (const target of [[], ['hr/api']]) {
    const { code, json } = await site.landfall('check', ...target, '-o', 'json');
    const verdicts = json.items.map(({ verdict, image }) => `${verdict} ${image.split('@')[0]}`);
    expect([code, verdicts]).toEqual([1, [`Failing ${repository}:2`, `Current ${repository}:1`]]);
  }
  const waited = await site.landfall('wait', 'deploy/api', `${repository}:2`, '-o', 'json');
  expect([waited.code, waited.json.cause]).toEqual([1, expect.stringContaining('rolled the release back')]);
  expect(await site.imageOf('api')).toBe(`${repository}:1`);
  expect((await site.landfall('wait', 'deploy/api', `${repository}:1`, '--timeout=30s')).code).toBe(0);

  // The failure that Flux still reports is not the next write's.
  await site.push(`${repository}:4`, 'four');
  expect(await rollout(site, 'ks/apps', `${repository}:4`)).toMatchObject({ code: 0, phase: 'Verified' });
  const good = origin.read('apps/prod/api.yaml');
  const reverted = await rollout(site, 'deploy/api', `${repository}:3`, '--git', '--on-failure=rollback');
  expect(reverted).toMatchObject({ code: 1, phase: 'RolledBack', cause: expect.stringContaining('UpgradeFailed') });
  expect([await site.versions('api'), origin.read('apps/prod/api.yaml')]).toEqual([['four'], good]);
  await flux.condition('HelmRelease', 'api');
});

realTest("Flux's conditions are the cause when it is suspended, or fails to build", async ({ site }) => {
  const { flux, origin, repository } = await start(site, kustomizedFleet);
  const [two] = await Promise.all(['2', '3'].map((tag) => site.push(`${repository}:${tag}`, tag)));
  const live = await rollout(site, 'deploy/api', `${repository}:2`);
  expect(live).toMatchObject({ code: 4, reason: 'WriteWouldBeReverted', fix: expect.stringContaining('--git') });
  const slip = await rollout(site, 'deploy/api', `${repository}:2`, '--git-path', 'apps/staging');
  expect([slip.code, slip.fix, origin.log().length]).toEqual([4, expect.stringContaining('Name no path'), 1]);

  // What applies the Kustomization has no part in a change of its files.
  await flux.patch('Kustomization', 'root', { suspend: true });
  await flux.patch('Kustomization', 'apps', { suspend: true });
  const dryRun = await site.landfall('rollout', 'deploy/api', `${repository}:2`, '--git', '--dry-run');
  expect(dryRun.stdout).toContain('apps is suspended');
  const suspended = await rollout(site, 'deploy/api', `${repository}:2`, '--git');
  expect(suspended).toMatchObject({
    code: 5,
    reason: 'NotSynced',
    fix: `flux resume kustomization -n ${site.namespace} apps`,
  });
  const checks = await Promise.all(
    [[], ['ks/apps'], ['deploy/api']].map((target) => site.landfall('check', ...target, '-o', 'json')),
  );
  for (const { json } of checks) expect(json.notes).toEqual([expect.stringContaining('apps is suspended')]);
  await flux.patch('Kustomization', 'apps', { suspend: false });
  expect(await rollout(site, 'ks/apps', `${repository}:2`)).toMatchObject({ code: 0, phase: 'Verified' });
  expect([await site.imageOf('api'), origin.log().length]).toEqual([two.pinned, 2]);

  await flux.patch('Kustomization', 'apps', { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'gone' }] } });
  const broken = await rollout(site, 'ks/apps', `${repository}:3`);
  expect(broken).toMatchObject({
    code: 1,
    reason: 'NotSynced',
    cause: expect.stringContaining('apps reports BuildFailed'),
  });
  expect(await site.versions('api')).toEqual(['2']);
});

realTest(
  'an image that a Kustomization sets over another repository is written where that is declared',
  async ({ site }) => {
    const { namespace } = site;
    const repository = site.image('api');
    const [flux] = await Promise.all([
      Flux.start(site),
      ...['1', '2', '3'].map((tag) => site.push(`${repository}:${tag}`, tag)),
    ]);
    const app = await flux.repository({ 'deploy/api.yaml': yamlOf(deployment('api', 'placeholder')) }, 'app');
    const images = [{ name: 'placeholder', newName: repository, newTag: '1' }];
    const spec = { sourceRef: { kind: 'GitRepository', name: 'app' }, targetNamespace: namespace, images };
    const { origin } = await flux.bootstrap({
      'clusters/prod/api.yaml': yamlOf(kustomization('api', namespace, './deploy', spec)),
    });
    await site.ready('api');

    expect(await rollout(site, 'ks/api', `${repository}:2`)).toMatchObject({ code: 0, phase: 'Verified' });
    expect([await site.versions('api'), changedFiles(origin), app.origin.log().length]).toEqual([
      ['2'],
      ['clusters/prod/api.yaml'],
      1,
    ]);
    const parent = await rollout(site, 'ks/root', `${repository}:3`);
    expect(parent).toMatchObject({ code: 4, fix: expect.stringContaining(`-n ${namespace} kustomization/api`) });
    const forced = await rollout(site, 'ks/api', `${repository}:3`, '--force-live');
    expect([forced.code, await site.versions('api'), origin.log().length]).toEqual([0, ['3'], 2]);
    expect(forced.attempt.warnings).toContainEqual(expect.objectContaining({ reason: 'WriteWouldBeReverted' }));
  },
);

realTest('a HelmRelease that is in no repository gets the image in its live values', async ({ site }) => {
  const repository = site.image('api');
  const [flux, , two] = await Promise.all([
    Flux.start(site),
    site.push(`${repository}:1`, '1'),
    site.push(`${repository}:2`, '2'),
  ]);
  const { origin } = await flux.repository(usualChart('charts/api', 'api', repository, '1'));
  await flux.condition('GitRepository', 'fleet');
  await site.create(helmRelease('api', site.namespace, { values: { other: 'kept' } }));
  await site.ready('api');

  expect(await rollout(site, 'hr/api', `${repository}:2`)).toMatchObject({ code: 0, phase: 'Verified' });
  expect([await site.versions('api'), origin.log().length]).toEqual([['2'], 1]);
  const { spec, metadata } = await flux.get('HelmRelease', 'api');
  expect(spec.values).toEqual({ other: 'kept', image: { tag: `2@${two.digest}` } });
  const again = await Promise.all(
    ['rollout', 'wait'].map((command) => site.landfall(command, 'hr/api', `${repository}:2`)),
  );
  expect(again.map(({ code }) => code)).toEqual([0, 0]);
  expect((await flux.get('HelmRelease', 'api')).metadata.generation).toBe(metadata.generation);
});

realTest(
  'a workload that opts out of Flux is a warning before the commit, and the cause after it',
  async ({ site }) => {
    const { origin, repository } = await start(site, kustomizedFleet);
    await site.push(`${repository}:2`, 'two');
    const optOut = 'kustomize.toolkit.fluxcd.io/reconcile';
    await site.kubectl('annotate', 'deploy/api', `${optOut}=disabled`);

    for (const target of ['deploy/api', 'ks/apps']) {
      const { stdout } = await site.landfall('rollout', target, `${repository}:2`, '--git', '--dry-run');
      expect(stdout).toContain('Flux will not bring the commit');
    }
    expect(await rollout(site, 'ks/apps', `${repository}:2`)).toMatchObject({
      code: 1,
      reason: 'NotPropagated',
      cause: expect.stringContaining(`it has ${optOut}: disabled`),
    });
    expect([await site.versions('api'), origin.log().length]).toEqual([['one'], 2]);
  },
);

realTest('Flux is asked to fetch a write that someone else has merged', async ({ site }) => {
  const { origin, repository } = await start(site, kustomizedFleet);
  await Promise.all([site.push(`${repository}:2`, 'two'), site.controller({ enable: ['flux'] })]);
  const spec = { target: { kind: 'Kustomization', name: 'apps' }, git: { pushBranch: 'images' } };
  await site.create(imageRollout('api', `${repository}:2`, spec));
  await site.statusOf('api', ({ reason }) => reason === 'AwaitingMerge');
  origin.git('update-ref', 'refs/heads/main', 'images');
  await site.statusOf('api', 'Verified');
  expect(await site.versions('api')).toEqual(['two']);
});
