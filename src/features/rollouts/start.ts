import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { assemblePorts } from '../../rollout/assemble.ts';
import { newOutcomes } from '../../rollout/outcome.ts';
import { reporterFor } from '../../runtime/report.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { Claims } from './claims.ts';
import { addFreezeGate } from './freeze-gate.ts';
import { freshReader } from './fresh-reads.ts';
import { addLimitGate } from './limit.ts';
import { addPauseGate } from './pause.ts';
import { reconcileRollout } from './reconcile.ts';
import { reportNewRequests } from './requests.ts';

export async function addGates(runtime: Runtime, maxConcurrentRollouts: string | undefined): Promise<void> {
  await addPauseGate(runtime);
  await addFreezeGate(runtime);
  await addLimitGate(runtime, maxConcurrentRollouts);
}

export async function startRollouts(runtime: Runtime, reconcile = reconcileRollout): Promise<void> {
  const claims = new Claims();
  const informer = await runtime.cache.informer(imageRollouts, runtime.namespace);
  informer.follow((before, after) => {
    for (const key of claims.update(before, after)) runtime.queues.get(imageRollouts.plural)?.add(key);
  });
  informer.onChange((before, after, rollout) => {
    if (after) reportNewRequests(runtime, before, after);
    for (const outcome of newOutcomes(before?.status, after?.status)) {
      for (const observer of runtime.outcomeObservers) observer({ ...rollout, status: outcome.status }, outcome);
      reporterFor(imageRollouts, 'rollout')(runtime, rollout, outcome);
    }
  });
  const readFresh = freshReader(runtime.api, runtime.namespace, () => informer.store.all().length);
  const driver = { runtime, claims, readFresh, assemble: assemblePorts };
  const { queue } = await runtime.reconcile(imageRollouts, (rollout, cluster) => reconcile(driver, rollout, cluster));
  void queue
    .idle()
    .then(() => runtime.services.log.info({ rollouts: informer.store.all().length }, 'rollouts caught up'));
}
