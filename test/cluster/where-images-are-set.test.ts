// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Flux writes its variables so.
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { exec } from '../../sandbox/exec.ts';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { two, usual } from '../support/chart-shapes.ts';
import {
  api,
  chartOf,
  deploymentText,
  digest,
  folderOf,
  inFolder,
  oldDigest,
  problemFrom,
  written,
} from '../support/files.ts';
import {
  application,
  base,
  fluxKustomization,
  helmRelease,
  imagePatch,
  overlay,
  pod,
  releaseBase,
  releasePatch,
  remoteChart,
  twoOverlays,
  usualChart,
} from '../support/repositories.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

const built = (root: string, path: string) =>
  exec('kustomize', ['build', '--load-restrictor=LoadRestrictionsNone', join(root, path)]);

const component = (more: string) => `apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n${more}`;
const jsonPatch = `- op: replace\n  path: /spec/template/spec/containers/0/image\n  value: ${api}:OLD\n`;
const inline = (text: string) =>
  `patches:\n- target: {kind: Deployment}\n  patch: |-\n${text.replace(/^(?=.)/gm, '    ')}`;
const generatedValues = (source: string) =>
  `configMapGenerator:\n- name: values\n  ${source}\n  options: {disableNameSuffixHash: true}\n`;
const valuesFrom = (more = {}) => ({ valuesFrom: [{ kind: 'ConfigMap', name: 'values', ...more }] });
const withVariables = { ...base('${apiImage}:${apiTag}'), ...twoOverlays() };
const substitute = (apiTag: string) => ({ postBuild: { substitute: { apiImage: api, apiTag } } });

