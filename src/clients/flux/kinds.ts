import type { FluxDeployer, FluxSource } from '../../model/api/flux.ts';
import { defineResource } from '../kube/builtin.ts';
import type { Resource } from '../kube/resource.ts';

export const fluxKustomizations = defineResource<FluxDeployer>('kustomize.toolkit.fluxcd.io/v1', 'Kustomization');
export const helmReleases = defineResource<FluxDeployer>('helm.toolkit.fluxcd.io/v2', 'HelmRelease');

export const deployerKinds = { Kustomization: fluxKustomizations, HelmRelease: helmReleases };

const sourceKind = (kind: string, version = 'v1'): Resource<FluxSource> =>
  defineResource(`source.toolkit.fluxcd.io/${version}`, kind, { plural: `${kind.toLowerCase().replace(/y$/, 'ie')}s` });

/** Each kind in its versions, the newest first. */
export const sourceKinds: Resource<FluxSource>[] = [
  ...['GitRepository', 'HelmRepository', 'HelmChart', 'Bucket', 'OCIRepository'].map((kind) => sourceKind(kind)),
  sourceKind('OCIRepository', 'v1beta2'),
];
