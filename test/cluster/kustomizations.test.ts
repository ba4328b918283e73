import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { exec } from '../../sandbox/exec.ts';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { planImageOverrides } from '../../src/render/image-entries.ts';
import { parseRendered } from '../../src/render/images.ts';
import { buildKustomization } from '../../src/render/kustomize.ts';
import {
  api,
  chartOf,
  deploymentText,
  digest,
  folderOf,
  inFolder,
  oldDigest,
  problemFrom,
  web,
} from '../support/files.ts';
import { timesStarted } from '../support/renderers.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

/** Kustomize's own word, on the files as they lie. */
const built = async (root: string, path: string) =>
  parseRendered(await exec('kustomize', ['build', '--enable-helm', join(root, path)]), 'kustomize');

const base = (image: string, more = {}) => ({
  'base/app.yaml': deploymentText('api', image),
  'base/kustomization.yaml': { resources: ['app.yaml'], ...more },
});
const overlay = (more = '') => ({ 'prod/kustomization.yaml': `resources:\n- ../base\n${more}` });
const chart = chartOf(
  { image: { repository: api, tag: '1' } },
  '{{ .Values.image.repository }}:{{ .Values.image.tag }}',
);
const copiesImage = (to: string) =>
  `replacements:\n- source: {kind: Deployment, fieldPath: spec.template.spec.containers.0.image}\n  targets:\n  - select: {kind: Deployment}\n    fieldPaths: [${to}]\n    options: {create: true}\n`;

test.for([
  {
    when: "a new entry keeps the manifests' spelling",
    files: { ...base('docker.io/library/shopdb:9.1'), ...overlay() },
    image: 'shopdb:9.2',
    ends: '- ../base\nimages:\n- name: docker.io/library/shopdb\n  newTag: "9.2"\n',
    runs: 'docker.io/library/shopdb:9.2',
  },
  {
    when: 'one of two entries changes',
    files: {
      ...base(api),
      ...overlay(`images:\n- name: ${api}\n  newTag: 1.2.0 # ours\n- name: ${web}\n  newTag: 5.0.0\n`),
    },
    image: `${api}:1.3.0@${digest}`,
    ends: `  newTag: 1.3.0 # ours\n  digest: ${digest}\n- name: ${web}\n  newTag: 5.0.0\n`,
  },
  {
    when: 'an entry renames a placeholder, and loses its old digest',
    files: { ...base('app'), ...overlay(`images:\n- {name: app, newName: ${api}, digest: "${oldDigest}"}\n`) },
    image: `${api}:2`,
    ends: `- {name: app, newName: ${api}, newTag: "2"}\n`,
  },
  {
    when: 'the base renames the image',
    files: { ...base('app', { images: [{ name: 'app', newName: api, newTag: '1' }] }), ...overlay() },
    image: `${api}:v2`,
    ends: `images:\n- name: ${api}\n  newTag: v2\n`,
  },
  {
    when: 'the image moves to another repository',
    files: { ...base(`${api}:1`), ...overlay() },
    image: { image: `${web}:v2`, replaces: api },
    ends: `- name: ${api}\n  newName: ${web}\n  newTag: v2\n`,
  },
  {
    when: "a chart's inline values hold the image",
    files: {
      ...inFolder('prod/charts/shop', chart),
      'prod/kustomization.yaml': `helmCharts:\n- name: shop\n  valuesInline:\n    image:\n      repository: ${api}\n      tag: v1\n`,
    },
    image: `${api}:v2`,
    ends: '      tag: v2\n',
  },
  {
    when: "only a chart's defaults hold the image",
    files: { ...inFolder('prod/charts/shop', chart), 'prod/kustomization.yaml': 'helmCharts:\n- name: shop\n' },
    image: `${api}:v2`,
    ends: `images:\n- name: ${api}\n  newTag: v2\n`,
  },
  {
    when: 'no entry reaches the field of a custom resource',
    files: {
      'prod/kustomization.yaml': 'resources: [app.yaml]\n',
      'prod/app.yaml': `apiVersion: example.com/v1\nkind: App\nmetadata: {name: api}\nspec:\n  applicationImage: ${api}:v1\n`,
    },
    image: `${api}:v2`,
    file: 'prod/app.yaml',
    ends: `applicationImage: ${api}:v2\n`,
  },
])('$when', async ({ files, image, ends, runs, file = 'prod/kustomization.yaml' }) => {
  using folder = folderOf(files);
  const plan = await folder.plan({ path: 'prod', images: [image] });
  expect([plan.provedBy, plan.warnings, plan.files.map(({ path }) => path)]).toEqual(['kustomize', [], [file]]);
  folder.save(plan);
  expect(folder.read(file).slice(-ends.length)).toBe(ends);
  expect((await built(folder.root, 'prod')).images.map((use) => use.image)).toEqual([runs ?? image.image ?? image]);
  expect((await folder.plan({ path: 'prod', images: [image] })).files).toEqual([]);
});

