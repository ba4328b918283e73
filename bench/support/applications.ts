import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { dockerConfigFor } from '../../sandbox/cluster/layout.ts';
import { until } from '../../sandbox/exec.ts';
import { applications } from '../../src/clients/argocd/application.ts';
import { configMaps, deployments, namespaces, secrets, serviceAccounts } from '../../src/clients/kube/builtin.ts';
import { updaterGroup } from '../../src/compat/image-updater/options.ts';
import { imageUpdaterCrds } from '../../src/compat/image-updater/resource.ts';
import type { KubeObject } from '../../src/model/api/objects.ts';
import { forEach } from './fleet.ts';
import type { Rig } from './rig.ts';

/** Applications as Argo CD leaves them once they are synced. No Argo CD runs, so a commit goes no further. */

export const namespace = 'argocd';
export const gitLogin = { username: 'bench', password: 'bench' };

/** Each is `repository:tag@digest`. */
type Images = readonly string[];

const withoutDigest = (image: string): string => image.split('@')[0] ?? image;

function deploymentOf(name: string, images: Images): KubeObject {
  const labels = { app: name };
  const containers = images.map((image, index) => ({ name: `c${index}`, image }));
  const template = { metadata: { labels }, spec: { imagePullSecrets: [{ name: 'login' }], containers } };
  const spec = { replicas: 0, selector: { matchLabels: labels }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, namespace }, spec } as KubeObject;
}

export function filesFor(names: readonly string[], images: Images): Record<string, string> {
  const files = names.flatMap((name) => [
    [`apps/${name}/kustomization.yaml`, stringify({ resources: ['app.yaml'] })],
    [`apps/${name}/app.yaml`, stringify(deploymentOf(name, images.map(withoutDigest)))],
    [`apps/${name}/.argocd-source-${name}.yaml`, stringify({ kustomize: { images } })],
  ]);
  return Object.fromEntries(files);
}

function openCrd(kind: string): unknown {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1alpha1', served: true, storage: true, schema }];
  return {
    ...{ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
    metadata: { name: `${plural}.argoproj.io` },
    spec: { group: 'argoproj.io', scope: 'Namespaced', names: { kind, plural }, versions },
  };
}

/** The CRDs, settings and logins that both tools need. Resolves with the path of a `registries.conf`. */
export async function prepareArgoCd({ api, sandbox }: Rig, registry: string, repository: string): Promise<string> {
  const items = [...['Application', 'ApplicationSet', 'AppProject'].map(openCrd), ...imageUpdaterCrds()];
  await sandbox.kubectl(['apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await until('the CRDs', () => sandbox.kubectl(['wait', '--for=condition=Established', 'crd', '--all']));
  await api.create(namespaces, { metadata: { name: namespace } });
  await api.create(serviceAccounts, { metadata: { name: 'default', namespace } });
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  await api.create(configMaps, { metadata: { name: 'argocd-cm', namespace, labels } });
  const held = [
    { metadata: { name: 'argocd-secret', namespace, labels }, stringData: { 'server.secretkey': 'bench' } },
    {
      metadata: { name: 'repository', namespace, labels: { 'argocd.argoproj.io/secret-type': 'repository' } },
      stringData: { url: repository, ...gitLogin },
    },
    {
      ...{ metadata: { name: 'login', namespace }, type: 'kubernetes.io/dockerconfigjson' },
      stringData: { '.dockerconfigjson': dockerConfigFor([registry]) },
    },
  ];
  for (const secret of held) await api.create(secrets, secret);
  const path = join(sandbox.layout.folder, 'registries.conf');
  const entry = { name: 'bench', api_url: `http://${registry}`, prefix: registry };
  writeFileSync(path, stringify({ registries: [{ ...entry, credentials: `pullsecret:${namespace}/login` }] }));
  return path;
}

/** Each follows all the images by digest, and writes to its override file in Git. */
export function addApplications(
  { api }: Rig,
  names: readonly string[],
  images: Images,
  { repoURL, revision }: { repoURL: string; revision?: string },
): Promise<void> {
  const annotations = {
    [`${updaterGroup}/image-list`]: images.map((image, index) => `i${index}=${withoutDigest(image)}`).join(','),
    [`${updaterGroup}/update-strategy`]: 'digest',
    [`${updaterGroup}/write-back-method`]: 'git',
  };
  return forEach(names, async (name) => {
    const source = { repoURL, path: `apps/${name}`, targetRevision: 'main' };
    const destination = { server: 'https://kubernetes.default.svc', namespace };
    const spec = { project: 'default', source, destination, syncPolicy: { automated: {} } };
    const status = {
      ...{ sourceType: 'Kustomize', summary: { images } },
      sync: { status: 'Synced', revision, comparedTo: { source, destination } },
      resources: [{ group: 'apps', version: 'v1', kind: 'Deployment', namespace, name, status: 'Synced' }],
    };
    await api.create(deployments, deploymentOf(name, images));
    const observed = { status: { observedGeneration: 1 } };
    await api.patch(deployments, { name, namespace }, observed, { type: 'merge', subresource: 'status' });
    await api.create(applications, { metadata: { name, namespace, annotations }, spec, status } as KubeObject);
  });
}
