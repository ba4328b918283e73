import { orRefusal, Refusal } from '../../base/problem.ts';
import { serviceAccounts } from '../../clients/kube/builtin.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { isPassingFault } from '../../clients/kube/errors.ts';
import { ownerReference } from '../../clients/kube/events.ts';
import { managedApps } from '../../clients/kube/landfall-kinds.ts';
import type { ManagedApp } from '../../model/api/managed-app.ts';
import type { WorkloadObject } from '../../model/api/objects.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { slotsOf } from '../../model/diagnose/workload.ts';
import { templateOf } from '../../observe/workloads.ts';
import { assemblePorts, type Environment } from '../../rollout/assemble.ts';
import type { RolloutRequest } from '../../rollout/ports.ts';
import { savedCandidate } from '../../rollout/state.ts';
import { type StepResult, step } from '../../rollout/step.ts';
import { stateFrom } from '../../rollout/stored-state.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { ComponentPorts, revisionFor, withAccountSecrets } from './component-ports.ts';
import type { Component } from './components.ts';
import { componentCommands, componentControls } from './controls.ts';
import { imageSpecsFor } from './images.ts';
import { loginWait } from './login-wait.ts';
import { exposureManifest, serviceManifest, workloadResources } from './manifests.ts';
import { type OwnedObjects, revisionOf } from './owned.ts';

export interface AppContext {
  runtime: Runtime;
  cluster: Cluster;
  app: ManagedApp;
  owned: OwnedObjects;
  /** Whether the cluster has OpenShift's Routes. */
  hasRoutes: boolean;
}

async function ensureAccount({ app, cluster, owned }: AppContext, { template }: Component): Promise<void> {
  const { namespace = '' } = app.metadata;
  const name = template.spec.serviceAccountName ?? app.metadata.name;
  if (name === app.metadata.name && name !== app.spec.serviceAccountName)
    return owned.ensure({ resource: serviceAccounts, name });
  if (await cluster.read.get(serviceAccounts, { namespace, name })) return;
  const cause = `Its pods would run as ServiceAccount ${name}, which does not exist. No pod is made until it does.`;
  const fix = kubectl.createAccount(namespace, name);
  throw new Refusal({ reason: 'ServiceAccountMissing', cause, fix });
}

/** Fewer pods need no image, so a registry that is down must not stand in the way. */
async function scaleDown({ cluster }: AppContext, { kind, replicas }: Component, live?: WorkloadObject): Promise<void> {
  if (!live || replicas === undefined || replicas >= (live.spec.replicas ?? 1)) return;
  const body = { metadata: { uid: live.metadata.uid }, spec: { replicas } };
  await cluster.api.patch(workloadResources[kind], live.metadata, body, { type: 'merge' });
}

/** Makes all that comes before the workload, in order, and gives the images to ask the pipeline for. */
async function prepareComponent(context: AppContext, component: Component, state: RolloutStatus): Promise<ImageSpec[]> {
  const { app, owned, cluster, runtime, hasRoutes } = context;
  if (component.problem) throw new Refusal(component.problem);
  const live = await owned.read(workloadResources[component.kind], component.objectName);
  const exposure = exposureManifest(component, hasRoutes);
  await ensureAccount(context, component);
  await owned.ensure(serviceManifest(component));
  if (exposure) await owned.ensure(exposure);
  if (revisionOf(live) !== revisionFor(component)) await scaleDown(context, component, live);
  const namespace = app.metadata.namespace ?? '';
  const slots = live ? slotsOf(templateOf(live).spec) : [];
  const withSecrets = await withAccountSecrets(cluster, namespace, component);
  return imageSpecsFor({ cluster, services: runtime.services, namespace, state, live: slots, component: withSecrets });
}

/** A workload that is gone is made again, with the digests that it had. */
async function stateToResume(context: AppContext, component: Component, state: RolloutStatus): Promise<RolloutStatus> {
  if (!stateFrom(state).write) return state;
  const named = { namespace: context.app.metadata.namespace, name: component.objectName };
  const live = await context.cluster.read.get(workloadResources[component.kind], named);
  return live ? state : { images: state.images, history: state.history, handled: state.handled };
}

/** One pass of the pipeline for one component. */
export async function driveComponent(
  context: AppContext,
  component: Component,
  before: RolloutStatus,
  save: Environment['save'],
): Promise<StepResult> {
  const { app, owned, cluster } = context;
  const { services, puller, prePull, gates } = context.runtime;
  const { namespace = '', generation } = app.metadata;
  const images = await orRefusal(prepareComponent(context, component, before));
  if (isPassingFault(images)) throw images;
  const request: RolloutRequest = {
    namespace,
    generation,
    controls: componentControls(app, component.name),
    commands: componentCommands(app, component.name),
    owner: ownerReference(managedApps, app),
    refusal: images instanceof Refusal ? images.problem : undefined,
    spec: {
      target: { kind: component.kind, name: component.objectName },
      images: images instanceof Refusal ? [] : images,
      interval: app.spec.interval,
      preflight: app.spec.preflight,
      verify: app.spec.verify,
    },
  };
  const withSecrets = await withAccountSecrets(cluster, namespace, component);
  // The revision leaves the account's secrets out, so that an edit of the account restarts nothing.
  const own = new ComponentPorts(app, owned, withSecrets, revisionFor(component), savedCandidate(stateFrom(before)));
  const ports = assemblePorts(request, { cluster, services, puller, prePull, gates, save }).then((usual) =>
    own.into(usual),
  );
  const { state, wakeAt } = await step(request, await stateToResume(context, component, before), ports);
  const wait = loginWait(state, Date.now());
  return { state, wakeAt: wait ? Math.min(wakeAt, Date.now() + wait.secretsMs) : wakeAt };
}
