import { readDeployed } from '../../../adapters/targets/flux/deployed.ts';
import { objectReader } from '../../../adapters/targets/flux/objects.ts';
import { openTarget, presetsOf, resourceOfKind } from '../../../adapters/targets/kinds.ts';
import { tried } from '../../../base/problem.ts';
import { readSource } from '../../../clients/flux/chain.ts';
import { deployerKinds } from '../../../clients/flux/kinds.ts';
import { isSameRepository } from '../../../clients/git/url.ts';
import { serves } from '../../../clients/kube/discovery.ts';
import {
  type FluxDeployer,
  type FluxReference,
  type FluxSource,
  followedBranch,
  isInInventory,
  labelledDeployers,
  labelsOf,
  settingsOf,
} from '../../../model/api/flux.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import { selects } from '../../../model/api/selector.ts';
import type { Source } from '../../../ports/target.ts';
import { normalPath, pathsInDeployer } from '../../../render/environments/references.ts';
import type { ReadingContext } from '../context.ts';
import type { ImageAutomation } from '../kinds.ts';
import type { Destination } from './destination.ts';
import type { LiveObject } from './traced-render.ts';

/** Finds what deploys an automation's repository in this cluster, and the objects with images that it makes. */

/** A Kustomization, or a HelmRelease whose chart is in the repository. */
export interface GitSync {
  deployer: FluxDeployer;
  source: FluxSource;
  branch: string;
  /** Where it starts to read. */
  paths: string[];
}

export interface Consumer extends LiveObject {
  sources: Source[];
  /** The Kustomization or the HelmRelease that it was found through. */
  deployer: FluxDeployer;
  /** What last writes it: its HelmRelease, or else that deployer. */
  writer: FluxDeployer;
}

export async function allDeployers({ cluster, runtime }: ReadingContext): Promise<FluxDeployer[]> {
  const lists = Object.values(deployerKinds).map(async (resource) =>
    (await serves(cluster.api, resource)) ? cluster.read.list(resource, runtime.namespace) : [],
  );
  return (await Promise.all(lists)).flat();
}

const sourceReferenceOf = ({ kind, spec }: FluxDeployer): FluxReference | undefined =>
  kind === 'HelmRelease' ? spec.chart?.spec?.sourceRef : spec.sourceRef;

/**
 * Only sources of the automation's namespace, or of its source's, count. The markers are then read from the very
 * repository that is deployed, whose owners have named the automation's namespace in them.
 */
export function mayReadSourceOf({ metadata, spec }: ImageAutomation, deployer: FluxDeployer): boolean {
  const { kind, namespace = deployer.metadata.namespace } = sourceReferenceOf(deployer) ?? {};
  return kind === 'GitRepository' && (namespace === metadata.namespace || namespace === spec.sourceRef.namespace);
}

export const hasSameRepository = (a: FluxSource, b: FluxSource): boolean =>
  tried(() => isSameRepository(a.spec.url ?? '', b.spec.url)) === true;

export async function syncsOf(
  { cluster }: ReadingContext,
  automation: ImageAutomation,
  { source: own, pushBranch, checkoutBranch }: Destination,
  deployers: readonly FluxDeployer[],
): Promise<GitSync[]> {
  const syncs = deployers.map(async (deployer): Promise<GitSync[]> => {
    const { spec } = deployer;
    if (!mayReadSourceOf(automation, deployer)) return [];
    const source = await readSource(cluster, deployer, sourceReferenceOf(deployer));
    const branch = source && followedBranch(source);
    if (!source || !branch || (branch !== pushBranch && branch !== checkoutBranch)) return [];
    if (!hasSameRepository(source, own)) return [];
    const paths = pathsInDeployer({ ...deployer, spec: { ...spec, path: normalPath(spec.path ?? '') } });
    return [{ deployer, source, branch, paths }];
  });
  return (await Promise.all(syncs)).flat();
}

/** A kustomization may add to a ConfigMap's name. */
export const refersToConfigMap = (deployer: FluxDeployer, name: string): boolean =>
  settingsOf(deployer).some((reference) => reference.kind === 'ConfigMap' && reference.name.includes(name));

export function appliedBy(
  parent: FluxDeployer,
  kind: FluxDeployer['kind'],
  deployers: readonly FluxDeployer[],
): FluxDeployer[] {
  const selector = { matchLabels: labelsOf(parent) };
  return deployers.filter(
    (one) =>
      one.kind === kind && selects(selector, one.metadata.labels) && isInInventory(parent, { kind, ...one.metadata }),
  );
}

/** The Kustomizations that one applies, at any depth. */
export function descendantsOf(parent: FluxDeployer, deployers: readonly FluxDeployer[]): FluxDeployer[] {
  const found = new Set([parent]);
  for (const above of found) for (const one of appliedBy(above, 'Kustomization', deployers)) found.add(one);
  return [...found].slice(1);
}

/** As it was before the object was read, so that an upgrade which it calls done has reached the object. */
function releaseOf(object: KubeObject, deployers: readonly FluxDeployer[]): FluxDeployer | undefined {
  const named = labelledDeployers(object).find(({ kind }) => kind === 'HelmRelease');
  return (
    named &&
    deployers.find(
      ({ kind, metadata }) =>
        kind === named.kind && metadata.name === named.name && metadata.namespace === named.namespace,
    )
  );
}

/** None for a deployer of another cluster. A Job has no template to follow, and a Canary only that of its Deployment. */
export async function consumersOf(
  { cluster, runtime }: ReadingContext,
  deployer: FluxDeployer,
  deployers: readonly FluxDeployer[],
): Promise<Consumer[]> {
  const { services } = runtime;
  const { kind, metadata, spec } = deployer;
  if (spec.kubeConfig) return [];
  const context = {
    cluster,
    services,
    namespace: metadata.namespace ?? '',
    spec: { target: { kind, name: metadata.name }, images: [] },
  };
  const { objects } = await readDeployed(
    { home: cluster, cluster },
    deployer,
    objectReader(context, presetsOf(services), openTarget),
  );
  const consumers = objects
    .filter(({ object }) => object.kind !== 'Job' && object.kind !== 'Canary')
    .filter(({ object }) => !runtime.namespace || object.namespace === runtime.namespace)
    .map(async ({ object: entry, observation: { sources } }) => {
      const resource = await resourceOfKind(cluster.api, services, entry);
      const object = await cluster.read.get(resource, entry);
      return object ? [{ resource, object, sources, deployer, writer: releaseOf(object, deployers) ?? deployer }] : [];
    });
  return (await Promise.all(consumers)).flat();
}
