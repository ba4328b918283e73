import type { Counter } from 'prom-client';
import type { Informer } from '../../../clients/kube/informer.ts';
import { conditionOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { counter, gauge } from '../../../runtime/metrics.ts';
import { onRegistryRequest } from '../../../runtime/registry-metrics.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import { isGenerated, updatersOf } from '../generated.ts';

export interface Counters {
  updated(rollout: ImageRollout, images: number): void;
  failed(rollout: ImageRollout): void;
}

const prefix = 'argocd_image_updater_';
const labelNames = ['application', 'image_updater_cr_name', 'image_updater_cr_namespace'];

/** Image Updater 1.x labels by resource, and 0.x by Application. Each rollout has the labels of its own kind of source. */
function labelsOf(rollout: ImageRollout): Record<string, string | undefined> {
  const [updater] = updatersOf(rollout);
  if (!updater) return { application: rollout.spec.target.name };
  return { image_updater_cr_name: updater, image_updater_cr_namespace: rollout.metadata.namespace };
}

/** Image Updater's metrics, under its names, so that dashboards and alerts carry on. */
export function measureAsImageUpdater(runtime: Runtime, rollouts: Informer<ImageRollout>): Counters {
  const { metrics } = runtime;
  const generated = (): ImageRollout[] => rollouts.store.all().filter(isGenerated);
  gauge(metrics, `${prefix}applications_watched_total`, 'Applications with a generated rollout.', labelNames, () =>
    generated()
      .map(labelsOf)
      .map(({ application: _byName, ...byResource }) => [byResource, 1]),
  );
  gauge(metrics, `${prefix}images_watched_total`, 'Images that are tracked.', labelNames, () =>
    generated().map((rollout) => [labelsOf(rollout), rollout.spec.dryRun ? 0 : rollout.spec.images.length]),
  );
  const count = (name: string, help: string, labels = labelNames): Counter =>
    counter(metrics, prefix + name, help, labels);
  const updated = count('images_updated_total', 'Images that were written, and then seen to arrive.');
  const errors = count('images_errors_total', 'Times that a rollout came to a problem, or its polls began to fail.');
  // A series that starts at 1 shows no increase, so each starts at 0.
  rollouts.follow((before, after) => {
    if (!after || !isGenerated(after)) return;
    const [was, is] = [before, after].map((one) => conditionOf(one?.status?.conditions, 'Resolved')?.status);
    updated.inc(labelsOf(after), 0);
    errors.inc(labelsOf(after), Number(was === 'True' && is === 'False' && after.status?.phase !== 'Blocked'));
  });
  const requests = count('registry_requests_total', 'Requests to registries.', ['registry']);
  const failed = count('registry_requests_failed_total', 'Requests that got no answer, a 429 or a 5xx.', ['registry']);
  onRegistryRequest(runtime, ({ registry, status }) => {
    requests.inc({ registry });
    if (status === 0 || status === 429 || status >= 500) failed.inc({ registry });
  });
  return {
    updated: (rollout, images) => updated.inc(labelsOf(rollout), images),
    failed: (rollout) => errors.inc(labelsOf(rollout)),
  };
}
