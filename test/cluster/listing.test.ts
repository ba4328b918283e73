import { expect } from 'vitest';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { pods } from '../../src/clients/kube/builtin.ts';
import { loadConnection } from '../../src/clients/kube/kubeconfig.ts';
import { test } from '../support/cluster.ts';
import { container, probe, workload } from '../support/manifests.ts';

const at = '2026-03-04T05:06:07Z';

test('a pod listed as protobuf is the pod that JSON gives, and a refusal keeps its words', async ({ site }) => {
  const { api, namespace } = site;
  const image = site.image('api:1');
  const owner = await site.get('ServiceAccount', 'default');
  const pod = {
    nodeName: 'elsewhere',
    imagePullSecrets: [{ name: 'login' }],
    initContainers: [container('side', image, { restartPolicy: 'Always', startupProbe: probe })],
    volumes: [
      { name: 'data', image: { reference: image } },
      { name: 'tmp', emptyDir: {} },
    ],
  };
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'ServiceAccount', name: 'default', uid: owner.metadata.uid, blockOwnerDeletion: false },
  ];
  const metadata = {
    ...{ ownerReferences, labels: { empty: '' }, finalizers: ['landfall.dev/test'] },
    annotations: { 'landfall.dev/note': 'ünïcode ✓', other: 'dropped' },
  };
  const main = { readinessProbe: { ...probe, initialDelaySeconds: 300 } };
  await site.create(
    workload('Pod', 'rich', image, { pod, main, metadata }),
    workload('Pod', 'plain', image, { pod: { schedulerName: 'none' } }),
  );
  site.onClose(() => site.patch('Pod', 'rich', { metadata: { finalizers: null } }));
  const terminated = { exitCode: -1073741819, reason: 'Error', message: 'Gone.', startedAt: at, finishedAt: at };
  const common = { image, imageID: '', ready: false, restartCount: 0 };
  const status = {
    ...{ phase: 'Running', reason: 'Why', message: 'Because.' },
    conditions: [{ type: 'Ready', status: 'False', reason: 'No', message: 'Not yet.', lastTransitionTime: at }],
    containerStatuses: [
      { ...common, name: 'app', state: { waiting: { reason: 'Wait', message: 'Soon.' } }, lastState: { terminated } },
    ],
    initContainerStatuses: [
      { ...common, name: 'side', ready: true, restartCount: 200, imageID: 'id', state: { running: { startedAt: at } } },
    ],
  };
  await site.patch('Pod', 'rich', { status }, 'status');
  await api.delete(pods, { namespace, name: 'rich' }, 0);

  const texts = async (resource) =>
    (await api.list(resource, { namespace })).items.map((item) =>
      JSON.stringify({ ...item, metadata: { ...item.metadata, resourceVersion: '' } }),
    );
  const listed = await texts(pods);
  expect(listed).toEqual(await texts({ ...pods, shape: undefined }));
  expect(listed[1]).toMatch(/deletionTimestamp.*ünïcode ✓.*"exitCode":-1073741819/);
  const [untrimmed] = (await api.list({ ...pods, trim: undefined }, { namespace })).items;
  expect(untrimmed.spec.schedulerName).toBeUndefined();

  const kubeconfig = await site.account([{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }]);
  const limited = new KubeApi(await loadConnection({ kubeconfig }));
  site.onClose(() => limited.close());
  await expect(limited.list(pods, { namespace })).rejects.toThrow('cannot list resource "pods"');
});
