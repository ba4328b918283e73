import { LRUCache } from 'lru-cache';
import { second } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { SharedRead } from '../../base/shared-read.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { keyOf } from '../../model/api/objects.ts';
import * as landfall from '../../model/commands/landfall.ts';
import type { Requeue } from '../../runtime/queue.ts';
import { repeat } from '../../runtime/repeat.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { removeFinalizer } from '../finalizer.ts';
import { openAlerts, type SendToAlerts } from './alerts.ts';
import { markerOverFollowGate } from './automation/follow-gate.ts';
import { Automations } from './automation/reconcile.ts';
import type { FluxFlags, ImageContext } from './context.ts';
import { readControllers } from './controllers.ts';
import type { ImageKinds, ImageObject } from './kinds.ts';
import { fluxFinalizer } from './names.ts';
import { reconcilePolicy } from './reflector/policy.ts';
import { reconcileRepository, Scans } from './reflector/repository.ts';
import { servedImageKinds } from './served.ts';
import { standbyReason } from './standby.ts';
import { isRequested } from './status.ts';

/** Flux, or its CRDs, may be installed or removed while the controller runs. */
const lookEveryMs = 15 * second;

interface Server<T> {
  reconcile(object: T, context: ImageContext): Promise<Requeue>;
  /** Landfall does not serve the object now. */
  release?(object: T, standby?: Problem): Promise<void>;
}

/** Says once in the log, and once on each object, who serves it. */
function handoverReporter(runtime: Runtime): (resource: Resource, object: ImageObject, standby?: Problem) => void {
  const left = new LRUCache<string, string>({ max: 50_000 });
  const logged = new LRUCache<string, true>({ max: 100, ttl: 4 * lookEveryMs, updateAgeOnHas: true });
  return (resource, object, standby) => {
    const { uid = '', resourceVersion } = object.metadata;
    if (standby && !logged.has(standby.cause)) {
      logged.set(standby.cause, true);
      runtime.services.log.warn({ ...standby }, 'flux compatibility stands by');
    }
    if (left.get(uid) === standby?.cause) return;
    left.set(uid, standby?.cause);
    if (standby) {
      const message = `${standby.cause} ${standby.fix}`;
      return runtime.recordEvent(resource, object, {
        type: 'Warning',
        reason: standby.reason,
        message,
        change: message,
      });
    }
    logged.clear();
    runtime.services.log.info({ kind: resource.kind, key: keyOf(object.metadata) }, 'taken over from flux');
    const message = "Flux's own image controllers are gone, and Landfall serves this object.";
    runtime.recordEvent(resource, object, { type: 'Normal', reason: 'TakenOver', message, change: resourceVersion });
  };
}

async function serve(runtime: Runtime, kinds: ImageKinds, sendToAlerts?: SendToAlerts): Promise<Automations> {
  const { api, home, namespace } = runtime;
  const controllers = new SharedRead(() => readControllers(api, namespace));
  const checkStandby: ImageContext['checkStandby'] = async (object) =>
    standbyReason(object, await controllers.get(0), home);
  const report = handoverReporter(runtime);
  const start = <T extends ImageObject>(resource: Resource<T>, server: Server<T>): Promise<unknown> =>
    runtime.reconcile(resource, async (object, cluster) => {
      const known = standbyReason(object, await controllers.get(lookEveryMs), home);
      // Flux may have stopped since the last look, or started.
      const mayHaveChanged = known ? isRequested(object) : object.metadata.finalizers?.includes(fluxFinalizer);
      const standby = mayHaveChanged ? await checkStandby(object) : known;
      report(resource, object, standby);
      if (!standby) await removeFinalizer(api, resource, object, fluxFinalizer);
      if (!standby && !object.metadata.deletionTimestamp)
        return server.reconcile(object, { runtime, cluster, kinds, checkStandby, sendToAlerts });
      await server.release?.(object, standby);
      return Date.now() + lookEveryMs;
    });
  // Listed first, so that a fault leaves no loop half started.
  const [repositories, automationList] = await Promise.all([
    runtime.cache.informer(kinds.repositories, namespace),
    runtime.cache.informer(kinds.automations, namespace),
    runtime.cache.informer(kinds.policies, namespace),
  ]);
  const automations = await Automations.open(runtime, automationList);
  const scans = new Scans(runtime.services.signals);
  repositories.onChange((before, after) => before && !after && scans.forget(before));
  await start(kinds.repositories, {
    reconcile: (repository, context) => reconcileRepository(context, scans, repository),
    release: async (repository) => scans.forget(repository),
  });
  await start(kinds.policies, { reconcile: (policy, context) => reconcilePolicy(context, scans, policy) });
  await start(kinds.automations, automations);
  return automations;
}

export async function holdFollowingBack(runtime: Runtime): Promise<void> {
  const { store } = await runtime.cache.informer(imageRollouts, runtime.namespace);
  runtime.gates.push(markerOverFollowGate(runtime, store));
}

export async function startFluxImages(runtime: Runtime, { fluxEventsAddress }: FluxFlags): Promise<void> {
  const sendToAlerts = fluxEventsAddress ? openAlerts(runtime, fluxEventsAddress) : undefined;
  const { log } = runtime.services;
  let automations: Automations | undefined;
  let hasWarned = false;
  const startIfServed = async (): Promise<void> => {
    const kinds = await servedImageKinds(runtime.api, lookEveryMs / 2);
    if (kinds && runtime.state !== 'stopping') {
      automations = await serve(runtime, kinds, sendToAlerts);
      log.info({ apiVersion: kinds.policies.apiVersion }, 'flux compatibility is on');
    } else if (!kinds && !hasWarned) {
      const cause = "The cluster does not serve Flux's three image kinds, in v1 or v1beta2.";
      log.warn({ reason: 'NotInstalled', cause, fix: landfall.installCrds('flux') }, 'flux compatibility is off');
      hasWarned = true;
    }
  };
  await repeat(runtime, { pauseMs: lookEveryMs, failure: 'flux compatibility could not be checked' }, async () => {
    if (!automations) await startIfServed();
    await automations?.removeOrphans();
  });
}
