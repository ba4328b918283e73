import { isoTime } from '../base/duration.ts';
import { oneLine } from '../base/text.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type { Attempt, Phase, RolloutStatus } from '../model/api/rollout-status.ts';

const historyLength = 10;

const superseded: StoredProblem = {
  reason: 'Superseded',
  cause: 'A newer image or spec took over before this attempt ended.',
  fix: 'See the next attempt.',
};

export function report(state: RolloutStatus, phase: Phase, problem?: StoredProblem): void {
  state.phase = phase;
  state.reason = problem?.reason;
  state.cause = problem && oneLine(problem.cause, 2000);
  state.fix = problem?.fix;
}

/** The outcome is final: no later pass verifies this attempt again. */
export function conclude(state: RolloutStatus, now: number, phase: Phase, problem?: StoredProblem): void {
  report(state, phase, problem);
  if (!state.attempt) return;
  const timers = { verifyingSince: undefined, failingSince: undefined, steadySince: undefined, steadyPods: undefined };
  Object.assign(state.attempt, {
    ...timers,
    failure: undefined,
    culprit: undefined,
    finishedAt: state.attempt.finishedAt ?? isoTime(now),
  });
}

/** Makes the attempt with this id the latest, and moves another one to the history. */
export function attemptFor(state: RolloutStatus, now: number, { id, key }: Pick<Attempt, 'id' | 'key'>): Attempt {
  const { attempt, phase, reason, cause, fix } = state;
  if (attempt?.id === id) return attempt;
  // One that never resolved did nothing worth a place in the history.
  if (attempt && attempt.stage !== 'resolve') {
    const { stage, changes, startedAt, writtenAt, finishedAt = isoTime(now), commit, pullRequest, failure } = attempt;
    const unfinished = phase === 'Progressing' || (phase === 'Waiting' && reason !== 'Overridden');
    const outcome = failure
      ? { phase: 'Failed', ...failure }
      : { phase, ...(unfinished ? superseded : { reason, cause, fix }) };
    const record = {
      id: attempt.id,
      stage,
      changes,
      startedAt,
      writtenAt,
      finishedAt,
      commit,
      pullRequest,
      ...outcome,
    };
    const history = [record, ...(state.history ?? [])];
    // The latest write stays however many attempts a gate holds after it, as an undo goes by it.
    const isLastWrite = history.findIndex((entry) => entry.writtenAt) === historyLength;
    state.history = history.toSpliced(isLastWrite ? historyLength - 1 : historyLength, 1);
  }
  state.attempt = { id, key, stage: 'resolve', startedAt: isoTime(now) };
  return state.attempt;
}

/** Written, or found in place, and not yet judged. */
export function isBeingVerified(attempt: Attempt | undefined): attempt is Attempt {
  return attempt?.stage === 'verify' && !attempt.finishedAt;
}
