import { unique } from '../../base/collections.ts';
import { leaseLabel, pauseName } from '../../base/names.ts';
import { ifAvailable, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { configMaps } from '../../clients/kube/builtin.ts';
import { leases } from '../../clients/kube/leases.ts';

export interface PauseResult {
  changed: boolean;
  message: string;
}

/** A switch in the wrong namespace would stop nothing, and nobody would notice. */
async function requireController(api: KubeApi, namespace: string, verb: string): Promise<void> {
  const labelSelector = leaseLabel;
  if ((await api.list(leases, { namespace, labelSelector })).items.length > 0) return;
  const elsewhere = (await ifAvailable(api.list(leases, { labelSelector })))?.items ?? [];
  const homes = unique(elsewhere.flatMap(({ metadata }) => metadata.namespace ?? []));
  throw new Refusal({
    reason: 'ControllerNotFound',
    cause: `No controller keeps its Lease in namespace ${namespace}.${homes.length > 0 ? ` Look in ${listed(homes)}.` : ''}`,
    fix: `landfall ${verb} --all -n ${homes.length === 1 ? homes[0] : 'NAMESPACE_OF_THE_CONTROLLER'}`,
  });
}

export async function pauseAll(api: KubeApi, namespace: string, reason: string | undefined): Promise<PauseResult> {
  await requireController(api, namespace, 'suspend');
  const named = { namespace, name: pauseName };
  const present = await api.get(configMaps, named);
  if (present && (reason === undefined || reason === present.data?.reason))
    return { changed: false, message: 'All rollouts are paused already. Nothing was changed.' };
  const pause = { apiVersion: 'v1', kind: 'ConfigMap', metadata: named, data: { reason } };
  await api.patch(configMaps, named, pause, { type: 'apply', force: true });
  const message = `Paused all rollouts of the controller in ${namespace}. What is written goes on, and rollbacks and undos still pass.`;
  return { changed: true, message };
}

export async function resumeAll(api: KubeApi, namespace: string): Promise<PauseResult> {
  const named = { namespace, name: pauseName };
  if (!(await api.get(configMaps, named))) {
    await requireController(api, namespace, 'resume');
    return { changed: false, message: 'Rollouts are not paused. Nothing was changed.' };
  }
  await api.delete(configMaps, named);
  return {
    changed: true,
    message: `Ended the pause in ${namespace}. Rollouts that were suspended one by one stay so.`,
  };
}
