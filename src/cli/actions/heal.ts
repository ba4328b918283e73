import { setTimeout as sleep } from 'node:timers/promises';
import { podPuller } from '../../adapters/pullers/pod-puller.ts';
import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { invalidArgument, orRefusal, Refusal } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import { requireNamespace } from '../../check/check.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { type Cluster, directCluster } from '../../clients/kube/cluster.ts';
import { OwnerChains } from '../../clients/kube/owner-chains.ts';
import { failsToPull } from '../../features/heal/decide.ts';
import { Healer, type HealItem } from '../../features/heal/healer.ts';
import type { ProofContext } from '../../features/heal/proof.ts';
import type { Pod } from '../../model/api/objects.ts';
import type { TargetRef } from '../../model/api/rollout-spec.ts';
import { parseSelector } from '../../model/api/selector.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { onInterrupt, openSession, parseTarget } from '../session.ts';
import { plain, printResult, problemLines } from '../views/print.ts';

/** Those of the pods that belong to the target. */
async function podsOf(cluster: Cluster, all: Pod[], target: TargetRef): Promise<Pod[]> {
  const kind = /^po(ds?)?$/i.test(target.kind) ? 'pod' : canonicalKind(target);
  const ownerChains = new OwnerChains(cluster.api);
  const found: Pod[] = [];
  for (const pod of all) {
    const chain = [
      { kind: 'Pod', name: pod.metadata.name },
      ...(await ownerChains.ownersOf(pod)).map(({ reference }) => reference),
    ];
    if (
      chain.some((one) => one.name === target.name && [kind, kind.replace(/s$/, '')].includes(one.kind.toLowerCase()))
    )
      found.push(pod);
  }
  if (found.length > 0) return found;
  const cause = `No pod belongs to ${target.kind}/${target.name}.`;
  throw new Refusal({ reason: 'TargetNotFound', cause, fix: 'Check the name and the namespace.' });
}

/** Waits for the trial pull, where one is needed. */
async function healOne(healer: Healer, context: ProofContext, pod: Pod, signal: AbortSignal): Promise<HealItem[]> {
  for (;;) {
    const item = await orRefusal(healer.heal(context, pod));
    const { name, namespace = '' } = pod.metadata;
    if (item instanceof Refusal) return [{ namespace, pod: name, secrets: [], outcome: 'Left', ...item.problem }];
    if (item?.outcome !== 'Trying' || signal.aborted) return item ? [item] : [];
    await sleep(1000);
  }
}

function itemLines(item: HealItem, showsNamespace: boolean): string[] {
  const pod = `${showsNamespace ? `${item.namespace}/` : ''}${item.pod}`;
  if (item.outcome === 'Trying') return [`Stopped before the trial pull for pod ${pod} ended.`];
  if (item.outcome === 'Left') return problemLines(item, process.stdout);
  const verb = item.outcome === 'Replaced' ? 'Replaced' : 'Would replace';
  return [
    plain(`${verb} pod ${pod} of ${item.owner}: it missed the pull secret ${listed(item.secrets)}, which works.`),
  ];
}

type HealFlags = ClusterOptions & OutputOptions & { dryRun?: boolean };

export async function heal([argument]: [string?], flags: HealFlags): Promise<number> {
  const target = argument === undefined ? undefined : parseTarget(argument);
  if (target && flags.allNamespaces) throw invalidArgument('A name needs one namespace, not -A.', 'Pass -n NAMESPACE.');
  const selector = flags.selector ? parseSelector(flags.selector) : undefined;
  const signal = onInterrupt();
  const { api, services, scope } = await openSession(flags);
  const cluster = directCluster(api);
  const all = await cluster.read.list(pods, scope, selector);
  if (all.length === 0 && scope) await requireNamespace(cluster, scope);
  const failing = (target ? await podsOf(cluster, all, target) : all).filter(failsToPull);
  const puller = flags.dryRun ? undefined : podPuller(services.signals);
  const healer = new Healer({ byDefault: true, dryRun: flags.dryRun });
  const work = Promise.all(failing.map((pod) => healOne(healer, { cluster, services, puller }, pod, signal)));
  const items = (await work.finally(() => puller?.close())).flat();
  const others = failing.length - items.length;
  const lines = items.flatMap((item) => itemLines(item, !scope));
  if (items.length === 0) lines.push(`No pod in ${scope ? `namespace ${scope}` : 'the cluster'} is to be healed.`);
  const check = `landfall check ${scope ? `-n ${scope}` : '-A'}`;
  if (others > 0) lines.push(`${count(others, 'pod')} cannot pull for another reason, or opted out. See why: ${check}`);
  printResult(flags, { items }, () => lines);
  return items.some(({ outcome }) => outcome === 'Left' || outcome === 'Trying') ? 1 : 0;
}
