import { sameJson } from '../../base/json.ts';
import { ifAvailable } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { recordEvent } from '../../clients/kube/events.ts';
import { managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { AppStatus, ManagedApp } from '../../model/api/managed-app.ts';
import { keyOf } from '../../model/api/objects.ts';
import { newOutcomes } from '../../rollout/outcome.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { reconcileApp } from './reconcile.ts';

/** One Event for each change of a component's outcome, and for a refusal of the app as a whole. */
async function announce({ api, services }: Runtime, before: ManagedApp, after: ManagedApp): Promise<void> {
  const outcomes = Object.entries(after.status?.components ?? {}).flatMap(([name, state]) =>
    newOutcomes(before.status?.components?.[name], state).map(({ id, phase, reason, message, isProblem }) => {
      return { id: `${name} ${id}`, phase, reason, message: `${name}: ${message}`, isProblem };
    }),
  );
  const { phase, reason = '', cause = '' } = after.status ?? {};
  const isOwn =
    phase === 'Blocked' && !Object.values(after.status?.components ?? {}).some((state) => state.reason === reason);
  if (isOwn && cause !== before.status?.cause)
    outcomes.push({ id: cause, phase, reason, message: cause, isProblem: true });
  for (const { id, isProblem, ...fields } of outcomes) {
    services.log[isProblem ? 'warn' : 'info']({ app: keyOf(after.metadata), ...fields }, 'app changed');
    await ifAvailable(
      recordEvent(api, managedApps, after, { ...fields, type: isProblem ? 'Warning' : 'Normal', change: id }),
    );
  }
}

async function reconcile(runtime: Runtime, app: ManagedApp, cluster: Cluster): Promise<number | undefined> {
  if (app.metadata.deletionTimestamp) return undefined;
  let stored = app;
  // The resource version goes with each save, so a pass that worked from a stale copy stops before it writes.
  const save = async (status: AppStatus): Promise<undefined> => {
    if (sameJson(status, stored.status)) return;
    const before = stored;
    stored = await runtime.api.replace(managedApps, { ...stored, status }, 'status');
    await announce(runtime, before, stored);
  };
  const { services, puller, prePull, gates } = runtime;
  return reconcileApp(app, { cluster, services, puller, prePull, gates, save });
}

export async function startApps(runtime: Runtime): Promise<void> {
  await runtime.reconcile(managedApps, (app, cluster) => reconcile(runtime, app, cluster));
}
