import { requireObject } from '../../adapters/targets/missing.ts';
import { ifAvailable, Refusal } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { rolloutFreezes } from '../../clients/kube/control-kinds.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { formatSelector, parseSelector } from '../../model/api/selector.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { openSession, parseTarget } from '../session.ts';
import { printResult } from '../views/print.ts';
import { problemsFirst, rolloutLines, rolloutsLines } from '../views/status.ts';

/** The rollout that moves `KIND/NAME`, whose own name may be a generated one. */
async function rolloutForTarget(api: KubeApi, namespace: string, argument: string): Promise<ImageRollout> {
  const target = parseTarget(argument);
  const { canonicalKind, isKnownKind } = await import('../../adapters/targets/kinds.ts');
  const { items } = await api.list(imageRollouts, { namespace });
  const rank = (rollout: ImageRollout): number =>
    Number(rollout.spec.dryRun === true || rollout.status?.reason === 'TargetConflict');
  const [found] = items
    .filter(({ spec }) => spec.target.name === target.name && canonicalKind(spec.target) === canonicalKind(target))
    .sort((a, b) => rank(a) - rank(b));
  if (found) return found;
  const cause = `No ImageRollout in namespace ${namespace} names ${argument} as its target.`;
  const unknown = isKnownKind(target.kind)
    ? ''
    : `A ${target.kind} follows only if the controller's targetKinds list it. `;
  const fix = `${unknown}Its images may be left out, or moved by another object's rollout. A mistake in its settings is among its Events: ${kubectl.describe(namespace, argument)}`;
  throw new Refusal({ reason: 'RolloutNotFound', cause, fix });
}

async function rolloutNamed(api: KubeApi, namespace: string, name: string): Promise<ImageRollout> {
  if (name.includes('/')) return rolloutForTarget(api, namespace, name);
  // Only a listing tells a missing CRD from a missing object.
  const { items } = await api.list(imageRollouts, { namespace, fieldSelector: `metadata.name=${name}` });
  return items[0] ?? requireObject(directCluster(api), imageRollouts, { namespace, name });
}

export async function status([argument]: [string?], flags: ClusterOptions & OutputOptions): Promise<number> {
  const labelSelector = flags.selector && formatSelector(parseSelector(flags.selector));
  const { api, namespace, scope } = await openSession(flags);
  const name = argument?.replace(/^(ir|imagerollouts?)(\.landfall\.dev)?\//, '');
  if (name) {
    const rollout = await rolloutNamed(api, namespace, name);
    printResult(flags, rollout, () => rolloutLines(rollout, Date.now()));
    return 0;
  }
  const { items } = await api.list(imageRollouts, { namespace: scope, labelSelector });
  // Each status names the freezes over it. These add the ones that lie ahead, or that cover no rollout.
  const freezes =
    flags.output === 'json' ? undefined : await ifAvailable(api.list(rolloutFreezes, { namespace: scope }));
  printResult(flags, { items: problemsFirst(items) }, () => rolloutsLines(problemsFirst(items), scope, freezes?.items));
  return 0;
}
