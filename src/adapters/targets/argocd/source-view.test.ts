import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Tree } from '../../../model/edit/tree.ts';
import { helmOptions, renderView } from '../../../render/argocd/source.ts';
import { viewOf } from './source-view.ts';

const empty = mkdtempSync(join(tmpdir(), 'landfall-view-'));
afterAll(() => rmSync(empty, { recursive: true }));

function view(source, files, { namespace = 'argocd', status = {} } = {}) {
  const tree = new Tree(empty);
  for (const [path, text] of Object.entries(files)) tree.write(path, Buffer.from(text));
  const app = { metadata: { name: 'api', namespace }, spec: { destination: { namespace: 'shop' } }, status };
  const appContext = { app, installation: { namespace: 'argocd' } };
  const declared = { repoURL: 'git', path: 'app', ...source };
  return viewOf({ appContext, index: 0, declared, tree, refs: new Map([['values', tree]]) });
}

test.each([
  { when: 'there is a chart', files: { 'app/Chart.yaml': '' }, type: 'helm' },
  {
    when: 'an empty block is left over',
    source: { directory: { recurse: false } },
    files: { 'app/Chart.yaml': '' },
    type: 'helm',
  },
  { when: 'there is a kustomization', files: { 'app/Kustomization': '' }, type: 'kustomize' },
  { when: 'there are only manifests', files: {}, type: 'directory' },
  {
    when: 'a plugin has found itself',
    files: { 'app/Chart.yaml': '' },
    status: { sourceType: 'Plugin' },
    type: 'plugin',
  },
  { when: 'an override file says so', files: { 'app/.argocd-source.yaml': 'plugin: {name: x}' }, type: 'plugin' },
])('the type is $type when $when', ({ source, files, status, type }) => {
  expect(view(source, files, { status }).type).toBe(type);
});

const tagged = (tag) => `Helm:\n  Parameters:\n  - {name: tag, value: "${tag}", forcestring: true}\npath: elsewhere\n`;

test.each([
  ['argocd', ['.argocd-source.yaml'], '.argocd-source.yaml'],
  ['argocd', ['.argocd-source.yaml', '.argocd-source-api.yaml'], '.argocd-source-api.yaml'],
  ['team', ['.argocd-source-api.yaml', '.argocd-source-team_api.yaml'], '.argocd-source-team_api.yaml'],
])("in namespace %s, of %j, the list in %s hides the Application's", (namespace, names, winner) => {
  const helm = { releaseName: 'kept', parameters: [{ name: 'other', value: '1' }] };
  const { source } = view({ helm }, Object.fromEntries(names.map((name) => [`app/${name}`, tagged(name)])), {
    namespace,
  });
  const parameters = [{ name: 'tag', value: winner, forceString: true }];
  expect(source).toMatchObject({ path: 'app', helm: { releaseName: 'kept', parameters } });
});

test('value files come in order, then one inline block, with the build variables filled in', () => {
  const files = Object.fromEntries(
    ['app/shop.yaml', 'root.yaml', 'env/a.yaml', 'env/b.yaml'].map((path) => [path, `from: ${path}`]),
  );
  const helm = {
    valueFiles: ['$ARGOCD_APP_NAMESPACE.yaml', '/root.yaml', '$values/env/*.yaml', 'absent.yaml'],
    ignoreMissingValueFiles: true,
    values: 'from: text',
    valuesObject: { from: 'object' },
    parameters: [{ name: 'name', value: '$ARGOCD_APP_NAME-$$1$HOME' }],
  };
  const { values, parameters } = helmOptions(view({ helm }, files));
  expect(values.map(({ from }) => from)).toEqual([...Object.keys(files), 'object']);
  expect(parameters).toEqual([{ name: 'name', value: 'api-$1' }]);
});

test.each([
  [{}, ['a']],
  [{ recurse: true }, ['a', 'b', 'c']],
  [{ recurse: true, exclude: 'deep/*.json' }, ['a', 'b']],
  [{ recurse: true, include: '{a,deep/c}.*' }, ['a', 'c']],
])('a directory with %j holds %j', async (directory, images) => {
  const pod = (image) =>
    JSON.stringify({ kind: 'Pod', metadata: { name: image }, spec: { containers: [{ name: 'app', image }] } });
  const files = {
    'app/a.yaml': pod('a'),
    'app/deep/b.yml': pod('b'),
    'app/deep/c.json': pod('c'),
    'app/d.txt': pod('d'),
  };
  expect((await renderView(view({ directory }, files))).images.map(({ image }) => image)).toEqual(images);
});
