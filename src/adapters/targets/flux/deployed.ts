import { helmReleases } from '../../../clients/flux/kinds.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { unlessStatus } from '../../../clients/kube/errors.ts';
import { groupOf, type Resource } from '../../../clients/kube/resource.ts';
import { type FluxDeployer, type InventoryEntry, inventoryOf, labelsOf } from '../../../model/api/flux.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import { selects } from '../../../model/api/selector.ts';
import type { Observation } from '../../../ports/target.ts';
import type { ObjectReader } from './objects.ts';
import { type ReleaseState, readRelease, withinRelease } from './release.ts';

/** The objects with images that a HelmRelease or a Kustomization deploys. */

export interface DeployedObject {
  object: InventoryEntry;
  observation: Observation;
}

export interface Deployed {
  objects: DeployedObject[];
  releases: ReleaseState[];
}

/** The deployer is in `home`, and its objects are in `cluster`. */
type Clusters = { home: Cluster; cluster: Cluster };

interface Found {
  entry: InventoryEntry;
  object: KubeObject;
}

/**
 * A tenant can write a deployer's spec, and perhaps its status. Only Flux could put its labels on an object of another
 * namespace, so one without them is not looked into.
 */
async function objectsOf({ read }: Cluster, deployer: FluxDeployer, resource: Resource): Promise<Found[]> {
  const selector = { matchLabels: labelsOf(deployer) };
  const { apiVersion, kind } = resource;
  const entries = inventoryOf(deployer)?.filter((entry) => entry.kind === kind && groupOf(entry) === groupOf(resource));
  const releaseNamespace = deployer.spec.targetNamespace ?? deployer.metadata.namespace;
  // Most people have no right to the kinds of operators that they do not use.
  const mayLack = apiVersion.includes('.') ? [403] : [];
  const withoutInventory = async (): Promise<KubeObject[]> =>
    deployer.kind === 'HelmRelease'
      ? ((await unlessStatus(read.list(resource, releaseNamespace, selector), ...mayLack)) ?? [])
      : [];
  const objects = await (entries ? Promise.all(entries.map((entry) => read.get(resource, entry))) : withoutInventory());
  return objects.flatMap((object) => {
    // An operator may copy the labels to what it makes.
    if (!object || !selects(selector, object.metadata.labels) || (!entries && object.metadata.ownerReferences))
      return [];
    const { name, namespace = '' } = object.metadata;
    return { object, entry: { apiVersion, kind, name, namespace } };
  });
}

/** A Kustomization's are its own and those of its HelmReleases. A Kustomization that it applies is a target of its own. */
export async function readDeployed(
  { home, cluster }: Clusters,
  deployer: FluxDeployer,
  reader: ObjectReader,
  seen: readonly unknown[] = [],
): Promise<Deployed> {
  const kinds = await reader.kindsIn(cluster, inventoryOf(deployer));
  const found = (await Promise.all(kinds.map((resource) => objectsOf(cluster, deployer, resource)))).flat();
  const observed = await Promise.all(
    found.map(async ({ entry }) => ({ object: entry, observation: await reader.observe(cluster, entry) })),
  );
  // Read after its objects, so that a release which has changed them is seen to be under way.
  const latest = deployer.kind === 'HelmRelease' ? await home.read.get(helmReleases, deployer.metadata) : undefined;
  const state = latest && (await readRelease(cluster, latest));
  const objects = observed.map(({ object, observation }) => ({
    object,
    observation: state ? withinRelease(observation, object, state) : observation,
  }));
  const visited = [...seen, deployer.metadata.uid];
  const hasReleases = inventoryOf(deployer)?.some(({ kind }) => kind === helmReleases.kind);
  const inner = (hasReleases ? await objectsOf(cluster, deployer, helmReleases) : [])
    .map(({ object }) => object as FluxDeployer)
    .filter(({ metadata, spec }) => !visited.includes(metadata.uid) && !spec.kubeConfig);
  const nested = await Promise.all(
    inner.map((release) => readDeployed({ home: cluster, cluster }, release, reader, visited)),
  );
  return {
    objects: [...objects, ...nested.flatMap((one) => one.objects)],
    releases: [...(state ? [state] : []), ...nested.flatMap((one) => one.releases)],
  };
}
