import { inFolder, usualChart } from '../argocd/files.ts';
import { deployment } from '../manifests.ts';
import { helmRelease, kustomization, yamlOf } from './objects.ts';

/** A repository for two clusters, whose objects have the same names in both. Only Flux's own tell which is deployed. */
function fleet(namespace: string, base, overlay, apps = {}) {
  const cluster = (name: string) => ({
    [`clusters/${name}/apps.yaml`]: yamlOf(kustomization('apps', namespace, `./apps/${name}`, apps)),
    ...inFolder(`apps/${name}`, { 'kustomization.yaml': { namespace, resources: ['../base'], ...overlay } }),
  });
  return {
    ...inFolder('apps/base', { 'kustomization.yaml': { resources: ['api.yaml'] }, 'api.yaml': yamlOf(...base) }),
    ...cluster('prod'),
    ...cluster('staging'),
  };
}

/** Deployment api, whose tag each overlay sets. `apps` goes into the spec of the Kustomization of that name. */
export function kustomizedFleet({ namespace }, repository: string, apps = {}) {
  return fleet(namespace, [deployment('api', repository)], { images: [{ name: repository, newTag: '1' }] }, apps);
}

/** HelmRelease api, whose values each overlay patches. `spec` goes into its own. */
export function helmFleet({ namespace }, repository: string, spec = {}) {
  const patch = { ...helmRelease('api', namespace), spec: { values: { image: { tag: '1' } } } };
  const files = fleet(namespace, [helmRelease('api', namespace, spec)], { patches: [{ path: 'values.yaml' }] });
  const patches = { 'apps/prod/values.yaml': yamlOf(patch), 'apps/staging/values.yaml': yamlOf(patch) };
  return { ...files, ...patches, ...usualChart('charts/api', 'api', repository, '0') };
}
