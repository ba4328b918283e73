import { beforeAll, expect, test } from 'vitest';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { shared, two } from '../support/chart-shapes.ts';
import { runCli } from '../support/cli.ts';
import { api, chartOf, deploymentText, folderOf, inFolder, problemFrom, web } from '../support/files.ts';
import {
  application,
  base,
  fluxKustomization,
  imagePatch,
  overlay,
  releaseBase,
  twoOverlays,
  usualChart,
} from '../support/repositories.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

const images = [`${api}:v2`];
const target = { kind: 'Deployment', name: 'api', namespace: 'staging' };
const overlays = { ...base(), ...twoOverlays() };
const sameNamespace = {
  ...base(),
  ...inFolder('blue', { 'kustomization.yaml': 'resources: [../base]\n' }),
  ...inFolder('green', { 'kustomization.yaml': 'resources: [../base]\n' }),
};
const chart = inFolder('shop', {
  ...usualChart,
  'values-prod.yaml': 'replicas: 3\n',
  'values-staging.yaml': 'replicas: 1\n',
});
const inFlux = (name: string) => ({ ...target, deployers: [{ kind: 'Kustomization', name }] });
const withVariable = { ...base(`${api}:\${tag}`), ...twoOverlays() };
const fromVariables = { substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }] };
const cluster = (name: string, postBuild) =>
  inFolder(`clusters/${name}`, {
    'apps.yaml': fluxKustomization(`./${name}`, { postBuild }),
    'variables.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: variables}\ndata: {tag: v1}\n',
    'flux-system/kustomization.yaml': 'resources: [sync.yaml]\n',
    'flux-system/sync.yaml': fluxKustomization(`./clusters/${name}`, {}, 'flux-system'),
  });
const onStaging = {
  ...base(),
  'staging/kustomization.yaml': 'resources: [../base]\n',
  'prod/kustomization.yaml': 'resources: [../staging]\n',
};
const inArgoCd = (name: string) => ({ ...target, deployers: [{ kind: 'Application', name }] });
const pinned = `images: [{name: ${api}, newTag: v1.5}]\n`;
const listOfBoth = {
  'cluster/kustomization.yaml': 'resources: [../staging, ../prod]\n',
  'flux.yaml': fluxKustomization('./cluster'),
};
const twoClusters = {
  'clusters/a/apps.yaml': fluxKustomization('./blue'),
  'clusters/b/apps.yaml': fluxKustomization('./green'),
};
const patched = {
  patches: [{ patch: 'kind: Deployment\napiVersion: apps/v1\nmetadata: {name: api}\nspec: {replicas: 3}' }],
};

