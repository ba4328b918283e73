import { expect, test } from 'vitest';
import { byPrecedence, movesImage, overrules } from './ownership.ts';

function rollout(name: string, { generator = '', observes = false, owned = generator !== '', ...spec } = {}) {
  return {
    metadata: {
      name,
      namespace: 'shop',
      creationTimestamp: '2026-01-01T00:00:00Z',
      labels: generator ? { 'landfall.dev/generated-by': generator } : {},
      annotations: observes ? { 'landfall.dev/observe-only': 'true' } : {},
      ownerReferences: owned ? [{ controller: true }] : [],
    },
    spec: { target: { kind: 'deploy', name: 'api' }, images: [{ name: 'app', image: 'r.example/api' }], ...spec },
  };
}

test.each([
  ["a person's", {}, ['compat', 'marker', 'follow']],
  ["a person's dry run", { dryRun: true }, []],
  ["a person's copy of a generated one", { generator: 'follow', owned: false }, ['compat', 'marker', 'follow']],
  ["another controller's", { owned: true }, ['compat', 'marker', 'follow']],
  ["Keel's", { generator: 'keel' }, ['marker', 'follow']],
  ["Keel's, while Keel runs", { generator: 'keel', dryRun: true }, ['marker', 'follow']],
  ["a marker's", { generator: 'flux', observes: true }, ['follow']],
  ["a policy's", { generator: 'follow' }, []],
])('what gives way to %s rollout', (_whose, settings, expected) => {
  const origins = ['written', 'compat', 'marker', 'follow'];
  expect(origins.filter((origin) => overrules(rollout('api', settings), origin))).toEqual(expected);
});

test('rollouts of one object take precedence by their origin', () => {
  const rollouts = [
    rollout('a', { generator: 'follow' }),
    rollout('b', { generator: 'keel' }),
    rollout('c', { owned: true }),
    rollout('d'),
  ];
  expect(rollouts.sort(byPrecedence).map(({ metadata }) => metadata.name)).toEqual(['d', 'c', 'b', 'a']);
});

const selector = { matchLabels: { team: 'shop' } };

test.each([
  ['by name', {}, {}, true],
  ['not in another namespace', {}, { namespace: 'blog' }, false],
  ['not of another kind', {}, { kind: 'StatefulSet' }, false],
  ['in a group', { target: { selector } }, {}, true],
  ['not outside a group', { target: { selector } }, { labels: {} }, false],
  ['not a HelmRelease, in a group of workloads', { target: { selector } }, { kind: 'HelmRelease' }, false],
  ['a HelmRelease, in a group of those', { target: { kind: 'hr', selector } }, { kind: 'HelmRelease' }, true],
  ['that it replaces', { images: [{ image: 'm.example/api', replaces: 'r.example/api' }] }, {}, true],
  ['not of another repository', { images: [{ image: 'm.example/api' }] }, {}, false],
])('a rollout moves an image %s', (_how, spec, object, expected) => {
  const api = { kind: 'Deployment', name: 'api', namespace: 'shop', labels: { team: 'shop' }, ...object };
  expect(movesImage(rollout('api', spec), api, 'r.example/api:1')).toBe(expected);
});