test.for([
  {
    when: 'the overlay overrides the edited base',
    files: { ...base(`${api}:1`), ...overlay(`images: [{name: ${api}, newTag: v1}]`) },
    file: '/base/app.yaml',
    reason: 'WriteHasNoEffect',
  },
  {
    when: 'a replacement copies the image into a label',
    files: { ...base('shopdb'), ...overlay(`images: [{name: shopdb}]\n${copiesImage('metadata.labels.image')}`) },
    images: ['shopdb:2'],
    reason: 'RenderInvalid',
  },
  {
    when: 'two images want one entry',
    images: [`${api}:2`, { image: `${web}:2`, replaces: api }],
    reason: 'TargetConflict',
  },
  { when: 'nothing uses the image', images: [`${web}:2`], reason: 'ImageNotInTarget' },
  { when: 'a base lies outside the repository', files: overlay('- ../../elsewhere\n'), reason: 'SourceRefused' },
  {
    when: 'a file is named by an absolute path',
    files: overlay('patches: [{path: /patch.yaml}]\n'),
    reason: 'SourceRefused',
  },
  {
    when: 'a link leads out',
    files: { ...overlay('- out.yaml\n'), 'prod/out.yaml': { link: '../../out.yaml' } },
    reason: 'SourceRefused',
  },
])('refuses with $reason when $when', async ({ files, file, images = [`${api}:2`], reason }) => {
  using folder = folderOf({ ...base(`${api}:1`), ...overlay(), ...files });
  expect(await problemFrom(folder.plan({ path: 'prod', file, images }))).toMatchObject({ reason });
});

test('a build of every kind of field equals that of kustomize on the files themselves', async () => {
  const patch = (key: string) =>
    `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api, annotations: {${key}: set}}\n`;
  const plugin = (more: string) =>
    `apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: ${more}}\npath: ${more}.yaml\n`;
  using folder = folderOf({
    ...base(`${api}:1`),
    ...inFolder(
      'prod/charts/shop',
      chartOf(
        { a: 1, b: 1, c: 1 },
        {
          'map.yaml':
            'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata: {all: {{ toJson .Values | quote }} }',
        },
      ),
    ),
    'extra/kustomization.yml': {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      patches: [{ path: 'p.yaml' }],
    },
    'extra/p.yaml': patch('component'),
    'prod/plugins/Kustomization': { resources: ['plugin.yaml'] },
    'prod/plugins/plugin.yaml': plugin('nested'),
    ...inFolder('prod', { 'nested.yaml': patch('nested'), 'inline.yaml': patch('inline'), 'old.yaml': patch('old') }),
    ...inFolder('prod', {
      'conf/a.txt': 'a',
      'linked.txt': { link: 'conf/a.txt' },
      '.env': 'A=1\n',
      'v.yaml': 'a: 2\nb: 2\n',
      'more.yaml': 'c: 4\n',
    }),
    ...overlay(`components: [../extra]
namePrefix: prod-
labels: [{pairs: {tier: prod}, includeSelectors: yes}]
PatchesStrategicMerge: [old.yaml]
configMapGenerator: [{name: conf, files: [conf/a.txt, linked.txt, b=conf/a.txt], envs: [.env]}]
transformers: [plugins, ${JSON.stringify(plugin('inline'))}]
images: [{name: ${api}, digest: "${digest}"}]
helmCharts:
${['override', 'merge', 'replace'].map((way) => `- {name: shop, releaseName: ${way}, valuesMerge: ${way}, valuesFile: v.yaml, valuesInline: {b: 3}, additionalValuesFiles: [more.yaml]}\n`).join('')}`),
  });
  const { objects } = await buildKustomization(folder.tree(), 'prod');
  expect(objects).toEqual((await built(folder.root, 'prod')).objects);
  expect(objects).toHaveLength(5);
});

