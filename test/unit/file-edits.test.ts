import { expect, test } from 'vitest';
import { setImageOverrides, setNamedValues } from '../../src/model/edit/argocd-source.ts';
import { api, deploymentText, digest, folderOf, problemFrom, web, written } from '../support/files.ts';

const manifest = deploymentText('api', `${api}:OLD`);
const json = `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "a", "image": "${api}:OLD"}]}}`;
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
const release = (name: string, values: string) =>
  `apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: ${name}}\nspec:\n  values: ${values}\n`;

test.each([
  ['CRLF and a BOM', 'a.yaml', `\ufeff${manifest.replaceAll('\n', '\r\n')}`],
  ['CR alone', 'a.yaml', manifest.replaceAll('\n', '\r')],
  ['no final newline', 'a.yml', manifest.trimEnd()],
  [
    'several documents',
    'a.yaml',
    `%YAML 1.1\n---\n# none\n--- # one\n${manifest}...\n---\n${deploymentText('web', `${api}-web:1`)}---\n`,
  ],
  ['JSON', 'a.json', json],
  ['a List', 'a.JSON', `{"apiVersion": "v1", "kind": "List", "items": [${json}, ${json}]}`],
  ['UTF-16', 'a.yaml', manifest, utf16],
  ['Latin-1', 'a.yaml', `# café\n${manifest}`, (text) => Buffer.from(text, 'latin1')],
  ['an image volume', 'a.yaml', `${manifest}      volumes: [{name: v, image: {reference: "${api}:OLD"}}]\n`],
  [
    'the image in a comment and a variable',
    'a.yaml',
    `# ${api}:1\n${deploymentText('api', `${api}:OLD`, { more: `env: [{name: I, value: "${api}:1"}]` })}`,
  ],
  ['values', 'values.yaml', `image:\n  registry: registry.example.com\n  repository: shop/api\n  tag: OLD\n`],
  ["Flux's HelmRelease", 'a.yaml', release('api', `{image: {repository: ${api}, tag: OLD}}`)],
  [
    "Flux's Kustomization",
    'a.yaml',
    `apiVersion: a/v1\nkind: Kustomization\nspec: {images: [{name: ${api}, newTag: OLD}]}`,
  ],
  [
    'overrides for kustomize',
    '.argocd-source-api.yaml',
    `kustomize:\n  images:\n  - app=${api}:OLD\n  - ${web}:5.0.0\n`,
  ],
  [
    'overrides for Helm',
    '.argocd-source.yaml',
    `helm:\n  parameters:\n  - {name: image.repository, value: ${api}}\n  - {name: image.tag, value: OLD, forcestring: true}\n`,
  ],
])('changes only the tag in a file with %s', async (_what, name, text, encode = (same) => Buffer.from(same)) => {
  using folder = folderOf({ [`apps/${name}`]: encode(text) });
  const plan = await folder.plan({ images: [`${api}:v2`] });
  expect(plan.files.map(({ content }) => content)).toEqual([encode(text.replaceAll('OLD', 'v2'))]);
  folder.save(plan);
  expect((await folder.plan({ images: [`${api}:v2`] })).files).toEqual([]);
});

test('files that are not ours are passed over', async () => {
  using folder = folderOf({
    'app.yaml': manifest,
    'broken.yaml': `a: [${web}:1`,
    'README.md': manifest,
    '.github/a.yaml': manifest,
    'chart/Chart.yaml': 'name: a',
    'chart/templates/a.yaml': `{{ if .Values.on }}\n${manifest}{{ end }}`,
    'out.yaml': { link: '../out.yaml' },
    loop: { link: '.' },
  });
  expect((await folder.plan({ images: [`${api}:v2`] })).files.map(({ path }) => path)).toEqual(['app.yaml']);
});

