import type { Poll } from '../clients/registry/lookup.ts';
import type { StepResult } from '../rollout/step.ts';
import type { ExtendableWait } from './queue.ts';

/** A whole pass still runs this often, for what no watch and no poll covers. */
const mostIntervals = 30;

function restUntil(dueAt: number, polls: readonly Poll[]): ExtendableWait {
  return {
    until: Math.min(dueAt, ...polls.map(({ staleAt }) => staleAt)),
    async extend() {
      if (Date.now() >= dueAt) return undefined;
      const repeated = await Promise.all(polls.map((poll) => poll.repeat()));
      return repeated.every((poll) => poll !== undefined) ? restUntil(dueAt, repeated) : undefined;
    },
  };
}

/** A settled rollout only repeats its questions to the registry, and has a pass when an answer differs. */
export function restOn({ polls, dueAt }: NonNullable<StepResult['settled']>, intervalMs: number): ExtendableWait {
  // At random, so that a fleet's passes do not come all at once.
  const passAt = Date.now() + intervalMs * (1 + Math.random() * (mostIntervals - 1));
  return restUntil(Math.min(passAt, dueAt ?? passAt), polls);
}
