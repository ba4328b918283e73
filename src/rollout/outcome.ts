import { unique } from '../base/collections.ts';
import { count, listed } from '../base/text.ts';
import type { ImageRollout } from '../model/api/rollout.ts';
import type { RolloutStatus } from '../model/api/rollout-status.ts';
import { shortDigests } from '../model/image/reference.ts';

/** A change of outcome. Work that is still under way is none. */
export interface Outcome {
  /** Equal for the same outcome of the same attempt, also after a restart. */
  id: string;
  phase: string;
  reason: string;
  message: string;
  isProblem: boolean;
}

/** Told once the outcome is stored. The rollout has its new status. */
export type OutcomeObserver = (rollout: ImageRollout, outcome: Outcome) => void;

export function describeState({ phase, cause, attempt, images = [] }: RolloutStatus): string {
  if (cause) return shortDigests(cause);
  const wanted = listed(unique(attempt?.changes?.map(({ to }) => shortDigests(to)) ?? []));
  const pods = Math.max(0, ...images.map(({ podCount = 0 }) => podCount));
  if (phase === 'Verified') return `${pods === 1 ? 'The pod runs' : `All ${count(pods, 'pod')} run`} ${wanted}.`;
  if (phase === 'NoPods') return `The spec has ${wanted}, and there is no pod to look at.`;
  const holder = attempt?.changes?.some(({ from, to }) => from !== to) ? 'Git' : 'The spec';
  if (phase === 'Planned')
    return attempt?.edits?.length ? `${wanted} would be written.` : `${holder} has ${wanted} already.`;
  return `Rolling out ${wanted}.`;
}

export function outcomeOf(state: RolloutStatus | undefined): Outcome | undefined {
  if (!state?.phase || state.phase === 'Progressing') return undefined;
  const { phase, reason = phase, attempt } = state;
  return {
    id: [attempt?.id, attempt?.startedAt, phase, reason].join(' '),
    phase,
    reason,
    message: describeState(state),
    isProblem: ['Blocked', 'Failed', 'RolledBack', 'Unconfirmed'].includes(phase),
  };
}
