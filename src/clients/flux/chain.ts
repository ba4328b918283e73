import { ifEverAvailable } from '../../base/problem.ts';
import type { FluxDeployer, FluxLink, FluxReference, FluxSource } from '../../model/api/flux.ts';
import { isInInventory, labelledDeployers } from '../../model/api/flux.ts';
import { conditionOf, type KubeObject } from '../../model/api/objects.ts';
import type { Cluster } from '../kube/cluster.ts';
import { serves } from '../kube/discovery.ts';
import type { Resource } from '../kube/resource.ts';
import { deployerKinds, sourceKinds } from './kinds.ts';

/** Finds what deploys an object, and what deploys that in turn. */

const longest = 8;

export async function sourceResource({ api }: Cluster, kind: string): Promise<Resource<FluxSource> | undefined> {
  for (const resource of sourceKinds) if (resource.kind === kind && (await serves(api, resource))) return resource;
  return undefined;
}

/** The source that an object refers to. Nothing where Flux itself denies it that source. */
export async function readSource(
  cluster: Cluster,
  from: FluxDeployer | FluxSource,
  reference: FluxReference | undefined,
): Promise<FluxSource | undefined> {
  if (!reference || conditionOf(from.status?.conditions, 'Ready')?.reason === 'AccessDenied') return undefined;
  const resource = await sourceResource(cluster, reference.kind);
  const namespace = reference.namespace ?? from.metadata.namespace;
  return resource && cluster.read.get(resource, { namespace, name: reference.name });
}

/**
 * Whoever may edit an object may give it any labels, so the deployer must list it too. An older HelmRelease keeps no
 * list, and then the object must be in its release's namespace.
 */
export function deploys(deployer: FluxDeployer, object: FluxReference): boolean {
  const { kind, spec, metadata } = deployer;
  const isInRelease = kind === 'HelmRelease' && object.namespace === (spec.targetNamespace ?? metadata.namespace);
  return isInInventory(deployer, object) ?? isInRelease;
}

/** The deployer of an object in this cluster, if there is one that may be read. */
export async function deployerOf(
  cluster: Cluster,
  kind: string,
  object: KubeObject,
): Promise<FluxDeployer | undefined> {
  const { name, namespace } = object.metadata;
  for (const named of labelledDeployers(object)) {
    const resource = deployerKinds[named.kind];
    if (!(await serves(cluster.api, resource))) continue;
    const deployer = await ifEverAvailable(cluster.read.get(resource, named));
    // One for another cluster may list a namesake of the object.
    if (deployer && !deployer.spec.kubeConfig && deploys(deployer, { kind, name, namespace })) return deployer;
  }
  return undefined;
}

/** The deployer itself first. Flux's own Kustomization applies itself, and ends the chain. */
export async function chainFrom(cluster: Cluster, first: FluxDeployer | undefined): Promise<FluxLink[]> {
  const chain: FluxLink[] = [];
  const isNew = ({ metadata }: FluxDeployer): boolean =>
    !chain.some(({ deployer }) => deployer.metadata.uid === metadata.uid);
  for (let deployer = first; deployer && isNew(deployer) && chain.length < longest; ) {
    chain.push({ deployer, source: await ifEverAvailable(readSource(cluster, deployer, deployer.spec.sourceRef)) });
    deployer = await deployerOf(cluster, deployer.kind, deployer);
  }
  return chain;
}

export const isFluxDeployer = (resource: Resource): resource is Resource<FluxDeployer> =>
  Object.values<Resource>(deployerKinds).includes(resource);

/** Empty for an object that Flux does not deploy. */
export async function chainOf(cluster: Cluster, resource: Resource, object: KubeObject): Promise<FluxLink[]> {
  const first = isFluxDeployer(resource) ? (object as FluxDeployer) : await deployerOf(cluster, resource.kind, object);
  return chainFrom(cluster, first);
}
