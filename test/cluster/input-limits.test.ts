import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { costlyFolders, lines, mebibytes } from '../../sandbox/hostile/files.ts';
import { limitedEnv, runCli } from '../support/cli.ts';
import { deployment } from '../support/manifests.ts';

/** Each limit, met and passed by the real command with the memory that the chart gives the controller. */

const [old, next] = ['registry.example.com/shop/api:1', 'registry.example.com/shop/api:2'];
const manifest = stringify(deployment('api', old));

function folderWith(files, env = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'landfall-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [path, file] of Object.entries({ '.git/HEAD': '', ...files })) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), file.bytes ?? file);
  }
  return {
    run: (...args: string[]) => runCli([...args, '-o', 'json'], { cwd, env: { ...limitedEnv, ...env } }),
    isEdited: () => Object.keys(files).some((path) => readFileSync(join(cwd, path)).includes(next)),
  };
}

const said = ({ json: { reason, cause } }) => `${reason} ${cause}`;

test.each(costlyFolders.filter(({ refusal }) => !refusal))('$what is edited', async ({ files }) => {
  const { run, isEdited } = folderWith(files(manifest, old));
  expect(await run('set-image', '.', next)).toMatchObject({ code: 0 });
  expect(isEdited()).toBe(true);
});

test.each(costlyFolders.filter(({ refusal }) => refusal))('$what is refused', async ({ files, refusal }) => {
  const { run, isEdited } = folderWith(files(manifest, old));
  expect(said(await run('set-image', '.', next))).toMatch(refusal);
  expect(isEdited()).toBe(false);
});

const chartNeeding = (size: number) => ({
  'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
  'values.yaml': `image: ${old}\n`,
  'templates/app.yaml': `{{ $all := repeat ${mebibytes(size)} "a" }}${manifest.replace(old, '{{ .Values.image }}')}`,
});

test.each([
  { limit: 1024, allowed: 384, fits: 150, tooMuch: 500 },
  { limit: 1280, allowed: 480, fits: 300, tooMuch: 600 },
])('under a limit of $limit MiB a renderer gets up to $allowed MiB', async ({ limit, allowed, fits, tooMuch }) => {
  const env = { LANDFALL_MEMORY_LIMIT: `${mebibytes(limit)}` };
  const edit = async (size: number) => (await folderWith(chartNeeding(size), env).run('set-image', '.', next)).json;
  expect(await edit(fits)).toMatchObject({ provedBy: 'helm' });
  expect((await edit(tooMuch)).warnings).toMatchObject([
    { reason: 'RenderUnavailable', cause: expect.stringContaining(`needed more than ${allowed} MiB`) },
  ]);
});

test('a kustomization in which 1,000 other images have the same tag is edited', async () => {
  const { run } = folderWith({
    'app.yaml': manifest,
    'kustomization.yaml': `resources: [app.yaml]\nimages:\n${lines(1000, (at) => `- {name: other${at}, newTag: "1"}`)}`,
  });
  expect((await run('set-image', '.', next)).json).toMatchObject({ provedBy: 'kustomize' });
});

async function chartWithFiles(count: number) {
  const archive = pack();
  archive.entry({ name: 'more/Chart.yaml' }, 'apiVersion: v2\nname: more\nversion: 1.0.0\n');
  for (let at = 0; at < count; at++) archive.entry({ name: `more/files/${at}` }, `${at}`);
  archive.finalize();
  return folderWith({
    'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
    'values.yaml': `image: ${old}\n`,
    'templates/app.yaml': manifest.replace(old, '{{ .Values.image }}'),
    'charts/more.tgz': { bytes: gzipSync(await buffer(archive)) },
  });
}

test('a chart of nearly 20,000 files is rendered, and an edit to one with more is not called proved', async () => {
  const within = await (await chartWithFiles(19_990)).run('set-image', '.', next);
  expect(within.json).toMatchObject({ provedBy: 'helm' });
  const { json } = await (await chartWithFiles(20_000)).run('set-image', '.', next);
  expect(json.provedBy).toBeUndefined();
  expect(json.warnings).toMatchObject([
    { reason: 'RenderUnavailable', cause: expect.stringContaining('20,000 files') },
  ]);
});

test.each([4.1, 33])('an environment whose kustomization has %d MiB is not overlooked', async (size) => {
  const { run, isEdited } = folderWith({
    'base/app.yaml': manifest,
    'base/kustomization.yaml': 'resources: [app.yaml]\n',
    'prod/kustomization.yaml': `resources: [../base]\n${'#'.repeat(mebibytes(size))}\n`,
  });
  expect(said(await run('set-image', 'base', next))).toMatch(/^InputTooLarge prod\/kustomization\.yaml/);
  expect(isEdited()).toBe(false);
});

test.each([
  ['a dense file of 8 MiB', () => `[${'a,'.repeat(mebibytes(4))}a]`, /^InputTooLarge/],
  [
    'a dense file of 8 MiB in many documents',
    () => lines(800, () => `---\n[${'{},'.repeat(3500)}{}]`),
    /^InputTooLarge/,
  ],
  ['a text of 31 MiB with escapes', () => `a: "${'\\n'.repeat(mebibytes(15.5))}"`, /^InputTooLarge/],
  [
    'a file of 31 MiB',
    () => lines(31, () => `---\nkind: ConfigMap\ndata: ${'a'.repeat(mebibytes(1))}`),
    /^InvalidArgument .*ImageRollout/,
  ],
  ['a file of 33 MiB', () => '#'.repeat(mebibytes(33)), /^InvalidArgument .*larger than 32 MiB/],
])('%s, given to a command, is read or refused', async (_what, content, outcome) => {
  expect(said(await folderWith({ 'f.yaml': content() }).run('rollout', '-f', 'f.yaml'))).toMatch(outcome);
});
