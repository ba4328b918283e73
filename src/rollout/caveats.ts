import { conditionOf } from '../model/api/objects.ts';
import type { RolloutStatus } from '../model/api/rollout-status.ts';

export interface Caveat {
  /** The condition that is false. Absent where the status is for an earlier spec. */
  condition?: 'Resolved' | 'Running';
  reason: string;
  cause: string;
  /** Where one of the status's warnings has it. */
  fix?: string;
}

/** What a good phase does not show: a spec not yet seen, a failed poll, or pods that have since gone wrong. */
export function caveatsOf(status: RolloutStatus | undefined, generation: number | undefined): Caveat[] {
  if (status?.observedGeneration !== generation)
    return [{ reason: 'NotObserved', cause: 'No controller has seen this spec yet. Is one running?' }];
  return (['Resolved', 'Running'] as const).flatMap((condition) => {
    const { status: holds, reason = '', message = '' } = conditionOf(status?.conditions, condition) ?? {};
    const isNews = holds === 'False' && reason !== status?.reason && !['RollingOut', 'JobRunning'].includes(reason);
    const fix = status?.warnings?.find(({ cause }) => cause.startsWith(message))?.fix;
    return isNews ? [{ condition, reason, cause: message, fix }] : [];
  });
}
