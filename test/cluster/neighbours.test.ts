import { expect } from 'vitest';
import { stringify } from 'yaml';
import { exec } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { publishChart } from '../support/argocd/charts.ts';
import { ArgoCd, kustomizeFiles, usualChart } from '../support/argocd/index.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { folderOf } from '../support/files.ts';
import { installFluxCrds, kinds, kustomization } from '../support/flux/index.ts';
import { Origin } from '../support/git.ts';
import { container, deployment, imageRollout } from '../support/manifests.ts';
import { application, releasePatch } from '../support/repositories.ts';

const yamlOf = (object) => stringify(object, { lineWidth: 0 });
const idle = { replicas: 0 };

/** A chart whose one tag feeds the Deployments api and web. */
const oneTagChart = (site, options = {}) => ({
  'shop/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'shop/values.yaml': 'tag: v1\n',
  ...Object.fromEntries(
    ['api', 'web'].map((name) => [
      `shop/templates/${name}.yaml`,
      yamlOf(deployment(name, `${site.image(name)}:{{ .Values.tag }}`, options)),
    ]),
  ),
});

realTest('a neighbour on the same tag is preflighted, verified and rolled back with the image', async ({ site }) => {
  const files = oneTagChart(site);
  using origin = new Origin(files);
  const deploy = async () => {
    using checkout = folderOf({ ...files, 'shop/values.yaml': origin.read('shop/values.yaml') });
    const output = await exec(toolPath('helm'), ['template', `${checkout.root}/shop`]);
    await site.apply(output);
  };
  await Promise.all(['api:v1', 'web:v1', 'api:v2'].map((image) => site.push(site.image(image), image)));
  await deploy();
  await Promise.all([site.ready('api'), site.ready('web')]);
  const args = [
    'rollout',
    'deploy/api',
    site.image('api:v2'),
    '--no-pin',
    '--git-repository',
    origin.path,
    '--git-path',
    'shop',
  ];

  const { json: refused } = await site.landfall(...args, '-o', 'json');
  expect([refused.phase, refused.reason, origin.log().length]).toEqual(['Blocked', 'TagNotFound', 1]);
  expect(refused.cause).toContain(`would also move Deployment web, container app to ${site.image('web:v2')}`);

  await site.push(site.image('web:v2'), 'bad', { script: 'exit 1' });
  expect((await site.landfall(...args, '--dry-run')).stdout).toContain(
    `moves Deployment web, container app: ${site.image('web:v1')} ->`,
  );
  const command = site.start([...args, '--on-failure=rollback', '-o', 'json']);
  for (const commits of [2, 3]) {
    await until(`commit ${commits}`, () => origin.log().length === commits);
    await deploy();
  }
  const { json } = await command.done;
  expect([json.phase, json.reason, json.cause]).toEqual([
    'RolledBack',
    'CrashLooping',
    expect.stringContaining('web-'),
  ]);
  expect(origin.git('log', '-1', '--format=%B', 'main^')).toContain(
    `  Deployment web, container app: ${site.image('web:v2')}`,
  );
  expect(origin.read('shop/values.yaml')).toBe(files['shop/values.yaml']);
  expect([await site.versions('api'), await site.versions('web')]).toEqual([['api:v1'], ['web:v1']]);
});

test("an Application's neighbours, and the overlays beside it, hold its write too", async ({ site }) => {
  const argo = await ArgoCd.start(site);
  await site.push(site.image('api:v2'), 'two');
  const { source } = await argo.repository({
    ...oneTagChart(site, idle),
    ...kustomizeFiles('base', [deployment('api', site.image('api:v1'), idle)]),
    'staging/kustomization.yaml': 'namePrefix: staging-\nresources: [../base]\n',
    'prod/kustomization.yaml': 'resources: [../base]\n',
  });
  await argo.deploy(argo.application('shop', source('shop')));
  await argo.deploy(argo.application('staging', source('staging')));
  const images = [{ name: 'api', image: site.image('api:v2'), pin: false }];
  expect(await argo.rollout('shop', images)).toMatchObject({ phase: 'Blocked', reason: 'TagNotFound' });
  expect((await argo.get('shop')).spec.source.helm).toBeUndefined();
  expect(await argo.rollout('staging', images, { git: { file: '/base' } })).toMatchObject({
    reason: 'OtherEnvironmentMoves',
    cause: expect.stringContaining('would move prod'),
  });
});

test("a commit message of one's own is followed by what else moves", async ({ site }) => {
  using origin = new Origin(oneTagChart(site, idle));
  await Promise.all(['api:v2', 'web:v2'].map((image) => site.push(site.image(image), image, { bare: true })));
  await site.create(...['api', 'web'].map((name) => deployment(name, site.image(`${name}:v1`), idle)));
  const git = ['--git-repository', origin.path, '--git-path', 'shop', '--git-message', 'Move {{ .AppName }}'];
  const command = site.start(['rollout', 'deploy/api', site.image('api:v2'), '--no-pin', ...git]);
  await until('the commit', () => origin.log().length === 2);
  expect(origin.git('log', '-1', '--format=%B').trim()).toBe(
    `Move api\n\nAlso moves:\n  Deployment web, container app: ${site.image('web:v2')}`,
  );
  for (const name of ['api', 'web']) await site.kubectl('set', 'image', `deploy/${name}`, `app=${site.image(name)}:v2`);
  await command.done;
});

