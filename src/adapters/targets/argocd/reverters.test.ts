import { expect, test } from 'vitest';
import { applicationSetClaim } from './reverters.ts';

const app = { metadata: { name: 'api', namespace: 'argocd' }, spec: {} };
const field = { path: ['spec', 'source', 'helm', 'parameters', 0], element: 'image.tag', managers: [] };
const withBlock = { spec: { source: { helm: { releaseName: 'api' } } } };
const pointer = (path, name = undefined) => ({ ignoreApplicationDifferences: [{ name, jsonPointers: [path] }] });
const jq = (test) => ({
  ignoreApplicationDifferences: [{ jqPathExpressions: [`.spec.source.helm.parameters[] | select(${test})`] }],
});
const createOnly = { syncPolicy: { applicationsSync: 'create-only' } };
const claimOf = (spec, policy = undefined) =>
  applicationSetClaim(app, { metadata: { name: 'shop', namespace: 'argocd' }, spec }, [field], policy);

test.each([
  { when: 'there is no rule', spec: {}, is: 'refused' },
  { when: 'the list is ignored', spec: pointer('/spec/source/helm/parameters'), is: 'free' },
  { when: 'the whole source is ignored', spec: pointer('/spec/source'), is: 'free' },
  { when: 'the rule names this Application', spec: pointer('/spec/source/helm', 'api'), is: 'free' },
  { when: 'the rule names another', spec: pointer('/spec/source/helm', 'web'), is: 'refused' },
  {
    when: 'the template lacks the block',
    spec: { ...pointer('/spec/source/helm/parameters'), template: {} },
    is: 'refused',
  },
  { when: 'jq selects the parameter', spec: jq('.name == "image.tag"'), is: 'free' },
  { when: 'jq selects another', spec: jq('.name == "replicas"'), is: 'refused' },
  { when: 'jq is too clever to judge', spec: jq('.name | startswith("image")'), is: 'warned' },
  { when: 'the set asks never to update', spec: createOnly, is: 'warned' },
  { when: 'the controller overrules that', spec: createOnly, policy: 'sync', is: 'refused' },
  { when: 'the controller never updates', spec: {}, policy: 'create-delete', is: 'free' },
])('a write is $is when $when', ({ spec, policy, is }) => {
  const claim = claimOf({ template: withBlock, ...spec }, policy);
  expect(claim ? (claim.refuses ? 'refused' : 'warned') : 'free').toBe(is);
});

test.each([
  [withBlock, '/spec/source/helm/parameters'],
  [{}, '/spec/source/helm'],
])('the printed patch keeps the rules that are there, and frees the write: %j', (template, ignored) => {
  const spec = { template, ...pointer('/spec/syncPolicy') };
  const patch = JSON.parse(/-p '(.*)'$/.exec(claimOf(spec).problem.fix)[1]);
  expect(patch.spec.ignoreApplicationDifferences.flatMap((rule) => rule.jsonPointers)).toEqual([
    '/spec/syncPolicy',
    ignored,
  ]);
  expect(claimOf({ ...spec, ...patch.spec })).toBeUndefined();
});
