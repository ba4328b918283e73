import { second } from '../../base/duration.ts';
import { messageOf } from '../../base/problem.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import type { Reconciler, Runtime } from '../../runtime/runtime.ts';
import { reconcileJob, reconcileList } from './jobs.ts';
import type { KruiseKinds } from './kinds.ts';
import { NodeImages } from './nodes.ts';
import { kindsToServe } from './presence.ts';

/** Kruise may be installed or removed while the controller runs. */
const lookEveryMs = 15 * second;

async function serve(runtime: Runtime, kinds: KruiseKinds, nodeImages: NodeImages, isOn: () => boolean): Promise<void> {
  const whileOn =
    <T extends KubeObject>(reconciler: Reconciler<T>): Reconciler<T> =>
    async (object, cluster) =>
      isOn() ? reconciler(object, cluster) : Date.now() + lookEveryMs;
  // Listed first, so that a fault leaves no loop half started.
  await Promise.all(Object.values(kinds).map((resource) => runtime.cache.informer(resource, runtime.namespace)));
  await nodeImages.start(kinds, whileOn);
  await runtime.reconcile(
    kinds.jobs,
    whileOn((job, cluster) => reconcileJob(kinds, job, cluster)),
  );
  await runtime.reconcile(
    kinds.lists,
    whileOn((list, cluster) => reconcileList(kinds, list, cluster)),
  );
}

export async function startKruise(runtime: Runtime): Promise<void> {
  const { log } = runtime.services;
  const nodeImages = new NodeImages(runtime);
  let [state, hasStarted] = ['', false];
  let timer: NodeJS.Timeout | undefined;
  const look = async (): Promise<void> => {
    try {
      const found = await kindsToServe(runtime.api, runtime.namespace);
      if (runtime.state === 'stopping') return;
      const [before, now] = [state, 'reason' in found ? found.reason : 'on'];
      state = now;
      if (before !== now && 'reason' in found) log.warn({ ...found }, 'kruise compatibility is off');
      else if (before !== now) log.info({}, 'kruise compatibility is on');
      if (!hasStarted && 'jobs' in found) await serve(runtime, found, nodeImages, () => state === 'on');
      hasStarted ||= 'jobs' in found;
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'kruise compatibility could not be checked');
    }
    timer = setTimeout(look, lookEveryMs).unref();
  };
  runtime.onStop(() => clearTimeout(timer));
  await look();
}
