import { expect } from 'vitest';
import { publishChart } from '../support/argocd/charts.ts';
import {
  ArgoCd,
  chartFiles,
  inFolder,
  kustomizeFiles,
  manifestFiles,
  plugin,
  usualChart,
} from '../support/argocd/index.ts';
import { realTest, test } from '../support/cluster.ts';
import { Origin } from '../support/git.ts';
import { deployment } from '../support/manifests.ts';
import { serveBeside, submodules } from '../support/submodules.ts';

const idle = { replicas: 0 };

realTest('an all-digit tag reaches the pods as text, whatever ails the rest of the Application', async ({ site }) => {
  const [argo, repository] = [await ArgoCd.start(site), site.image('api')];
  await Promise.all([site.push(`${repository}:1`, 'old'), site.push(`${repository}:40718265`, 'new')]);
  const { source } = await argo.repository({
    ...usualChart('api', 'api', repository, '1'),
    ...manifestFiles('api/templates', [deployment('broken', site.image('absent:1'))]),
  });
  const other = { name: 'replicas', value: '3' };
  const app = argo.application('api', source('api', { helm: { releaseName: 'shop', parameters: [other] } }));
  await argo.deploy(app);
  await site.ready('api');

  const waiting = site.start(['wait', 'app/api', `${repository}:40718265`]);
  const rollout = () => site.landfall('rollout', 'app/api', `${repository}:40718265`, '--no-pin', '-o', 'json');
  expect((await rollout()).json).toMatchObject({ phase: 'Verified' });
  expect(await site.versions('api')).toEqual(['new']);
  app.spec.source.helm.parameters.push({ name: 'image.tag', value: '40718265', forceString: true });
  expect((await argo.get('api')).spec).toEqual(app.spec);
  expect((await waiting.done).code).toBe(0);

  const [again, check] = await Promise.all([rollout(), site.landfall('check', 'app/api', '-o', 'json')]);
  expect(again.json).toMatchObject({ phase: 'Verified' });
  expect(again.json.attempt.writtenAt).toBeUndefined();
  expect(check.json.items.find(({ name }) => name === 'api').verdict).toBe('Current');
  expect(check.json.items.find(({ name }) => name === 'broken').verdict).not.toBe('Current');
});

test('in an Application with a source of each type, each image changes its own source alone', async ({ site }) => {
  const argo = await ArgoCd.start(site);
  const names = ['api', 'kust', 'plug', 'repo', 'oci'];
  const pushed = await Promise.all(names.map((name) => site.push(site.image(`${name}:2`), name)));
  const { url, source } = await argo.repository({
    ...usualChart('web', 'web', site.image('web'), '1', idle),
    ...usualChart('api', 'api', site.image('api'), '1', idle),
    ...kustomizeFiles('kust', [deployment('kust', 'placeholder', idle)], {
      images: [{ name: 'placeholder', newName: site.image('kust'), newTag: '1' }],
    }),
    ...manifestFiles('plug', [deployment('plug', '$IMAGE', idle)]),
    ...inFolder('values', { 'repo.yaml': { image: { repository: site.image('repo') } } }),
  });
  const sources = [
    source('web'),
    source('api'),
    source('kust'),
    source('plug', { plugin: { name: plugin.name, env: [{ name: 'IMAGE', value: site.image('plug:1') }] } }),
    {
      ...(await publishChart(argo, 'http', usualChart('repo', 'repo', 'unset', '1', idle))),
      helm: { valueFiles: ['$values/values/repo.yaml'] },
    },
    await publishChart(argo, 'oci', usualChart('oci', 'oci', site.image('oci'), '1', idle)),
    { repoURL: url, targetRevision: 'main', ref: 'values' },
  ];
  await argo.deploy(argo.application('shop', sources));

  const images = names.map((name) => ({ name, image: site.image(`${name}:2`) }));
  expect(await argo.rollout('shop', images)).toMatchObject({ phase: 'Blocked', reason: 'WriteHasNoEffect' });
  expect((await argo.get('shop')).spec.sources).toEqual(sources);

  images[2].at = { plugin: { image: 'IMAGE' } };
  expect(await argo.rollout('shop', images)).toMatchObject({ phase: 'NoPods' });
  expect(await Promise.all(names.map((name) => site.imageOf(name)))).toEqual(pushed.map(({ pinned }) => pinned));
  expect(await site.imageOf('web')).toBe(site.image('web:1'));
  const written = (await argo.get('shop')).spec.sources;
  expect([written[0], written[6]]).toEqual([sources[0], sources[6]]);
  expect(written[2].kustomize).toEqual({ images: [`placeholder=${pushed[1].pinned}`] });
});