test.concurrent.for([
  { when: 'no path is named, and one overlay has its namespace', files: overlays, edits: 'staging/kustomization.yaml' },
  {
    when: 'no path is named, and its labels name its deployer',
    files: {
      ...sameNamespace,
      'a.yaml': fluxKustomization('./blue', {}, 'blue'),
      'b.yaml': fluxKustomization('./green', {}, 'green'),
    },
    target: inFlux('green'),
    edits: 'green/kustomization.yaml',
  },
  {
    when: 'no path is named, and a HelmRelease makes it',
    files: { ...releaseBase(), ...twoOverlays() },
    edits: 'staging/kustomization.yaml',
  },
  {
    when: 'no path is named, and plain manifests have namespaces',
    files: Object.fromEntries(
      ['prod', 'staging'].map((name) => [
        `${name}/app.yaml`,
        deploymentText('api', `${api}:v1`).replace('name: api\n', `name: api\n  namespace: ${name}\n`),
      ]),
    ),
    edits: 'staging/app.yaml',
  },
  {
    when: "a cluster's list gathers its overlay",
    files: {
      ...overlays,
      'cluster/kustomization.yaml': 'resources: [../staging]\n',
      'flux.yaml': fluxKustomization('./cluster'),
    },
    path: 'staging',
    edits: 'staging/kustomization.yaml',
  },
  {
    when: 'it is such a list that is found',
    files: { ...overlays, 'clusters/a/kustomization.yaml': 'namespace: staging\nresources: [../../staging]\n' },
    edits: 'staging/kustomization.yaml',
  },
  {
    when: "the root's kustomization lists every overlay",
    files: { ...overlays, 'kustomization.yaml': 'resources: [staging, prod]\n' },
    edits: 'staging/kustomization.yaml',
  },
  {
    when: 'the list and its overlays use the old bases key',
    files: {
      ...base(),
      'staging/kustomization.yaml': 'namespace: staging\nbases: [../base]\n',
      'prod/kustomization.yaml': 'namespace: prod\nbases: [../base]\n',
      'kustomization.yaml': 'bases: [staging, prod]\n',
    },
    edits: 'staging/kustomization.yaml',
  },
  {
    when: "an Application reads its values file, and the chart has another's too",
    files: {
      ...chart,
      'apps.yaml': application('staging', { path: 'shop', helm: { valueFiles: ['values-staging.yaml'] } }),
      'prod.yaml': application('prod', { path: 'shop', helm: { valueFiles: ['values-prod.yaml'] } }),
    },
    edits: 'shop/values-staging.yaml',
  },
  {
    when: 'two Applications deploy one kustomization',
    files: {
      ...base(),
      'staging.yaml': application('staging', { path: 'base' }),
      'prod.yaml': application('prod', { path: 'base' }),
    },
    edits: 'staging.yaml',
  },
  {
    when: 'its variable has only a default',
    files: { ...base(`${api}:\${tag:=v1}`), ...twoOverlays(), ...cluster('staging', { substitute: { region: 'eu' } }) },
    path: 'staging',
    edits: 'clusters/staging/apps.yaml',
  },
  {
    when: 'both overlays share a Component in a hidden folder',
    files: inFolder('.k8s', {
      ...base(),
      ...twoOverlays('components: [../v]\n', 'components: [../v]\n'),
      'v/kustomization.yaml': `apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nimages: [{name: ${api}, newTag: v1.1}]`,
    }),
    path: '.k8s/staging',
    edits: '.k8s/staging/kustomization.yaml',
  },
  {
    when: "a variable is set beside Flux's own Kustomization",
    files: {
      ...withVariable,
      ...cluster('staging', { substitute: { tag: 'v1' } }),
      ...cluster('prod', { substitute: { tag: 'v1' } }),
    },
    path: 'staging',
    edits: 'clusters/staging/apps.yaml',
  },
  {
    when: 'each cluster has a ConfigMap of variables with the same name',
    files: { ...withVariable, ...cluster('staging', fromVariables), ...cluster('prod', fromVariables) },
    path: 'staging',
    edits: 'clusters/staging/variables.yaml',
  },
  {
    when: 'the other overlay has a version of its own',
    files: { ...base(), ...twoOverlays('', `images: [{name: ${api}, newTag: v1}]\n`) },
    path: 'staging',
    file: '/base/app.yaml',
    edits: 'base/app.yaml',
  },
  {
    when: 'two Flux Kustomizations differ on one folder',
    files: {
      ...base(),
      'a.yaml': fluxKustomization('./base', patched, 'blue'),
      'b.yaml': fluxKustomization('./base', {}, 'green'),
    },
    path: 'base',
    target: inFlux('blue'),
    edits: 'a.yaml',
  },
  {
    when: 'its own values file is named',
    files: {
      ...chart,
      'apps.yaml': application('staging', { path: 'shop', helm: { valueFiles: ['values-staging.yaml'] } }),
    },
    path: 'shop',
    helm: { valuesFiles: ['values-staging.yaml'] },
    edits: 'shop/values-staging.yaml',
  },
  {
    when: 'another Application reads another branch',
    files: {
      ...base(),
      'staging.yaml': application('staging', { path: 'base', targetRevision: 'main' }),
      'prod.yaml': application('prod', { path: 'base', targetRevision: 'release-1.0' }),
    },
    path: 'base',
    target: { ...inArgoCd('staging'), branch: 'main' },
    edits: 'base/kustomization.yaml',
  },
  {
    when: 'an Application above it reads no subfolders',
    files: {
      'apps/staging/app.yaml': deploymentText('api', `${api}:v1`),
      'apps/staging.yaml': application('staging', { path: 'apps/staging' }),
      'root.yaml': application('root', { path: 'apps' }, 'argocd'),
    },
    path: 'apps/staging',
    target: inArgoCd('staging'),
    edits: 'apps/staging/app.yaml',
  },
  {
    when: 'its folder holds only a values file with a tag',
    files: {
      ...inFolder('shop', usualChart),
      'envs/staging/values.yaml': 'image: {tag: v1}\n',
      'staging.yaml': application('staging', { path: 'shop', helm: { valueFiles: ['/envs/staging/values.yaml'] } }),
    },
    path: 'envs/staging',
    edits: 'envs/staging/values.yaml',
  },
  {
    when: 'a chart of Applications passes the tag on',
    files: {
      ...inFolder('shop', usualChart),
      'apps/Chart.yaml': 'apiVersion: v2\nname: apps\nversion: 1.0.0\n',
      'apps/values-staging.yaml': 'apiTag: v1\n',
      'apps/templates/api.yaml': application('staging', {
        path: 'shop',
        helm: { parameters: [{ name: 'image.tag', value: '{{ .Values.apiTag }}' }] },
      }),
      'root.yaml': application('root', { path: 'apps', helm: { valueFiles: ['values-staging.yaml'] } }, 'argocd'),
    },
    target: inArgoCd('staging'),
    edits: 'apps/values-staging.yaml',
  },
  {
    when: 'Flux, from another repository, moves it into its namespace',
    files: overlays,
    path: 'prod',
    target: { ...inFlux('apps'), hasNamespaceFromDeployer: true },
    edits: 'prod/kustomization.yaml',
  },
  {
    when: "an overlay patches its deployer's path",
    files: {
      ...sameNamespace,
      'tenants/base/api.yaml': fluxKustomization('./blue'),
      'tenants/base/kustomization.yaml': 'resources: [api.yaml]\n',
      'tenants/blue/kustomization.yaml': 'resources: [../base]\n',
      'tenants/green/kustomization.yaml': `resources: [../base]\npatches: [{target: {kind: Kustomization}, patch: '- {op: add, path: /spec/path, value: ./green}'}]\n`,
    },
    path: 'green',
    target: inFlux('apps'),
    edits: 'green/kustomization.yaml',
  },
  {
    when: "its Application's namespace is only a default",
    files: { ...overlays, 'staging.yaml': application('staging', { path: 'staging' }, 'default') },
    path: 'staging',
    target: inArgoCd('staging'),
    edits: 'staging/kustomization.yaml',
  },
  {
    when: 'the path is a list that holds its Flux Kustomization',
    files: {
      ...inFolder('list', {
        'kustomization.yaml': 'namespace: staging\nresources: [api.yaml]\n',
        'api.yaml': fluxKustomization('./base'),
      }),
      ...base(),
      'root.yaml': fluxKustomization('./list', {}, 'root'),
    },
    target: inFlux('apps'),
    path: 'list',
    edits: 'base/app.yaml',
  },
  {
    when: 'its HelmRelease lies in another namespace',
    files: {
      ...releaseBase({ targetNamespace: 'staging', values: { image: { repository: api, tag: 'v1' } } }),
      'base/kustomization.yaml': 'namespace: flux-system\nresources: [release.yaml]\n',
      'flux.yaml': fluxKustomization('./base'),
    },
    target: { ...target, deployers: [{ kind: 'HelmRelease', name: 'api' }] },
    edits: 'base/release.yaml',
  },
  {
    when: 'no path is named, and Flux reaches it through a list of Kustomizations',
    files: {
      ...releaseBase({ values: { image: { repository: api, tag: 'v1' } } }),
      'list/kustomization.yaml': 'namespace: staging\nresources: [api.yaml]\ncommonAnnotations: {team: shop}\n',
      'list/api.yaml': fluxKustomization('./base', { targetNamespace: 'staging' }),
      'root.yaml': fluxKustomization('./list', { postBuild: { substitute: { region: 'eu' } } }, 'root'),
    },
    target: { ...target, deployers: [{ kind: 'HelmRelease', name: 'api' }] },
    edits: 'base/release.yaml',
  },
])('a rollout edits its own environment when $when', async ({ when: _when, files, edits, ...request }) => {
  using folder = folderOf(files);
  const plan = await folder.plan({ images, target, ...request });
  expect([plan.files.map(({ path }) => path), plan.warnings]).toEqual([[edits], []]);
  expect(plan.moves).toMatchObject([{ to: images[0] }]);
});

