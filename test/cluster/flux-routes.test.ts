import { beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { filesPlanner } from '../../src/adapters/writers/git/files-planner.ts';
import { checkReachesTarget, planRoute } from '../../src/render/flux/route-plan.ts';
import { api, deploymentText, folderOf, inFolder, problemFrom } from '../support/files.ts';
import {
  base,
  fluxKustomization,
  helmRelease,
  releaseBase,
  remoteChart,
  twoOverlays,
} from '../support/repositories.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

const images = [{ image: `${api}:v2` }];
const apps = { kind: 'Kustomization', name: 'apps', namespace: 'flux-system' };
const release = { kind: 'HelmRelease', name: 'api', namespace: 'prod' };
const live = (text: string, readsRepository = true) => ({ object: parse(text), readsRepository });
const source = (branch: string, name = 'own') =>
  `apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: ${name}, namespace: flux-system}\nspec: {ref: {branch: ${branch}}}\n`;
const root = (name: string, spec = {}) => fluxKustomization(`./clusters/${name}`, spec, 'flux-system');
const cluster = (name: string, path: string, spec = {}, branch = 'main') =>
  inFolder(`clusters/${name}`, {
    'apps.yaml': fluxKustomization(`./${path}`, spec),
    'flux-system/kustomization.yaml': 'resources: [sync.yaml]\n',
    'flux-system/sync.yaml': `${source(branch)}---\n${root(name)}`,
  });
const configMap = (name: string, namespace: string, data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data,
});
const variables = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }] } };
const overlays = { ...base(), ...twoOverlays() };
const both = { ...cluster('a', 'prod'), ...cluster('b', 'staging') };
const ownChart = [{ object: { kind: 'GitRepository', metadata: { name: 'own' } }, isRepository: true }];
const chartIn = (reconcileStrategy: string) => ({
  ...{ chart: './charts/shop', reconcileStrategy, valuesFiles: ['./charts/shop/values.yaml', './prod/values.yaml'] },
  sourceRef: { kind: 'GitRepository', name: 'own' },
});
const withValuesFile = (strategy: string) => ({
  ...{ ...releaseBase(), ...cluster('a', 'prod'), 'prod/values.yaml': 'image:\n  tag: v1\n' },
  'prod/kustomization.yaml': 'namespace: prod\nresources: [release.yaml]\n',
  'prod/release.yaml': helmRelease({}, chartIn(strategy)),
});

/** The cluster is `a`, and has what its files declare. */
function requestFor(files, { target = apps, ...route } = {}) {
  const kustomizations = [live(root('a')), live(files['clusters/a/apps.yaml'])];
  return { images, target: { ...target, branch: 'main' }, route: { kustomizations, references: [], ...route } };
}

const fromValues = { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] };
const values = configMap('values', 'prod', { 'values.yaml': 'image:\n  tag: v1\n' });

