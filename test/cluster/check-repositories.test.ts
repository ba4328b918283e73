import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkRepositories } from '../../scripts/repositories/check.ts';
import { nextTag } from '../../scripts/repositories/reference.ts';
import { api, chartOf, deploymentText, folderOf, inFolder, web } from '../support/files.ts';

const overlay = 'resources: [../base]\n';
const overlays = {
  'base/api.yaml': deploymentText('api', `${api}:1.2.3`),
  'base/cli.yaml': deploymentText('cli', `${api}:1.2.3-cli`),
  'base/kustomization.yaml': 'resources: [api.yaml, cli.yaml]\n',
  'prod/kustomization.yaml': overlay,
  'staging/kustomization.yaml': overlay,
};
const chart = inFolder(
  'staging',
  chartOf('tag: 1.2.3\nsha: ""\nwebTag: 1.2.3\nreplicas: 1\n', {
    'api.yaml': deploymentText('api', `${api}:{{ .Values.tag }}{{ with .Values.sha }}@{{ . }}{{ end }}`),
    'web.yaml': deploymentText('web', `${web}:{{ .Values.webTag }}`),
    'monitor.yaml': `apiVersion: example.com/v1
kind: Monitor
metadata: { name: api }
spec: { version: "{{ .Values.tag }}", replicas: {{ .Values.replicas }}, token: "{{ randAlpha 20 }}" }
`,
  }),
);
const release = {
  'staging/kustomization.yaml': 'resources: [release.yaml]\n',
  'staging/release.yaml': {
    apiVersion: 'helm.toolkit.fluxcd.io/v2',
    kind: 'HelmRelease',
    metadata: { name: 'api' },
    spec: { values: { image: { repository: api, tag: '1.2.3' } } },
  },
};

const standIn = (body: string): string => `
import { readFileSync, writeFileSync } from 'node:fs';
const image = process.argv[4];
const [, repository, version, tag, digest = ''] = /^([^:]+):(([^@]+)@?(.*))$/.exec(image);
const edit = (file, from, to) => writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
const answer = (json, code = 0) => { console.log(JSON.stringify(json)); process.exitCode = code; };
const values = (key, to) => edit('staging/values.yaml', new RegExp('^' + key + ':.*', 'm'), key + ': "' + to + '"');
const pin = () => { values('tag', tag); values('sha', digest); };
const overlay = (fields) => writeFileSync('staging/kustomization.yaml', JSON.stringify({ resources: ['../base'], ...fields }));
const patch = JSON.stringify([{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: image }]);
${body}`;

async function check(files, body: string) {
  using checkout = folderOf(files);
  using scratch = folderOf({ 'cli.mjs': standIn(body) });
  const options = { cli: join(scratch.root, 'cli.mjs'), cache: join(scratch.root, 'cache') };
  const [report] = await checkRepositories([checkout.root], { ...options, only: /staging \S+api:1\.2\.3 / });
  for (const [name, text] of Object.entries(files))
    if (typeof text === 'string') expect(checkout.read(name)).toBe(text);
  return report;
}

const refusal = (reason: string): string => `answer({ reason: '${reason}', cause: 'No.', fix: 'None.' }, 1)`;
const editRelease = `edit('staging/release.yaml', /tag: .*/, 'tag: ' + version)`;

describe('the check on repositories', () => {
  test.for([
    {
      cli: 'patches the overlay',
      files: overlays,
      does: `overlay({ patches: [{ target: { name: 'api' }, patch }] })`,
      tag: 'right',
    },
    { cli: "sets a chart's tag and digest", files: chart, does: 'pin()', tag: 'right' },
    { cli: 'edits a HelmRelease', files: release, does: editRelease, tag: 'right' },
    { cli: 'refuses', files: chart, does: refusal('RenderInvalid'), tag: 'refused' },
    { cli: 'makes no edit', files: overlays, does: '', tag: 'no effect' },
    { cli: 'makes an idle edit', files: overlays, does: 'overlay({})', tag: 'left behind' },
    {
      cli: 'edits the shared base',
      files: overlays,
      does: `edit('base/api.yaml', /image: .*/, 'image: ' + image)`,
      tag: 'another environment changed',
    },
    {
      cli: 'merges flavours',
      files: overlays,
      does: 'overlay({ images: [{ name: repository, newTag: version }] })',
      tag: 'another flavour moved',
    },
    {
      cli: 'moves a neighbour',
      files: chart,
      does: `pin(); values('webTag', tag)`,
      tag: "another repository's image moved",
    },
    {
      cli: 'puts the digest in the tag',
      files: chart,
      does: `values('tag', version)`,
      tag: 'right',
      digest: 'a digest in a version field',
    },
    { cli: 'drops the digest', files: chart, does: `values('tag', tag)`, tag: 'right', digest: 'not the wanted image' },
    { cli: 'changes something else', files: chart, does: `pin(); values('replicas', 2)`, tag: 'an unrelated change' },
    {
      cli: 'edits on each run',
      files: chart,
      does: `pin(); edit('staging/values.yaml', /$/, '#')`,
      tag: 'a second run changes files again',
    },
    {
      cli: 'claims a proof with no chart',
      files: release,
      does: `${editRelease}; answer({ provedBy: 'kustomize' })`,
      tag: 'a false proof',
    },
    { cli: 'denies the image', files: overlays, does: refusal('ImageNotInTarget'), tag: 'a false cause' },
    { cli: 'crashes', files: overlays, does: 'throw new Error()', tag: 'a crash' },
  ])('judges a CLI that $cli', async ({ files, does, tag, digest = tag }) => {
    const { results } = await check(files, does);
    const accounts = results.map(({ verdict, why }) => (verdict === 'wrong' ? why[0].replace(/[:,].*/s, '') : verdict));
    expect(accounts).toEqual([tag, digest]);
  });

  test('skips what would be fetched', async () => {
    const url = 'http://127.0.0.1:1/remote';
    const { skipped } = await check(
      {
        ...inFolder('needy', chartOf({}, api, { dependencies: [{ name: 'redis', repository: url }] })),
        ...inFolder('schema', { ...chartOf({}, api), 'values.schema.json': JSON.stringify({ $ref: url }) }),
        'base/kustomization.yaml': { resources: [url] },
        'inflating/kustomization.yaml': { helmCharts: [{ name: 'redis', repo: url }] },
        'staging/kustomization.yaml': overlay,
      },
      '',
    );
    expect(Object.fromEntries(skipped.map(({ subject, why }) => [subject, why]))).toEqual({
      needy: 'missing dependency: redis',
      schema: `remote schema: ${url}`,
      base: `remote source: ${url}`,
      inflating: `remote source: ${url}`,
      staging: `remote source: ${url}`,
    });
  });

  test.for([
    ['v1.9', 'v1.10'],
    ['8.2.1-fpm-alpine3.19', '8.2.2-fpm-alpine3.19'],
    ['16-alpine', '16.1-alpine'],
    ['prod-f3bca28-20260819133055', 'prod-f3bca28-20260819133056'],
    ['sha-f3bca29', 'sha-f3bca20'],
    ['latest', '42.1.7'],
  ])('after %s asks for %s', ([tag, next]) => expect(nextTag(tag)).toBe(next));
});
