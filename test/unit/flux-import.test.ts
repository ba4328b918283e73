import { beforeAll, expect, test, vi } from 'vitest';
import { ensureTools, pathWithTools } from '../../sandbox/tools/install.ts';
import { globFor } from '../../src/compat/flux/import/selection.ts';
import { importFluxImages } from '../../src/compat/flux/importer.ts';
import { validate } from '../../src/model/api/fields.ts';
import { rolloutSpecSchema } from '../../src/model/api/rollout-spec.ts';
import { api, folderOf, problemFrom, web } from '../support/files.ts';
import { automation, imagePolicy, marked } from '../support/flux/marked.ts';
import { helmRelease, kustomization } from '../support/flux/objects.ts';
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

test.for([
  [
    {},
    {
      select: { semver: '1.x', allow: '^v?[0-9]+[.][0-9]+[.][0-9]+', flavour: 'none', allowDowngrade: true },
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
    const { objects, dropped } = await fromText(values(repository), ...imagePolicy('api', home, api));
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
    const { objects, dropped } = await fromText(object, ...imagePolicy('api', home, api));
    expect([objects.length, dropped]).toEqual([1, [expect.stringContaining('env[0].value')]]);
  }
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
