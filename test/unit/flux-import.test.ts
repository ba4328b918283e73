import { beforeAll, expect, test, vi } from 'vitest';
import { ensureTools, pathWithTools } from '../../sandbox/tools/install.ts';
import { globFor } from '../../src/compat/flux/import/selection.ts';
import { importFluxImages } from '../../src/compat/flux/importer.ts';
import { validate } from '../../src/model/api/fields.ts';
import { rolloutSpecSchema } from '../../src/model/api/rollout-spec.ts';
import { api, folderOf, problemFrom, web } from '../support/files.ts';
import { automation, imagePolicy, marked } from '../support/flux/marked.ts';
import { fluxObject, helmRelease, kustomization } from '../support/flux/objects.ts';
import { container, deployment } from '../support/manifests.ts';

beforeAll(async () => {
  await ensureTools(['kustomize']);
  vi.stubEnv('PATH', pathWithTools());
  return vi.unstubAllEnvs;
}, 300_000);

const services = { actor: 'person', config: {} };
const home = 'flux-system';
const inShop = { metadata: { namespace: 'shop' } };

async function imported(input) {
  const { objects, dropped } = await importFluxImages({ services, files: [], folders: [], ...input });
  for (const { spec } of objects) validate(rolloutSpecSchema, spec, 'It');
  return { objects, dropped: dropped.map(({ from, field, why }) => `${from}: ${field}: ${why}`) };
}

const fromText = (...objects) => imported({ files: [{ name: 'all.yaml', text: marked(...objects) }] });
const markedApi = deployment('api', `${api}:1.0.0<${home}:api>`, inShop);
const apiSettings = [...imagePolicy('api', home, api), automation(home)];

test.for([
  [
    {},
    {
      select: { semver: '1.x', allow: '^v?[0-9]+[.][0-9]+[.][0-9]+($|[-+])', flavour: 'none', allowDowngrade: true },
      pin: false,
    },
  ],
  [
    {
      policy: { numerical: {} },
      filterTags: { pattern: '^main-(?P<n>[0-9]+)', extract: '$n' },
      digestReflectionPolicy: 'Always',
    },
    { select: { order: 'numeric', allow: '^main-(?P<n>[0-9]+)', extract: '$n', allowDowngrade: true }, adopt: true },
  ],
  [
    { policy: { alphabetical: {} }, filterTags: { pattern: '^latest$' }, digestReflectionPolicy: 'Always' },
    { image: `${api}:latest`, adopt: true },
  ],
])('the policy %j', async ([policy, entry]) => {
  const { objects, dropped } = await fromText(markedApi, ...imagePolicy('api', home, api, policy), automation(home));
  expect([objects.map(({ spec }) => spec.images), dropped]).toEqual([[[{ name: 'api', image: api, ...entry }]], []]);
  expect(objects[0]).toMatchObject({
    metadata: { name: 'api', namespace: 'shop' },
    spec: { target: { kind: 'Deployment', name: 'api' } },
  });
});

test.for([
  ['desc', imagePolicy('api', home, api, { policy: { alphabetical: { order: 'desc' } } }), 'cannot take the least tag'],
  ['a bad range', imagePolicy('api', home, api, { policy: { semver: { range: 'one' } } }), 'is not a version range'],
  ['no policy', imagePolicy('other', home, api), 'there is no ImagePolicy flux-system/api'],
  [
    "another namespace's automation",
    [...imagePolicy('api', home, api), automation('other')],
    'no ImageUpdateAutomation covers it',
  ],
])('%s gives no rollout, and says why', async ([, settings, why]) => {
  const { objects, dropped } = await fromText(markedApi, ...settings);
  expect([objects, dropped[0]]).toEqual([[], expect.stringContaining(why)]);
});

test('what a rollout cannot say is listed', async () => {
  const repository = { secretRef: { name: 'login' }, provider: 'aws', exclusionList: ['-rc$', '^v?0'] };
  const commit = { author: { email: 'a@example.com' }, messageTemplate: '{{ .AutomationObject }}' };
  const git = {
    commit,
    checkout: { ref: { branch: 'main' } },
    push: { branch: 'updates', options: { 'merge_request.create': '' } },
  };
  const { objects, dropped } = await fromText(
    markedApi,
    ...imagePolicy('api', home, api, {}, repository),
    automation(home, { git, suspend: true }),
  );
  expect(objects[0].spec).toMatchObject({
    images: [{ select: { ignore: ['*-rc'] }, credentials: undefined }],
    git: { pushBranch: 'updates', pushOptions: ['merge_request.create'], message: undefined },
    suspend: true,
  });
  const fields = ['spec.provider', 'spec.secretRef', 'spec.exclusionList', 'spec.git.commit.messageTemplate'];
  expect(dropped.map((line) => line.split(': ')[1])).toEqual(fields);
});

test.for([
  ['^.*\\.sig$', '*.sig'],
  ['^v1.0$', 'v1?0'],
  ['dev', '*dev*'],
  ['^pr-.+', 'pr-?*'],
  ['a|b', undefined],
  ['^v1*', undefined],
])('%s as a glob is %s', ([pattern, glob]) => expect(globFor(pattern)).toBe(glob));

