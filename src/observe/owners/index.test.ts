import { expect, test } from 'vitest';
import { deployments } from '../../clients/kube/builtin.ts';
import { checkOwners } from './index.ts';

const path = ['spec', 'template', 'spec', 'containers', 0, 'image'];
const argo = { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/api' } };
const healing = (rule, syncOptions = ['RespectIgnoreDifferences=true']) => ({
  syncPolicy: { automated: { selfHeal: true }, syncOptions },
  ignoreDifferences: rule && [{ group: 'apps', kind: 'Deployment', ...rule }],
});
const jq = (name) => ({
  jqPathExpressions: [`.spec.template.spec.containers[] | select(.name == "${name}") | .image`],
});

test.each([
  { when: 'Argo CD heals', metadata: argo, spec: healing(), is: 'refused' },
  { when: 'Argo CD syncs by hand', metadata: argo, spec: {}, is: 'warned' },
  {
    when: 'Argo CD ignores the pointer',
    metadata: argo,
    spec: healing({ jsonPointers: ['/spec/template/spec/containers/0'] }),
    is: 'free',
  },
  {
    when: 'Argo CD ignores a pointer that only starts alike',
    metadata: argo,
    spec: healing({ jsonPointers: ['/spec/temp'] }),
    is: 'refused',
  },
  { when: 'Argo CD ignores the container by name', metadata: argo, spec: healing(jq('app')), is: 'free' },
  { when: 'Argo CD ignores another container', metadata: argo, spec: healing(jq('other')), is: 'refused' },
  {
    when: 'Argo CD ignores Landfall, but not on sync',
    metadata: argo,
    spec: healing({ managedFieldsManagers: ['landfall'] }, []),
    is: 'warned',
  },
  {
    when: 'a chart set the instance label',
    metadata: { labels: { 'app.kubernetes.io/instance': 'shop' } },
    spec: healing(),
    is: 'free',
  },
])('a live write is $is when $when', async ({ metadata, spec, is }) => {
  const cluster = { api: { get: async () => ({ metadata: {}, spec }) } };
  const object = { metadata: { name: 'api', namespace: 'shop', ...metadata } };
  const checked = checkOwners({
    cluster,
    resource: deployments,
    object,
    fields: [{ path, element: 'app', managers: [] }],
  });
  expect(
    await checked.then(
      (warnings) => (warnings.length > 0 ? 'warned' : 'free'),
      ({ problem }) => problem.reason === 'WriteWouldBeReverted' && 'refused',
    ),
  ).toBe(is);
});
