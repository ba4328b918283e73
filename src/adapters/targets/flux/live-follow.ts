import { orRefusal, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { type FluxDeployer, fluxTitle } from '../../../model/api/flux.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { notSynced } from '../../../model/diagnose/flux-conditions.ts';
import { obstacleAt } from '../../../model/diagnose/flux-delivery.ts';
import type { Obstacle } from '../../../model/diagnose/workload.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import type { Observation, TargetContext } from '../../../ports/target.ts';
import type { Delivery } from '../../../ports/writer.ts';
import { editsUndone, movesOf } from '../../moves.ts';
import { planLive } from './live-plan.ts';

function notPropagated(deployer: FluxDeployer): Obstacle {
  const cause = `${fluxTitle(deployer)} has applied its spec, and its workloads still lack the image.`;
  const fix = 'Check that no Secret, ignore rule or admission webhook sets the image.';
  return { weight: 'stuck', problem: { reason: 'NotPropagated', cause, fix } };
}

/** Where a patch of a deployer's spec is on its way to the workloads. */
export async function followLive(
  context: TargetContext,
  deployer: FluxDeployer,
  attempt: Attempt,
  observation: Observation,
): Promise<Delivery> {
  const forced = { ...context, spec: { ...context.spec, forceLive: true } };
  const plan = await orRefusal(planLive(forced, deployer, movesOf(context.spec.images, attempt, observation)));
  if (plan instanceof Refusal) {
    const cause = `Whether ${fluxTitle(deployer)} still holds the write cannot be told: ${plan.problem.cause}`;
    return { isUnknown: true, obstacle: notSynced('slow', cause, deployer) };
  }
  if (plan.edits.length > 0) {
    const describe = (verb: string, values: string[]): string =>
      shortDigests(`Another writer ${verb} the write: ${listed(values, 2)}.`);
    return { obstacle: editsUndone(attempt, plan.edits, describe, 'See its managedFields for who did.') };
  }
  const step = { deployer, request: '', needsRequest: false, carriesWrite: true };
  return { obstacle: obstacleAt(step) ?? notPropagated(deployer) };
}
