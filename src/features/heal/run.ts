import { setTimeout as sleep } from 'node:timers/promises';
import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { OwnerChains } from '../../clients/kube/owner-chains.ts';
import type { Pod } from '../../model/api/objects.ts';
import type { TargetRef } from '../../model/api/target.ts';
import type { Healer, HealItem } from './healer.ts';
import type { ProofContext } from './proof.ts';

/** Those of the pods that belong to the target. */
export async function podsOf(cluster: Cluster, all: Pod[], target: TargetRef): Promise<Pod[]> {
  const kind = /^po(ds?)?$/i.test(target.kind) ? 'pod' : canonicalKind(target);
  const isTarget = (one: { kind: string; name: string }): boolean =>
    one.name === target.name && [kind, kind.replace(/s$/, '')].includes(one.kind.toLowerCase());
  const ownerChains = new OwnerChains(cluster.api);
  const found: Pod[] = [];
  for (const pod of all) {
    const owners = (await ownerChains.ownersOf(pod)).map(({ reference }) => reference);
    if ([{ kind: 'Pod', name: pod.metadata.name }, ...owners].some(isTarget)) found.push(pod);
  }
  if (found.length > 0) return found;
  const cause = `No pod belongs to ${target.kind}/${target.name}.`;
  throw new Refusal({ reason: 'TargetNotFound', cause, fix: 'Check the name and the namespace.' });
}

/** Waits for the trial pull, where one is needed. */
export async function healOne(
  healer: Healer,
  context: ProofContext,
  pod: Pod,
  signal: AbortSignal,
): Promise<HealItem[]> {
  for (;;) {
    const item = await orRefusal(healer.heal(context, pod));
    const { name, namespace = '' } = pod.metadata;
    if (item instanceof Refusal) return [{ namespace, pod: name, secrets: [], outcome: 'Left', ...item.problem }];
    if (item?.outcome !== 'Trying' || signal.aborted) return item ? [item] : [];
    await sleep(1000);
  }
}
