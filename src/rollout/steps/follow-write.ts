import { ifAvailable } from '../../base/problem.ts';
import * as landfall from '../../model/commands/landfall.ts';
import type { Delivery, ReviewAdvice } from '../../ports/writer.ts';
import { tryAgain } from '../controls/command.ts';
import type { Pass, RolloutRequest } from '../ports.ts';
import { isDrift } from '../rules/other-writers.ts';
import { isRollbackOrUndo, type Write } from '../state.ts';
import { storedAttempt } from '../stored-state.ts';
import { confirmWrite } from './write.ts';

function withFix(delivery: Delivery, fix: string): Delivery {
  const { obstacle } = delivery;
  return { ...delivery, obstacle: { ...obstacle, problem: { ...obstacle.problem, fix } } };
}

function fixOnceWithdrawn({ namespace, owner }: RolloutRequest, reason: string): string | undefined {
  if (reason === 'AwaitingMerge') return 'Close it, and do not merge it.';
  const orNow = owner ? ` To take what it runs now: ${landfall.promote(namespace, owner.name)}` : '';
  return reason === 'PullRequestClosed' ? `Wait for its next release.${orNow}` : undefined;
}

/** Nothing where the upstream cannot be read, so that the request keeps what it says. */
async function adviceFor(pass: Pass, written: Write): Promise<ReviewAdvice | undefined> {
  const { request, ports } = pass;
  if (!request.spec.from || !written.promotion || written.landedAt || request.spec.dryRun) return undefined;
  const advice = await ifAvailable((await import('./promotion.ts')).adviceOn(pass, written));
  // It deploys nothing, so no gate holds it. Only one replica may write all the same.
  const confirm = async (): Promise<void> => ports.cluster.api.beforeWrite(undefined);
  return advice && { ...advice, confirm };
}

/** No gate can stop a merge, so whoever would make it is told what it would pass. */
async function withMergeWarning(pass: Pass, written: Write, delivery: Delivery): Promise<Delivery> {
  const { obstacle } = delivery;
  for (const gate of pass.ports.gates) {
    const hold = gate.checkMerge && (await ifAvailable(gate.checkMerge(pass, written)));
    if (!hold) continue;
    const fix = `${hold.problem.cause} A merge would deploy all the same, so wait for its end. ${obstacle.problem.fix}`;
    return withFix(delivery, fix);
  }
  return delivery;
}

/** Asks a writer whose effect comes late where the write is now. */
export async function followWrite(pass: Pass, written: Write): Promise<Delivery | undefined> {
  const confirm = (): Promise<void> => confirmWrite(pass, written);
  const advice = await adviceFor(pass, written);
  const delivery = await pass.ports.writer.follow?.(storedAttempt(written), pass.observation, confirm, advice);
  if (delivery?.wakeAt) pass.wakeAt(delivery.wakeAt);
  if (delivery && advice?.objection) {
    const fix = fixOnceWithdrawn(pass.request, delivery.obstacle.problem.reason);
    if (fix) return withFix(delivery, `${advice.objection} ${fix}`);
  }
  if (delivery?.obstacle.problem.reason === 'AwaitingMerge' && !isRollbackOrUndo(written))
    return withMergeWarning(pass, written, delivery);
  if (!delivery || !isDrift(delivery.obstacle.problem.reason)) return delivery;
  return withFix(delivery, `${delivery.obstacle.problem.fix} To write it again: ${tryAgain(pass.request)}`);
}
