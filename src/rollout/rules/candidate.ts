import { isoTime } from '../../base/duration.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { type Facts, isAwaited, isFailedRead, type Prepared } from '../facts.ts';
import { withoutCandidate, withoutWrite } from '../history.ts';
import { stageOf } from '../phase.ts';
import { changeOf } from '../sources.ts';
import type { Candidate, CandidateProgress, Hold, RolloutState, SavedCandidate } from '../state.ts';
import { isOpen, releaseIdOf, savedCandidate } from '../state.ts';
import { withoutEvidence } from './verify.ts';

type WithCandidate = RolloutState & { candidate: Candidate };

export function withProgress(state: RolloutState, progress: CandidateProgress): RolloutState {
  return { ...state, candidate: state.candidate && { ...state.candidate, progress } };
}

export function isRetryAhead({ candidate }: RolloutState, id: string, now: number): boolean {
  return candidate?.id === id && 'retryAt' in candidate.progress && Date.parse(candidate.progress.retryAt ?? '') > now;
}

/** A write with no answer stays saved while it is held, as it may yet arrive. A refusal would keep later images out. */
export function whileHeld(saved: SavedCandidate | undefined, hold: Hold, mayPass = false): CandidateProgress {
  if (!saved || (hold.state === 'refused' && !mayPass && !isFailedRead(hold.problem))) return hold;
  const state = hold.state === 'gated' ? 'unansweredAndGated' : 'unanswered';
  return { state, tries: saved.progress.tries, problem: hold.problem };
}

/** A candidate with another id goes to the history. One that was saved keeps the values that it found then. */
export function withCandidate(
  state: RolloutState,
  { proposal, moves, neighbours, warnings, waived, sourceChanges }: Prepared,
  progress: CandidateProgress,
  now: number,
): WithCandidate {
  const same = state.candidate?.id === proposal.id ? state.candidate : undefined;
  if (same && savedCandidate(state)) return { ...state, candidate: { ...same, progress } };
  const images = proposal.images.map(({ spec, version }) => ({ name: spec.name, ...version }));
  const candidate: Candidate = {
    ...proposal,
    startedAt: same?.startedAt ?? isoTime(now),
    images,
    changes: moves.map(changeOf),
    neighbours,
    warnings: warnings.length > 0 ? warnings : undefined,
    waived,
    sourceChanges,
    before: state.lastJobs?.release === releaseIdOf({ images }) ? state.lastJobs.reports : undefined,
    progress,
  };
  return { ...(same ? state : withoutCandidate(state, now)), candidate };
}

/** Refuses, or waits, before there are images to name the attempt after. */
export function withUnresolved(state: RolloutState, problem: StoredProblem, key: string, now: number): RolloutState {
  const progress = { state: isAwaited(problem) ? 'awaited' : 'unresolved', problem } as const;
  const same = state.candidate?.id === key ? state.candidate : undefined;
  const candidate = { id: key, key, startedAt: same?.startedAt ?? isoTime(now), progress };
  return { ...(same ? state : withoutCandidate(state, now)), candidate };
}

export function isGettingReady({ progress: { state } }: Candidate): boolean {
  return state === 'preflight' || state === 'prePulling' || state === 'runningBefore';
}

/** A failed read changes no outcome, but a candidate that cannot go on must give up its slot and its pods. */
export function afterFailedRead(state: RolloutState, problem: StoredProblem): RolloutState {
  const { candidate } = state;
  if (candidate?.progress.state === 'unresolved') return withProgress(state, { state: 'unresolved', problem });
  if (!candidate || !isGettingReady(candidate)) return state;
  return withProgress(state, { state: 'refused', stage: stageOf(candidate), problem });
}

/** The target is missing, or could not be read. */
export function withoutTarget(state: RolloutState, facts: Facts, problem: StoredProblem): RolloutState {
  const { write, candidate } = state;
  const { now } = facts;
  const next = write && isOpen(write) ? { ...state, write: withoutEvidence(write, facts, problem) } : state;
  const saved = savedCandidate(state);
  if (saved) return withProgress(next, { state: 'unanswered', tries: saved.progress.tries, problem });
  // A write that is under way stays as Unconfirmed, since Blocked would deny it.
  if (problem.reason === 'TargetNotFound' && !(write?.writtenAt && isOpen(write)))
    return withUnresolved(withoutWrite(state, now), problem, 'unobserved', now);
  const isReportedByWrite = next.write?.progress.state === 'unconfirmed';
  const keepsOutcome = isFailedRead(problem) && !facts.isSpecNew && (write || candidate);
  return isReportedByWrite || keepsOutcome
    ? afterFailedRead(next, problem)
    : withUnresolved(next, problem, 'unobserved', now);
}
