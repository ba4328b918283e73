import { groupBy } from '../../../base/collections.ts';
import { ifEverAvailable, orRefusal, Refusal, refusedWith } from '../../../base/problem.ts';
import { readSource } from '../../../clients/flux/chain.ts';
import { fluxKustomizations } from '../../../clients/flux/kinds.ts';
import { remoteOf } from '../../../clients/flux/logins.ts';
import { openRepository } from '../../../clients/git/repositories.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import { isSameRepository } from '../../../clients/git/url.ts';
import { configMaps } from '../../../clients/kube/builtin.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { listWherePermitted } from '../../../clients/kube/discovery.ts';
import type { Resource } from '../../../clients/kube/resource.ts';
import type { Services } from '../../../clients/services.ts';
import {
  type FluxDeployer,
  type FluxSource,
  followedBranch,
  labelledDeployers,
  settingsOf,
} from '../../../model/api/flux.ts';
import { type KubeObject, keyOf } from '../../../model/api/objects.ts';
import type { Values } from '../../../render/contract.ts';
import type { KnownObject } from '../../../render/environments/scope.ts';
import type { ImageAutomation } from '../kinds.ts';
import { servedImageKinds } from '../served.ts';
import { buildWithTraces, titleOf } from './build.ts';
import type { Fleet } from './fleet.ts';
import { Traces } from './traces.ts';

/** Reads Flux's objects from the cluster, and the markers from the branches that its automations write to. */

const asValues = (resource: Resource, object: KubeObject): Values => ({
  ...object,
  apiVersion: resource.apiVersion,
  kind: resource.kind,
});

/** With the person's own login first, as for a rollout. */
async function openSource(
  cluster: Cluster,
  services: Services,
  source: FluxSource,
): Promise<{ repository: GitRepository; commit: string }> {
  const open = async (repository: GitRepository): Promise<{ repository: GitRepository; commit: string }> => ({
    repository,
    commit: await repository.resolve(followedBranch(source), 0),
  });
  const own = await orRefusal(open(openRepository(services, { url: source.spec.url ?? '' })));
  if (source.spec.secretRef && refusedWith(own, 'GitDenied', 'HostKeyUnknown'))
    return open(openRepository(services, await remoteOf({ cluster, services, namespace: '' }, source)));
  if (own instanceof Refusal) throw own;
  return own;
}

async function variablesOf({ api }: Cluster, kustomizations: readonly FluxDeployer[]): Promise<KnownObject[]> {
  const named = kustomizations.flatMap((one) =>
    settingsOf(one).flatMap(({ kind, name }) =>
      kind === 'ConfigMap' ? { namespace: one.metadata.namespace, name } : [],
    ),
  );
  const found = await Promise.all(
    [...groupBy(named, keyOf).values()].map(([one]) => ifEverAvailable(api.get(configMaps, one))),
  );
  return found.flatMap((object) => (object ? { object: asValues(configMaps, object) as KnownObject['object'] } : []));
}

async function fleetOf(
  cluster: Cluster,
  services: Services,
  source: FluxSource,
  readers: FluxDeployer[],
  settings: Values[],
): Promise<Fleet> {
  const { repository, commit } = await openSource(cluster, services, source);
  const all = readers.map((one) => asValues(fluxKustomizations, one));
  const titles = new Set(all.map(titleOf));
  // One that another applies is built as that one's files have it, with the traces.
  const isApplied = (object: Values): boolean =>
    labelledDeployers(object as unknown as KubeObject)
      .map((named) => titleOf({ kind: named.kind, metadata: named }))
      .some((title) => title !== titleOf(object) && titles.has(title));
  const kustomizations = [...all.filter((one) => !isApplied(one)), ...all.filter(isApplied)];
  const [traces, known] = [new Traces(), await variablesOf(cluster, readers)];
  const readsRepository = (object: Values): boolean => titles.has(titleOf(object));
  const built = await repository.withCheckout(commit, ({ tree }) =>
    buildWithTraces({ tree, traces, context: { services }, kustomizations, known, readsRepository }),
  );
  return { ...built, traces, settings, knowsPaths: true };
}

/** The automation's own branch beats its source's, and other Kustomizations may deploy that. */
function checkedOutBy({ spec }: ImageAutomation, source: FluxSource | undefined): FluxSource | undefined {
  const branch = spec.git?.checkout?.ref.branch;
  return source && branch ? { ...source, spec: { ...source.spec, ref: { branch } } } : source;
}

/** One for each branch. `namespace` narrows the automations. */
export async function fleetsInCluster(
  cluster: Cluster,
  services: Services,
  namespace: string | undefined,
): Promise<Fleet[]> {
  const kinds = await servedImageKinds(cluster.api);
  const automations = kinds ? (await cluster.api.list(kinds.automations, { namespace })).items : [];
  if (!kinds || automations.length === 0) return [];
  const sourceOf = (object: ImageAutomation | FluxDeployer): Promise<FluxSource | undefined> =>
    readSource(
      cluster,
      object as FluxDeployer,
      object.spec.sourceRef && { kind: 'GitRepository', ...(object.spec.sourceRef as { name: string }) },
    );
  // A policy may refer to another namespace, and a Kustomization anywhere may read the repository.
  const listed = async (resource: Resource): Promise<Values[]> =>
    (await listWherePermitted(cluster.api, resource, namespace)).map((one) => asValues(resource, one));
  const shared = [...(await listed(kinds.policies)), ...(await listed(kinds.repositories))];
  const deployers = (await listWherePermitted(cluster.api, fluxKustomizations, namespace)).filter(
    ({ spec }) => !spec.kubeConfig,
  );
  const links = await Promise.all(
    deployers.map(async (deployer) => ({ deployer, source: await ifEverAvailable(sourceOf(deployer)) })),
  );
  const writers = await Promise.all(
    automations.map(async (automation) => ({
      automation,
      source: checkedOutBy(automation, await sourceOf(automation)),
    })),
  );
  const branchOf = ({ source }: { source?: FluxSource }): string =>
    source ? `${source.spec.url} ${followedBranch(source)}` : '';
  const fleets: Fleet[] = [];
  for (const group of groupBy(writers, branchOf).values()) {
    const [{ source }] = group;
    const own = group.map(({ automation }) => asValues(kinds.automations, automation));
    const readers = links.flatMap(({ deployer, source: read }) =>
      source &&
      read?.kind === 'GitRepository' &&
      isSameRepository(read.spec.url ?? '', source.spec.url) &&
      followedBranch(read) === followedBranch(source)
        ? deployer
        : [],
    );
    const settings = [...own, ...shared, ...group.flatMap((one) => (one.source ? { ...one.source } : []))];
    if (source && readers.length > 0) fleets.push(await fleetOf(cluster, services, source, readers, settings));
    else {
      const why = source
        ? 'no Kustomization in this cluster reads its branch. Import it where that is deployed, from a checkout'
        : 'its GitRepository does not exist';
      fleets.push({
        objects: [],
        failures: [],
        traces: new Traces(),
        settings: [],
        knowsPaths: true,
        dropped: own.map((one) => ({ from: titleOf(one), field: 'all', why })),
      });
    }
  }
  return fleets;
}