test('what the Application cannot override is refused, and then written to Git in one commit', async ({ site }) => {
  const argo = await ArgoCd.start(site);
  const names = ['plain', 'hidden', 'kust', 'packed'];
  const pushed = await Promise.all(names.map((name) => site.push(site.image(`${name}:2`), name)));
  const { origin, url, source } = await argo.repository({
    ...manifestFiles('plain', [deployment('plain', site.image('plain:1'), idle)]),
    ...usualChart('hidden', 'hidden', site.image('hidden'), '0', idle),
    'hidden/.argocd-source-shop.yaml':
      'helm:\n  parameters:\n  - name: image.tag\n    value: "1"\n    forcestring: true\n',
    ...kustomizeFiles('kust', [deployment('kust', site.image('kust:0'), idle)]),
    'values/packed.yaml': 'image:\n  tag: "1" # pinned by the release\n',
  });
  const sources = [
    source('plain'),
    source('hidden'),
    source('kust', { kustomize: { images: [site.image('kust:1'), 'busybox:1.37'] } }),
    {
      ...(await publishChart(argo, 'http', usualChart('packed', 'packed', site.image('packed'), '0', idle))),
      helm: { valueFiles: ['$values/values/packed.yaml'] },
    },
    { repoURL: url, targetRevision: 'main', ref: 'values' },
  ];
  await argo.deploy(argo.application('shop', sources));
  const images = names.map((name) => ({ name, image: site.image(`${name}:2`) }));

  const [plain, hidden, outranked] = await Promise.all([
    argo.rollout('shop', [images[0]]),
    argo.rollout('shop', [images[1]]),
    argo.rollout('shop', [images[2]], { git: { file: 'kustomization.yaml' } }),
  ]);
  const refusal = (cause) => ({ phase: 'Blocked', reason: 'WriteHasNoEffect', cause: expect.stringContaining(cause) });
  expect(plain).toMatchObject(refusal('plain manifests'));
  expect(hidden).toMatchObject(refusal('hidden/.argocd-source-shop.yaml'));
  expect(outranked).toMatchObject(refusal('kustomize.images of Application shop'));
  expect(origin.log()).toHaveLength(1);

  const { json } = await site.landfall(
    'rollout',
    'app/shop',
    ...images.map(({ image }) => image),
    '--git',
    '-o',
    'json',
  );
  expect(json).toMatchObject({ phase: 'NoPods', attempt: { commit: origin.tip() } });
  expect(await Promise.all(names.map((name) => site.imageOf(name)))).toEqual(pushed.map(({ pinned }) => pinned));
  expect(origin.log()).toHaveLength(2);
  expect(origin.read('values/packed.yaml')).toBe(`image:\n  tag: "2@${pushed[3].digest}" # pinned by the release\n`);
  // The file's list hides the Application's, so it carries the other override too.
  expect(origin.read('kust/.argocd-source-shop.yaml')).toContain('busybox:1.37');
  expect((await argo.get('shop')).spec.sources).toEqual(sources);
});