test('many kustomizations share runs, come out as they do alone, and need none for the next update', async () => {
  const names = Array.from({ length: 16 }, (_none, n) => `env${n}`);
  const kustomization = (name: string) => ({
    resources: ['../base'],
    configMapGenerator: [{ name: 'conf', literals: [`env=${name}`] }],
    images: [{ name: api, newTag: name, digest: oldDigest }, { name: web }],
  });
  using folder = folderOf({
    ...base(api),
    'base/app.yaml': deploymentText('api', api, { more: 'envFrom: [{configMapRef: {name: conf}}]' }),
    ...Object.fromEntries(names.map((name) => [`${name}/kustomization.yaml`, kustomization(name)])),
  });
  const update = async (image: string) => {
    const before = timesStarted('kustomize');
    for (const plan of await Promise.all(names.map((path) => folder.plan({ path, images: [image] }))))
      folder.save(plan);
    return timesStarted('kustomize') - before;
  };
  expect(await update(`${api}:2@${digest}`)).toBeLessThanOrEqual(5);
  expect(await update(`${api}:3`)).toBe(0);
  const own = await built(folder.root, 'env15');
  expect(own.images[0].image).toBe(`${api}:3`);
  expect(await buildKustomization(folder.tree(), 'env15')).toEqual(own);
});

test("an override for Argo CD keeps the entry's rename, which it would otherwise drop", async () => {
  using folder = folderOf({ ...base('app'), ...overlay(`images: [{name: app, newName: ${api}, newTag: v1}]`) });
  const plan = await planImageOverrides(folder.tree(), 'prod', {}, [{ image: `${api}:v2` }]);
  expect([plan.overrides, plan.warnings]).toEqual([[`app=${api}:v2`], []]);
});

test('a kustomization with a plugin is edited without proof, and the plugin is not run', async () => {
  const plugin = { apiVersion: 'example.com/v1', kind: 'Decrypt', metadata: { name: 'secrets' } };
  using folder = folderOf({
    ...base(`${api}:1`),
    ...overlay('generators: [plugin.yaml]\n'),
    'prod/plugin.yaml': plugin,
  });
  const before = timesStarted('kustomize');
  const plan = await folder.plan({ path: 'prod', images: [`${api}:v2`] });
  expect(String(plan.files[0].content)).toContain(`- name: ${api}\n  newTag: v2\n`);
  expect(plan.warnings).toMatchObject([
    { reason: 'RenderUnavailable', cause: expect.stringContaining('plugin Decrypt') },
  ]);
  expect([plan.provedBy, timesStarted('kustomize')]).toEqual([undefined, before]);
});

test.for([
  { secretGenerator: [{ name: 'a', literals: ['password=hunter2', 'oops'] }] },
  { patches: [{ patch: 'password: hunter2' }] },
])('the reason that a build fails quotes no secret: %j', async (fields) => {
  using folder = folderOf({ 'kustomization.yaml': fields });
  const { cause } = await problemFrom(buildKustomization(folder.tree(), '.'));
  expect(cause).toMatch(/^kustomize says: /);
  expect(cause).not.toContain('hunter2');
});
