import type { StoredProblem } from '../model/api/fields.ts';
import type { Phase, Stage } from '../model/api/rollout-status.ts';
import type { Candidate, RolloutState, Write } from './state.ts';
import { isDisplaced, isRollbackOrUndo, problemOfAttempt } from './state.ts';

export interface PhaseReport {
  phase: Phase;
  problem?: StoredProblem;
  /** The attempt that the phase is about. */
  subject?: Candidate | Write;
  /** What is wrong besides, and must not be hidden. */
  warnings: StoredProblem[];
}

type Tag = (Candidate | Write)['progress']['state'];

/** How each state shows in the status. */
export const shownAs: Record<Tag, { phase: Phase; stage: Stage }> = {
  unresolved: { phase: 'Blocked', stage: 'resolve' },
  awaited: { phase: 'Waiting', stage: 'resolve' },
  preflight: { phase: 'Progressing', stage: 'preflight' },
  refused: { phase: 'Blocked', stage: 'preflight' },
  planned: { phase: 'Planned', stage: 'preflight' },
  gated: { phase: 'Waiting', stage: 'gates' },
  prePulling: { phase: 'Progressing', stage: 'pre-pull' },
  runningBefore: { phase: 'Progressing', stage: 'before' },
  awaitingDeployer: { phase: 'Progressing', stage: 'write' },
  saved: { phase: 'Progressing', stage: 'write' },
  unanswered: { phase: 'Progressing', stage: 'write' },
  unansweredAndGated: { phase: 'Waiting', stage: 'write' },
  delivering: { phase: 'Progressing', stage: 'verify' },
  verifying: { phase: 'Progressing', stage: 'verify' },
  soaking: { phase: 'Progressing', stage: 'verify' },
  checking: { phase: 'Progressing', stage: 'verify' },
  inconclusive: { phase: 'Unconfirmed', stage: 'verify' },
  held: { phase: 'Waiting', stage: 'verify' },
  unconfirmed: { phase: 'Unconfirmed', stage: 'verify' },
  noPods: { phase: 'NoPods', stage: 'verify' },
  restoring: { phase: 'Progressing', stage: 'verify' },
  verified: { phase: 'Verified', stage: 'verify' },
  failed: { phase: 'Failed', stage: 'verify' },
  overridden: { phase: 'Waiting', stage: 'verify' },
  reverted: { phase: 'Failed', stage: 'verify' },
};

const writing: StoredProblem = { reason: 'RollingOut', cause: 'The write is being made.', fix: 'Wait.' };

const isSuccess = (phase: Phase): boolean => phase === 'Verified' || phase === 'NoPods';

export function stageOf({ progress }: Candidate | Write): Stage {
  return progress.state === 'refused' ? progress.stage : shownAs[progress.state].stage;
}

/** What one attempt would report if there were no other. */
export function phaseOfAttempt(attempt: Candidate | Write): Pick<PhaseReport, 'phase' | 'problem'> {
  const { state } = attempt.progress;
  const { phase } = shownAs[state];
  const problem = problemOfAttempt(attempt);
  if (isSuccess(phase) && attempt.restores) return { phase: 'RolledBack', problem };
  if (problem && (state === 'held' || state === 'delivering') && attempt.restores && isRollbackOrUndo(attempt))
    return { phase, problem: { ...problem, cause: `${problem.cause} This is a rollback: ${attempt.restores.cause}` } };
  return { phase, problem: state === 'saved' ? writing : problem };
}

/** A candidate never hides a write that is unproved or has failed, unless it is about to take its place. */
function subjectOf({ write, candidate }: RolloutState): Candidate | Write | undefined {
  if (!write || !candidate) return write ?? candidate;
  if (isDisplaced(write)) return write;
  if (isSuccess(shownAs[write.progress.state].phase)) return candidate;
  if (write.progress.state === 'failed') return phaseOfAttempt(candidate).phase === 'Progressing' ? candidate : write;
  return candidate.progress.state === 'saved' || candidate.progress.state === 'unanswered' ? candidate : write;
}

/** The one place that gives the phase. */
export function phaseOf(state: RolloutState): PhaseReport {
  const { write, candidate, setAside } = state;
  const subject = subjectOf(state);
  if (!subject) return { phase: 'Progressing', warnings: [] };
  const { phase, problem } = phaseOfAttempt(subject);
  const hidden = subject === write && candidate ? phaseOfAttempt(candidate) : undefined;
  const hold = hidden?.phase === 'Progressing' ? undefined : hidden?.problem;
  if (problem && hold && subject.progress.state === 'restoring') {
    const wayOut = hidden?.phase === 'Blocked' ? ' A resume gives the rollback up.' : '';
    const cause = `${problem.cause} It is not rolled back yet: ${hold.cause}${wayOut}`;
    return { phase: 'Failed', problem: { ...problem, cause, fix: hold.fix }, subject, warnings: setAside };
  }
  const warnings = hold ? [hold, ...setAside] : setAside;
  const [first, ...others] = setAside;
  if (!first || !isSuccess(phase)) return { phase, problem, subject, warnings };
  // The success of the others must not read as the success of all.
  const cause = `${first.cause} The other images are up to date.`;
  return { phase: 'Blocked', problem: { ...first, cause }, subject, warnings: others };
}
