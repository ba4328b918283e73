import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { beforeAll, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { registryLogin } from '../../sandbox/cluster/layout.ts';
import { exec, until } from '../../sandbox/exec.ts';
import { Origin } from '../../sandbox/origin.ts';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { readBody } from '../../src/clients/http/client.ts';
import { createServices } from '../../src/clients/services.ts';
import { loadChart } from '../../src/render/chart.ts';
import { renderChart } from '../../src/render/helm.ts';
import { sandbox } from '../support/cluster.ts';
import { api, chartOf, deploymentText, folderOf, inFolder, problemFrom, written } from '../support/files.ts';
import { serve } from '../support/servers.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

const images = [`${api}:v2`];
const open = () => ({ services: createServices({ actor: 'controller' }) });
const guarded = (allowAddresses = []) => ({
  services: createServices({ actor: 'controller', inCluster: true, config: { allowAddresses } }),
});
const backend = (key: string, version: string) =>
  chartOf({ [key]: `${api}:1` }, `{{ .Values.${key} }}`, { name: 'backend', version });
const dependent = (repository: string, version = '^1.0.0') =>
  chartOf({}, {}, { dependencies: [{ name: 'backend', repository, version }] });

/** Three releases, each of which calls its value differently, packaged and indexed by Helm. */
async function chartRepository() {
  const versions = { old: '1.0.0', newer: '1.1.0', next: '2.0.0' };
  const folder = folderOf(
    Object.assign({}, ...Object.entries(versions).map(([key, version]) => inFolder(key, backend(key, version)))),
  );
  await exec('helm', ['package', ...Object.keys(versions).map((key) => join(folder.root, key)), '-d', folder.root]);
  await exec('helm', ['repo', 'index', folder.root]);
  return folder;
}

const serveCharts = (packages, index: () => string) =>
  serve(({ url }, response) => response.end(url === '/index.yaml' ? index() : readFileSync(join(packages.root, url))));

test('the index is read again for a version that was released since', async () => {
  using packages = await chartRepository();
  let index = 'entries: {}';
  using server = await serveCharts(packages, () => index);
  const context = open();
  const load = () => loadChart({ repository: server.url, name: 'backend', version: '2.0.0' }, undefined, context);
  await expect(load()).rejects.toThrow(/no .*backend/);
  index = packages.read('index.yaml');
  // It would else be kept for three minutes.
  expect((await until('the new version', load, 60_000, 500)).name).toBe('backend');
});

test('an index that spells the version with a v is kept as long as any', async () => {
  using packages = await chartRepository();
  const index = packages.read('index.yaml').replaceAll('version: 2.0.0', 'version: v2.0.0');
  using server = await serveCharts(packages, () => index);
  const context = open();
  const load = () => loadChart({ repository: server.url, name: 'backend', version: '2.0.0' }, undefined, context);
  await load();
  await sleep(5500);
  await load();
  expect(server.requests.filter(({ url }) => url === '/index.yaml')).toHaveLength(1);
});

test('another build of a listed version is looked for anew', async () => {
  using packages = await chartRepository();
  const builds = (second: string) =>
    packages.read('index.yaml').replace('version: 1.0.0', 'version: 3.0.0+b1').replace('version: 2.0.0', second);
  let index = builds('version: 2.0.0');
  using server = await serveCharts(packages, () => index);
  const context = open();
  const packageOf = async (version: string) =>
    (await loadChart({ repository: server.url, name: 'backend', version }, undefined, context)).version;
  expect(await packageOf('3.0.0+b1')).toBe('1.0.0');
  index = builds('version: 3.0.0+b2');
  await sleep(5500);
  expect(await packageOf('3.0.0+b2')).toBe('2.0.0');
});

test("a registry's chart is found by the version that Flux reports, and else by its range", async () => {
  using packages = await chartRepository();
  const path = `${sandbox.registries.open}/charts-${randomUUID()}`;
  for (const version of ['1.0.0', '1.1.0'])
    await exec('helm', ['push', join(packages.root, `backend-${version}.tgz`), `oci://${path}`, '--plain-http'], {
      env: { ...process.env, HOME: packages.root },
    });
  await exec('crane', ['copy', `${path}/backend:1.0.0`, `${path}/prefixed:v1.0.0`]);
  await exec('crane', ['copy', `${path}/backend:1.1.0`, `${path}/prefixed:v1.1.0`]);
  const versionOf = async (name: string, deployedVersion: string) =>
    (await loadChart({ repository: `oci://${path}`, name, version: '1.x', deployedVersion }, undefined, open()))
      .version;
  // Flux adds the HelmChart's generation, or the artifact's digest.
  expect([
    await versionOf('backend', '1.0.0+1'),
    await versionOf('prefixed', '1.0.0+0123456789ab'),
    await versionOf('backend', '1.0.5'),
  ]).toEqual(['1.0.0', '1.0.0', '1.1.0']);
});

test('dependencies come from a repository or a registry, by the lock file or else the range', async () => {
  using packages = await chartRepository();
  using server = await serve((request, response) => response.end(readFileSync(join(packages.root, request.url))));
  const context = { ...guarded(['127.0.0.1', 'localhost']), loginFor: async () => registryLogin };
  using folder = folderOf(dependent(server.url));
  expect(written(await folder.plan({ images }, context))).toEqual({ 'backend.newer': images[0] });
  folder.write({ 'Chart.lock': { dependencies: [{ name: 'backend', version: '1.0.0' }] } });
  expect(written(await folder.plan({ images }, context))).toEqual({ 'backend.old': images[0] });
  expect(server.requests.map(({ url }) => url)).toEqual(['/index.yaml', '/backend-1.1.0.tgz', '/backend-1.0.0.tgz']);
  expect(server.requests.every(({ headers }) => headers.authorization)).toBe(true);

  const registry = `oci://${sandbox.registries.basic}/charts-${server.port}`;
  const login = ['--plain-http', '--username', registryLogin.username, '--password', registryLogin.password];
  await exec('helm', ['push', join(packages.root, 'backend-1.1.0.tgz'), registry, ...login], {
    env: { ...process.env, HOME: packages.root },
  });
  using other = folderOf(dependent(registry));
  expect(written(await other.plan({ images }, context))).toEqual({ 'backend.newer': images[0] });
  const withoutLogin = await problemFrom(other.plan({ images }, { services: context.services }));
  expect(withoutLogin).toMatchObject({
    reason: 'RenderUnavailable',
    cause: expect.stringContaining('cannot be fetched'),
  });

  using inflated = folderOf({
    'kustomization.yaml': { helmCharts: [{ name: 'backend', repo: server.url, version: '2.0.0' }] },
  });
  expect(await inflated.plan({ images }, context)).toMatchObject({
    provedBy: 'kustomize',
    edits: [{ to: api }, { to: 'v2' }],
  });

  const archive = readFileSync(join(packages.root, 'backend-1.0.0.tgz'));
  using local = folderOf({
    ...inFolder('a', dependent('file://../b')),
    ...inFolder('b', backend('near', '1.0.0')),
    ...inFolder('c', dependent(server.url)),
    'c/charts/backend-1.0.0.tgz': archive,
  });
  expect(written(await local.plan({ path: 'a', images }))).toEqual({ 'backend.near': images[0] });
  expect(written(await local.plan({ path: 'c', images }))).toEqual({ 'backend.old': images[0] });
});

test('a login does not follow a redirect to another origin, and a server that is down is asked again later', async () => {
  using down = await serve((_request, response) => response.writeHead(503).end());
  using server = await serve((_request, response) => response.writeHead(302, { location: down.url }).end());
  using folder = folderOf({ ...dependent(server.url), 'values.yaml': { backend: { image: `${api}:1` } } });
  const context = { ...open(), loginFor: async () => registryLogin };
  await expect(folder.plan({ images }, context)).rejects.toMatchObject({
    retryAt: 0,
    problem: { reason: 'RenderUnavailable' },
  });
  expect(down.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  const named = await folder.plan(
    { images: [{ image: images[0], at: { helm: { image: 'backend.image' } } }] },
    context,
  );
  expect(named).toMatchObject({ edits: [{ path: 'backend.image' }], warnings: [{ reason: 'RenderUnavailable' }] });
});

test('a remote base is fetched at its ref, and a remote file too', async () => {
  using origin = new Origin({
    'base/app.yaml': deploymentText('api', 'docker.io/library/shopdb:1'),
    'base/kustomization.yaml': 'resources: [app.yaml]',
  });
  const ref = origin.tip();
  origin.commit({ 'base/app.yaml': deploymentText('api', 'shopdb:1') });
  const { url } = await origin.serve();
  using server = await serve((_request, response) => response.end(deploymentText('other', `${api}:1`)));
  using folder = folderOf({
    'kustomization.yaml': { resources: [`${url}//base?ref=${ref}`, `${server.url}/a/b/app.yaml`] },
  });
  const plan = await folder.plan({ images: ['shopdb:v2', ...images] }, guarded(['127.0.0.1']));
  expect([plan.provedBy, plan.edits.map(({ to }) => to)]).toEqual([
    'kustomize',
    ['docker.io/library/shopdb', 'v2', api, 'v2'],
  ]);
});

const kustomized = (fields) => ({ 'kustomization.yaml': fields });
const patcher = (path: string) => ({ apiVersion: 'builtin', kind: 'PatchTransformer', metadata: { name: 'a' }, path });

test.for([
  ['a dependency', (url) => dependent(url)],
  ['a dependency in a registry', (url) => dependent(url.replace('http', 'oci'))],
  ['a dependency outside the repository', () => dependent('file://../other')],
  ['a linked template', () => ({ ...backend('a', '1.0.0'), 'templates/b.yaml': { link: '../../b.yaml' } })],
  ['a base', (url) => kustomized({ resources: [`${url}/a/b.git//base`] })],
  ['a base on the disk', () => kustomized({ resources: ['file:///a/b.git//base'] })],
  ['a resource', (url) => kustomized({ Resources: [`${url}/a.yaml`] })],
  ['a patch', (url) => kustomized({ patches: [{ path: `${url}/a.yaml` }] })],
  ["a generator's file", (url) => kustomized({ configMapGenerator: [{ name: 'a', files: [`a=${url}/a`] }] })],
  ["a plugin's file", (url) => kustomized({ transformers: [stringify(patcher(`${url}/a.yaml`))] })],
  ['a chart of a kustomization', (url) => kustomized({ helmCharts: [{ name: 'a', repo: url }] })],
])('in a cluster, %s that is local is refused, and not asked for', async ([, filesFor]) => {
  using server = await serve((_request, response) => response.end());
  using folder = folderOf(filesFor(server.url));
  expect(await problemFrom(folder.plan({ images }, guarded()))).toMatchObject({ reason: 'SourceRefused' });
  expect(server.requests).toEqual([]);
});

test("helm does not fetch a schema's references", async () => {
  using server = await serve((_request, response) => response.end('{}'));
  using folder = folderOf({
    ...backend('a', '1.0.0'),
    'values.schema.json': JSON.stringify({ $ref: `${server.url}/schema.json` }),
  });
  expect((await folder.plan({ images }, guarded())).provedBy).toBe('helm');
  expect(server.requests).toEqual([]);
});

test('an archive with a path that leaves it is refused', async () => {
  const archive = pack();
  archive.entry({ name: 'backend/../../a' }, 'a');
  archive.finalize();
  using folder = folderOf({ ...dependent(''), 'charts/backend.tgz': gzipSync(await readBody(archive, 2 ** 20)) });
  expect(await problemFrom(loadChart({ folder: '.' }, folder.tree()))).toMatchObject({
    cause: expect.stringContaining('leads out of it'),
  });
});

test("a renderer gets none of the process's variables, no value on its command line, and a memory limit", async () => {
  using folder = folderOf({ ...backend('a', '1.0.0'), 'bin/helm': '' });
  const script = `#!/bin/sh\n{ export -p; echo "$@"; ulimit -d; } > ${folder.root}/seen\n`;
  folder.write({ 'bin/helm': script });
  await exec('chmod', ['+x', join(folder.root, 'bin/helm')]);
  const chart = await loadChart({ folder: '.' }, folder.tree());
  vi.stubEnv('PATH', join(folder.root, 'bin')).stubEnv('CLOUD_TOKEN', 'hunter2');
  await renderChart(chart, { parameters: [{ name: 'password', value: 'hunter2' }] }).finally(vi.unstubAllEnvs);
  expect(folder.read('seen')).not.toContain('hunter2');
  expect(folder.read('seen')).toMatch(/^template .*\n1048576\n$/m);
});
