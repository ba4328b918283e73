import { expect } from 'vitest';
import { ArgoCd, inFolder, kustomizeFiles, usualChart } from '../support/argocd/index.ts';
import { realTest, until } from '../support/cluster.ts';
import { Flux, helmRelease, kustomization, yamlOf } from '../support/flux/index.ts';
import { follow, rolloutPolicy, settledRollouts } from '../support/following.ts';
import { deployment } from '../support/manifests.ts';

const idle = (name: string, image: string, annotations = {}) =>
  deployment(name, image, { replicas: 0, metadata: { annotations } });
const namesOf = (rollouts) => rollouts.map(({ metadata }) => metadata.name).sort();
const hasMoved = (site, name: string, { pinned }) =>
  until(`${name} to move`, async () => (await site.imageOf(name)) === pinned);

realTest(
  'what Flux deploys is written where Flux reads it, once, and only where all who share the value agree',
  async ({ site }) => {
    const { namespace } = site;
    const [api, web, job] = ['api', 'web', 'job'].map((name) => site.image(name));
    const [flux] = await Promise.all([
      Flux.start(site),
      ...[api, web, job].map((one) => site.push(`${one}:1.0.0`, 'one')),
    ]);
    const objects = [
      idle('api', api),
      idle('worker', api, { [follow]: 'patch' }),
      idle('job', job),
      idle('frozen-job', job, { [follow]: 'never' }),
    ];
    const images = [api, job].map((name) => ({ name, newTag: '1.0.0' }));
    const { origin } = await flux.bootstrap({
      'clusters/prod/apps.yaml': yamlOf(
        kustomization('apps', namespace, './apps'),
        kustomization('web', namespace, './web'),
      ),
      ...kustomizeFiles('apps', objects, { namespace, images }),
      ...inFolder('web', {
        'web.yaml': yamlOf(helmRelease('web', namespace, { values: { image: { tag: '1.0.0' } } })),
      }),
      ...usualChart('charts/api', 'web', web, '0', { replicas: 0 }),
    });
    await Promise.all([flux.condition('HelmRelease', 'web'), flux.condition('Kustomization', 'apps')]);
    const head = origin.git('rev-parse', 'main');
    await site.create(rolloutPolicy('all', { follow: 'minor', template: { interval: '1s' } }));
    await site.controller({ enable: ['follow', 'flux'] });
    expect(namesOf(await settledRollouts(site, 4))).toEqual([
      'api-deployment',
      'job-deployment',
      'web-helmrelease',
      'worker-deployment',
    ]);
    expect(origin.git('rev-parse', 'main')).toBe(head);

    const [nextApi, nextWeb] = await Promise.all([api, web, job].map((one) => site.push(`${one}:1.1.0`, 'two')));
    await site.statusOf('api-deployment', ({ cause }) => cause?.includes(`worker-deployment asks for ${api}:1.0.0`));
    expect(await site.imageOf('worker')).toBe(`${api}:1.0.0`);
    await site.patch('Deployment', 'worker', { metadata: { annotations: { [follow]: 'minor' } } });
    await Promise.all([
      hasMoved(site, 'api', nextApi),
      hasMoved(site, 'worker', nextApi),
      hasMoved(site, 'web', nextWeb),
    ]);
    expect([origin.read('apps/kustomization.yaml'), origin.read('web/web.yaml')]).toEqual([
      expect.stringContaining(nextApi.digest),
      expect.stringContaining(nextWeb.digest),
    ]);
    const held = await site.statusOf('job-deployment', 'Waiting');
    expect(held).toMatchObject({
      reason: 'AlsoChanges',
      cause: expect.stringContaining('Deployment frozen-job says never'),
    });
    expect(await site.imageOf('frozen-job')).toBe(`${job}:1.0.0`);

    // The release's rollout would pass by a gate that only its Deployment has.
    const selector = { matchLabels: { app: 'web' } };
    await site.create(rolloutPolicy('careful', { selector, template: { gates: { approval: 'Manual' } } }));
    await site.statusOf('web-helmrelease', ({ cause }) =>
      cause?.includes('careful has other settings for Deployment web'),
    );
    await site.patch('RolloutPolicy', 'careful', { spec: { follow: 'never' } });
    await until('the release to be left out', async () => !(await site.get('ImageRollout', 'web-helmrelease')));
  },
);

realTest('an Application follows through its source, and a workload in it through the same files', async ({ site }) => {
  const [api, web] = ['api', 'web'].map((name) => site.image(name));
  const [argo] = await Promise.all([ArgoCd.start(site), ...[api, web].map((one) => site.push(`${one}:1.0.0`, 'one'))]);
  const objects = [idle('api', `${api}:1.0.0`), idle('web', `${web}:1.0.0`, { [follow]: 'patch' })];
  const { origin, source, served } = await argo.repository(kustomizeFiles('shop', objects));
  await argo.deploy(argo.application('shop', source('shop'), { metadata: { annotations: { [follow]: 'minor' } } }));
  const git = { secretRef: { name: `repo-${served.port}` } };
  await site.create(
    rolloutPolicy('defaults', { template: { interval: '1s' } }),
    rolloutPolicy('login', { selector: { matchExpressions: [{ key: 'app', operator: 'Exists' }] }, template: { git } }),
  );
  await site.patch('Deployment', 'web', { metadata: { labels: { app: 'web' } } });
  await site.controller({ enable: ['follow', 'argocd'] });
  expect(namesOf(await settledRollouts(site, 2))).toEqual(['shop-application', 'web-deployment']);

  await site.push(`${web}:1.1.0`, 'minor');
  const nextWeb = await site.push(`${web}:1.0.1`, 'patch');
  await until('the commit', () => origin.git('grep', '-l', '1.0.1', 'main'));
  const nextApi = await site.push(`${api}:1.1.0`, 'two');
  await Promise.all([hasMoved(site, 'api', nextApi), hasMoved(site, 'web', nextWeb)]);
  await settledRollouts(site, 2);
  expect((await argo.get('shop')).spec.source.kustomize).toBeUndefined();
  expect(origin.read('shop/.argocd-source-shop.yaml')).toContain(nextApi.digest);
});