test.concurrent.for([
  ['clusters whose deployers have the same names', { ...overlays, ...both }, {}, 'prod/kustomization.yaml'],
  [
    'a path that only a patch of the cluster gives its Kustomization',
    {
      ...overlays,
      ...cluster('a', 'staging'),
      'clusters/a/kustomization.yaml': `resources: [apps.yaml]\npatches:\n- target: {name: apps}\n  patch: '[{"op": "replace", "path": "/spec/path", "value": "./prod"}]'\n`,
    },
    {},
    'prod/kustomization.yaml',
  ],
  [
    'one folder that two Kustomizations apply to different namespaces',
    {
      ...base(),
      ...cluster('a', 'base', { targetNamespace: 'prod' }),
      ...cluster('b', 'base', { targetNamespace: 'staging' }),
    },
    {},
    'clusters/a/apps.yaml',
  ],
  [
    'the same, where the other follows another branch',
    {
      ...base(),
      ...cluster('a', 'base', { targetNamespace: 'prod' }),
      ...cluster('b', 'base', { targetNamespace: 'staging' }, 'next'),
    },
    {},
    'base/kustomization.yaml',
  ],
  [
    "an entry in the Kustomization's own spec",
    { ...overlays, ...both, ...cluster('a', 'prod', { images: [{ name: api, newTag: 'v1.5' }] }) },
    {},
    'clusters/a/apps.yaml',
  ],
  [
    "a variable in the cluster's own ConfigMap",
    {
      ...{
        ...base(`${api}:\${tag}`),
        ...twoOverlays(),
        ...cluster('a', 'prod', variables),
        ...cluster('b', 'staging', variables),
      },
      'clusters/a/variables.yaml': configMap('variables', 'flux-system', { tag: 'v1' }),
      'clusters/b/variables.yaml': configMap('variables', 'flux-system', { tag: 'v1' }),
    },
    { references: [{ object: configMap('variables', 'flux-system', { tag: 'v1' }), folder: './clusters/a' }] },
    'clusters/a/variables.yaml',
  ],
  [
    'a release in a base',
    { ...releaseBase(), ...twoOverlays(), ...both },
    { target: release },
    'prod/kustomization.yaml',
  ],
  [
    'values that another Kustomization applies',
    {
      ...{ ...releaseBase(fromValues), ...twoOverlays(), ...cluster('a', 'prod') },
      ...{ 'settings/a/values.yaml': values, 'settings/b/values.yaml': values },
    },
    { target: release, references: [{ object: values, folder: './settings/a' }] },
    'settings/a/values.yaml',
  ],
  [
    'values that are in no repository',
    { ...releaseBase(fromValues), ...twoOverlays(), ...cluster('a', 'prod'), 'settings/b/values.yaml': values },
    { target: release, references: [{ object: values }] },
    'prod/kustomization.yaml',
  ],
  [
    'a chart that is built for each commit',
    withValuesFile('Revision'),
    { target: release, references: ownChart },
    'prod/values.yaml',
  ],
  [
    'a chart that is built for each version',
    withValuesFile('ChartVersion'),
    { target: release, references: ownChart },
    'prod/release.yaml',
  ],
])('the edit is in the right file, with %s', async ([, files, given, file]) => {
  using folder = folderOf(files);
  const request = requestFor(files, given);
  const plan = await planRoute(folder.tree(), request, {});
  expect([plan.files.map(({ path }) => path), plan.warnings]).toEqual([[file], []]);
  folder.save(plan);
  expect((await planRoute(folder.tree(), request, {})).files).toEqual([]);
});

test.concurrent('a twin in another cluster moves along, and is named', async () => {
  const files = { ...overlays, ...cluster('a', 'prod'), ...cluster('b', 'prod') };
  using folder = folderOf(files);
  const { files: edited, warnings } = await planRoute(folder.tree(), requestFor(files), {});
  expect([edited[0].path, warnings]).toMatchObject([
    'prod/kustomization.yaml',
    [{ cause: expect.stringContaining('clusters/b/apps.yaml') }],
  ]);
});

test.concurrent('another user of the image is not taken for a release whose chart cannot be rendered', async () => {
  const files = {
    ...{
      ...releaseBase({}, remoteChart),
      ...cluster('a', 'prod'),
      'prod/other.yaml': deploymentText('other', `${api}:v1`),
    },
    'prod/kustomization.yaml': 'namespace: prod\nresources: [../base, other.yaml]\n',
  };
  using folder = folderOf(files);
  const problem = await problemFrom(planRoute(folder.tree(), requestFor(files, { target: release }), {}));
  expect(problem).toMatchObject({ reason: 'ImageNotInTarget', cause: expect.stringContaining('Deployment other') });
});

test.concurrent('with a lent login, the path is the one in the files and never the live one', async () => {
  const files = { ...overlays, ...both };
  using folder = folderOf(files);
  const plan = (inner: string) =>
    planRoute(folder.tree(), requestFor(files, { isLent: true, kustomizations: [live(root('a')), live(inner)] }), {});
  expect((await plan(fluxKustomization('./staging'))).files[0].path).toBe('prod/kustomization.yaml');
  const repointed = fluxKustomization('./prod', { sourceRef: { kind: 'GitRepository', name: 'lent' } });
  for (const inner of [fluxKustomization('./staging', {}, 'undeclared'), repointed])
    expect((await problemFrom(plan(inner))).reason).toBe('GitDenied');
});

test.concurrent("an edit of another cluster's files is refused, though its names are the same", async () => {
  const files = { ...base(), ...cluster('a', 'blue'), ...cluster('b', 'green') };
  const overlay = 'resources: [../base]\n';
  using folder = folderOf({ ...files, 'blue/kustomization.yaml': overlay, 'green/kustomization.yaml': overlay });
  const check = async (path: string) =>
    checkReachesTarget(folder.tree(), await folder.plan({ images, path }), requestFor(files), {});
  await expect(check('blue')).resolves.toBeUndefined();
  expect(await problemFrom(check('green'))).toMatchObject({
    reason: 'WriteHasNoEffect',
    cause: expect.stringContaining('from blue'),
  });
});