/** In each, `OLD` stands once, where the tag is set. Nothing but that may change. */
const settings = [
  {
    by: 'a strategic merge patch',
    files: { ...base(), ...twoOverlays('patches: [{path: v.yaml}]\n'), 'staging/v.yaml': imagePatch(`${api}:OLD`) },
  },
  {
    by: 'a patch in a folder of patches',
    files: {
      ...base(),
      ...twoOverlays('patches: [{path: ../api/staging.yaml}]\n'),
      'api/staging.yaml': imagePatch(`${api}:OLD`),
    },
  },
  {
    by: 'a JSON patch',
    files: {
      ...base(),
      ...twoOverlays('patches: [{path: v.yaml, target: {kind: Deployment}}]\n'),
      'staging/v.yaml': jsonPatch,
    },
  },
  { by: 'an inline patch', files: { ...base(), ...twoOverlays(inline(imagePatch(`${api}:OLD`))) } },
  {
    by: 'an inline JSON patch, with CRLF',
    files: {
      ...base(),
      ...overlay('prod'),
      'staging/kustomization.yaml': `resources: [../base]\n${inline(`# ours\n\n${jsonPatch}`)}`.replaceAll(
        '\n',
        '\r\n',
      ),
    },
  },
  {
    by: 'the later of two patches',
    files: {
      ...base(),
      ...twoOverlays('patches: [{path: a.yaml}, {path: b.yaml}]\n'),
      'staging/a.yaml': imagePatch(`${api}:v0`),
      'staging/b.yaml': imagePatch(`${api}:OLD`),
    },
  },
  {
    by: 'a Component',
    files: {
      ...base(),
      ...twoOverlays('components: [../versions]\n'),
      'versions/kustomization.yaml': component(`images:\n- name: ${api}\n  newTag: OLD\n`),
    },
  },
  {
    by: 'a transformer',
    files: {
      ...base(),
      ...twoOverlays('transformers: [tag.yaml]\n'),
      'staging/tag.yaml': `apiVersion: builtin\nkind: ImageTagTransformer\nmetadata: {name: tag}\nimageTag: {name: ${api}, newTag: OLD}\n`,
    },
  },
  {
    by: 'a replacement from a generated environment file',
    files: {
      ...base(),
      ...twoOverlays(
        `configMapGenerator: [{name: v, envs: [v.env]}]\nreplacements:\n- source: {kind: ConfigMap, fieldPath: data.TAG}\n  targets:\n  - select: {kind: Deployment}\n    fieldPaths: [spec.template.spec.containers.0.image]\n    options: {delimiter: ':', index: 1}\n`,
      ),
      'staging/v.env': '# versions\r\nTAG=OLD\r\n',
    },
  },
  {
    by: "a patch of a HelmRelease's tag",
    provedBy: 'helm',
    files: {
      ...releaseBase(),
      ...twoOverlays('patches: [{path: v.yaml}]\n'),
      'staging/v.yaml': releasePatch({ values: { image: { tag: 'OLD' } } }),
    },
  },
  {
    by: 'valuesFrom a generated ConfigMap',
    provedBy: 'helm',
    files: {
      ...releaseBase(valuesFrom()),
      ...twoOverlays(generatedValues('files: [values.yaml]')),
      'staging/values.yaml': 'image:\n  tag: OLD\n',
    },
  },
  {
    by: 'valuesFrom with a targetPath',
    provedBy: 'helm',
    files: {
      ...releaseBase(valuesFrom({ valuesKey: 'tag', targetPath: 'image.tag' })),
      ...twoOverlays(generatedValues('literals: [tag=OLD]')),
    },
  },
  {
    by: 'valuesFrom a ConfigMap beside the HelmRelease',
    provedBy: 'helm',
    files: {
      ...inFolder('charts/shop', usualChart),
      'staging/release.yaml': helmRelease(valuesFrom()),
      'staging/values.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values}\ndata:\n  values.yaml: |\n    image:\n      tag: OLD # ours\n',
    },
  },
  {
    by: "a HelmRelease's post-renderer",
    provedBy: 'helm',
    files: {
      ...inFolder('charts/shop', usualChart),
      'staging/release.yaml': helmRelease({
        postRenderers: [{ kustomize: { images: [{ name: api, newTag: 'OLD' }] } }],
      }),
    },
  },
  {
    by: 'a patch of a HelmRelease whose chart is elsewhere',
    provedBy: null,
    files: {
      ...releaseBase({ values: { image: { repository: api, tag: 'v1' } } }, remoteChart),
      ...twoOverlays('patches: [{path: v.yaml}]\n'),
      'staging/v.yaml': releasePatch({ values: { image: { tag: 'OLD' } } }),
    },
  },
  {
    by: "Flux's postBuild.substitute",
    files: {
      ...withVariables,
      'clusters/staging.yaml': fluxKustomization('./staging', substitute('OLD')),
      'clusters/prod.yaml': fluxKustomization('./prod', substitute('v1')),
    },
  },
  {
    by: "Flux's postBuild.substituteFrom",
    files: {
      ...base(`${api}:\${apiTag:=v1}`),
      ...twoOverlays(),
      'clusters/staging/apps.yaml': fluxKustomization('./staging', {
        postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'versions' }] },
      }),
      'clusters/staging/versions.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: versions}\ndata: {apiTag: OLD}\n',
      'clusters/prod/versions.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: versions}\ndata: {apiTag: v1}\n',
    },
  },
  {
    by: 'one of two Flux Kustomizations of one folder',
    path: 'clusters/staging.yaml',
    files: {
      ...withVariables,
      'clusters/staging.yaml': fluxKustomization('./base', substitute('OLD')),
      'clusters/prod.yaml': fluxKustomization('./base', substitute('v1')),
    },
  },
  {
    by: 'a tag behind a variable for the registry',
    files: {
      'staging/app.yaml': deploymentText('api', '${registry}/shop/api:OLD'),
      'staging/kustomization.yaml': 'resources: [app.yaml]\n',
      'flux.yaml': fluxKustomization('./staging', { postBuild: { substitute: { registry: 'registry.example.com' } } }),
    },
  },
  {
    by: "an Application's block of values",
    path: 'apps/api.yaml',
    provedBy: 'helm',
    files: {
      ...inFolder('charts/shop', usualChart),
      'apps/api.yaml': application('api', {
        path: 'charts/shop',
        helm: { values: 'replicas: 2\nimage:\n  tag: OLD\n' },
      }),
    },
  },
  {
    by: "an Application's block of values, for a chart elsewhere",
    path: 'apps',
    provedBy: null,
    files: {
      'apps/api.yaml': application('api', {
        chart: 'shop',
        helm: { values: `image:\n  repository: ${api}\n  tag: OLD\n` },
      }),
    },
  },
  {
    by: "an Application's parameter",
    path: 'apps',
    provedBy: 'helm',
    files: {
      ...inFolder('charts/shop', usualChart),
      'apps/api.yaml': application('api', {
        path: 'charts/shop',
        helm: { parameters: [{ name: 'image.tag', value: 'OLD' }] },
      }),
    },
  },
];

