import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { exec } from '../../sandbox/exec.ts';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { loadChart } from '../../src/render/chart.ts';
import { renderChart, templateChart } from '../../src/render/helm.ts';
import { helmRuns } from '../../src/render/helm-runs.ts';
import { refusals, tagAsLabel } from '../support/chart-refusals.ts';
import { shapes } from '../support/chart-shapes.ts';
import { test as siteTest } from '../support/cluster.ts';
import { api, chartOf, deploymentText, digest, folderOf, inFolder, problemFrom, written } from '../support/files.ts';
import { timesStarted } from '../support/renderers.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

/** Helm's own word, on the files as they lie. */
async function imageFrom(root: string, ...flags: string[]) {
  const objects = parseAllDocuments(await exec('helm', ['template', 'api', root, ...flags])).map((item) => item.toJS());
  const deployment = objects.find((object) => object?.kind === 'Deployment' && object.metadata.name.startsWith('api'));
  return deployment.spec.template.spec.containers[0].image;
}

test.concurrent.for(shapes)(
  'finds the values of a chart with $shape',
  async ({ files, images, writes, warns, runs }) => {
    using folder = folderOf(files);
    const plan = await folder.plan({ images });
    expect(written(plan)).toEqual(writes);
    expect([plan.provedBy, plan.warnings.map(({ reason }) => reason)]).toEqual(['helm', warns]);
    folder.save(plan);
    expect(await imageFrom(folder.root)).toBe(runs ?? images[0].image ?? images[0]);
    expect((await folder.plan({ images })).files).toEqual([]);
  },
);

test.concurrent.for(refusals)(
  'refuses with $reason when $when',
  async ({ files, images, request, reason, cause, fix }) => {
    using folder = folderOf(files);
    expect(await problemFrom(folder.plan({ ...request, images }))).toEqual({
      reason,
      cause: expect.stringMatching(cause),
      fix: expect.stringMatching(fix),
    });
  },
);

test('the chart of helm create takes one line, in a new values file, and two renders', async () => {
  using folder = folderOf({});
  const chart = join(folder.root, 'app');
  await exec('helm', ['create', chart]);
  const before = timesStarted('helm');
  const plan = await folder.plan({
    path: 'app',
    file: '/envs/prod.yaml',
    images: [`docker.io/library/nginx:1.10@${digest}`],
  });
  expect(timesStarted('helm') - before).toBe(2);
  folder.save(plan);
  expect(folder.read('envs/prod.yaml')).toBe(`image:\n  tag: 1.10@${digest}\n`);
  expect(await imageFrom(chart, '-f', join(folder.root, 'envs/prod.yaml'))).toBe(`nginx:1.10@${digest}`);
});

siteTest('the API server refuses the label that Landfall refuses, and takes the tag alone', async ({ site }) => {
  using folder = folderOf(tagAsLabel);
  const apply = async (tag: string) => {
    folder.write({ 'out.yaml': await exec('helm', ['template', folder.root, '--set-string', `image.tag=${tag}`]) });
    return site.kubectl('apply', '--dry-run=server', '-f', join(folder.root, 'out.yaml'));
  };
  await expect(apply(`1.10@${digest}`)).rejects.toThrow(/labels: Invalid value/);
  expect(await apply('1.10')).toContain('created');
  expect(written(await folder.plan({ images: [`${api}:1.10`] }))).toEqual({ 'image.tag': '1.10' });
});

test("only the target's own value is written", async () => {
  const templates = {
    'api.yaml': deploymentText('{{ .Release.Name }}', '{{ .Values.image }}'),
    'worker.yaml': deploymentText('worker', '{{ .Values.workerImage }}'),
  };
  using folder = folderOf(chartOf({ image: `${api}:1`, workerImage: `${api}:1` }, templates));
  const images = [`${api}:2`];
  expect(written(await folder.plan({ images, target: { kind: 'Deployment', name: 'api' } }))).toEqual({
    image: images[0],
  });
  expect(written(await folder.plan({ images }))).toEqual({ image: images[0], workerImage: images[0] });
});