test('a container of the same repository with no marker stays where it is', async () => {
  const containers = [container('app', `${api}:1.0.0<${home}:api>`), container('old', `${api}:0.9.0`)];
  const { objects } = await fromText(deployment('api', '', { pod: { containers } }), ...imagePolicy('api', home, api));
  expect(objects[0].spec.images[0].at).toEqual({ containers: ['app'] });
});

test('a marker for the tag alone never moves an object to the repository of its policy', async () => {
  const values = (repository) =>
    helmRelease('web', 'shop', { values: { image: { repository, tag: `1.0.0<${home}:api:tag>` } } });
  const repositoryFor = async (repository) => {
    const { objects, dropped } = await fromText(values(repository), ...apiSettings);
    return [objects[0].spec.images[0].image, dropped.length];
  };
  expect(await repositoryFor('mirror.example.com/copy')).toEqual(['mirror.example.com/copy', 1]);
  expect(await repositoryFor('shop/api')).toEqual([api, 0]);
});

test('a marker on a variable is listed, as no rollout sets it', async () => {
  const env = [{ name: 'VERSION', value: `1.0.0<${home}:api:tag>` }];
  const marker = `${api}:1.0.0<${home}:api>`;
  for (const object of [
    deployment('api', marker, { main: { env } }),
    helmRelease('api', 'shop', { values: { image: marker, env } }),
  ]) {
    const { objects, dropped } = await fromText(object, ...apiSettings);
    expect([objects.length, dropped]).toEqual([1, [expect.stringContaining('env[0].value')]]);
  }
});

const markedTag = `1.0.0<${home}:api:tag>`;

test.for([
  [
    'another tag of its repository',
    { stable: { image: { repository: api, tag: '0.9.0' } } },
    'at stable.image.repository too',
  ],
  ['a whole reference to it', { jobs: [{ image: `${api}:0.9.0` }] }, 'at jobs[0].image too'],
  ['another tag of it, under name', { old: { image: { name: api, tag: '0.9.0' } } }, 'at old.image.name too'],
  ['a marked digest', { job: { repository: api, tag: 'latest', digest: `sha256:0<${home}:api:digest>` } }, undefined],
  ['a second marked tag', { worker: { repository: api, tag: markedTag } }, undefined],
  ['its repository with no tag', { worker: { repository: api } }, undefined],
  ['another repository', { web: { repository: web, tag: '0.9.0' } }, undefined],
])('a release whose values also have %s', async ([, more, why]) => {
  const values = { image: { repository: api, tag: markedTag }, ...more };
  const { objects, dropped } = await fromText(helmRelease('api', 'shop', { values }), ...apiSettings);
  expect([objects.length, dropped]).toEqual(why ? [0, [expect.stringContaining(why)]] : [1, []]);
});

test("a marked tag is not taken for that of another image's keys", async () => {
  const values = { image: 'example.com/nginx', tag: '1.25.0', apiTag: markedTag };
  const { objects } = await fromText(helmRelease('api', 'shop', { values }), ...apiSettings);
  expect(objects[0].spec.images[0].image).toBe(api);
});

test.for([
  ['image', 1],
  ['stable', 0],
])("a ConfigMap's unmarked version under %s leaves %i rollout", async ([key, rollouts]) => {
  const data = { 'values.yaml': `${key}: {repository: ${api}, tag: 0.9.0}` };
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'values', namespace: 'shop' }, data };
  const spec = { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }], values: { image: { tag: markedTag } } };
  expect((await fromText(configMap, helmRelease('api', 'shop', spec), ...apiSettings)).objects).toHaveLength(rollouts);
});

test('a tag that a targetPath sets belongs to the repository beside that path', async () => {
  const configMap = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'tags', namespace: 'shop' },
    data: { api: markedTag },
  };
  const valuesFrom = [{ kind: 'ConfigMap', name: 'tags', valuesKey: 'api', targetPath: 'image.tag' }];
  const values = { image: { repository: 'mirror.example.com/copy', tag: '0.9.0' } };
  const { objects } = await fromText(configMap, helmRelease('api', 'shop', { valuesFrom, values }), ...apiSettings);
  expect(objects[0].spec.images[0].image).toBe('mirror.example.com/copy');
});

test('a mirror under the key image stays too', async () => {
  const values = { image: 'mirror.example.com/copy', imageTag: markedTag };
  const { objects } = await fromText(helmRelease('api', 'shop', { values }), ...apiSettings);
  expect(objects[0].spec.images[0].image).toBe('mirror.example.com/copy');
});

test("a marker on a chart's version is listed", async () => {
  const release = helmRelease('api', 'shop', { chart: { spec: { chart: 'api', version: markedTag } } });
  expect(await fromText(release, ...apiSettings)).toEqual({
    objects: [],
    dropped: [expect.stringContaining('spec.chart.spec.version')],
  });
});

const pushingTo = (name: string, branch: string, spec = {}) => ({
  ...automation(home, { git: { commit: { author: { email: 'a@example.com' } }, push: { branch } }, ...spec }),
  metadata: { name, namespace: home },
});

