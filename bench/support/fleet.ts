import { randomBytes, randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import { dockerConfigFor } from '../../sandbox/cluster/layout.ts';
import { hostArchitecture, pushImage } from '../../sandbox/images/push.ts';
import { deployments, namespaces, nodes, pods, secrets, serviceAccounts } from '../../src/clients/kube/builtin.ts';
import { imageRollouts } from '../../src/clients/kube/landfall-kinds.ts';
import type { KubeObject } from '../../src/model/api/objects.ts';
import type { Rig } from './rig.ts';

/** As many as Landfall's own connections to the API server. */
export const concurrency = 16;

const appsOnNode = 5;

export interface App {
  namespace: string;
  name: string;
  node: string;
  /** The tag that it follows. */
  tagged: string;
  digest: string;
  /** What its spec holds. */
  image: string;
}

export interface FleetSize {
  namespace: string;
  apps: number;
  images: number;
  replicas: number;
  pinned: boolean;
}

export async function forEach<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  await new PQueue({ concurrency }).addAll(items.map((item) => () => work(item)));
}

export const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

/** With settings enough for a stored pod to be about as large as a real one. */
function podSpec({ image }: App): Record<string, unknown> {
  const probe = { httpGet: { path: '/healthz', port: 8080 } };
  const container = {
    name: 'app',
    image,
    env: upTo(6).map((index) => ({ name: `SETTING_${index}`, value: `value-${index}` })),
    ports: [{ name: 'http', containerPort: 8080 }],
    resources: { requests: { cpu: '10m', memory: '32Mi' }, limits: { memory: '128Mi' } },
    readinessProbe: probe,
    livenessProbe: probe,
  };
  return { imagePullSecrets: [{ name: 'login' }], containers: [container] };
}

/** Makes a pod as its ReplicaSet and its kubelet would have. Resolves with its name. */
export async function addPod({ api }: Rig, app: App): Promise<string> {
  const { namespace, name: owner, tagged, digest } = app;
  const name = `${owner}-5d5c68b54d-${randomBytes(4).toString('hex')}`;
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${owner}-5d5c68b54d`, uid: randomUUID(), controller: true },
  ];
  const metadata = { name, namespace, ownerReferences, labels: { app: owner, 'pod-template-hash': '5d5c68b54d' } };
  await api.create(pods, { metadata, spec: { ...podSpec(app), nodeName: app.node } } as KubeObject);
  const startedAt = new Date(Date.now() - 3_600_000).toISOString();
  const imageID = `${tagged.replace(/:[^:]*$/, '')}@${digest}`;
  const container = {
    name: 'app',
    image: tagged,
    imageID,
    containerID: `containerd://${randomBytes(32).toString('hex')}`,
  };
  const status = {
    ...{ phase: 'Running', startTime: startedAt, hostIP: '10.213.0.11', podIP: '10.213.1.2' },
    conditions: ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map(
      (type) => ({ type, status: 'True', lastTransitionTime: startedAt }),
    ),
    containerStatuses: [
      { ...container, ready: true, started: true, restartCount: 0, state: { running: { startedAt } } },
    ],
  };
  await api.patch(pods, { namespace, name }, { status }, { type: 'merge', subresource: 'status' });
  return name;
}

/** Leaves the API server alone with Landfall: two cores cannot also run the controllers of 10,000 pods. */
export async function quietControlPlane({ sandbox, api }: Rig, apps: number): Promise<void> {
  for (const part of ['controller-manager', 'scheduler']) await sandbox.ask({ do: 'kill', part });
  const status = {
    conditions: [{ type: 'Ready', status: 'True' }],
    nodeInfo: { operatingSystem: 'linux', architecture: hostArchitecture },
  };
  await forEach(upTo(apps / appsOnNode), (index) =>
    api.create(nodes, { metadata: { name: `node-${index}` }, status } as KubeObject),
  );
}

/** Stores finished Deployments and their running pods, on images that are really in the registry. */
export async function buildFleet(rig: Rig, registry: string, size: FleetSize): Promise<App[]> {
  const { api } = rig;
  const { namespace, replicas } = size;
  await api.create(namespaces, { metadata: { name: namespace } });
  await api.create(serviceAccounts, { metadata: { name: 'default', namespace } });
  const login = {
    type: 'kubernetes.io/dockerconfigjson',
    stringData: { '.dockerconfigjson': dockerConfigFor([registry]) },
  };
  await api.create(secrets, { metadata: { name: 'login', namespace }, ...login });
  const tagOf = (index: number): string => `${registry}/${namespace}/image-${index % size.images}:stable`;
  const digests = new Map<string, string>();
  await forEach(upTo(size.images).map(tagOf), async (tagged) =>
    digests.set(tagged, (await pushImage(tagged, { version: tagged, bare: true })).digest),
  );
  const apps = upTo(size.apps).map((index): App => {
    const [tagged, digest = ''] = [tagOf(index), digests.get(tagOf(index))];
    return {
      namespace,
      name: `app-${index}`,
      node: `node-${Math.floor(index / appsOnNode)}`,
      tagged,
      digest,
      image: size.pinned ? `${tagged}@${digest}` : tagged,
    };
  });
  await forEach(apps, async (app) => {
    const labels = { app: app.name };
    const spec = {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: podSpec(app) },
    };
    await api.create(deployments, { metadata: { namespace, name: app.name }, spec } as KubeObject);
    const status = {
      observedGeneration: 1,
      replicas,
      updatedReplicas: replicas,
      readyReplicas: replicas,
      availableReplicas: replicas,
    };
    await api.patch(deployments, app, { status }, { type: 'merge', subresource: 'status' });
    for (const _ of upTo(replicas)) await addPod(rig, app);
  });
  return apps;
}

export function addRollouts({ api }: Rig, apps: readonly App[], interval?: string): Promise<void> {
  return forEach(apps, ({ namespace, name, tagged }) => {
    const spec = { target: { kind: 'Deployment', name }, images: [{ name: 'app', image: tagged }], interval };
    return api.create(imageRollouts, { metadata: { namespace, name }, spec } as KubeObject);
  });
}
