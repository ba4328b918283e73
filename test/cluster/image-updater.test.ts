import { expect } from 'vitest';
import { parse } from 'yaml';
import { applicationKind, chartFiles, inFolder, kustomizeFiles, usualChart } from '../support/argocd/index.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { imageUpdater, updaterKind } from '../support/image-updater.ts';
import { updaterSite } from '../support/image-updater-site.ts';
import { deployment } from '../support/manifests.ts';

const idle = { replicas: 0 };
const merged = (...parts) => Object.assign({}, ...parts);
const pushAll = (site, ...images) =>
  Promise.all(images.map((image) => site.push(site.image(image), image, { bare: true })));
const portIn = ({ output }, message) =>
  JSON.parse(output.stderr.split('\n').find((line) => line.includes(message))).port;

realTest(
  'swap day: a dry run shows what is due, a label hands Applications over, and nothing restarts',
  async ({ site }) => {
    const { argo, app, controller, statusOf, events } = await updaterSite(site);
    const [api, web] = [site.image('api'), site.image('web')];
    const [running] = await Promise.all([site.push(`${api}:dev`, 'one'), pushAll(site, 'web:1.0.0', 'web:1.1.0')]);
    const { source, origin } = await argo.repository(
      merged(
        kustomizeFiles('floating', [deployment('floating', `${api}:dev`)]),
        kustomizeFiles('pinned', [deployment('pinned', api, idle)]),
        usualChart('current', 'current', web, '1.0.0', idle),
        inFolder('current', {
          '.argocd-source-current.yaml':
            'helm:\n  parameters:\n  - name: image.tag\n    value: 1.1.0\n    forcestring: true\n',
        }),
        usualChart('due', 'due', web, '1.0.0', idle),
      ),
    );
    const labels = { updater: 'landfall' };
    const byDigest = { 'image-list': `api=${api}:dev`, 'update-strategy': 'digest' };
    await argo.deploy(
      app('floating', source('floating'), byDigest, { labels }),
      // As Image Updater 0.12 wrote it, with no tag.
      app('pinned', source('pinned', { kustomize: { images: [`${api}@${running.digest}`] } }), byDigest, { labels }),
      app('current', source('current'), { 'image-list': `web=${web}`, 'write-back-method': 'git' }, { labels }),
      app('due', source('due'), {
        'image-list': `web=${web},db=${site.image('db')},bad=${api}:dev`,
        'web.alow-tags': 'any',
      }),
    );
    const [pod] = await site.ready('floating');
    const world = async () => [
      origin.tip(),
      (await site.list(applicationKind)).map(({ spec }) => spec),
      (await site.pods('floating')).map(({ metadata }) => metadata.uid),
    ];
    const before = await world();

    const { code, stdout } = await site.landfall(
      'controller',
      '--compat',
      'image-updater',
      '-n',
      site.namespace,
      '--dry-run',
    );
    expect(
      stdout
        .split('\n')
        .slice(0, 7)
        .map((line) => line.replace(/ +/g, ' ')),
    ).toEqual([
      'APPLICATION IMAGE FROM TO METHOD OUTCOME REASON',
      'current web 1.1.0 - git UpToDate',
      'due web 1.0.0 1.1.0 argocd WouldUpdate',
      'due db - - argocd Unused',
      'due bad - - argocd Blocked InvalidSetting',
      'floating api dev - argocd UpToDate',
      `pinned api @${running.digest.slice(0, 19)} - argocd UpToDate`,
    ]);
    expect([code, stdout]).toEqual([0, expect.stringContaining('Did you mean web.allow-tags?')]);
    expect(await site.list('ImageRollout')).toEqual([]);

    await controller(['-l', 'updater=landfall']);
    expect((await statusOf('floating', 'Verified')).images[0].pods).toMatchObject([{ name: pod.metadata.name }]);
    for (const name of ['pinned', 'current']) await statusOf(name, 'NoPods');
    expect(await world()).toEqual(before);
    expect([await events('floating'), await site.get('ImageRollout', 'due-image-updater')]).toEqual([[], undefined]);

    await argo.patch('due', { metadata: { labels } });
    await argo.patch('pinned', { metadata: { labels: { updater: null } } });
    const due = await statusOf('due', 'InvalidSetting');
    expect(due.warnings.map(({ reason }) => reason)).toEqual(['SettingIgnored', 'ImageNotInTarget']);
    expect(await site.imageOf('due')).toBe(`${web}:1.1.0`);
    await until('the rollout to go', async () => !(await site.get('ImageRollout', 'pinned-image-updater')));

    const next = await site.push(`${api}:dev`, 'two');
    await statusOf(
      'floating',
      ({ phase, images }) => phase === 'Verified' && images[0].lastVerified.digest === next.digest,
    );
    expect(await site.versions('floating')).toEqual(['two']);
  },
);