test.concurrent.for([
  { when: 'the path is the base', files: overlays, path: 'base', names: 'prod' },
  { when: 'the file is the base', files: overlays, path: 'staging', file: '/base/app.yaml', names: 'prod' },
  { when: 'the path is a manifest of the base', files: overlays, path: 'base/app.yaml', names: 'prod' },
  {
    when: 'the file is a shared patch',
    files: {
      ...base(),
      ...twoOverlays('patches: [{path: ../v.yaml}]\n', 'patches: [{path: ../v.yaml}]\n'),
      'v.yaml': imagePatch(`${api}:v1.1`),
    },
    path: 'staging',
    file: '/v.yaml',
    names: 'prod',
  },
  {
    when: 'prod builds on staging',
    files: {
      ...base(),
      ...overlay('staging'),
      'prod/kustomization.yaml': 'namespace: prod\nresources: [../staging]\n',
    },
    path: 'staging',
    names: 'prod',
  },
  { when: 'prod builds on staging, and neither has a namespace', files: onStaging, path: 'staging', names: 'prod' },
  {
    when: 'no path is named, and prod builds on staging',
    files: {
      ...base(),
      ...overlay('staging'),
      'prod/kustomization.yaml': 'namespace: prod\nresources: [../staging]\n',
    },
    names: 'prod',
  },
  {
    when: 'the base is reached through a link',
    files: {
      ...overlays,
      'prod/kustomization.yaml': 'namespace: prod\nresources: [shared]\n',
      'prod/shared': { link: '../base' },
    },
    path: 'base',
    names: 'prod',
  },
  {
    when: 'the other cannot be built',
    files: { ...base(), ...twoOverlays('', '- gone.yaml\npatches: []\n') },
    path: 'base',
    names: 'prod',
  },
  {
    when: "the edit is of a chart's defaults",
    files: { ...chart, 'shop/values-staging.yaml': 'image: {tag: v1}\n' },
    path: 'shop',
    names: 'shop/values-prod.yaml',
  },
  {
    when: 'two Applications read one values file',
    files: {
      ...chart,
      'apps/prod.yaml': application('prod', {
        path: 'shop',
        helm: { valueFiles: ['values-staging.yaml', 'values-prod.yaml'] },
      }),
    },
    path: 'shop',
    helm: { valuesFiles: ['values-staging.yaml'] },
    names: 'apps/prod.yaml',
  },
  {
    when: 'one list holds both overlays',
    files: { ...overlays, ...listOfBoth },
    path: 'base',
    target: inFlux('apps'),
    names: 'prod',
  },
  {
    when: 'one list holds both, and prod builds on staging',
    files: { ...overlays, ...listOfBoth, 'prod/kustomization.yaml': 'namespace: prod\nresources: [../staging]\n' },
    path: 'staging',
    target: inFlux('apps'),
    names: 'prod',
  },
  {
    when: 'an overlay moves, and the one on top of it has its own version',
    files: { ...overlays, 'standby/kustomization.yaml': `namespace: standby\nresources: [../prod]\n${pinned}` },
    path: 'base',
    names: 'prod',
  },
  {
    when: 'two clusters have deployers of one name, and one has its own version',
    files: { ...sameNamespace, ...twoClusters, 'blue/kustomization.yaml': `resources: [../base]\n${pinned}` },
    path: 'base',
    target: inFlux('apps'),
    names: 'clusters/b/apps.yaml',
  },
  {
    when: 'Flux deploys prod from staging, and has not labelled the target',
    files: { ...onStaging, 'flux.yaml': fluxKustomization('./prod') },
    path: 'staging',
    names: 'flux.yaml',
  },
  {
    when: "another's values file is a link to its own",
    files: { ...chart, 'shop/values-prod.yaml': { link: 'values-staging.yaml' } },
    path: 'shop',
    helm: { valuesFiles: ['values-staging.yaml'] },
    names: 'shop/values-prod.yaml',
  },
  {
    when: "a values file's name only starts like an example's",
    files: inFolder('shop', { ...usualChart, 'values-sampler.yaml': 'replicas: 3\n', 'values-sample.yaml': '{}' }),
    path: 'shop',
    names: 'shop/values-sampler.yaml',
  },
])(
  'a rollout is refused, until it shares with $names, when $when',
  async ({ when: _when, files, names, ...request }) => {
    using folder = folderOf(files);
    const problem = await problemFrom(folder.plan({ images, target, ...request }));
    expect(problem).toMatchObject({ reason: 'OtherEnvironmentMoves', cause: expect.stringContaining(names) });
    const sharedWith = /--git-shared-with (\S+),/.exec(problem.fix)[1].split(',');
    expect(sharedWith).toEqual([names]);
    const { warnings } = await folder.plan({
      images,
      ...request,
      target: { ...(request.target ?? target), sharedWith },
    });
    expect(warnings).toMatchObject([{ reason: 'AlsoChanges', cause: expect.stringContaining(names) }]);
  },
);

