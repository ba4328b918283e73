import { uniqueBy } from '../../../base/collections.ts';
import { orRefusal, Refusal } from '../../../base/problem.ts';
import { shell } from '../../../base/shell.ts';
import { listed } from '../../../base/text.ts';
import { chainFrom, readSource } from '../../../clients/flux/chain.ts';
import { destinationOf } from '../../../clients/flux/destination.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { serves } from '../../../clients/kube/discovery.ts';
import { qualifiedName, type Resource } from '../../../clients/kube/resource.ts';
import { type FluxDeployer, fluxTitle, inventoryOf } from '../../../model/api/flux.ts';
import { isWaived } from '../../../model/api/waivers.ts';
import { suspensionsOn } from '../../../model/diagnose/flux-conditions.ts';
import { troubleOf } from '../../../model/diagnose/flux-delivery.ts';
import { heaviest, nameOf, type Obstacle } from '../../../model/diagnose/workload.ts';
import { branchLinks } from '../../../model/edit/flux-repository.ts';
import type { GitAwareTarget } from '../../../ports/git.ts';
import type { Observation, TargetContext } from '../../../ports/target.ts';
import { requireObject } from '../missing.ts';
import { readDeployed } from './deployed.ts';
import { followLive } from './live-follow.ts';
import { planLive } from './live-plan.ts';
import type { ObjectReader } from './objects.ts';
import { placesOf, workloadKey } from './places.ts';

/** With no workload, an empty report would pass for a clean one. */
function nothingDeployed(deployer: FluxDeployer): Refusal {
  const title = fluxTitle(deployer);
  const trouble = troubleOf(deployer)?.problem;
  if (trouble) return new Refusal({ ...trouble, cause: `${title} has no workload. ${trouble.cause}` });
  const inner = (inventoryOf(deployer) ?? []).filter(({ kind }) => kind === 'Kustomization');
  const names = inner.map((one) => shell`-n ${one.namespace} ${nameOf(one)}`);
  const fix =
    names.length > 0
      ? `Name one of the Kustomizations that it applies: ${listed(names, 5)}.`
      : 'If it deploys a custom resource, name that, with --path and --git.';
  return new Refusal({ reason: 'ImageNotInTarget', cause: `${title} has no workload of a kind that is known.`, fix });
}

function unseen(deployer: FluxDeployer, { problem }: Refusal): Refusal {
  return new Refusal({ ...problem, cause: `The pods of ${fluxTitle(deployer)} cannot be seen. ${problem.cause}` });
}

async function observe(
  context: TargetContext,
  home: Cluster,
  deployer: FluxDeployer,
  reader: ObjectReader,
): Promise<Observation> {
  const { kind, metadata } = deployer;
  const { services } = context;
  const cluster = await destinationOf({ services, home, fresh: home.read !== context.cluster.read }, deployer);
  const deployed = await orRefusal(readDeployed({ home, cluster }, deployer, reader));
  // A passing fault of this very cluster is the driver's to retry. Another cluster's is a fact to report.
  if (deployed instanceof Refusal) throw cluster === home ? deployed : unseen(deployer, deployed);
  const observations = deployed.objects.map(({ observation }) => observation);
  const sources = placesOf(deployed, { kind, ...metadata });
  const workloads = uniqueBy(
    observations.flatMap((one) => one.workloads),
    workloadKey,
  );
  if (sources.length + workloads.length === 0) throw nothingDeployed(deployer);
  // It says why nothing arrives, and a suspension must not end a wait for what has.
  const problem = troubleOf(deployer)?.problem;
  const trouble: Obstacle | undefined = problem && { weight: 'stuck', problem };
  const lag = heaviest([...observations.map((one) => one.lag), trouble]);
  const unobservable = observations.find((one) => one.unobservable)?.unobservable;
  return { uid: metadata.uid ?? '', sources, workloads, cluster, lag, unobservable, readOnly: cluster !== home };
}

/** A HelmRelease or a Kustomization: each image of each workload that it deploys is a source. */
export async function fluxTarget(
  resource: Resource<FluxDeployer>,
  context: TargetContext,
  reader: ObjectReader,
): Promise<GitAwareTarget> {
  const { cluster, namespace, spec } = context;
  if (!(await serves(cluster.api, resource))) {
    const cause = `The cluster does not serve ${qualifiedName(resource)} in version ${resource.apiVersion.split('/')[1]}.`;
    throw new Refusal({ reason: 'UnknownKind', cause, fix: 'Install Flux 2.3 or later, or check the context.' });
  }
  const read = (from: Cluster): Promise<FluxDeployer> =>
    requireObject(from, resource, { namespace, name: spec.target.name });
  return {
    resource,
    observe: async (from) => observe(context, from, await read(from), reader),
    planLive: async (moves) => planLive(context, await read(cluster), moves),
    followLive: context.observeOnly
      ? undefined
      : async (attempt, observation) => followLive(context, await read(cluster), attempt, observation),
    async isWrittenInGit() {
      if (isWaived(spec, 'Owner')) return false;
      const chain = await chainFrom(cluster, await read(cluster));
      // A source that may not be read must not turn a commit into a live write.
      for (const { deployer, source } of chain)
        if (!source) await readSource(cluster, deployer, deployer.spec.sourceRef);
      return branchLinks(chain).length > 0;
    },
    warnings: async () => suspensionsOn(await chainFrom(cluster, await read(cluster))),
  };
}
