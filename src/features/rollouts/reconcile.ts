import { sameJson } from '../../base/json.ts';
import { messageOf } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { ownerReference, recordEvent } from '../../clients/kube/events.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { unwatchedTopic } from '../../clients/kube/watch-cache.ts';
import { keyOf } from '../../model/api/objects.ts';
import { controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import type { assemblePorts } from '../../rollout/assemble.ts';
import { outcomeOf } from '../../rollout/outcome.ts';
import type { RolloutRequest } from '../../rollout/ports.ts';
import { intervalOf, step } from '../../rollout/step.ts';
import type { Requeue } from '../../runtime/queue.ts';
import { restOn } from '../../runtime/rest.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Claims } from './claims.ts';

export interface RolloutDriver extends Pick<Runtime, 'api' | 'services' | 'puller' | 'gates' | 'outcomeObservers'> {
  claims: Claims;
  assemble: typeof assemblePorts;
}

async function announce(
  { api, services, outcomeObservers }: RolloutDriver,
  before: ImageRollout,
  after: ImageRollout,
): Promise<void> {
  const outcome = outcomeOf(after.status);
  if (!outcome || outcome.id === outcomeOf(before.status)?.id) return;
  const { id, phase, reason, message, isProblem } = outcome;
  const fields = { rollout: keyOf(after.metadata), phase, reason, message };
  services.log[isProblem ? 'warn' : 'info'](fields, 'rollout changed');
  for (const observer of outcomeObservers) observer(after, outcome);
  await recordEvent(api, imageRollouts, after, {
    type: isProblem ? 'Warning' : 'Normal',
    reason,
    message,
    change: id,
  }).catch((error: unknown) => services.log.warn({ ...fields, error: messageOf(error) }, 'event not recorded'));
}

/** The driver for `ImageRollout`s: the state is the resource's status. */
export async function reconcileRollout(
  driver: RolloutDriver,
  rollout: ImageRollout,
  cluster: Cluster,
): Promise<Requeue> {
  const { metadata, spec } = rollout;
  if (metadata.deletionTimestamp) return undefined;
  const request: RolloutRequest = {
    namespace: metadata.namespace ?? '',
    spec,
    controls: controlsOf(metadata.annotations),
    generation: metadata.generation,
    owner: ownerReference(imageRollouts, rollout),
  };
  let stored = rollout;
  // The resource version goes with each save, so a pass that worked from a stale copy stops before it writes.
  const save = async (status: RolloutStatus): Promise<void> => {
    if (sameJson(status, stored.status)) return;
    const before = stored;
    stored = await driver.api.replace(imageRollouts, { ...stored, status }, 'status');
    await announce(driver, before, stored);
  };
  const { services, puller, gates, claims, assemble } = driver;
  const rival = async (): Promise<ReturnType<Claims['rivalOf']>> => claims.rivalOf(rollout);
  const { state, wakeAt, settled } = await step(
    request,
    rollout.status ?? {},
    assemble(request, { cluster, services, puller, gates, save, rival }),
  );
  await save(state);
  return settled && !cluster.listener?.follows(unwatchedTopic) ? restOn(settled, intervalOf(request)) : wakeAt;
}