test("an overlay's folder names it in sharedWith, whatever deploys it", async () => {
  using folder = folderOf({ ...onStaging, 'flux.yaml': fluxKustomization('./prod') });
  const { warnings } = await folder.plan({ path: 'staging', images, target: { ...target, sharedWith: ['prod'] } });
  expect(warnings).toMatchObject([{ reason: 'AlsoChanges' }]);
});

test('deployers that the labels cannot tell apart are all listed', async () => {
  const same = fluxKustomization('./base');
  using folder = folderOf({ ...base(), 'clusters/a/apps.yaml': same, 'clusters/b/apps.yaml': same });
  const { warnings } = await folder.plan({ path: 'base', images, target: inFlux('apps') });
  expect(warnings[0].cause).toMatch(/clusters\/a.*clusters\/b/);
});

test("an edit of a chart's defaults that every values file overrides has a warning", async () => {
  using folder = folderOf(inFolder('shop', { ...usualChart, 'values-prod.yaml': 'image: {tag: v1}\n' }));
  const { warnings } = await folder.plan({ path: 'shop', images, target });
  expect(warnings).toMatchObject([{ cause: expect.stringContaining('shop/values-prod.yaml overrides the image') }]);
});

test('with no path, two overlays that could each be its own are refused', async () => {
  using folder = folderOf(sameNamespace);
  expect((await problemFrom(folder.plan({ images, target }))).cause).toMatch(
    /in (blue and green|green and blue), and nothing says/,
  );
});

