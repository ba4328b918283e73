import { refusedWith } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { argoRollouts, canaries } from '../../clients/kube/progressive-kinds.ts';
import type { Reader } from '../../clients/kube/reader.ts';
import type { WorkloadObject } from '../../model/api/objects.ts';
import { canaryWorkload, primaryName } from '../../model/diagnose/flagger.ts';
import type { Workload } from '../../model/diagnose/workload.ts';
import type { WorkloadKind } from '../workloads.ts';
import { readRollout } from './argo-rollout.ts';
import { canaryReferrers, mayRefer, referrersOf, rolloutReferrers } from './referrers.ts';

/** Until Flagger has made the primary, the target is a workload like any other. */
async function behindCanary(
  read: Reader,
  name: string,
  kind: WorkloadKind,
  object: WorkloadObject,
  target: Workload,
): Promise<Workload> {
  const { namespace } = target;
  const canary = await read.get(canaries, { namespace, name });
  const copy = await read.get(kind.resource, { namespace, name: primaryName(target.name) });
  if (!canary || !copy) return target;
  const primary = await kind.read(copy, read);
  return canaryWorkload({ canary, target, primary, editedAt: object.editedAt, now: Date.now() });
}

/**
 * All that runs from a built-in workload's template: its own pods, and those of an Argo Rollout or of Flagger's primary.
 * Who refers to one that has pods of its own is asked of `cached`, which spares a fleet a listing for each verdict.
 */
export async function servingWorkloads(
  cluster: Cluster,
  kind: WorkloadKind,
  object: WorkloadObject,
  cached: Reader = cluster.read,
): Promise<Workload[]> {
  const { api, read } = cluster;
  const [own, hasRollouts, hasCanaries] = await Promise.all([
    kind.read(object, read),
    mayRefer(api, rolloutReferrers, kind),
    mayRefer(api, canaryReferrers, kind),
  ]);
  const asked = own.pods.length > 0 ? cached : read;
  try {
    const [rolloutNames, [canaryName]] = await Promise.all([
      hasRollouts ? referrersOf(asked, rolloutReferrers, kind, object) : [],
      hasCanaries ? referrersOf(asked, canaryReferrers, kind, object) : [],
    ]);
    const workload = canaryName ? await behindCanary(read, canaryName, kind, object, own) : own;
    const rollouts: Workload[] = [];
    for (const name of rolloutNames) {
      const rollout = await read.get(argoRollouts, { namespace: own.namespace, name });
      if (rollout) rollouts.push(await readRollout(read, rollout, object));
    }
    const isOnlyTemplate = rollouts.length > 0 && object.spec.replicas === 0 && workload.pods.length === 0;
    return isOnlyTemplate ? rollouts : [workload, ...rollouts];
  } catch (error) {
    if (!refusedWith(error, 'Forbidden')) throw error;
    return [{ ...own, unseen: error.problem }];
  }
}
