import { earliest } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { isPassingFault } from '../../clients/kube/errors.ts';
import { managedAppClasses, managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { AppStatus, ManagedApp } from '../../model/api/managed-app.ts';
import { newOutcomes } from '../../rollout/outcome.ts';
import { reporterFor } from '../../runtime/report.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { type Component, componentsOf } from './components.ts';
import { type AppContext, driveComponent } from './drive.ts';
import { exposureManifest, ingresses, routes, services, workloadResources } from './manifests.ts';
import { OwnedObjects } from './owned.ts';
import { appStatus, asComponentState, type ComponentStates } from './status.ts';

/** A workload that changes kind stays until its successor runs, and a component with a problem is left as it is. */
async function prune(
  { owned, hasRoutes }: AppContext,
  components: Component[],
  states: ComponentStates,
): Promise<void> {
  const named = (name: string): Component | undefined => components.find(({ objectName }) => objectName === name);
  const isSettled = ({ name }: Component): boolean => ['Verified', 'NoPods'].includes(states[name]?.phase ?? '');
  for (const resource of Object.values(workloadResources)) {
    await owned.prune(resource, (name) => {
      const component = named(name);
      return component !== undefined && (component.kind === resource.kind || !isSettled(component));
    });
  }
  await owned.prune(services, (name) => named(name) !== undefined);
  for (const resource of hasRoutes ? [ingresses, routes] : [ingresses]) {
    await owned.prune(resource, (name) => {
      const component = named(name);
      return (
        component?.expose !== undefined &&
        (!isSettled(component) || exposureManifest(component, hasRoutes)?.resource === resource)
      );
    });
  }
}

async function readComponents(cluster: Cluster, app: ManagedApp): Promise<Component[]> {
  const { className: name } = app.spec;
  return componentsOf(app, name ? await cluster.read.get(managedAppClasses, { name }) : undefined);
}

/** One Event for each change of a component's outcome, and for a refusal of the app as a whole. */
function announce(runtime: Runtime, before: ManagedApp, after: ManagedApp): void {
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
  for (const outcome of outcomes) reporterFor(managedApps, 'app')(runtime, after, outcome);
}

/** Brings an app's objects and status up to date. Resolves with when to run again. */
async function reconcileApp(runtime: Runtime, app: ManagedApp, cluster: Cluster): Promise<number | undefined> {
  if (app.metadata.deletionTimestamp) return undefined;
  let stored = app;
  // The resource version goes with each save, so a pass that worked from a stale copy stops before it writes.
  const save = async (status: AppStatus): Promise<undefined> => {
    if (sameJson(status, stored.status)) return;
    stored = await runtime.api.replace(managedApps, { ...stored, status }, 'status');
  };
  const before = app.status?.components ?? {};
  const components = await orRefusal(readComponents(cluster, app));
  if (isPassingFault(components)) throw components;
  if (components instanceof Refusal) {
    // What runs is left running: a class that was deleted by mistake must take no app with it.
    await save(appStatus(app, before, Date.now(), components.problem));
    return undefined;
  }
  const hasRoutes = await serves(cluster.api, routes);
  const context = { runtime, cluster, app, owned: new OwnedObjects(cluster, app), hasRoutes };
  const states = Object.fromEntries(components.map(({ name }) => [name, before[name] ?? {}]));
  let wake: number | undefined;
  for (const component of components) {
    const { state, wakeAt } = await driveComponent(context, component, states[component.name] ?? {}, (next) =>
      save(appStatus(app, { ...states, [component.name]: asComponentState(next) }, Date.now())),
    );
    states[component.name] = asComponentState(state);
    wake = earliest(wake, wakeAt);
  }
  await save(appStatus(app, states, Date.now()));
  await prune(context, components, states);
  return wake;
}

export async function startApps(runtime: Runtime): Promise<void> {
  const { informer } = await runtime.reconcile(managedApps, (app, cluster) => reconcileApp(runtime, app, cluster));
  informer.onChange((before, after) => before && after && announce(runtime, before, after));
}