test('set-image on a base lists the environments that follow it', async () => {
  using folder = folderOf(overlays);
  const { code, stderr } = await runCli(['set-image', 'base', ...images, '--dry-run'], { cwd: folder.root });
  expect(code).toBe(0);
  for (const name of ['prod', 'staging']) expect(stderr).toContain(`container app, in ${name}: ${api}:v1 -> ${api}:v2`);
});

test('set-image moves no image that was not named, and its fix names them', async () => {
  using folder = folderOf(shared);
  const before = folder.read('values.yaml');
  const { code, json } = await runCli(['set-image', '.', ...images, '-o', 'json'], { cwd: folder.root });
  expect([code, json.reason, folder.read('values.yaml')]).toEqual([1, 'TargetConflict', before]);
  const fixed = await runCli([...json.fix.split('landfall ')[1].split(' '), '-o', 'json'], { cwd: folder.root });
  expect(fixed.json.moves.map(({ to }) => to)).toEqual([`${api}:v2`, `${web}:v2`]);
});

test("a deployer that the target's labels do not name is another environment", async () => {
  using folder = folderOf({ ...onStaging, 'flux.yaml': fluxKustomization('./prod', {}, 'prod') });
  const problem = await problemFrom(folder.plan({ path: 'staging', images, target: inFlux('staging') }));
  expect(problem).toMatchObject({
    reason: 'OtherEnvironmentMoves',
    cause: expect.stringContaining('Kustomization prod'),
  });
});

test('an edit that the deployer above it hides is refused, and set-image warns of it', async () => {
  const pinning = fluxKustomization('./staging', { images: [{ name: api, newTag: 'v1' }] });
  using folder = folderOf({ ...base(), ...overlay('staging'), 'flux.yaml': pinning });
  const hidden = { cause: expect.stringContaining('Kustomization apps in flux.yaml overrides the image') };
  expect(await problemFrom(folder.plan({ path: 'base', images, target: inFlux('apps') }))).toMatchObject(hidden);
  expect((await folder.plan({ path: 'staging', images })).warnings).toMatchObject([hidden]);
  const fixed = await folder.plan({ path: 'flux.yaml', images, target: inFlux('apps') });
  expect(fixed.edits).toEqual([{ file: 'flux.yaml', path: 'spec.images[0].newTag', from: 'v1', to: 'v2' }]);
});

test('a neighbour on a version of its own is not put on that of the image', async () => {
  using folder = folderOf(
    chartOf({ tag: '' }, two(`${api}:{{ .Values.tag | default \`v1\` }}`, `${web}:{{ .Values.tag | default \`v0\` }}`)),
  );
  expect(await problemFrom(folder.plan({ images, target }))).toMatchObject({
    cause: expect.stringContaining('web:v0, and the edit would put it on'),
  });
});

