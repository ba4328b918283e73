import { sameJson } from '../../../base/json.ts';
import type { Application } from '../../../clients/argocd/application.ts';
import type { KubeApi } from '../../../clients/kube/api.ts';
import { keyOf } from '../../../model/api/objects.ts';
import { removeFinalizer } from '../../finalizer.ts';
import { isExact } from '../refs.ts';
import { type ImageUpdater, imageUpdaters, updaterFinalizer } from '../resource.ts';
import { type SelectedApplication, updaterStatus } from '../status.ts';
import type { RolloutGenerator } from './applications.ts';
import type { Selectors } from './selectors.ts';

export interface UpdaterContext {
  api: KubeApi;
  selectors: Selectors;
  generator: RolloutGenerator;
  /** Those of a namespace that Landfall serves, once their rollouts are in step with the settings. None at start-up. */
  applicationsIn(namespace: string | undefined): Promise<Application[] | undefined>;
}

export async function reconcileUpdater(context: UpdaterContext, updater: ImageUpdater): Promise<number | undefined> {
  const { api, selectors, generator } = context;
  const { name, namespace, generation, deletionTimestamp } = updater.metadata;
  // Image Updater's finalizer only cleared its metrics.
  if (deletionTimestamp) return removeFinalizer(api, imageUpdaters, updater, updaterFinalizer);
  const apps = await context.applicationsIn(namespace);
  if (!apps) return Date.now() + 100;
  const selector = selectors.in(namespace).find((candidate) => candidate.updater.metadata.name === name);
  if (!selector || selector.updater.metadata.generation !== generation) return undefined;
  const selected = apps.flatMap((app): SelectedApplication[] => {
    const ref = selector.refFor(app);
    if (!ref) return [];
    const rollout = generator.failures.get(keyOf(app.metadata)) ?? generator.rolloutOf(app);
    return [{ application: app.metadata.name, byPattern: !isExact(ref) && !ref.useAnnotations, rollout }];
  });
  const status = updaterStatus({ ...selector, updater }, selected, Date.now());
  if (!sameJson(status, updater.status)) await api.replace(imageUpdaters, { ...updater, status }, 'status');
  return undefined;
}
