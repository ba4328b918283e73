import { stringify } from 'yaml';

/** Flux's objects. Their intervals are long, so that nothing happens unless someone asks. */

const interval = '1h';

export const kinds = {
  GitRepository: 'source.toolkit.fluxcd.io/v1/GitRepository',
  HelmRepository: 'source.toolkit.fluxcd.io/v1/HelmRepository',
  Kustomization: 'kustomize.toolkit.fluxcd.io/v1/Kustomization',
  HelmRelease: 'helm.toolkit.fluxcd.io/v2/HelmRelease',
};

export function fluxObject(kind: keyof typeof kinds, name: string, namespace: string, spec) {
  const apiVersion = kinds[kind].replace(`/${kind}`, '');
  return { apiVersion, kind, metadata: { name, namespace }, spec: { interval, ...spec } };
}

export function kustomization(name: string, namespace: string, path: string, spec = {}) {
  const sourceRef = { kind: 'GitRepository', name: 'fleet' };
  return fluxObject('Kustomization', name, namespace, { path, prune: true, sourceRef, ...spec });
}

/** Of the chart in the folder `charts/api`, unless `spec` has another. */
export function helmRelease(name: string, namespace: string, spec = {}) {
  const chart = { spec: { chart: './charts/api', sourceRef: { kind: 'GitRepository', name: 'fleet' } } };
  return fluxObject('HelmRelease', name, namespace, { chart, ...spec });
}

export const yamlOf = (...objects) =>
  objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join('---\n');