test('each Git target is written as Image Updater left it, with its templates and author', async ({ site }) => {
  const { argo, app } = await updaterSite(site);
  const web = site.image('web');
  await pushAll(site, 'web:1.0.0', 'web:1.1.0');
  const carried = (tag) =>
    `helm:\n  parameters:\n  - name: image.name\n    value: ${web}\n    forcestring: true\n  - name: image.tag\n    value: ${tag}\n    forcestring: true\n`;
  const kustomized = (name) => kustomizeFiles(name, [deployment(name, `${web}:1.0.0`, idle)]);
  const { source, origin } = await argo.repository(
    merged(
      ...['override', 'values'].map((name) => usualChart(name, name, web, '0.9.0', idle)),
      ...['edited', 'listed', 'branched'].map(kustomized),
      {
        'override/.argocd-source-override.yaml': carried('1.0.0'),
        'values/prod.yaml': '# Production\n\nimage:\n  tag: "1.0.0" # tracked\n',
      },
    ),
  );
  const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-image-updater-config' } };
  const template = 'Move {{ .AppName }}{{ range .AppChanges }} from {{ .OldTag }} to {{ .NewTag }}{{ end }}';
  await site.create(
    { ...settings, data: { 'git.user': 'Robot', 'git.commit-message-template': template } },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'push' },
      stringData: { username: 'argo', password: 'repo-password' },
    },
  );
  const toGit = (more = {}) => ({ 'image-list': `web=${web}`, 'write-back-method': 'git', ...more });
  await argo.deploy(
    app('override', source('override'), toGit()),
    app(
      'values',
      source('values', { helm: { valueFiles: ['prod.yaml'] } }),
      toGit({ 'write-back-target': 'helmvalues:prod.yaml' }),
    ),
    app(
      'edited',
      source('edited'),
      toGit({ 'write-back-target': 'kustomization', 'write-back-method': `git:secret:${site.namespace}/push` }),
    ),
    app('listed', source('listed'), toGit()),
    app(
      'branched',
      source('branched'),
      toGit({ 'git-branch': 'main:up{{range .Images}}-{{.Alias}}-{{.NewTag}}{{end}}' }),
    ),
  );

  const args = ['controller', '--compat', 'image-updater', '-n', site.namespace, '--once', '-o', 'json'];
  const { code, json } = await site.start(args, { env: { GIT_COMMIT_EMAIL: 'robot@example.com' } }).done;
  expect(json.items.map(({ application, outcome }) => `${application} ${outcome}`)).toEqual([
    'branched Waiting',
    'edited NoPods',
    'listed NoPods',
    'override NoPods',
    'values NoPods',
  ]);
  expect(code).toBe(0);
  expect(origin.read('override/.argocd-source-override.yaml')).toBe(carried('1.1.0'));
  expect(origin.read('values/prod.yaml')).toBe('# Production\n\nimage:\n  tag: "1.1.0" # tracked\n');
  expect(parse(origin.read('edited/kustomization.yaml')).images).toEqual([{ name: web, newTag: '1.1.0' }]);
  expect(parse(origin.read('listed/.argocd-source-listed.yaml'))).toEqual({ kustomize: { images: [`${web}:1.1.0`] } });
  expect(origin.git('log', '-1', '--format=%an <%ae> %s', 'up-web-1.1.0')).toBe(
    'Robot <robot@example.com> Move branched from 1.0.0 to 1.1.0\n',
  );
  for (const name of ['override', 'values', 'edited', 'listed']) expect(await site.imageOf(name)).toBe(`${web}:1.1.0`);
});

