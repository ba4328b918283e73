import { expect, test } from 'vitest';
import { appliedTo } from './deployers.ts';

const revision = 'a'.repeat(40);
const argoCd = (name) => ({ annotations: { 'argocd.argoproj.io/tracking-id': `${name}:apps/Deployment:shop/api` } });
const sent = (image) => ({
  annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ image }) },
});
const statuses = {
  'Application argocd/synced': { sync: { status: 'Synced', revision } },
  'Application team/behind': { sync: { status: 'OutOfSync', revision } },
};
const api = { get: async ({ kind }, { namespace, name }) => ({ status: statuses[`${kind} ${namespace}/${name}`] }) };

test.each([
  ['Argo CD', argoCd('synced'), { by: 'Argo CD Application synced', revision }],
  ['Argo CD, which has only compared', argoCd('team_behind'), { by: 'Argo CD Application team_behind' }],
  ['kubectl', sent('api:2'), { by: 'kubectl apply', holdsWrite: true }],
  ['kubectl, of a tag that begins alike', sent('api:20'), undefined],
  ['nothing', {}, undefined],
])('reads what was applied by %s', async (_who, metadata, applied) => {
  expect(await appliedTo({ api }, { metadata }, { changes: [{ to: 'api:2' }] })).toEqual(applied);
});
