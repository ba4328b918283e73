import { readRelease } from '../adapters/targets/flux/release.ts';
import { groupBy } from '../base/collections.ts';
import { ifAvailable } from '../base/problem.ts';
import { deployerOf } from '../clients/flux/chain.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { FluxDeployer } from '../model/api/flux.ts';
import { releaseObstacle } from '../model/diagnose/flux-conditions.ts';
import { troubleOf } from '../model/diagnose/flux-delivery.ts';
import { carries } from '../model/diagnose/rollout.ts';
import { hasOnlyReadyPods, type Obstacle, type Slot, slotsOf, type Workload } from '../model/diagnose/workload.ts';
import { isTarget } from '../model/edit/manifests.ts';
import type { Observation } from '../ports/target.ts';
import type { CheckItem } from './audit.ts';
import type { Entry } from './inventory.ts';

/** What Flux was asked to deploy and has not, which no look at a workload can show. */

function undeliveredItem(
  { namespace, kind, name }: Workload,
  slot: Slot,
  image: string,
  obstacle: Obstacle,
): CheckItem[] {
  if (carries(slot.image, { to: image })) return [];
  const verdict = obstacle.weight === 'stuck' ? 'Progressing' : 'Failing';
  return [
    { namespace, kind, name, container: slot.name, role: slot.role, image, verdict, ...obstacle.problem, pods: [] },
  ];
}

/** The containers to which a release that failed would have given another image. */
async function undelivered(cluster: Cluster, release: FluxDeployer, entries: readonly Entry[]): Promise<CheckItem[]> {
  const { attempted = [] } = await readRelease(cluster, release);
  const obstacle = releaseObstacle(release);
  return entries.flatMap(({ workload }) =>
    slotsOf(workload.template.spec).flatMap((slot) => {
      const wanted = attempted.find((use) => use.container === slot.name && isTarget(use.object, workload));
      return obstacle && wanted ? undeliveredItem(workload, slot, wanted.image, obstacle) : [];
    }),
  );
}

/** `notes` name the deployers that are suspended or not Ready. Without the right to read one, nothing is said of it. */
export async function fluxFindings(
  cluster: Cluster,
  entries: readonly Entry[],
): Promise<{ items: CheckItem[]; notes: string[] }> {
  const find = async (entry: Entry): Promise<{ entry: Entry; deployer: FluxDeployer }[]> => {
    const deployer = await ifAvailable(deployerOf(cluster, entry.object.kind ?? entry.workload.kind, entry.object));
    return deployer ? [{ entry, deployer }] : [];
  };
  const found = (await Promise.all(entries.map(find))).flat();
  const findings = await Promise.all(
    [...groupBy(found, ({ deployer }) => deployer.metadata.uid).values()].map(async (group) => {
      const [[{ deployer }], own] = [group, group.map(({ entry }) => entry)];
      const items =
        deployer.kind === 'HelmRelease' ? ((await ifAvailable(undelivered(cluster, deployer, own))) ?? []) : [];
      return { items, notes: items.length > 0 ? [] : [troubleOf(deployer)?.problem.cause ?? []].flat() };
    }),
  );
  return { items: findings.flatMap(({ items }) => items), notes: findings.flatMap(({ notes }) => notes) };
}

/** The same for a deployer that is the target, whose sources state what its releases tried. */
export function releaseFindings({ sources, workloads }: Observation): { items: CheckItem[]; workloads: Workload[] } {
  const found = workloads.map((workload) => {
    const { unfinished } = workload;
    const items = slotsOf(workload.template.spec).flatMap((slot) => {
      const source = sources.find((one) => one.feeds(workload, slot));
      return unfinished?.isOfRelease && source ? undeliveredItem(workload, slot, source.image, unfinished) : [];
    });
    // What failed is neither an image that the workload has kept, nor one that it runs well.
    const hasNoPart = items.length > 0 || (unfinished?.isOfRelease && (hasOnlyReadyPods(workload) || workload.jobs));
    return { items, workload: hasNoPart ? { ...workload, unfinished: undefined } : workload };
  });
  return { items: found.flatMap(({ items }) => items), workloads: found.map(({ workload }) => workload) };
}