test('an ImageUpdater gets its status and metrics, one bad image holds back no other, and it can be imported', async ({
  site,
}) => {
  const { argo, controller, statusOf } = await updaterSite(site);
  const [api, web, job] = [site.image('api'), site.image('web'), site.image('job')];
  await pushAll(site, 'api:1.0.0', 'api:1.1.0');
  const template = (key) => `{{ .Values.${key}.repository }}:{{ .Values.${key}.tag }}`;
  const { source } = await argo.repository(
    merged(
      chartFiles(
        'shop',
        { image: { repository: api, tag: '1.0.0' }, web: { repository: web, tag: '1.0.0' } },
        { api: template('image'), web: template('web') },
        idle,
      ),
      usualChart('other', 'other', job, '1.0.0', idle),
    ),
  );
  await argo.deploy(argo.application('shop', source('shop')), argo.application('other', source('other')));
  const images = [
    {
      alias: 'api',
      imageName: `${api}:1.x`,
      manifestTargets: { helm: { name: 'image.repository', tag: 'image.tag' } },
    },
    { alias: 'web', imageName: web },
  ];
  const finalizers = ['resources-finalizer.argocd-image-updater.argoproj.io'];
  await site.create(imageUpdater('all', { applicationRefs: [{ namePattern: '*', images }] }, { finalizers }));
  const webhooks = ['--enable-webhook', '--webhook-port', '0', '--disable-tls=true', '--interval', '1h'];
  const running = await controller(
    [...webhooks, '--metrics-bind-address', '127.0.0.1:0', '--max-concurrent-apps', '5'],
    { DOCKER_WEBHOOK_SECRET: 'sesame', HARBOR_WEBHOOK_SECRET: 'sesame' },
  );
  const updaterWith = (reason) =>
    site.statusOf('all', ({ conditions }) => conditions[0].reason === reason, updaterKind);
  const push = (name) =>
    fetch(`http://127.0.0.1:${portIn(running, 'serving webhooks')}/webhook?type=harbor`, {
      method: 'POST',
      headers: { authorization: 'sesame', 'content-type': 'application/json' },
      body: JSON.stringify({
        type: 'PUSH_ARTIFACT',
        event_data: {
          repository: { repo_full_name: `${site.namespace}/${name}` },
          resources: [{ tag: '1.2.0', resource_url: site.image(`${name}:1.2.0`) }],
        },
      }),
    });

  expect((await statusOf('shop', 'Blocked')).cause).toMatch(/\/web.* The other images are up to date/);
  expect([await site.imageOf('api'), await site.imageOf('other')]).toEqual([`${api}:1.1.0`, `${job}:1.0.0`]);
  await statusOf('other', 'ImageNotInTarget');
  expect(await updaterWith('ReconcileFailed')).toMatchObject({
    applicationsMatched: 2,
    recentUpdates: [{ alias: 'api', image: api, newVersion: '1.1.0', applicationsUpdated: 1 }],
  });

  await pushAll(site, 'web:1.2.0');
  expect((await push('web')).ok).toBe(true);
  await updaterWith('ReconcileSucceeded');
  expect(await site.imageOf('web')).toBe(`${web}:1.2.0`);
  expect(await site.kubectl('get', 'imageupdaters')).toMatch(
    /APPS +IMAGES +LAST CHECKED +READY.*\nall +2 +4 +\S+ +True/,
  );
  const metrics = await (await fetch(`http://127.0.0.1:${portIn(running, 'serving health')}/metrics`)).text();
  const labels = `{image_updater_cr_name="all",image_updater_cr_namespace="${site.namespace}"}`;
  for (const series of ['applications_watched_total', 'images_updated_total'])
    expect(metrics).toContain(`argocd_image_updater_${series}${labels} 2\n`);
  expect(running.output.stderr).toMatch(/--max-concurrent-apps.*setting has no effect/);

  await site.patch('ImageRollout', 'shop-image-updater', {
    metadata: { annotations: { 'landfall.dev/suspend': 'true' } },
    spec: { forceLive: true },
  });
  await until(
    'the edit to be put back',
    async () => !(await site.get('ImageRollout', 'shop-image-updater')).spec.forceLive,
  );
  expect((await site.get('ImageRollout', 'shop-image-updater')).metadata.annotations['landfall.dev/suspend']).toBe(
    'true',
  );

  const input = await site.kubectl('get', 'applications.argoproj.io/shop', 'imageupdater/all', '-o', 'yaml');
  const { spec } = await argo.get('shop');
  await site.create(...(await site.start(['import', '-', '-o', 'json'], { input }).done).json.items);
  expect((await site.statusOf('shop', 'NoPods')).attempt.writtenAt).toBeUndefined();
  await statusOf('shop', 'TargetConflict');
  await site.kubectl('delete', 'imageupdater', 'all');
  await until('the generated rollouts to go', async () => (await site.list('ImageRollout')).length === 1);
  expect((await argo.get('shop')).spec).toEqual(spec);
});

test('two aliases of one repository each move their own flavour', async ({ site }) => {
  const { argo, app, controller, statusOf } = await updaterSite(site);
  const php = site.image('php');
  await pushAll(site, 'php:8.2.1-fpm', 'php:8.2.1-cli', 'php:8.3.0-fpm', 'php:8.2.5-cli');
  const values = { fpm: { repository: php, tag: '8.2.1-fpm' }, cli: { repository: php, tag: '8.2.1-cli' } };
  const imageIn = (key: string) => `{{ .Values.${key}.repository }}:{{ .Values.${key}.tag }}`;
  const { source } = await argo.repository(
    chartFiles('php', values, { fpm: imageIn('fpm'), cli: imageIn('cli') }, idle),
  );
  const alias = (key: string) => ({
    [`${key}.allow-tags`]: `regexp:-${key}$`,
    [`${key}.helm.image-name`]: `${key}.repository`,
    [`${key}.helm.image-tag`]: `${key}.tag`,
  });
  await argo.deploy(
    app('php', source('php'), { 'image-list': `fpm=${php},cli=${php}`, ...alias('fpm'), ...alias('cli') }),
  );
  await controller();
  await statusOf('php', 'NoPods');
  expect([await site.imageOf('fpm'), await site.imageOf('cli')]).toEqual([`${php}:8.3.0-fpm`, `${php}:8.2.5-cli`]);
});
