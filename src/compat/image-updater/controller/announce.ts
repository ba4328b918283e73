import { LRUCache } from 'lru-cache';
import { listed } from '../../../base/text.ts';
import { applications } from '../../../clients/argocd/application.ts';
import type { EventReport } from '../../../clients/kube/events.ts';
import { controllerOf } from '../../../model/api/objects.ts';
import type { Change } from '../../../model/api/rollout-status.ts';
import { shortDigests, splitReference, tryParseReference } from '../../../model/image/reference.ts';
import type { OutcomeObserver } from '../../../rollout/outcome.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import { isGenerated } from '../generated.ts';
import { newUpdatesIn, versionIn } from '../status.ts';
import type { Counters } from './metrics.ts';

/** What tools that watch for `ImagesUpdated` read from it. */
function annotationsOf(updates: readonly Change[]): Record<string, string> {
  const pairs = updates.flatMap(({ from, to }, index) =>
    Object.entries({
      'full-image-name': splitReference(to).name,
      'image-name': tryParseReference(to)?.repository ?? to,
      'old-tag': versionIn(from),
      'new-tag': versionIn(to),
    }).map(([key, value]) => [`argocd-image-updater.image-${index}/${key}`, value]),
  );
  return Object.fromEntries(pairs);
}

/** Repeats each outcome of a generated rollout on its Application. `ImagesUpdated` waits for the pods. */
export function announcer(runtime: Runtime, counters: Counters, makesEvents: boolean): OutcomeObserver {
  // One write can come to two outcomes: NoPods, and Verified once there are pods.
  const announced = new LRUCache<string, string>({ max: 20_000 });
  return (rollout, outcome) => {
    const owner = controllerOf(rollout);
    if (!owner || !isGenerated(rollout)) return;
    const { metadata, status = {} } = rollout;
    const { attempt, fix = '' } = status;
    const app = { metadata: { name: owner.name, uid: owner.uid, namespace: metadata.namespace } };
    const tell = (event: EventReport): void => {
      if (makesEvents) runtime.recordEvent(applications, app, event);
    };
    const updates = newUpdatesIn(status);
    if (updates.length > 0 && announced.get(owner.uid) !== attempt?.writtenAt) {
      announced.set(owner.uid, attempt?.writtenAt);
      counters.updated(rollout, updates.length);
      const message = `Updated to ${listed(updates.map(({ to }) => shortDigests(to)))}.`;
      const change = attempt?.writtenAt;
      tell({ type: 'Normal', reason: 'ImagesUpdated', message, change, annotations: annotationsOf(updates) });
    }
    if (!outcome.isProblem) return;
    counters.failed(rollout);
    tell({ type: 'Warning', reason: outcome.reason, message: `${outcome.message} ${fix}`, change: outcome.id });
  };
}
