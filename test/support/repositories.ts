import { stringify } from 'yaml';
import { api, chartOf, deploymentText, inFolder } from './files.ts';

/** The parts of a deployment repository, as people write them. */

export const usualChart = chartOf(
  { image: { repository: api, tag: 'v0' } },
  '{{ .Values.image.repository }}:{{ .Values.image.tag }}',
);

export const base = (image = `${api}:v1`) => ({
  'base/app.yaml': deploymentText('api', image),
  'base/kustomization.yaml': 'resources: [app.yaml]\n',
});

export const overlay = (name: string, more = '') => ({
  [`${name}/kustomization.yaml`]: `namespace: ${name}\nresources:\n- ../base\n${more}`,
});

export const twoOverlays = (staging = '', prod = '') => ({ ...overlay('staging', staging), ...overlay('prod', prod) });

export const imagePatch = (image: string) =>
  `apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: api\nspec:\n  template:\n    spec:\n      containers:\n      - name: app\n        image: ${image}\n`;

export const pod = (name: string, images: Record<string, string>) =>
  stringify({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: { containers: Object.entries(images).map(([container, image]) => ({ name: container, image })) },
  });

export const releasePatch = (spec) =>
  stringify({ apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', metadata: { name: 'api' }, spec });

/** Its chart is `charts/shop` of the same repository, unless `chart` says otherwise. */
export const helmRelease = (
  spec = {},
  chart = { chart: './charts/shop', sourceRef: { kind: 'GitRepository', name: 'own' } },
) => releasePatch({ interval: '5m', chart: { spec: chart }, ...spec });

export const remoteChart = { chart: 'shop', sourceRef: { kind: 'HelmRepository', name: 'vendor' } };

export const releaseBase = (spec = {}, chart = undefined) => ({
  'base/release.yaml': helmRelease(spec, chart),
  'base/kustomization.yaml': 'resources: [release.yaml]\n',
  ...(!chart && inFolder('charts/shop', usualChart)),
});

export const fluxKustomization = (path: string, spec = {}, name = 'apps') =>
  stringify({
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name, namespace: 'flux-system' },
    spec: { interval: '5m', sourceRef: { kind: 'GitRepository', name: 'own' }, path, ...spec },
  });

export const application = (name: string, source, namespace = name) =>
  stringify({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name },
    spec: { source: { repoURL: 'https://git.example.com/shop/deploy.git', ...source }, destination: { namespace } },
  });
