import { readRelease } from '../adapters/targets/flux/release.ts';
import { groupBy } from '../base/collections.ts';
import { ifAvailable } from '../base/problem.ts';
import { deployerOf } from '../clients/flux/chain.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { FluxDeployer } from '../model/api/flux.ts';
import { releaseObstacle } from '../model/diagnose/flux-conditions.ts';
import { troubleOf } from '../model/diagnose/flux-delivery.ts';
import { carries } from '../model/diagnose/rollout.ts';
import { slotsOf } from '../model/diagnose/workload.ts';
import { isTarget } from '../model/edit/manifests.ts';
import type { CheckItem } from './audit.ts';
import type { Entry } from './inventory.ts';

/** What Flux was asked to deploy and has not, which no look at a workload can show. */

/** The containers to which a release that failed would have given another image. */
async function undelivered(cluster: Cluster, release: FluxDeployer, entries: readonly Entry[]): Promise<CheckItem[]> {
  const { attempted = [] } = await readRelease(cluster, release);
  const obstacle = releaseObstacle(release);
  const verdict = obstacle?.weight === 'stuck' ? 'Progressing' : 'Failing';
  return entries.flatMap(({ workload }) =>
    slotsOf(workload.template.spec).flatMap(({ name: container, role, image: has }): CheckItem[] => {
      const wanted = attempted.find((use) => use.container === container && isTarget(use.object, workload));
      if (!obstacle || !wanted || carries(has, { to: wanted.image })) return [];
      const { namespace, kind, name } = workload;
      return [{ namespace, kind, name, container, role, image: wanted.image, verdict, ...obstacle.problem, pods: [] }];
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
