import { second } from '../../../base/duration.ts';
import { sameJson } from '../../../base/json.ts';
import { type Application, applications } from '../../../clients/argocd/application.ts';
import { serves } from '../../../clients/kube/discovery.ts';
import type { Store } from '../../../clients/kube/store.ts';
import { type KubeObject, keyOf } from '../../../model/api/objects.ts';
import { GeneratedRollouts } from '../../../runtime/generated-rollouts.ts';
import { repeat } from '../../../runtime/repeat.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import { removeFinalizer } from '../../finalizer.ts';
import { generator as generatorName, isGenerated } from '../generated.ts';
import { isExact } from '../refs.ts';
import { type ImageUpdater, imageUpdaters, updaterFinalizer } from '../resource.ts';
import type { UpdaterSettings } from '../settings.ts';
import { type SelectedApplication, updaterStatus } from '../status.ts';
import { announcer } from './announce.ts';
import { RolloutGenerator } from './applications.ts';
import { measureAsImageUpdater } from './metrics.ts';
import { Selectors } from './selectors.ts';

/** A tag that moves under a thousand Applications changes a status a few times, and not thousands. */
const gatherMs = second / 2;

/** Gives a function that has the statuses of a namespace's `ImageUpdater`s worked out again, shortly. */
function statusRefresher(runtime: Runtime, selectors: Selectors): (object: KubeObject) => void {
  const due = new Set<string | undefined>();
  return ({ metadata: { namespace } }) => {
    if (due.has(namespace) || selectors.in(namespace).length === 0) return;
    due.add(namespace);
    setTimeout(() => {
      due.delete(namespace);
      const queue = runtime.queues.get(imageUpdaters.plural);
      for (const { updater } of selectors.in(namespace)) queue?.add(keyOf(updater.metadata));
    }, gatherMs).unref();
  };
}

/** Runs `begin` now if the cluster has the kind, or else once it does. Users of annotations may never install it. */
async function onceServed(runtime: Runtime, begin: () => Promise<void>): Promise<void> {
  const beginIfServed = async (): Promise<'done' | undefined> => {
    if (!(await serves(runtime.api, imageUpdaters))) return undefined;
    await begin();
    return 'done';
  };
  // An error at start-up ends the controller, which must not act without these settings.
  if (await beginIfServed()) return;
  await repeat(runtime, { pauseMs: 15 * second, failure: 'kind not watched' }, beginIfServed);
}

async function reconcileUpdater(
  { api, queues }: Runtime,
  apps: Store<Application>,
  generator: RolloutGenerator,
  updater: ImageUpdater,
): Promise<number | undefined> {
  const { settings, selectors } = generator;
  const { name, namespace, generation, deletionTimestamp } = updater.metadata;
  // Image Updater's finalizer only cleared its metrics.
  if (deletionTimestamp) return removeFinalizer(api, imageUpdaters, updater, updaterFinalizer);
  // The rollouts must first be in step with the settings. At start-up, their loop has yet to begin.
  const queue = queues.get(applications.plural);
  if (!queue) return Date.now() + 100;
  await queue.idle();
  const served = apps.select(namespace).items.filter(settings.serves);
  const selector = selectors.in(namespace).find((candidate) => candidate.updater.metadata.name === name);
  if (!selector || selector.updater.metadata.generation !== generation) return undefined;
  const selected = served.flatMap((app): SelectedApplication[] => {
    const ref = selector.refFor(app);
    if (!ref) return [];
    const rollout = generator.failures.get(keyOf(app.metadata)) ?? generator.rolloutOf(app);
    return [{ application: app.metadata.name, byPattern: !isExact(ref) && !ref.useAnnotations, rollout }];
  });
  const status = updaterStatus({ ...selector, updater }, selected, Date.now());
  if (!sameJson(status, updater.status)) await api.replace(imageUpdaters, { ...updater, status }, 'status');
  return undefined;
}

export async function serveImageUpdater(runtime: Runtime, settings: UpdaterSettings): Promise<void> {
  const { cache, namespace, queues } = runtime;
  const generated = await GeneratedRollouts.open(runtime, generatorName);
  const rollouts = generated.informer;
  const apps = await cache.informer(applications, namespace);
  const selectors = new Selectors();
  const generator = new RolloutGenerator(settings, selectors, generated);
  const refreshStatuses = statusRefresher(runtime, selectors);
  const regenerate = (app: KubeObject): void => queues.get(applications.plural)?.add(keyOf(app.metadata));

  // Before any Application is translated, or its annotations would be followed for a moment in their place.
  await onceServed(runtime, async () => {
    const updaters = await cache.informer(imageUpdaters, namespace);
    updaters.follow((before, after, { metadata }) => {
      if (selectors.update(before, after)) apps.store.select(metadata.namespace).items.forEach(regenerate);
    });
    await runtime.reconcile(imageUpdaters, (updater) => reconcileUpdater(runtime, apps.store, generator, updater));
  });

  apps.onChange((before, after, app) => {
    if (!after) generator.forget(app);
    const [old, next] = [before, after].map((one) => one && [one.metadata.labels, one.metadata.annotations]);
    if (!sameJson(old, next)) refreshStatuses(app);
  });
  rollouts.onChange((_before, _after, rollout) => {
    if (isGenerated(rollout)) refreshStatuses(rollout);
  });
  generated.onEdit((owner) => regenerate({ metadata: owner }));
  runtime.outcomeObservers.push(announcer(runtime, measureAsImageUpdater(runtime, rollouts), settings.events));
  const { queue } = await runtime.reconcile(applications, (app) => generator.reconcile(app));
  await queue.idle();
}