test('values that are named are checked against the chart, and decide which containers move', async ({ site }) => {
  const [argo, shop, tool] = [await ArgoCd.start(site), site.image('shop'), site.image('tool')];
  const [next] = await Promise.all(
    [`${shop}:2`, `${tool}:2`, site.image('web:2')].map((image) => site.push(image, '2')),
  );
  const values = {
    api: { repository: shop, tag: '1' },
    worker: { tag: '1' },
    web: { image: site.image('web:1') },
    tool: `${tool}:1`,
  };
  const templates = {
    api: '{{ .Values.api.repository }}:{{ .Values.api.tag }}',
    worker: '{{ .Values.api.repository }}:{{ .Values.worker.tag }}',
    web: '{{ .Values.web.image }}',
  };
  const options = { ...idle, main: { env: [{ name: 'TOOL', value: '{{ .Values.tool }}' }] } };
  const { source } = await argo.repository(chartFiles('shop', values, templates, options));
  await argo.deploy(argo.application('shop', source('shop')));
  const aimed = (name, image, helm) => ({ name, image, at: { helm } });

  const unread = { repository: 'image.name', tag: 'image.tag' };
  const [ignored, shared, mistaken] = await Promise.all(
    [
      [aimed('web', site.image('web:2'), unread)],
      [aimed('api', `${shop}:2`, { image: 'web.image' }), aimed('web', site.image('web:2'), { image: 'web.image' })],
      [aimed('web', site.image('web:2'), { repository: site.image('web'), tag: '2.90.0' })],
    ].map((images) => argo.rollout('shop', images)),
  );
  expect(ignored).toMatchObject({ phase: 'Blocked', reason: 'WriteHasNoEffect' });
  expect(`${ignored.cause} ${ignored.fix}`).toMatch(/image\.tag.*web\.image/);
  expect(shared).toMatchObject({ phase: 'Blocked', cause: expect.stringContaining('web.image') });
  expect(mistaken).toMatchObject({ phase: 'Blocked', cause: expect.stringMatching(/looks like|not the name/) });
  expect((await argo.get('shop')).spec.source.helm).toBeUndefined();

  const images = [aimed('worker', `${shop}:2`, { tag: 'worker.tag' }), aimed('tool', `${tool}:2`, { image: 'tool' })];
  expect(await argo.rollout('shop', images)).toMatchObject({
    phase: 'Unconfirmed',
    cause: expect.stringContaining('No container has value:tool'),
  });
  expect([await site.imageOf('api'), await site.imageOf('worker')]).toEqual([`${shop}:1`, next.pinned]);
  expect((await site.get('Deployment', 'web')).spec.template.spec.containers[0].env[0].value).toContain(`${tool}:2@`);
});

test('an Application that is synced by hand is Waiting until it is', async ({ site }) => {
  const argo = await ArgoCd.start(site);
  const { pinned } = await site.push(site.image('api:2'), '2');
  const { source } = await argo.repository(kustomizeFiles('api', [deployment('api', site.image('api:1'), idle)]));
  await site.create(argo.application('api', source('api'), { syncPolicy: {} }));
  await argo.sync('api');

  const held = await site.landfall('rollout', 'app/api', site.image('api:2'), '-o', 'json');
  expect(held.json).toMatchObject({
    phase: 'Waiting',
    reason: 'NotSynced',
    fix: `argocd app sync ${site.namespace}/api`,
  });
  expect(held.code).toBe(5);
  await argo.settled('api', 'OutOfSync');
  expect(await site.imageOf('api')).toBe(site.image('api:1'));

  await argo.sync('api');
  expect(await site.imageOf('api')).toBe(pinned);
  expect((await site.landfall('rollout', 'app/api', site.image('api:2'))).code).toBe(0);
});

test("a base in a submodule is read with the repository's login, for a live write and for a commit", async ({
  site,
}) => {
  const argo = await ArgoCd.start(site);
  await site.push(site.image('api:2'), '2');
  using library = new Origin({
    ...kustomizeFiles('live', [deployment('live', site.image('api:1'), idle)]),
    ...kustomizeFiles('git', [deployment('git', site.image('api:1'), idle)]),
  });
  const { origin, source } = await argo.repository({
    'live/kustomization.yaml': 'resources: [../library/live]',
    'git/kustomization.yaml': 'resources: [../library/git]',
    ...submodules({ library: ['../library.git', library.tip()] }),
  });
  serveBeside(origin, 'library.git', library);
  await argo.deploy(argo.application('live', source('live')), argo.application('git', source('git')));
  const images = [{ name: 'api', image: site.image('api:2') }];
  const git = { file: 'kustomization.yaml' };
  for (const { phase, warnings = [] } of await Promise.all([
    argo.rollout('live', images),
    argo.rollout('git', images, { git }),
  ]))
    expect([phase, warnings.filter(({ reason }) => reason === 'RenderUnavailable')]).toEqual(['NoPods', []]);
  expect(origin.git('show', '--format=', '--name-only')).toBe('git/kustomization.yaml\n');
});