test.concurrent.for(settings)(
  'an image that is set by $by is edited there',
  async ({ files, path = 'staging', provedBy = 'kustomize' }) => {
    using folder = folderOf(files);
    const plan = await folder.plan({ path, images: [`${api}:v2`] });
    const expected = Object.entries(files).filter(([, text]) => typeof text === 'string' && text.includes('OLD'));
    expect(plan.files.map((file) => [file.path, String(file.content)])).toEqual(
      expected.map(([name, text]) => [name, text.replace('OLD', 'v2')]),
    );
    expect(plan.moves.map(({ from, to }) => [from, to])).toEqual([[`${api}:OLD`, `${api}:v2`]]);
    expect(plan.provedBy ?? null).toBe(provedBy);
    expect(plan.warnings.map(({ cause }) => cause)).toEqual(provedBy ? [] : [expect.stringMatching(/not proved/)]);
    folder.save(plan);
    expect((await folder.plan({ path, images: [`${api}:v2`] })).files).toEqual([]);
  },
);

describe.concurrent('what is set in a file that prod shares is laid over in staging', () => {
  const flavours = pod('php', { fpm: `${api}:8.2.1-fpm`, cli: `${api}:8.2.1-cli` });
  const resource = (spec: string) => ({
    ...base(),
    'base/app.yaml': `apiVersion: example.com/v1\nkind: App\nmetadata: {name: api}\nspec: ${spec}\n`,
  });
  test.for([
    {
      what: 'a Component',
      files: {
        ...base(),
        ...twoOverlays('components: [../v]\n', 'components: [../v]\n'),
        'v/kustomization.yaml': component(`images: [{name: ${api}, newTag: v1.1}]`),
      },
      has: [`image: ${api}:v2`],
    },
    {
      what: 'a patch of a base in between',
      files: {
        ...releaseBase(),
        ...overlay('prod'),
        'middle/kustomization.yaml': 'resources: [../base]\npatches: [{path: ../patches/v.yaml}]\n',
        'patches/v.yaml': releasePatch({ values: { image: { tag: 'v1' } } }),
        'staging/kustomization.yaml': 'resources: [../middle]\n',
      },
      has: ['tag: v2'],
    },
    {
      what: 'one of two flavours',
      files: { ...base(), 'base/app.yaml': flavours, ...twoOverlays('namePrefix: staging-\n') },
      image: `${api}:8.3.0-fpm`,
      has: [`${api}:8.3.0-fpm`, `${api}:8.2.1-cli`],
    },
    {
      what: "a custom resource's field",
      files: { ...resource(`{applicationImage: "${api}:v1"}`), ...twoOverlays() },
      has: [`applicationImage: ${api}:v2`],
    },
    {
      what: "a field in a custom resource's list",
      files: {
        ...resource(`{steps: [{name: a, image: "busybox:1"}, {name: b, image: "${api}:v1"}]}`),
        ...twoOverlays(),
      },
      has: ['busybox:1', `${api}:v2`],
    },
    {
      what: "a HelmRelease's values",
      files: { ...releaseBase({ values: { image: { tag: 'v1' } } }), ...twoOverlays() },
      has: ['tag: v2'],
    },
    {
      what: "a chart's default",
      files: {
        ...releaseBase(),
        ...twoOverlays('patches: [{path: v.yaml}]\n'),
        'staging/v.yaml': releasePatch({ values: { replicas: 2 } }),
      },
      edited: 'staging/v.yaml',
      has: ['tag: v2', 'replicas: 2'],
    },
  ])('$what', async ({ files, image = `${api}:v2`, has, edited = 'staging/kustomization.yaml' }) => {
    using folder = folderOf(files);
    const prod = await built(folder.root, 'prod');
    const plan = await folder.plan({ path: 'staging', images: [image] });
    expect(plan.files.map(({ path }) => path)).toEqual([edited]);
    folder.save(plan);
    const staging = await built(folder.root, 'staging');
    for (const text of has) expect(staging).toContain(text);
    expect(await built(folder.root, 'prod')).toBe(prod);
    // The next update changes what this one added.
    const next = await folder.plan({
      path: 'staging',
      images: [image.replace(/:(v?)[0-9]/, ':$19')].map((one) => ({ image: one, replaces: image })),
    });
    expect(String(next.files[0].content).split('\n')).toHaveLength(folder.read(edited).split('\n').length);
  });
});

