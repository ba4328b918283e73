import { uniqueBy } from '../../base/collections.ts';
import { ifEverAvailable, orLastingRefusal, Refusal } from '../../base/problem.ts';
import type { FluxDeployer, FluxLink, FluxSource, InventoryEntry } from '../../model/api/flux.ts';
import { inventoryOf, labelsOf, settingsOf } from '../../model/api/flux.ts';
import { type KubeObject, keyOf } from '../../model/api/objects.ts';
import { selects } from '../../model/api/selector.ts';
import { configMaps, cronJobs, daemonSets, deployments, statefulSets } from '../kube/builtin.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { Resource } from '../kube/resource.ts';
import { deployerOf, readSource } from './chain.ts';
import { helmReleases } from './kinds.ts';

/** Reads from the cluster what a repository's files leave open: which of its paths deploy a target, and with what. */

type Manifest = Record<string, unknown>;

export interface RouteKustomization {
  object: Manifest;
  /** Its source is the branch that is written to. */
  readsRepository: boolean;
}

/** A source or a ConfigMap that a deployer of the route refers to. */
export interface RouteReference {
  object: Manifest;
  /** A source that is the branch that is written to. */
  isRepository?: boolean;
  /** Where a Kustomization applies it from, in that branch. */
  folder?: string;
}

/** It is plain JSON, and changes only with what a render depends on. */
export interface FluxRoute {
  /** Outermost first. Each applies the next, and the last applies the target or its HelmRelease. */
  kustomizations: RouteKustomization[];
  /** What the last one has applied, where it reads another source. */
  applied?: Manifest[];
  references: RouteReference[];
  /** The login is lent, so nothing counts that a tenant could have changed in the cluster. */
  isLent?: boolean;
}

export function asManifest(
  { apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>,
  object: KubeObject,
): Manifest {
  const { name, namespace } = object.metadata;
  const { spec, data } = object as { spec?: unknown; data?: unknown };
  // Through JSON, as a trimmed object has keys with no value.
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name, namespace }, spec, data }));
}

const patchableKinds: Resource[] = [deployments, statefulSets, daemonSets, cronJobs, helmReleases];

async function appliedBy({ read }: Cluster, deployer: FluxDeployer, kinds: Resource[]): Promise<KubeObject[]> {
  const one = async (entry: InventoryEntry): Promise<KubeObject[]> => {
    const resource = kinds.find(({ kind, apiVersion }) => kind === entry.kind && apiVersion === entry.apiVersion);
    const object = resource && (await read.get(resource, entry));
    // A tenant may have written the inventory, and could not have put the labels on another's object.
    return object && selects({ matchLabels: labelsOf(deployer) }, object.metadata.labels)
      ? [{ ...object, apiVersion: entry.apiVersion, kind: entry.kind }]
      : [];
  };
  return (await Promise.all((inventoryOf(deployer) ?? []).map(one))).flat();
}

async function chartSourcesOf(cluster: Cluster, release: FluxDeployer): Promise<FluxSource[]> {
  const { chartRef, chart } = release.spec;
  const source = await ifEverAvailable(readSource(cluster, release, chartRef ?? chart?.spec?.sourceRef));
  const behind = source && (await ifEverAvailable(readSource(cluster, source, source.spec.sourceRef)));
  return [source, behind].filter((one) => one !== undefined);
}

/** Secrets are not read: what Helm prints of a failed render must not hold one. */
async function configMapsOf(
  cluster: Cluster,
  deployer: FluxDeployer,
  isRepository: IsRepository,
): Promise<RouteReference[]> {
  const { namespace } = deployer.metadata;
  const one = async (name: string): Promise<RouteReference[]> => {
    const found = await orLastingRefusal(cluster.api.get(configMaps, { namespace, name }));
    if (found instanceof Refusal) return [];
    const owner = found && (await deployerOf(cluster, configMaps.kind, found));
    const source = owner && (await ifEverAvailable(readSource(cluster, owner, owner.spec.sourceRef)));
    const folder = source && isRepository(source) ? (owner?.spec.path ?? '.') : undefined;
    return [{ object: asManifest(configMaps, found ?? { metadata: { namespace, name } }), folder }];
  };
  const names = settingsOf(deployer).flatMap(({ kind, name }) => (kind === configMaps.kind ? name : []));
  return (await Promise.all(names.map(one))).flat();
}

type IsRepository = (source: FluxSource) => boolean;

export interface RouteReading {
  route: FluxRoute;
  /** Those that charts come from, whole. */
  chartSources: FluxSource[];
}

/** `chain` starts at the target's own deployer. */
export async function readRoute(
  cluster: Cluster,
  chain: readonly FluxLink[],
  isRepository: IsRepository,
): Promise<RouteReading> {
  const readsRepository = ({ source }: FluxLink): boolean => source !== undefined && isRepository(source);
  const links = chain.slice(0, Math.max(1, chain.findLastIndex(readsRepository) + 1));
  const kustomizations = links.filter(({ deployer }) => deployer.kind === 'Kustomization');
  const [innermost] = kustomizations;
  const isForeign = innermost && !readsRepository(innermost);
  const applied = isForeign ? await appliedBy(cluster, innermost.deployer, patchableKinds) : undefined;
  // A Kustomization that is the target has the pods of its HelmReleases too.
  const own = innermost === links[0] && innermost ? await appliedBy(cluster, innermost.deployer, [helmReleases]) : [];
  const deployers = [...links.map(({ deployer }) => deployer), ...(own as FluxDeployer[])];
  const found = await Promise.all(deployers.map((deployer) => chartSourcesOf(cluster, deployer)));
  const chartSources = uniqueBy(found.flat(), ({ kind, metadata }) => `${kind} ${keyOf(metadata)}`);
  const settings = await Promise.all(deployers.map((deployer) => configMapsOf(cluster, deployer, isRepository)));
  const route = {
    kustomizations: kustomizations
      .map((link) => ({ object: asManifest(link.deployer, link.deployer), readsRepository: readsRepository(link) }))
      .reverse(),
    applied: applied?.map((object) => asManifest(object, object)),
    references: [
      ...chartSources.map((source) => ({ object: asManifest(source, source), isRepository: isRepository(source) })),
      ...settings.flat(),
    ],
  };
  return { route, chartSources };
}