test.concurrent('a release for another cluster moves only where it is the target', async () => {
  const files = { ...releaseBase({ kubeConfig: { secretRef: { name: 'spoke' } } }), ...twoOverlays(), ...both };
  using folder = folderOf(files);
  const plan = (target) => planRoute(folder.tree(), requestFor(files, { target }), {});
  expect((await plan(release)).files).toHaveLength(1);
  expect((await problemFrom(plan(apps))).cause).toContain('deploys to another cluster');
});

const inNamespace = (name: string, namespace: string) =>
  deploymentText(name, `${api}:\${tag}`).replace('metadata:', `metadata:\n  namespace: ${namespace}`);

test.concurrent("a lent login moves no image in another tenant's namespace", async () => {
  const apps = fluxKustomization('./apps', { postBuild: { substitute: { tag: 'v1' } } });
  using folder = folderOf({
    'root/apps.yaml': apps,
    'apps/api.yaml': inNamespace('api', 'shop'),
    'apps/pay.yaml': inNamespace('pay', 'bank'),
  });
  const kustomizations = [fluxKustomization('./root', {}, 'root'), apps].map((text) => ({
    object: parse(text),
    readsRepository: true,
  }));
  const target = { kind: 'Deployment', name: 'api', namespace: 'shop' };
  const moves = [{ spec: {}, source: { id: 'app' }, from: `${api}:v1`, to: `${api}:v2` }];
  const plan = (isLent: boolean) =>
    filesPlanner({ path: '.', target }, {}, { route: { kustomizations, references: [], isLent }, context: {} }).plan(
      folder.tree(),
      moves,
      'main',
    );
  expect((await plan(false)).unasked).toMatchObject([{ name: 'pay' }]);
  expect(await problemFrom(plan(true))).toMatchObject({
    reason: 'OtherEnvironmentMoves',
    cause: expect.stringContaining('namespace bank'),
  });
});

test.concurrent('a lent login edits no release of another namespace whose chart cannot be rendered', async () => {
  const release = {
    apiVersion: 'helm.toolkit.fluxcd.io/v2',
    kind: 'HelmRelease',
    metadata: { name: 'api', namespace: 'flux-system' },
    spec: {
      targetNamespace: 'shop',
      chart: { spec: { chart: 'api', sourceRef: { kind: 'HelmRepository', name: 'unknown' } } },
      values: { image: { repository: api, tag: 'v1' } },
    },
  };
  const apps = fluxKustomization('./apps');
  using folder = folderOf({ 'root/apps.yaml': apps, 'apps/api.yaml': stringify(release) });
  const kustomizations = [fluxKustomization('./root', {}, 'root'), apps].map((text) => ({
    object: parse(text),
    readsRepository: true,
  }));
  const target = {
    kind: 'Deployment',
    name: 'api',
    namespace: 'shop',
    deployers: [{ kind: 'HelmRelease', ...release.metadata }],
  };
  const planner = filesPlanner(
    { path: '.', target },
    {},
    { route: { kustomizations, references: [], isLent: true }, context: {} },
  );
  const move = { spec: {}, source: { id: 'app' }, from: `${api}:v1`, to: `${api}:v2` };
  expect((await problemFrom(planner.plan(folder.tree(), [move], 'main'))).reason).toBe('RenderUnavailable');
});

test.concurrent("another cluster that gathers the same Kustomization's file is named", async () => {
  const gathering = (name: string) => ({
    [`clusters/${name}/kustomization.yaml`]: 'resources: [sync.yaml, ../../shared]\n',
    [`clusters/${name}/sync.yaml`]: root(name),
  });
  const shared = {
    'shared/kustomization.yaml': 'resources: [apps.yaml]\n',
    'shared/apps.yaml': fluxKustomization('./prod'),
  };
  using folder = folderOf({ ...overlays, ...shared, ...gathering('a'), ...gathering('b') });
  const { warnings } = await planRoute(
    folder.tree(),
    requestFor({ 'clusters/a/apps.yaml': shared['shared/apps.yaml'] }),
    {},
  );
  expect(warnings).toMatchObject([{ reason: 'AlsoChanges', cause: expect.stringContaining('clusters/b/sync.yaml') }]);
});

test.concurrent('a value that a Secret sets by its targetPath is not written', async () => {
  const valuesFrom = [{ kind: 'Secret', name: 'version', targetPath: 'image.tag' }];
  const files = { ...releaseBase({ valuesFrom }), ...cluster('a', 'base') };
  using folder = folderOf(files);
  const problem = await problemFrom(planRoute(folder.tree(), requestFor(files), {}));
  expect(problem).toMatchObject({ reason: 'WriteHasNoEffect', cause: expect.stringContaining('Secret version') });
});
