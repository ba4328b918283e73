import { posix } from 'node:path';
import { uniqueBy } from '../../../base/collections.ts';
import { isWithin } from '../../../base/path.ts';
import { helmReleases } from '../../../clients/flux/kinds.ts';
import { requestApply, requestName } from '../../../clients/flux/reconcile.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { type FluxLink, fluxTitle, settingsOf } from '../../../model/api/flux.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { type DeliveryStep, deliveryThrough, revisionOf } from '../../../model/diagnose/flux-delivery.ts';
import { type LaggingPlace, whyLeftAlone } from '../../../model/diagnose/flux-left-alone.ts';
import { carries } from '../../../model/diagnose/rollout.ts';
import { slotsOf } from '../../../model/diagnose/workload.ts';
import type { AppliedRevision } from '../../../ports/git.ts';
import type { Observation } from '../../../ports/target.ts';

/** Follows a commit through Flux, and asks each deployer in turn to go on. */

function holdsFile({ deployer: { kind, spec } }: FluxLink, file: string): boolean {
  return kind === 'Kustomization' && isWithin(file, posix.join('.', spec.path ?? '.').replace(/\/$/, ''));
}

function laggingPlaces({ changes = [] }: Attempt, { sources, workloads }: Observation): LaggingPlace[] {
  return sources
    .filter(({ id, image }) => changes.some((change) => change.source === id && !carries(image, change)))
    .flatMap((source) =>
      workloads
        .filter((workload) => slotsOf(workload.template.spec).some((slot) => source.feeds(workload, slot)))
        .map((workload) => ({ workload, writtenBy: source.writtenBy, fluxOptOut: source.fluxOptOut })),
    );
}

/** Where the target is a Kustomization, the write may have to pass through HelmReleases that it applies. */
async function releasesBelow(
  { read }: Cluster,
  chain: readonly FluxLink[],
  lagging: readonly LaggingPlace[],
): Promise<FluxLink[]> {
  if (chain[0]?.deployer.kind !== 'Kustomization' || chain[0].deployer.spec.kubeConfig) return [];
  const names = uniqueBy(
    lagging.flatMap(({ workload }) => workload.release ?? []),
    keyOf,
  );
  const found = await Promise.all(names.map((named) => read.get(helmReleases, named)));
  return found.flatMap((deployer) => (deployer ? { deployer } : []));
}

/** `chain` starts at the target's own deployer. `fetching` are its links that read the repository, innermost first. */
export async function appliedByFlux(
  cluster: Cluster,
  chain: readonly FluxLink[],
  fetching: readonly [FluxLink, ...FluxLink[]],
  attempt: Attempt,
  observation: Observation,
): Promise<AppliedRevision> {
  const [innermost] = fetching;
  const { edits = [] } = attempt;
  const lagging = laggingPlaces(attempt, observation);
  // A folder of the outer Kustomization's may hold that of the inner one.
  const appliers = edits.map(({ where }) => fetching.find((link) => holdsFile(link, where.split(' ')[0] ?? '')));
  const first = fetching.findLast((link) => appliers.includes(link)) ?? innermost;
  const outwards = chain.slice(0, chain.indexOf(fetching.at(-1) ?? innermost) + 1);
  const links = [...(await releasesBelow(cluster, chain, lagging)), ...outwards];
  const stepOf = async (link: FluxLink, position: number): Promise<DeliveryStep> => {
    const { deployer } = link;
    const needsRequest = settingsOf(deployer).length > 0;
    const request = await requestName(cluster, deployer, revisionOf(first));
    return { ...link, needsRequest, request, carriesWrite: position <= links.indexOf(first) };
  };
  const steps = (await Promise.all(links.map(stepOf))).reverse();
  const { commit, toAsk, ...obstacles } = deliveryThrough(steps, first);
  const ask = async (): Promise<void> =>
    toAsk && requestApply(cluster, toAsk.deployer, toAsk.request, revisionOf(toAsk));
  const afterFetch = obstacles.afterFetch ?? whyLeftAlone(links, lagging);
  return { by: fluxTitle(first.deployer), revision: commit, delivery: { ...obstacles, afterFetch, requestApply: ask } };
}