describe.concurrent('a repository with several tags in use', () => {
  const mixed = { fpm: `${api}:8.2.1-fpm`, cli: `${api}:8.2.1-cli`, old: `${api}:7.4.0-cli` };
  const layouts = {
    'a manifest': { 'app.yaml': pod('php', mixed) },
    'a kustomization': { 'app.yaml': pod('php', mixed), 'kustomization.yaml': 'resources: [app.yaml]\n' },
    'a chart': chartOf(mixed, {
      'app.yaml': pod('php', { fpm: '{{ .Values.fpm }}', cli: '{{ .Values.cli }}', old: '{{ .Values.old }}' }),
    }),
  };
  describe.for(Object.entries(layouts))('in %s', ([, files]) => {
    test.for([
      { images: [`${api}:8.3.0-fpm`], moved: { fpm: '8.3.0-fpm' } },
      { images: [`${api}:8.3.0-cli`], moved: { cli: '8.3.0-cli' } },
      { images: [`${api}:8.3.0-fpm`, `${api}:7.4.1-cli`], moved: { fpm: '8.3.0-fpm', old: '7.4.1-cli' } },
      { images: [{ image: `${api}:9.0.0-zts`, replaces: mixed.fpm }], moved: { fpm: '9.0.0-zts' } },
    ])('$images moves only its own line', async ({ images, moved }) => {
      using folder = folderOf(files);
      const plan = await folder.plan({ images });
      expect(Object.fromEntries(plan.moves.map(({ container, to }) => [container, to.split(':')[1]]))).toEqual(moved);
      expect(plan.warnings.map(({ reason }) => reason)).toEqual(['ImageLeftAlone']);
      folder.save(plan);
      expect((await folder.plan({ images })).files).toEqual([]);
    });

    test('a tag of neither flavour is refused', async () => {
      using folder = folderOf(files);
      expect(await problemFrom(folder.plan({ images: [`${api}:8.3.0`] }))).toMatchObject({
        reason: 'TargetConflict',
        fix: expect.stringContaining(`--replaces ${mixed.fpm}`),
      });
    });
  });
});

test('what only describes the image is left alone, and listed', async () => {
  const describing = {
    'rollout.yaml': `apiVersion: landfall.dev/v1alpha1\nkind: ImageRollout\nmetadata: {name: api}\nspec: {images: [{name: api, image: "${api}:v1"}]}\n`,
    'scan.yaml': `apiVersion: image.toolkit.fluxcd.io/v1\nkind: ImageRepository\nmetadata: {name: api}\nspec: {image: ${api}}\n`,
    'service.yaml': `apiVersion: v1\nkind: Service\nmetadata: {name: api, annotations: {example.com/image: "${api}:v1"}}\n`,
    'deploy.jsonnet': `{ image: '${api}:v1' }\n`,
  };
  using folder = folderOf({
    'pod.yaml': pod('api', { app: `${api}:v1` }),
    'README.md': `See ${api}-web:1.`,
    ...describing,
  });
  const plan = await folder.plan({ images: [`${api}:v2`] });
  expect([plan.files.map(({ path }) => path), plan.leftAlone]).toEqual([['pod.yaml'], Object.keys(describing).sort()]);
  expect((await folder.plan({ path: 'rollout.yaml', images: [`${api}:v2`] })).files).toHaveLength(1);
  expect(await problemFrom(folder.plan({ path: 'scan.yaml', images: [`${api}:v2`] }))).toMatchObject({
    cause: expect.stringContaining('in nothing that is known to run it'),
  });
});

test('on a whole tree, every overlay comes to build the image', async () => {
  using folder = folderOf({
    ...base(),
    ...twoOverlays(inline(jsonPatch), `images: [{name: ${api}, newTag: v0}]\n`),
    ...inFolder('charts/shop', { ...usualChart, 'values-prod.yaml': 'image: {tag: v1}\n' }),
  });
  const plan = await folder.plan({ images: [`${api}:v2`] });
  folder.save(plan);
  for (const path of ['base', 'staging', 'prod']) expect(await built(folder.root, path)).toContain(`image: ${api}:v2`);
  expect(folder.read('staging/kustomization.yaml')).not.toContain('images:');
  expect([folder.read('charts/shop/values-prod.yaml'), plan.warnings]).toEqual(['image: {tag: v2}\n', []]);
});

test.concurrent.for([
  { where: 'no file sets it', files: { 'staging/app.yaml': deploymentText('api', `${api}:\${tag}`) } },
  { where: 'nothing that is built sets it', files: { ...base(`${api}:\${tag}`), ...twoOverlays() } },
  {
    where: 'a Secret in the cluster may set it',
    files: {
      ...base(`${api}:\${tag:=v1}`),
      ...twoOverlays(),
      'flux.yaml': fluxKustomization('./staging', { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'v' }] } }),
    },
  },
  {
    where: 'it is in the values of a HelmRelease',
    files: { 'staging/r.yaml': helmRelease({ values: { image: { repository: api, tag: '${tag}' } } }, remoteChart) },
  },
])('a variable stays where $where', async ({ files }) => {
  using folder = folderOf(files);
  expect(await problemFrom(folder.plan({ path: 'staging', images: [`${api}:v2`] }))).toMatchObject({
    reason: 'WriteHasNoEffect',
    cause: expect.stringContaining('variable'),
  });
});

