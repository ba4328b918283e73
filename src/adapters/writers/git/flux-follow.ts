import { posix } from 'node:path';
import { isWithin } from '../../../base/path.ts';
import { requestApply, requestName } from '../../../clients/flux/reconcile.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { type FluxLink, fluxTitle, settingsOf } from '../../../model/api/flux.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { type DeliveryStep, deliveryThrough, revisionOf } from '../../../model/diagnose/flux-delivery.ts';
import type { AppliedRevision } from '../../../ports/git.ts';

/** Follows a commit through Flux, and asks each deployer in turn to go on. */

function holdsFile({ deployer: { kind, spec } }: FluxLink, file: string): boolean {
  return kind === 'Kustomization' && isWithin(file, posix.join('.', spec.path ?? '.').replace(/\/$/, ''));
}

/** `chain` starts at the target's own deployer. `fetching` are its links that read the repository, innermost first. */
export async function appliedByFlux(
  cluster: Cluster,
  chain: readonly FluxLink[],
  fetching: readonly [FluxLink, ...FluxLink[]],
  { edits = [] }: Attempt,
): Promise<AppliedRevision> {
  const [innermost] = fetching;
  // A folder of the outer Kustomization's may hold that of the inner one.
  const appliers = edits.map(({ where }) => fetching.find((link) => holdsFile(link, where.split(' ')[0] ?? '')));
  const first = fetching.findLast((link) => appliers.includes(link)) ?? innermost;
  const links = chain.slice(0, chain.indexOf(fetching.at(-1) ?? innermost) + 1);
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
  return { by: fluxTitle(first.deployer), revision: commit, delivery: { ...obstacles, requestApply: ask } };
}
