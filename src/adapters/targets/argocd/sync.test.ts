import { expect, test } from 'vitest';
import { syncLag } from './sync.ts';

const source = { repoURL: 'https://git.example.com/shop.git', kustomize: { images: ['api:2'] } };
const earlier = { repoURL: source.repoURL };
const behind = [{ group: 'apps', kind: 'Deployment', name: 'api', status: 'OutOfSync' }];
const tried = (phase, revision = 'a') => ({ phase, message: 'denied by a webhook', syncResult: { revision, source } });

test.each([
  { when: 'all is synced, and the health is Degraded', status: { health: { status: 'Degraded' } }, lag: undefined },
  { when: 'only another object is behind', status: { resources: [{ ...behind[0], name: 'web' }] }, lag: undefined },
  {
    when: 'the copy lacks only empty fields',
    spec: { source: { ...source, directory: { recurse: false } } },
    lag: undefined,
  },
  { when: 'the status is of the spec before', compared: earlier, lag: 'slow: has not yet compared' },
  { when: 'that is so with manual sync', compared: earlier, spec: { syncPolicy: {} }, lag: 'held: synced by hand' },
  {
    when: 'automatic sync is switched off',
    spec: { syncPolicy: { automated: { enabled: false } } },
    status: { resources: behind },
    lag: 'held: synced by hand',
  },
  { when: 'a sync runs', status: { operationState: { phase: 'Running' } }, lag: 'slow: is syncing' },
  {
    when: 'the sync failed',
    status: { resources: behind, operationState: tried('Failed') },
    lag: 'failing: .*webhook',
  },
  {
    when: 'only the sync of another commit failed',
    status: { resources: behind, operationState: tried('Failed', 'b') },
    lag: 'slow: sync window',
  },
  {
    when: 'it drifted after its sync',
    status: { resources: behind, operationState: tried('Succeeded') },
    lag: 'slow: selfHeal',
  },
  {
    when: 'Argo CD cannot render',
    status: { conditions: [{ type: 'ComparisonError', message: 'no such path' }] },
    lag: 'stuck: no such path',
  },
])('the lag is $lag when $when', ({ spec, status, compared = source, lag }) => {
  const app = {
    metadata: { name: 'shop', namespace: 'argocd' },
    spec: { source, syncPolicy: { automated: {} }, ...spec },
    status: { sync: { revision: 'a', comparedTo: { source: compared } }, ...status },
  };
  const found = syncLag(app, ({ name }) => name === 'api');
  expect(found && `${found.weight}: ${found.problem.cause}`).toEqual(
    lag && expect.stringMatching(lag.replace(': ', ': .*')),
  );
});

const hydrator = { drySource: source, syncSource: { targetBranch: 'prod' } };
const staged = { ...hydrator, hydrateTo: { targetBranch: 'next' } };

test.each([
  ['it is done', hydrator, {}, undefined],
  ['it is at work', hydrator, { phase: 'Hydrating' }, /^slow: .*not yet hydrated/],
  ['it was for the spec before', hydrator, { sourceHydrator: { ...hydrator, drySource: earlier } }, /^slow/],
  ['it failed', hydrator, { phase: 'Failed', message: 'no push rights' }, /^stuck: .*no push rights/],
  ['its branch is not merged', staged, { hydratedSHA: 'b' }, /^held: .*hydrated to next/],
  ['its branch is merged', staged, {}, undefined],
])('the lag of a hydrator, when %s', (_when, sourceHydrator, operation, lag) => {
  const currentOperation = { phase: 'Hydrated', hydratedSHA: 'a', sourceHydrator, ...operation };
  const app = {
    metadata: { name: 'shop', namespace: 'argocd' },
    spec: { sourceHydrator, syncPolicy: { automated: {} } },
    status: { sync: { revision: 'a', comparedTo: { source: earlier } }, sourceHydrator: { currentOperation } },
  };
  const found = syncLag(app, () => true);
  expect(found && `${found.weight}: ${found.problem.cause}`).toEqual(lag && expect.stringMatching(lag));
});
