import { expect } from 'vitest';
import { ArgoCd, chartFiles, kustomizeFiles, usualChart } from '../support/argocd/index.ts';
import { realTest, test } from '../support/cluster.ts';
import { Flux, helmRelease, kustomization, yamlOf } from '../support/flux/index.ts';
import { groupRollout, idleMember, imagesOf, inShop, member, partOfShop, pushAll, shop } from '../support/groups.ts';
import { run, verdictsOf } from '../support/progressive.ts';

const changedFiles = (origin) => origin.git('diff', '--name-only', 'main~1..main').trim().split('\n');
const idle = { replicas: 0 };

realTest('workloads of two Kustomizations move by one commit, and go back by one', async ({ site }) => {
  const { namespace } = site;
  const [flux, pushed] = await Promise.all([
    Flux.start(site),
    pushAll(site, 'api:1', 'web:1', 'api:2'),
    site.push(site.image('web:2'), 'bad', { script: 'exit 1' }),
  ]);
  const names = ['api', 'web'];
  const app = (name: string) =>
    kustomizeFiles(`apps/${name}`, [member(name, pushed[`${name}:1`].pinned)], { namespace });
  const { origin } = await flux.bootstrap({
    'clusters/prod/apps.yaml': yamlOf(...names.map((name) => kustomization(name, namespace, `./apps/${name}`))),
    ...app('api'),
    ...app('web'),
  });
  await Promise.all([...names.map((name) => site.ready(name)), site.controller({ enable: ['flux'] })]);
  const images = { api: site.image('api:2'), web: site.image('web:2') };
  await site.create(groupRollout('shop', images, { git: {}, verify: { onFailure: 'RollBack' } }));

  expect((await site.statusOf('shop', 'RolledBack')).reason).toBe('CrashLooping');
  const titles = origin.git('log', '--format=%s', 'main').trim().split('\n');
  const group = `group part-of=shop in ${namespace}`;
  expect(titles).toEqual([
    expect.stringMatching(new RegExp(`^Roll back ${group} to api:1@\\w+ and web:1@`)),
    expect.stringMatching(new RegExp(`^Update ${group} to api:2@\\w+ and web:2@`)),
    expect.any(String),
  ]);
  expect(changedFiles(origin).map((file) => file.split('/')[1])).toEqual(names);
  expect(await imagesOf(site, ...names)).toEqual([pushed['api:1'].pinned, pushed['web:1'].pinned]);
  expect([await site.versions('api'), await site.versions('web')]).toEqual([['api:1'], ['web:1']]);
});

test('HelmReleases are written in Git or live, as Flux has them, and never both ways', async ({ site }) => {
  const { namespace } = site;
  const [flux, pushed] = await Promise.all([Flux.start(site), pushAll(site, 'api:2', 'web:2', 'cron:2', 'mail:2')]);
  const names = ['api', 'web', 'cron', 'mail'];
  const release = (name: string) => {
    const chart = { spec: { chart: `./charts/${name}`, sourceRef: { kind: 'GitRepository', name: 'fleet' } } };
    return inShop(helmRelease(name, namespace, { chart, values: { image: { tag: '1' } } }));
  };
  const { origin } = await flux.bootstrap({
    'clusters/prod/releases.yaml': yamlOf(release('api'), release('web')),
    ...Object.assign({}, ...names.map((name) => usualChart(`charts/${name}`, name, site.image(name), '0', idle))),
  });
  await flux.condition('HelmRelease', 'api');
  await site.create(release('cron'), release('mail'));
  await Promise.all(names.map((name) => flux.condition('HelmRelease', name)));
  const rollout = (...some: string[]) =>
    run(site, 'rollout', ...shop, '--kind', 'hr', ...some.map((name) => site.image(`${name}:2`)));

  expect(await rollout('api', 'cron')).toMatchObject({
    code: 2,
    cause: expect.stringContaining('One write cannot change both'),
  });
  const inGit = await rollout('api', 'web');
  expect(inGit).toMatchObject({ code: 0, attempt: { commit: origin.tip() } });
  expect(inGit.attempt.changes[0].source).toBe('helmrelease/api:deployment/api:app');
  expect(await rollout('cron', 'mail')).toMatchObject({ code: 0 });
  expect([origin.log().length, await imagesOf(site, ...names)]).toEqual([
    2,
    names.map((name) => pushed[`${name}:2`].pinned),
  ]);
  expect(await verdictsOf(site, ...shop, '--kind', 'hr')).toHaveLength(4);
});

test('Applications are written live or by one commit, and not across repositories', async ({ site }) => {
  const [argo, pushed] = await Promise.all([
    ArgoCd.start(site),
    pushAll(site, 'api:2', 'web:2', 'api:3', 'web:3', 'mail:3'),
  ]);
  const [{ origin, source }, elsewhere] = await Promise.all([
    argo.repository({
      ...usualChart('api', 'api', site.image('api'), '1', idle),
      ...kustomizeFiles('web', [idleMember('web', site.image('web:1'))]),
    }),
    argo.repository(chartFiles('mail', { image: site.image('mail:1') }, { mail: '{{ .Values.image }}' }, idle)),
  ]);
  const metadata = { labels: partOfShop };
  await argo.deploy(
    argo.application('api', source('api'), { metadata }),
    argo.application('web', source('web', { targetRevision: 'HEAD' }), { metadata }),
    argo.application('mail', elsewhere.source('mail'), { metadata }),
  );
  const pinned = (...names: string[]) => names.map((name) => pushed[name].pinned);
  const rollout = (...args: string[]) => run(site, 'rollout', ...shop, '--kind', 'application', ...args);

  expect(await rollout(...pinned('api:2', 'web:2'))).toMatchObject({ code: 0 });
  expect([origin.log().length, await imagesOf(site, 'api', 'web')]).toEqual([1, pinned('api:2', 'web:2')]);

  const apart = await rollout(...pinned('api:3', 'mail:3'), '--git');
  expect(apart).toMatchObject({
    code: 2,
    cause: expect.stringMatching(/different repositories: .* application\/api, and .* application\/mail/),
  });
  expect(await rollout(...pinned('api:3', 'web:3'), '--git')).toMatchObject({ code: 0 });
  expect([origin.log().length, elsewhere.origin.log().length]).toEqual([2, 1]);
  expect(await imagesOf(site, 'api', 'web', 'mail')).toEqual([...pinned('api:3', 'web:3'), site.image('mail:1')]);
});
