import { unique } from '../base/collections.ts';
import { count, listed } from '../base/text.ts';
import type { ImageRollout } from '../model/api/rollout.ts';
import type { Change, ImageStatus, RolloutStatus } from '../model/api/rollout-status.ts';
import { shortDigests } from '../model/image/reference.ts';
import { isSameAttempt } from './history.ts';
import { phaseOf } from './phase.ts';
import { stateFrom, storedAttempt } from './stored-state.ts';

/** A change of outcome. Work that is still under way is none. */
export interface Outcome {
  /** Equal for the same outcome of the same attempt, also after a restart. */
  id: string;
  phase: string;
  reason: string;
  message: string;
  isProblem: boolean;
  /** The status as it would be if it were about this attempt. */
  status: RolloutStatus;
}

/** Told once the outcome is stored. The rollout has the outcome's status. */
export type OutcomeObserver = (rollout: ImageRollout, outcome: Outcome) => void;

/** The members of a group each have pods and images of their own. */
function whoRuns(images: readonly ImageStatus[], summary: RolloutStatus['summary']): string {
  const most = Math.max(0, ...images.map(({ podCount = 0 }) => podCount));
  const all = Number(summary?.pods?.split('/')[1] ?? 0);
  if (all > most) return `Between them, ${count(all, 'pod')} run`;
  return most === 1 ? 'The pod runs' : `All ${count(most, 'pod')} run`;
}

export function describeState({ phase, cause, attempt, images = [], summary }: RolloutStatus): string {
  if (cause) return shortDigests(cause);
  const changes = attempt?.changes ?? [];
  const shown = (some: Change[]): string => listed(unique(some.map(({ to }) => shortDigests(to))));
  const wanted = shown(changes);
  if (phase === 'Verified') {
    const idle = changes.filter(({ name }) => images.some((image) => image.name === name && image.podCount === 0));
    const running = shown(changes.filter((change) => !idle.includes(change))) || wanted;
    const rest = running === wanted ? '' : ` The spec has ${shown(idle)}, which no pod runs.`;
    return `${whoRuns(images, summary)} ${running}.${rest}`;
  }
  if (phase === 'NoPods') return `The spec has ${wanted}, and there is no pod to look at.`;
  const holder = attempt?.changes?.some(({ from, to }) => from !== to) ? 'Git' : 'The spec';
  if (phase === 'Planned')
    return attempt?.edits?.length ? `${wanted} would be written.` : `${holder} has ${wanted} already.`;
  return `Rolling out ${wanted}.`;
}

function outcomeOf(status: RolloutStatus): Outcome | undefined {
  if (!status.phase || status.phase === 'Progressing') return undefined;
  const { phase, reason = phase, attempt } = status;
  const isHeldRollback = attempt?.state === 'held' && attempt.rejects !== undefined;
  return {
    id: [attempt?.id, attempt?.startedAt, phase, reason].join(' '),
    phase,
    reason,
    message: describeState(status),
    // While a rollback waits, the failed image may still serve.
    isProblem: ['Blocked', 'Failed', 'RolledBack', 'Unconfirmed'].includes(phase) || isHeldRollback,
    status,
  };
}

/** The write's outcome, then the candidate's. The phase shows one of them, and people are told of both. */
function outcomesOfAttempts(status: RolloutStatus): Outcome[] {
  const state = stateFrom(status);
  const { write, candidate } = state;
  if (!write || !candidate || write.progress.state === 'restoring') return [outcomeOf(status) ?? []].flat();
  return [write, candidate].flatMap((attempt) => {
    if (isSameAttempt(attempt, status.attempt)) return outcomeOf(status) ?? [];
    const { phase, problem } = phaseOf(
      attempt === write ? { ...state, candidate: undefined } : { ...state, write: undefined },
    );
    const { reason, cause, fix } = problem ?? {};
    const history = status.history?.filter((record) => !isSameAttempt(record, attempt));
    return outcomeOf({ ...status, phase, reason, cause, fix, history, attempt: storedAttempt(attempt) }) ?? [];
  });
}

/** It changes no phase, and is as much news as a failure: production may run what has just crashed in staging. */
function withdrawalIn(status: RolloutStatus): Outcome[] {
  const warning = status.warnings?.find(({ reason }) => reason === 'ProofWithdrawn');
  const { write } = stateFrom(status);
  if (!warning || !write) return [];
  const { reason, cause: message } = warning;
  const told = { ...status, ...warning, phase: 'Unconfirmed', attempt: storedAttempt(write) };
  return [{ id: `${write.id} ${reason}`, phase: told.phase, reason, message, isProblem: true, status: told }];
}

export function outcomesOf(status: RolloutStatus = {}): Outcome[] {
  return [...outcomesOfAttempts(status), ...withdrawalIn(status)];
}

export function newOutcomes(before: RolloutStatus | undefined, after: RolloutStatus | undefined): Outcome[] {
  const known = outcomesOf(before).map(({ id }) => id);
  return outcomesOf(after).filter(({ id }) => !known.includes(id));
}
