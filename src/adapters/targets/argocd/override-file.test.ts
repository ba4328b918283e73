import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { folderOf } from '../../../../test/support/files.ts';
import { orRefusal, Refusal } from '../../../base/problem.ts';
import { writeOverrides } from './override-file.ts';

const file = 'api/.argocd-source-shop.yaml';
const named = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
const newTag = { name: 'image.tag', value: '2', forcestring: true };
const [secret, inline] = [{ password: 'hush' }, { helm: { valuesObject: { image: { tag: '2' } } } }];
const tagged = { block: 'helm', list: 'parameters', items: [{ name: 'image.tag', value: '2', forceString: true }] };
const byPlugin = { block: 'plugin', list: 'env', items: named({ TAG: '2' }) };

test.each([
  {
    when: "the Application's parameters are the image's",
    source: { helm: { parameters: named({ 'image.repository': 'shop/api', 'image.tag': '1' }) } },
    holds: { helm: { parameters: [...named({ 'image.repository': 'shop/api' }), newTag] } },
  },
  { when: 'it has another', source: { helm: { parameters: named(secret) } }, holds: inline },
  {
    when: 'the file has begun with inline values',
    source: {},
    had: { helm: { valuesObject: { image: { tag: '1' } } } },
    holds: inline,
  },
  {
    when: 'the file has a list of its own',
    source: { helm: { parameters: named(secret) } },
    had: { helm: { parameters: named({ tier: 'gold' }) } },
    holds: { helm: { parameters: [...named({ tier: 'gold' }), newTag] } },
  },
  {
    when: 'a parameter would beat inline values',
    source: { helm: { parameters: named({ ...secret, 'image.tag': '1' }) } },
  },
  {
    when: 'inline values would hide its text of values',
    source: { helm: { parameters: named(secret), values: 'a: b' } },
  },
  {
    when: "a plugin's variables are the image's",
    overrides: byPlugin,
    source: { plugin: { env: named({ NAME: 'shop/api' }) } },
    holds: { plugin: { env: named({ NAME: 'shop/api', TAG: '2' }) } },
  },
  { when: 'a plugin has another variable', overrides: byPlugin, source: { plugin: { env: named(secret) } } },
])("the file takes only the image's, or nothing, when $when", async ({ source, had, overrides = tagged, holds }) => {
  using folder = folderOf(had ? { [file]: stringify(had) } : {});
  const tree = folder.tree();
  const app = { metadata: { name: 'shop' }, spec: {} };
  const view = {
    app,
    appContext: { app },
    instance: 'shop',
    folder: 'api',
    tree,
    source: { repoURL: 'a', path: 'api', ...source },
  };
  const spec = { image: 'shop/api', at: { plugin: { repository: 'NAME', tag: 'TAG' } } };
  const now = new Refusal({ reason: 'RenderUnavailable', cause: 'No chart.', fix: 'None.' });
  const result = await orRefusal(writeOverrides({ view, now, images: [], tracked: [{ spec }] }, tree, overrides));
  expect(tree.read(file) && parse(String(tree.read(file)))).toEqual(holds);
  if (!holds) expect(result.problem.cause).toMatch(/would hide password of Application shop(?!.*hush)/);
});