const both = `${manifest}---\n${deploymentText('web', `${web}:1`)}`;
const secret = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {mode: safe}\n';
const bomb = Array.from({ length: 30 }, (_none, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['a broken file that names the image', `${manifest} bad: [`, {}, 'FileInvalid', /a\.yaml .* line 18/],
  ['a file that SOPS has sealed', `${manifest}sops: {mac: ENC}`, {}, 'FileInvalid', /SOPS/],
  ['aliases without end', `a0: &a0 ["${api}:1"]\n${bomb}`, {}, 'FileInvalid', /a\.yaml/],
  ['an image that is nowhere', deploymentText('web', `${web}:1`), {}, 'ImageNotInTarget', /It has .*shop\/web/],
  [
    'a path past the end of a list',
    'jobs: [{image: a}]',
    { value: ['jobs', 5, 'image'] },
    'ImageNotInTarget',
    /jobs\[5\]\.image/,
  ],
  [
    "a rollout's path to what is no image",
    secret,
    { at: { path: 'data.mode' } },
    'ImageNotInTarget',
    /no image at data\.mode/,
  ],
  [
    'a container that several objects have',
    both,
    { image: 'other:1', at: { containers: ['app'] } },
    'TargetConflict',
    /2 documents/,
  ],
])('refuses %s', async (_what, text, wanted, reason, cause) => {
  using folder = folderOf({ 'a.yaml': text });
  const problem = await problemFrom(folder.plan({ images: [{ image: `${api}:2`, ...wanted }] }));
  expect(problem).toMatchObject({ reason, cause: expect.stringMatching(cause) });
});

test.each(['../a.yaml', 'link/a.yaml', '.git/config'])('refuses the path %s', async (path) => {
  using folder = folderOf({ link: { link: '..' }, '.git/config': manifest });
  expect(await problemFrom(folder.plan({ path, images: [`${api}:2`] }))).toMatchObject({ reason: 'SourceRefused' });
});

test('two images that share an anchor conflict', async () => {
  using folder = folderOf({ 'v.yaml': `a: {repository: ${api}, tag: &t v1}\nb: {repository: ${web}, tag: *t}\n` });
  expect(await problemFrom(folder.plan({ images: [`${api}:2`, `${web}:3`] }))).toMatchObject({
    reason: 'TargetConflict',
  });
});

test.each([
  ['a container name', both, { at: { containers: ['app'] } }, both.replace('OLD', 'v2')],
  ['a path', both, { value: ['spec', 'template', 'spec', 'containers', 0, 'image'] }, both.replace('OLD', 'v2')],
  [
    'named values',
    `${release('web', `{image: {repository: ${web}}}`)}---\n${release('api', `{image: {repository: ${api}}}`)}`,
    { at: { helm: { tag: 'build' } } },
    `${release('web', `{image: {repository: ${web}}}`)}---\n${release('api', `{image: {repository: ${api}}, build: v2}`)}`,
  ],
])('%s that fits two objects goes to the one that has the image', async (_what, text, wanted, expected) => {
  using folder = folderOf({ 'a.yaml': text });
  expect(String((await folder.plan({ images: [{ image: `${api}:v2`, ...wanted }] })).files[0].content)).toBe(expected);
});

test("another object's containers stay when the files hold the target", async () => {
  using folder = folderOf({ 'api.yaml': manifest, 'worker.yaml': deploymentText('worker', `${api}:1`) });
  const plan = await folder.plan({ images: [`${api}:2`], target: { kind: 'deployment', name: 'api' } });
  expect(plan.files.map(({ path }) => path)).toEqual(['api.yaml']);
});

test('values with no chart are written by their names, with a warning', async () => {
  using folder = folderOf({ 'values.yaml': 'replicas: 2\n' });
  const at = { helm: { tag: 'app.tag', digest: 'app.digest' } };
  const plan = await folder.plan({ path: 'values.yaml', images: [{ image: `${api}:2@${digest}`, at }] });
  expect(written(plan)).toEqual({ 'app.tag': '2', 'app.digest': digest });
  expect(plan.warnings).toMatchObject([{ reason: 'RenderUnavailable' }]);
});

test('an override file keeps its other entries and keys', () => {
  using folder = folderOf({ 'o.yaml': `kustomize:\n  namePrefix: a\n  images:\n  - ${api}:1.2.0\n  - ${web}:5.0.0\n` });
  const tree = folder.tree();
  setImageOverrides(tree, 'o.yaml', [`${web}:5.1.0`]);
  expect(String(tree.read('o.yaml'))).toBe(folder.read('o.yaml').replace('5.0.0', '5.1.0'));
  expect(setImageOverrides(tree, 'o.yaml', [`${web}:5.1.0`])).toEqual([]);
  setNamedValues(
    tree,
    'new.yaml',
    ['helm', 'parameters'],
    [{ name: 'image.tag', value: '40718265', forceString: true }],
  );
  expect(String(tree.read('new.yaml'))).toBe(
    'helm:\n  parameters:\n    - name: image.tag\n      value: "40718265"\n      forcestring: true\n',
  );
});