test.concurrent.for([
  {
    when: "the path is another namespace's overlay",
    files: overlays,
    path: 'prod',
    cause: /in namespace prod, not staging/,
  },
  {
    when: 'no overlay has its namespace',
    files: { ...base(), ...overlay('prod') },
    cause: /runs the image in namespace staging/,
  },
  { when: 'either of two overlays, one on the other, could be its own', files: onStaging, cause: /nothing says which/ },
  {
    when: 'a values file is named from the root',
    files: chart,
    path: 'shop',
    helm: { valuesFiles: ['shop/values-staging.yaml'] },
    cause: /There is no shop\/shop/,
  },
  {
    when: "the path is another namespace's overlay, and Flux has labelled the target",
    files: overlays,
    path: 'prod',
    target: inFlux('apps'),
    cause: /in namespace prod, not staging/,
  },
  {
    when: 'its own deployer reads another path',
    files: { ...sameNamespace, 'blue.yaml': application('staging', { path: 'blue' }) },
    path: 'green',
    target: inArgoCd('staging'),
    cause: /from blue, which does not read green/,
  },
  {
    when: 'the path yields an object of another name',
    files: { ...base(), 'eu/kustomization.yaml': 'namePrefix: eu-\nresources: [../base]\n' },
    path: 'eu',
    target: { ...target, name: 'us-api' },
    cause: /is for Deployment eu-api, not us-api/,
  },
  {
    when: 'no path is named, and no overlay yields its name',
    files: { ...base(), 'eu/kustomization.yaml': 'namePrefix: eu-\nresources: [../base]\n' },
    cause: /as Deployment api/,
  },
  {
    when: 'the path is the base, and its overlay has its own version',
    files: { ...base(), ...twoOverlays(pinned, pinned) },
    path: 'base',
    cause: /^staging overrides the image/,
  },
  {
    when: 'no path is named, and values files lie apart from the chart',
    files: { ...inFolder('shop', usualChart), 'envs/staging/values.yaml': 'image: {tag: v1}\n' },
    cause: /envs.staging.values.yaml may give it other values/,
  },
  {
    when: 'two folders of manifests under the path hold the target',
    files: Object.fromEntries(['a', 'b'].map((name) => [`k8s/${name}/app.yaml`, deploymentText('api', `${api}:v1`)])),
    path: 'k8s',
    cause: /in k8s.a and k8s.b, and nothing says/,
  },
  {
    when: 'no path is named, and an overlay cannot be built',
    files: { ...overlays, 'draft/kustomization.yaml': 'resources: [../base, gone.yaml]\n' },
    cause: /draft cannot be rendered: .*gone.yaml/,
  },
  {
    when: 'the path yields part of its name, and another overlay all of it',
    files: { ...sameNamespace, 'green/kustomization.yaml': 'nameSuffix: -green\nresources: [../base]\n' },
    path: 'blue',
    target: { ...target, name: 'api-green' },
    cause: /api-green comes from green, and not from blue/,
  },
  {
    when: 'the path is a manifest that its kustomization overrides',
    files: { ...base(), 'base/kustomization.yaml': `resources: [app.yaml]\n${pinned}` },
    path: 'base/app.yaml',
    cause: /^base overrides the image/,
  },
])('a rollout is refused when $when', async ({ when: _when, files, cause, ...request }) => {
  using folder = folderOf(files);
  expect((await problemFrom(folder.plan({ images, target, ...request }))).cause).toMatch(cause);
});

test('on a whole tree, an overlay that takes the tag for a mirror is listed as moving', async () => {
  using folder = folderOf({
    ...base(),
    ...twoOverlays('', `images: [{name: ${api}, newName: mirror.example.com/api}]\n`),
  });
  expect((await folder.plan({ images })).moves).toContainEqual(
    expect.objectContaining({ environment: 'prod', to: 'mirror.example.com/api:v2' }),
  );
});

test('set-image says so where only settings name the image, and its fix works', async () => {
  using folder = folderOf({
    'kustomization.yaml': 'resources: [settings.yaml]\n',
    'settings.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {sidecar-image: "${api}:v1"}\n`,
  });
  expect((await problemFrom(folder.plan({ images }))).cause).toContain('only named by ConfigMap settings');
  expect((await folder.plan({ path: 'settings.yaml', images })).edits).toMatchObject([{ to: images[0] }]);
});
