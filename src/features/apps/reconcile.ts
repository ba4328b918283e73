import { earliest } from '../../base/duration.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { isPassingFault } from '../../clients/kube/errors.ts';
import { managedAppClasses } from '../../clients/kube/landfall-kinds.ts';
import type { AppStatus, ManagedApp } from '../../model/api/managed-app.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { type Component, componentsOf } from './components.ts';
import { type AppContext, driveComponent } from './drive.ts';
import { exposureManifest, workloadResources } from './manifests.ts';
import { OwnedObjects } from './owned.ts';
import { ingresses, routes, services } from './resources.ts';
import { appStatus, asComponentState } from './status.ts';

export interface AppEnvironment extends Omit<AppContext, 'app' | 'owned' | 'hasRoutes'> {
  save(status: AppStatus): Promise<undefined>;
}

/** A workload that changes kind stays until its successor runs, and a component with a problem is left as it is. */
async function prune(
  { owned, hasRoutes }: AppContext,
  components: Component[],
  states: Record<string, RolloutStatus>,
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

async function readComponents({ cluster }: AppEnvironment, app: ManagedApp): Promise<Component[]> {
  const { className: name } = app.spec;
  return componentsOf(app, name ? await cluster.read.get(managedAppClasses, { name }) : undefined);
}

/** Brings an app's objects and status up to date. Resolves with when to run again. */
export async function reconcileApp(app: ManagedApp, environment: AppEnvironment): Promise<number | undefined> {
  const { cluster, save } = environment;
  const before = app.status?.components ?? {};
  const components = await orRefusal(readComponents(environment, app));
  if (isPassingFault(components)) throw components;
  if (components instanceof Refusal) {
    // What runs is left running: a class that was deleted by mistake must take no app with it.
    await save(appStatus(app, before, Date.now(), components.problem));
    return undefined;
  }
  const context = {
    ...environment,
    app,
    owned: new OwnedObjects(cluster, app),
    hasRoutes: await serves(cluster.api, routes),
  };
  const states = Object.fromEntries(components.map(({ name }) => [name, before[name] ?? {}]));
  let wake: number | undefined;
  for (const component of components) {
    const { state, wakeAt } = await driveComponent(context, component, states[component.name] ?? {}, (next) =>
      save(appStatus(app, { ...states, [component.name]: asComponentState(next, app) }, Date.now())),
    );
    states[component.name] = asComponentState(state, app);
    wake = earliest(wake, wakeAt);
  }
  await save(appStatus(app, states, Date.now()));
  await prune(context, components, states);
  return wake;
}
