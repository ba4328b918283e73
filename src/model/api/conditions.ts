import { isoTime } from '../../base/duration.ts';
import { type Condition, conditionOf } from './objects.ts';

export interface ConditionFact {
  type: string;
  /** `undefined` is Unknown. */
  holds: boolean | undefined;
  reason: string;
  message?: string;
}

/** Keeps each transition time unless the status changed, so that an unchanged fact is no write. */
export function conditionsFrom(
  facts: readonly ConditionFact[],
  before: readonly Condition[] | undefined,
  observedGeneration: number | undefined,
  now: number,
): Condition[] {
  return facts.map(({ type, holds, reason, message = '' }) => {
    const status = holds === undefined ? 'Unknown' : holds ? 'True' : 'False';
    const previous = conditionOf(before, type);
    const lastTransitionTime = previous?.status === status ? previous.lastTransitionTime : isoTime(now);
    return { type, status, reason, message, lastTransitionTime, observedGeneration };
  });
}
