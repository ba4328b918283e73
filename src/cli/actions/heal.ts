import { podPuller } from '../../adapters/pullers/pod-puller.ts';
import { invalidArgument } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import { requireNamespace } from '../../check/check.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { failsToPull } from '../../features/heal/decide.ts';
import { Healer, type HealItem } from '../../features/heal/healer.ts';
import { healOne, podsOf } from '../../features/heal/run.ts';
import { parseSelector } from '../../model/api/selector.ts';
import * as landfall from '../../model/commands/landfall.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { onInterrupt, openSession, parseTarget } from '../session.ts';
import { plain, printResult, problemLines } from '../views/print.ts';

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
  const check = landfall.check(scope);
  if (others > 0) lines.push(`${count(others, 'pod')} cannot pull for another reason, or opted out. See why: ${check}`);
  printResult(flags, { items }, () => lines);
  return items.some(({ outcome }) => outcome === 'Left' || outcome === 'Trying') ? 1 : 0;
}
