import { minute, second } from '../../base/duration.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { problemOfAttempt } from '../../rollout/state.ts';
import { stateFrom } from '../../rollout/stored-state.ts';

export interface LoginWait {
  /** When to read the Secrets again. They are not watched. */
  secretsMs: number;
  /** How long a registry's refusal of the same login stands, as asking too often can lock its account. */
  refusalMs: number;
}

/** The pace of a component that waits for a working login. It slows as the wait goes on. */
export function loginWait(status: RolloutStatus, now: number): LoginWait | undefined {
  const { candidate } = stateFrom(status);
  const reason = candidate && problemOfAttempt(candidate)?.reason;
  if (!candidate || (reason !== 'PullSecretMissing' && reason !== 'PullDenied')) return undefined;
  const waited = now - Date.parse(candidate.startedAt);
  return {
    secretsMs: Math.min(10 * second, Math.max(second, waited / 120)),
    refusalMs: Math.min(minute, waited / 5),
  };
}
