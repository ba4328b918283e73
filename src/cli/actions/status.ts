import { requireObject } from '../../adapters/targets/missing.ts';
import { ifAvailable } from '../../base/problem.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { rolloutFreezes } from '../../clients/kube/control-kinds.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { formatSelector, parseSelector } from '../../model/api/selector.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { openSession } from '../session.ts';
import { printResult } from '../views/print.ts';
import { problemsFirst, rolloutLines, rolloutsLines } from '../views/status.ts';

export async function status([argument]: [string?], flags: ClusterOptions & OutputOptions): Promise<number> {
  const labelSelector = flags.selector && formatSelector(parseSelector(flags.selector));
  const { api, namespace, scope } = await openSession(flags);
  // Listed even for one name, as only a listing tells a missing CRD from a missing object.
  const name = argument?.replace(/^(ir|imagerollouts?)(\.landfall\.dev)?\//, '');
  const query = name ? { namespace, fieldSelector: `metadata.name=${name}` } : { namespace: scope, labelSelector };
  const { items } = await api.list(imageRollouts, query);
  if (name) {
    const rollout = items[0] ?? (await requireObject(directCluster(api), imageRollouts, { namespace, name }));
    printResult(flags, rollout, () => rolloutLines(rollout, Date.now()));
    return 0;
  }
  // Each status names the freezes over it. These add the ones that lie ahead, or that cover no rollout.
  const freezes =
    flags.output === 'json' ? undefined : await ifAvailable(api.list(rolloutFreezes, { namespace: scope }));
  printResult(flags, { items: problemsFirst(items) }, () => rolloutsLines(problemsFirst(items), scope, freezes?.items));
  return 0;
}