test('the automation that runs gives the Git settings, and it is said where there is none', async () => {
  const policy = imagePolicy('api', home, api);
  const both = await fromText(
    markedApi,
    ...policy,
    pushingTo('old', 'main', { suspend: true }),
    pushingTo('new', 'review'),
  );
  expect(both).toMatchObject({
    objects: [{ spec: { suspend: undefined, git: { pushBranch: 'review' } } }],
    dropped: [expect.stringContaining('old: all: new covers the same markers')],
  });
  expect((await fromText(markedApi, ...policy)).dropped).toEqual([expect.stringContaining('with no review')]);
});

const cluster = (name: string) => ({
  [`clusters/${name}/sync.yaml`]: marked(
    kustomization(home, home, `./clusters/${name}`),
    kustomization('apps', home, `./apps/${name}`, { targetNamespace: name }),
  ),
});
const withTag = (tag: string) => helmRelease('web', 'none', { values: { image: { tag } } });

test('a cluster gets the markers that reach it through its overlays, and no others', async () => {
  const policies = [
    ...imagePolicy('api', home, api),
    ...imagePolicy('web', home, web),
    ...imagePolicy('web-prod', home, web, { policy: undefined }),
  ];
  const patch = JSON.stringify([{ op: 'add', path: '/spec/policy', value: { semver: { range: '1.2.x' } } }]);
  using folder = folderOf({
    ...cluster('prod'),
    ...cluster('staging'),
    'automation/kustomization.yaml': {
      resources: ['all.yaml'],
      patches: [{ patch, target: { name: 'web-prod', kind: 'ImagePolicy' } }],
    },
    'automation/all.yaml': marked(...policies, automation(home)),
    'apps/base/kustomization.yaml': { resources: ['all.yaml'] },
    'apps/base/all.yaml': marked(deployment('api', api), withTag(`1.0.0<${home}:web:tag>`)),
    'apps/staging/kustomization.yaml': marked({
      resources: ['../base'],
      namePrefix: 'new-',
      images: [{ name: api, newTag: `1.0.0<${home}:api:tag>` }],
    }),
    'apps/prod/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'web.yaml' }] },
    'apps/prod/web.yaml': `\uFEFF${marked(withTag(`1.0.0<${home}:web-prod:tag>`)).replaceAll('\n', '\r\n')}`,
  });
  const of = async (path: string) => {
    const { objects } = await imported({ folders: [{ name: path, tree: folder.tree(), path }] });
    return objects
      .map(
        ({ metadata, spec }) =>
          `${metadata.namespace} ${spec.target.kind}/${spec.target.name} ${spec.images[0].select.semver}`,
      )
      .sort();
  };
  expect(await of('clusters/staging')).toEqual(['staging Deployment/new-api 1.x', 'staging HelmRelease/new-web 1.x']);
  expect(await of('clusters/prod')).toEqual(['prod HelmRelease/web 1.2.x']);
  expect((await problemFrom(of('.'))).cause).toContain('several clusters: clusters/prod and clusters/staging');
});

test("an overlay's mirror stays, and so does the review of an automation in another cluster", async () => {
  using folder = folderOf({
    ...cluster('prod'),
    'clusters/prod/policies.yaml': marked(...imagePolicy('api', home, api)),
    'clusters/management/automation.yaml': marked(pushingTo('images', 'review')),
    'apps/base/kustomization.yaml': { resources: ['api.yaml'] },
    'apps/base/api.yaml': marked(markedApi),
    'apps/prod/kustomization.yaml': {
      resources: ['../base'],
      images: [{ name: api, newName: 'mirror.example.com/api' }],
    },
  });
  const path = 'clusters/prod';
  expect(await imported({ folders: [{ name: path, tree: folder.tree(), path }] })).toMatchObject({
    objects: [{ spec: { images: [{ image: 'mirror.example.com/api' }], git: { pushBranch: 'review' } } }],
    dropped: [expect.stringContaining('those of mirror.example.com/api, which the pods pull')],
  });
});

test("a login that the rollouts' namespace must be lent is listed", async () => {
  const source = fluxObject('GitRepository', automation(home).spec.sourceRef.name, home, {
    secretRef: { name: 'git' },
  });
  const { dropped } = await fromText(markedApi, ...apiSettings, source);
  expect(dropped).toEqual([expect.stringContaining('flux.lendSecrets')]);
});

test('without kustomize, nothing is said of markers that could not be traced', async ({ onTestFinished }) => {
  using folder = folderOf({
    ...cluster('prod'),
    'apps/prod/kustomization.yaml': { resources: ['api.yaml'] },
    'apps/prod/api.yaml': marked(markedApi, ...apiSettings),
  });
  const path = process.env.PATH;
  vi.stubEnv('PATH', '');
  onTestFinished(() => void vi.stubEnv('PATH', path));
  const folders = [{ name: 'clusters/prod', tree: folder.tree(), path: 'clusters/prod' }];
  expect((await problemFrom(imported({ folders }))).cause).toBe('kustomize is not on PATH.');
});
