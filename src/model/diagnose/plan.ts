import { durationPattern, parseDuration, second } from '../../base/duration.ts';
import type { Pod, PodTemplate } from '../api/objects.ts';
import { runsImagesOf } from './progress.ts';
import { hasImagesOf, type Obstacle } from './workload.ts';

/** What Argo Rollouts and Flagger have in common: a plan of their own, which takes as long as it says. */

/** For a controller's queue, and for its clock. */
const slackMs = 30 * second;

/** A duration of theirs. A bare number counts seconds. */
export function durationMs(given: number | string | undefined): number | undefined {
  const text = /^[0-9]+$/.test(String(given)) ? `${given}s` : String(given);
  return durationPattern.test(text) ? parseDuration(text) : undefined;
}

/** No timeout runs until the step is overdue, as it is when its controller has stopped. */
export function plannedWait(cause: string, fix: string, time?: { now: number; dueAt: number }): Obstacle {
  if (!time || time.now <= time.dueAt + slackMs)
    return { weight: 'slow', hasNoDeadline: true, isPlanned: true, problem: { reason: 'RollingOut', cause, fix } };
  const overdue = `${cause} That is overdue, so its controller may not be running.`;
  return { weight: 'slow', problem: { reason: 'RollingOut', cause: overdue, fix } };
}

export function awaitsPerson(cause: string, fix: string): Obstacle {
  return { weight: 'held', isPlanned: true, problem: { reason: 'ManualRollout', cause, fix } };
}

/** For a wait that would look needless: the write only pins what the stable pods run, or goes back to it. */
export function withPinAtStake(obstacle: Obstacle, stable: readonly Pod[], template: PodTemplate): Obstacle {
  const lacksOnlyPin = (pod: Pod): boolean => runsImagesOf(pod, template) && !hasImagesOf(pod, template);
  if (!obstacle.isPlanned || stable.length === 0 || !stable.every(lacksOnlyPin)) return obstacle;
  const cause = `${obstacle.problem.cause} The stable pods run the same content, but by a tag, so one that is replaced before the promotion may get another.`;
  return { ...obstacle, problem: { ...obstacle.problem, cause } };
}
