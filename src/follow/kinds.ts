import { presetsOf } from '../adapters/targets/kinds.ts';
import { resourceOf } from '../adapters/targets/served.ts';
import { applications } from '../clients/argocd/application.ts';
import { fluxKustomizations, helmReleases } from '../clients/flux/kinds.ts';
import type { KubeApi } from '../clients/kube/api.ts';
import { servedVersions, serves } from '../clients/kube/discovery.ts';
import { groupOf, qualifiedName, type Resource } from '../clients/kube/resource.ts';
import type { Services } from '../clients/services.ts';
import type { KubeObject, OwnerReference, WorkloadObject } from '../model/api/objects.ts';
import type { Followable } from '../model/follow/annotations.ts';
import { templateOf, workloadKinds } from '../observe/workloads.ts';
import type { TargetObject } from '../rollout/ownership.ts';

/** The kinds that can follow their images. */

export const builtInKinds: Resource[] = workloadKinds.map(({ resource }) => resource);

const deployerKinds: Resource[] = [applications, helmReleases, fluxKustomizations];

export const isDeployer = (resource: Resource): boolean => deployerKinds.includes(resource);

/** In each of their versions. */
function presetKinds(config: Services['config']): Resource[] {
  const presets = presetsOf({ config, actor: 'controller' });
  return presets.flatMap((preset) => preset.versions.map((version) => resourceOf({ ...preset, version })));
}

/** Those that the cluster serves, each in one version. A cluster that has none but the built-in ones is asked once. */
export async function followableKinds(api: KubeApi, { config }: Pick<Services, 'config'>): Promise<Resource[]> {
  const versions = await servedVersions(api);
  const found: Resource[] = [];
  for (const resource of [...deployerKinds, ...presetKinds(config)].filter(({ apiVersion }) =>
    versions.includes(apiVersion),
  )) {
    const isKnown = found.some((other) => qualifiedName(other) === qualifiedName(resource));
    if (!isKnown && (await serves(api, resource))) found.push(resource);
  }
  return [...builtInKinds, ...found];
}

export function kindNamed(
  kinds: readonly Resource[],
  named: { apiVersion?: string; kind: string },
): Resource | undefined {
  const { apiVersion, kind } = named;
  return kinds.find(
    (resource) => resource.kind === kind && (!apiVersion || groupOf(resource) === groupOf({ apiVersion })),
  );
}

/** For an owner whose CRD is so new that the served kinds do not have it yet. */
export function presetKindOf({ config }: Pick<Services, 'config'>, owner: OwnerReference): Resource | undefined {
  return kindNamed(
    presetKinds(config).filter(({ apiVersion }) => apiVersion === owner.apiVersion),
    owner,
  );
}

export interface Subject extends Followable {
  resource: Resource;
}

export function subjectOf(resource: Resource, object: KubeObject): Subject {
  const template = builtInKinds.includes(resource) ? templateOf(object as WorkloadObject) : undefined;
  const resourceName = template ? resource.kind.toLowerCase() : qualifiedName(resource);
  return { resource, object, kind: resource.kind, resourceName, template: template?.metadata };
}

export const asTarget = ({ kind, object }: Subject): TargetObject => ({ ...object.metadata, kind });