test("a HelmRelease's values are proved with its chart, and a manifest beside a chart is not taken for values", async () => {
  const release = `apiVersion: v1\nkind: Namespace\n---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec:\n  values:\n    replicas: 2\n`;
  using folder = folderOf({
    ...inFolder('shop', tagAsLabel),
    'release.yaml': release,
    'shop/extra.yaml': deploymentText('a', api),
  });
  const request = { path: 'release.yaml', helm: { chart: 'shop' } };
  const plan = await folder.plan({ ...request, images: [`${api}:1.10`] });
  expect([plan.provedBy, String(plan.files[0].content)]).toEqual(['helm', `${release}    image:\n      tag: "1.10"\n`]);
  expect(await problemFrom(folder.plan({ ...request, images: [`${api}:1.10@${digest}`] }))).toMatchObject({
    reason: 'RenderInvalid',
  });
  const beside = await folder.plan({ path: 'shop/extra.yaml', images: [`${api}:2`] });
  expect(written(beside)).toEqual({ 'spec.template.spec.containers[0].image': `${api}:2` });
});

test("parameters reach the chart with --set's types", async () => {
  const data = 'data: {all: {{ printf "%v %T %T %v" .Values.n .Values.text .Values.flag .Values.a | quote }} }';
  using folder = folderOf(chartOf({}, { 'map.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n${data}` }));
  const plain = { n: '40718265', flag: 'true', 'a.b\\.c[0]': 'x' };
  const parameters = [
    { name: 'text', value: '1', forceString: true },
    ...Object.entries(plain).map(([name, value]) => ({ name, value })),
  ];
  const flags = [...Object.entries(plain).map(([name, value]) => `--set=${name}=${value}`), '--set-string=text=1'];
  const chart = await loadChart({ folder: '.' }, folder.tree());
  expect(await templateChart(chart, { parameters })).toBe(await exec('helm', ['template', folder.root, ...flags]));
});

test('releases that share a run of helm come out as they do alone, and a broken one fails alone', async () => {
  const inner = chartOf(
    { image: `${api}:1` },
    {
      'app.yaml': deploymentText('{{ .Release.Name }}-{{ .Chart.Name }}', '{{ tpl .Values.image . }}', {
        labels: 'at: {{ .Release.Namespace }}-{{ .Values.global.zone }}',
      }),
    },
    { name: 'inner' },
  );
  using folder = folderOf({});
  await exec('helm', ['create', join(folder.root, 'app')]);
  const dependencies = 'dependencies: [{name: inner, version: 1.0.0, alias: side, condition: side.enabled}]\n';
  folder.write({
    ...inFolder('app/charts/inner', inner),
    'app/Chart.yaml': folder.read('app/Chart.yaml') + dependencies,
  });
  const chart = await loadChart({ folder: 'app' }, folder.tree());
  const releases = Array.from({ length: 10 }, (_none, n) => ({
    ...{ chart, name: `r${n}`, namespace: `n${n}`, flags: [] },
    values: {
      global: { zone: `z${n}` },
      image: { tag: `${n}` },
      side: { enabled: n % 2 === 0, image: `${api}:{{ .Release.Name }}` },
    },
  }));
  const before = timesStarted('helm');
  const together = await Promise.all(releases.map((release) => helmRuns.render(release)));
  expect(timesStarted('helm') - before).toBeLessThanOrEqual(5);
  const documents = (text: string) =>
    text
      .split(/^---$/m)
      .map((part) => part.trim())
      .sort();
  for (const n of [8, 9]) expect(documents(together[n])).toEqual(documents(await helmRuns.render(releases[n])));
  expect([together[8].includes(`${api}:r8`), together[9].includes(api)]).toEqual([true, false]);

  const images = Array.from({ length: 8 }, (_none, n) => (n === 7 ? '{{ fail "mine" }}' : `${api}:${n}`));
  const results = await Promise.allSettled(
    images.map((image) => renderChart(chart, { values: [{ side: { image } }] })),
  );
  expect(results.map(({ status }) => status)).toEqual([...Array(7).fill('fulfilled'), 'rejected']);
});
