import { isoTime } from '../base/duration.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type { PastAttempt } from '../model/api/rollout-status.ts';
import { phaseOfAttempt, stageOf } from './phase.ts';
import type { Candidate, RolloutState, Write } from './state.ts';

const historyLength = 10;

const superseded: StoredProblem = {
  reason: 'Superseded',
  cause: 'A newer image or spec took over before this attempt ended.',
  fix: 'See the next attempt.',
};

export function isSameAttempt(a: Pick<PastAttempt, 'id' | 'startedAt'>, b: typeof a | undefined): boolean {
  return a.id === b?.id && a.startedAt === b.startedAt;
}

function recordOf(attempt: Candidate | Write, endedAt: string): PastAttempt {
  const { id, changes, waived, startedAt, progress } = attempt;
  const { writtenAt, commit, pullRequest }: Partial<Omit<Write, 'progress'>> = attempt;
  const { phase, problem } = phaseOfAttempt(attempt);
  const finishedAt = 'finishedAt' in progress ? progress.finishedAt : endedAt;
  const record = {
    id,
    stage: stageOf(attempt),
    changes,
    waived,
    startedAt,
    writtenAt,
    finishedAt,
    commit,
    pullRequest,
  };
  if (progress.state === 'restoring') return { ...record, phase: 'Failed', ...problem };
  const isUnfinished = phase === 'Progressing' || (phase === 'Waiting' && progress.state !== 'overridden');
  return { ...record, phase, ...(isUnfinished ? superseded : problem) };
}

/** An attempt that is there already keeps its place. One that never resolved did nothing worth a place. */
export function withRecord(history: PastAttempt[], attempt: Candidate | Write | undefined, now: number): PastAttempt[] {
  if (!attempt || stageOf(attempt) === 'resolve') return history;
  const position = history.findIndex((record) => isSameAttempt(record, attempt));
  const record = recordOf(attempt, history[position]?.finishedAt ?? isoTime(now));
  if (position >= 0) return history.with(position, record);
  const longer = [record, ...history];
  // The latest write stays however many attempts a gate holds after it, as an undo goes by it.
  const isLastWrite = longer.findIndex(({ writtenAt }) => writtenAt) === historyLength;
  return longer.toSpliced(isLastWrite ? historyLength - 1 : historyLength, 1);
}

export function withoutWrite(state: RolloutState, now: number): RolloutState {
  return { ...state, write: undefined, history: withRecord(state.history, state.write, now) };
}

export function withoutCandidate(state: RolloutState, now: number): RolloutState {
  return { ...state, candidate: undefined, history: withRecord(state.history, state.candidate, now) };
}