describe.concurrent('in a chart', () => {
  const withSha = `${usual}{{ with .Values.image.sha }}@sha256:{{ . }}{{ end }}`;
  const monitor = (image: string) => ({
    'cr.yaml': `apiVersion: example.com/v1\nkind: Monitor\nmetadata: {name: a}\nspec:\n  image: "${image}"\n  version: {{ .Values.image.tag }}\n`,
  });
  const pinned = `${api}:v2@${digest}`;
  const component = (name: string) =>
    `${api}:{{ .Values.${name}.tag | default .Values.global.tag | default .Chart.AppVersion }}`;
  const components = (values) =>
    chartOf(
      { global: { tag: '' }, api: { tag: '' }, web: { tag: '' }, ...values },
      two(component('api'), component('web')),
    );
  const suffixed = chartOf({ image: { repository: api, tag: '1.0' } }, `${usual}-alpine`);

  test.for([
    {
      what: 'a digest keeps out of a version',
      files: chartOf({ image: { repository: api, tag: 'v1', sha: '' } }, monitor(withSha)),
      image: pinned,
      writes: { 'image.tag': 'v2', 'image.sha': digest.slice(7) },
    },
    {
      what: 'an old bare digest goes with its tag',
      files: chartOf({ image: { repository: api, tag: 'v1', sha: oldDigest.slice(7) } }, withSha),
      writes: { 'image.tag': 'v2', 'image.sha': '' },
    },
    { what: 'components move by the value that they share', files: components({}), writes: { 'global.tag': 'v2' } },
    {
      what: 'they do so for a rollout of one of them too',
      files: components({}),
      target: { kind: 'Deployment', name: 'api' },
      writes: { 'global.tag': 'v2' },
    },
    {
      what: 'one with a value of its own moves as well',
      files: components({ web: { tag: 'v1' } }),
      writes: { 'api.tag': 'v2', 'web.tag': 'v2' },
    },
    {
      what: 'a suffix of the template stays out of the value',
      files: suffixed,
      image: `${api}:1.1-alpine`,
      writes: { 'image.tag': '1.1' },
    },
    {
      what: 'so does a suffix from another value',
      files: chartOf({ version: '1.0', variant: 'alpine' }, `${api}:{{ .Values.version }}-{{ .Values.variant }}`),
      image: `${api}:1.1-alpine`,
      writes: { version: '1.1' },
    },
  ])('$what', async ({ files, image = `${api}:v2`, target, writes }) => {
    using folder = folderOf(files);
    expect(written(await folder.plan({ images: [image], target }))).toEqual(writes);
  });

  test.for([
    {
      files: chartOf({ image: { repository: api, tag: 'v1' } }, monitor(usual)),
      image: pinned,
      cause: /spec\.version .* digest cannot stand/,
      fix: /without its digest/,
      works: `${api}:v2`,
    },
    {
      files: suffixed,
      image: `${api}:1.1`,
      cause: /<image\.tag>-alpine/,
      fix: `Ask for ${api}:1.1-alpine.`,
      works: `${api}:1.1-alpine`,
    },
    {
      files: suffixed,
      image: `${api}:1.1-alpine@${digest}`,
      cause: /digest has no place/,
      fix: /without its digest/,
      works: `${api}:1.1-alpine`,
    },
  ])('$image is refused with a fix that works', async ({ files, image, cause, fix, works }) => {
    using folder = folderOf(files);
    expect(await problemFrom(folder.plan({ images: [image] }))).toMatchObject({
      cause: expect.stringMatching(cause),
      fix: expect.stringMatching(fix),
    });
    expect((await folder.plan({ images: [works] })).provedBy).toBe('helm');
  });
});

test("a policy's pattern keeps its image, which an images entry would change", async () => {
  const policy = `apiVersion: kyverno.io/v1\nkind: Policy\nmetadata: {name: a}\nspec: {pattern: {containers: [{name: any, image: "${api}:v0"}]}}\n`;
  using folder = folderOf({
    ...base(),
    'staging/kustomization.yaml': 'resources: [../base, policy.yaml]\n',
    'staging/policy.yaml': policy,
  });
  folder.save(await folder.plan({ path: 'staging', images: [`${api}:v2`] }));
  expect((await built(folder.root, 'staging')).match(/api:v[0-9]/g).sort()).toEqual(['api:v0', 'api:v2']);
});
