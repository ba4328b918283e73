import { beforeAll, expect, test } from 'vitest';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { shared } from '../support/chart-shapes.ts';
import { runCli } from '../support/cli.ts';
import { api, deploymentText, folderOf, inFolder, problemFrom, web } from '../support/files.ts';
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
    when: 'it is that list that is found',
    files: { ...overlays, 'cluster/kustomization.yaml': 'resources: [../staging]\n' },
    edits: 'staging/kustomization.yaml',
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
])(
  'a rollout is refused, until it shares with $names, when $when',
  async ({ when: _when, files, names, ...request }) => {
    using folder = folderOf(files);
    const problem = await problemFrom(folder.plan({ images, target, ...request }));
    expect(problem).toMatchObject({ reason: 'OtherEnvironmentMoves', cause: expect.stringContaining(names) });
    const sharedWith = /--git-shared-with (\S+),/.exec(problem.fix)[1].split(',');
    expect(sharedWith).toEqual([names]);
    const { warnings } = await folder.plan({ images, target: { ...target, sharedWith }, ...request });
    expect(warnings).toMatchObject([{ reason: 'AlsoChanges', cause: expect.stringContaining(names) }]);
  },
);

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