test("another cluster's Application of the same name is another environment", async ({ site }) => {
  const argo = await ArgoCd.start(site);
  await site.push(site.image('api:v2'), 'two', { bare: true });
  const declared = (valueFiles: string[]) =>
    application('shop', { path: 'shop', helm: { valueFiles } }, site.namespace);
  const { source } = await argo.repository({
    ...usualChart('shop', 'api', site.image('api'), 'v1', idle),
    'shop/common.yaml': 'image: {tag: v1}\n',
    'shop/large.yaml': 'replicas: 3\n',
    'clusters/here.yaml': declared(['common.yaml']),
    'clusters/there.yaml': declared(['common.yaml', 'large.yaml']),
  });
  await argo.deploy(
    argo.application('shop', source('shop', { helm: { valueFiles: ['common.yaml'] } }), {
      destination: { namespace: site.namespace },
    }),
  );
  const images = [{ name: 'api', image: site.image('api:v2'), pin: false }];
  const { reason, fix } = await argo.rollout('shop', images, { git: { file: 'common.yaml' } });
  expect([reason, fix]).toEqual(['OtherEnvironmentMoves', expect.stringContaining('-with clusters/there.yaml,')]);
});

test("files of another namespace are edited only where the cluster's Flux Kustomization moves them", async ({
  site,
}) => {
  const group = 'kustomize.toolkit.fluxcd.io';
  await installFluxCrds(site.sandbox);
  await site.push(site.image('api:v2'), 'two', { bare: true });
  using origin = new Origin(
    kustomizeFiles('app', [deployment('api', site.image('api:v1'), idle)], { namespace: 'prod' }),
  );
  const labels = { [`${group}/name`]: 'apps', [`${group}/namespace`]: site.namespace };
  await site.create(deployment('api', site.image('api:v1'), { ...idle, metadata: { labels } }));
  const git = ['--git-repository', origin.path, '--git-path', 'app'];
  const plan = async () =>
    (await site.landfall('rollout', 'deploy/api', site.image('api:v2'), ...git, '--dry-run', '-o', 'json')).json;

  expect(await plan()).toMatchObject({ phase: 'Blocked', cause: expect.stringContaining('in namespace prod') });
  await site.create(kustomization('apps', site.namespace, './app', { targetNamespace: site.namespace }));
  const entries = [{ id: `${site.namespace}_api_apps_Deployment`, v: 'v1' }];
  await site.patch(kinds.Kustomization, 'apps', { status: { inventory: { entries } } }, 'status');
  expect((await plan()).phase).toBe('Planned');
});

test("a HelmRelease's chart is fetched for the proof, and without it the status says not proved", async ({ site }) => {
  await site.push(site.image('api:v2'), 'two');
  const { repoURL } = await publishChart(
    await ArgoCd.start(site),
    'oci',
    usualChart('shop', 'api', site.image('api'), 'v0', idle),
  );
  const source = (name: string) =>
    yamlOf({
      apiVersion: 'source.toolkit.fluxcd.io/v1',
      kind: 'OCIRepository',
      metadata: { name: 'shop' },
      spec: { url: `oci://${repoURL}/${name}`, ref: { semver: '1.x' } },
    });
  const release = releasePatch({
    chartRef: { kind: 'OCIRepository', name: 'shop' },
    values: { image: { repository: site.image('api'), tag: 'v1' } },
  });
  using origin = new Origin({
    'app/kustomization.yaml': 'resources: [release.yaml]\n',
    'app/release.yaml': release,
    'sources.yaml': source('shop'),
  });
  await site.create(deployment('api', site.image('api:v1'), idle));
  const plan = async () =>
    (
      await site.landfall(
        'rollout',
        'deploy/api',
        site.image('api:v2'),
        '--no-pin',
        '--git-repository',
        origin.path,
        '--dry-run',
        '-o',
        'json',
      )
    ).json;
  const edits = [{ where: 'app/release.yaml spec.values.image.tag', from: 'v1', to: 'v2' }];

  const proved = await plan();
  expect([proved.attempt.edits, proved.warnings, proved.attempt.moves[0].kind]).toEqual([
    edits,
    undefined,
    'Deployment',
  ]);
  origin.commit({ 'sources.yaml': source('gone') });
  const guessed = await plan();
  expect([guessed.attempt.edits, guessed.warnings[0].cause]).toEqual([edits, expect.stringContaining('not proved')]);
});

test('each flavour in a pod follows its own tag', async ({ site }) => {
  const php = site.image('php');
  const tags = ['8.2.1', '8.2.5', '8.3.0', '8.4.0'].flatMap((version) => [`${version}-fpm`, `${version}-cli`]);
  await Promise.all(tags.map((tag) => site.push(`${php}:${tag}`, tag, { bare: true })));
  const containers = [container('fpm', `${php}:8.2.1-fpm`), container('cli', `${php}:8.2.1-cli`)];
  await site.create(deployment('php', '', { ...idle, pod: { containers } }));
  const running = async () =>
    (await site.get('Deployment', 'php')).spec.template.spec.containers.map(({ image }) => image.split(':').at(-1));
  const rollout = (...args: string[]) => site.landfall('rollout', 'deploy/php', ...args, '--no-pin');

  await rollout(php, '--semver', '8.2.x');
  expect(await running()).toEqual(['8.2.5-fpm', '8.2.5-cli']);
  expect((await rollout(`${php}:8.3.0-fpm`)).stdout).toContain(`stays as it is: ${php}:8.2.5-cli`);
  expect(await running()).toEqual(['8.3.0-fpm', '8.2.5-cli']);

  const images = [
    { name: 'fpm', image: `${php}:8.4.0-fpm`, pin: false },
    { name: 'cli', image: php, select: { semver: '8.3.x', flavour: 'cli' }, pin: false },
  ];
  await site.create(imageRollout('php', php, { images }));
  await site.controller();
  expect((await site.statusOf('php', 'NoPods')).warnings).toBeUndefined();
  expect(await running()).toEqual(['8.4.0-fpm', '8.3.0-cli']);
});
