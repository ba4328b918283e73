import { isoTime, second } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { withWrittenRejected } from '../../model/api/versions.ts';
import { type Action, isFailedRead, lookAfresh, type ObservedFacts, type Proposal } from '../facts.ts';
import { dryRunProblem } from '../gates/suspension.ts';
import { withoutCandidate } from '../history.ts';
import { phaseOf } from '../phase.ts';
import { isRollbackOrUndo, type RolloutState } from '../state.ts';
import { restoresSameContent, versionsToRestore } from './earlier-versions.ts';
import { rejectedProblem, withoutWayBack } from './fixes.ts';
import { isInScope, verifyingAgain } from './other-writers.ts';
import { restoringProposal } from './proposals.ts';

const nothingEarlier: StoredProblem = {
  reason: 'NothingToUndo',
  cause: 'No earlier image is known to have run in every pod, so there is none to go back to.',
  fix: 'Roll out the wanted image by name.',
};

/** Refusals that can end with no change to the rollout. */
const mendedByOthers = ['TargetPaused', 'PullDenied', 'PullSecretMissing', 'PullTimedOut', 'PrePullFailed'];

/** Ends the rollback that is owed, or else the undo. */
function giveUp(before: RolloutState, why: StoredProblem, undo: string | undefined, now: number): RolloutState {
  const dropped = before.candidate && isRollbackOrUndo(before.candidate) ? withoutCandidate(before, now) : before;
  const state = undo ? { ...dropped, handled: { ...dropped.handled, undo } } : dropped;
  const { write } = state;
  if (!write) return state;
  const { progress } = write;
  if (progress.state === 'restoring') {
    const cause = `${progress.problem.cause} It was not rolled back: ${why.cause}`;
    const problem = withoutWayBack({ ...progress.problem, cause });
    return { ...state, write: { ...write, progress: { state: 'failed', finishedAt: isoTime(now), problem } } };
  }
  const warnings = [...(write.warnings ?? []).slice(-9), { ...why, cause: `It was not undone: ${why.cause}` }];
  // Its fix may have been this very undo.
  const told = progress.state === 'failed' ? { ...progress, problem: withoutWayBack(progress.problem) } : progress;
  return { ...state, write: { ...write, warnings, progress: told } };
}

/** A person who ends the wait for an undo has not taken the undo back, so its image still stays out. */
function withUndoneRejected(state: RolloutState): RolloutState {
  const earlier = versionsToRestore(state);
  const images = state.images.map((status) => {
    const wayBack = earlier?.get(status.name);
    return wayBack ? withWrittenRejected(status, wayBack) : status;
  });
  return { ...state, images };
}

/** A rollback or an undo that can never be made must end, or it would keep every later image out. */
export function giveUpIfFinal(state: RolloutState, now: number): RolloutState {
  const { candidate } = state;
  if (candidate?.progress.state !== 'refused' || !isRollbackOrUndo(candidate)) return state;
  const { problem, stage } = candidate.progress;
  const mayPass = isFailedRead(problem) || (stage !== 'write' && mendedByOthers.includes(problem.reason));
  return mayPass ? state : giveUp(state, problem, candidate.undo, now);
}

/** The rollback or the undo that is due, or the action that ends one which cannot be made. */
export function rollbackOrUndo(state: RolloutState, facts: ObservedFacts): Proposal | Action | undefined {
  const { request, now } = facts;
  const { spec, controls } = request;
  const failure = state.write?.progress.state === 'restoring' ? state.write.progress : undefined;
  const undo = controls?.undo === state.handled?.undo ? undefined : controls?.undo;
  if (!failure && !undo) return undefined;
  const end = (why: StoredProblem, from = state): Action => ({ kind: 'update', state: giveUp(from, why, undo, now) });
  if (spec.dryRun && !failure) return end(dryRunProblem);
  if (!undo && spec.verify?.onFailure !== 'RollBack')
    return end({ ...nothingEarlier, cause: 'verify.onFailure is no longer RollBack.' });
  // What refuses it may never pass, so a resume or a change of images ends the wait.
  const { candidate } = state;
  const rejecting = undo ? withUndoneRejected(state) : state;
  if (candidate?.progress.state === 'refused' && isRollbackOrUndo(candidate) && !isInScope(candidate, facts))
    return end(candidate.progress.problem, rejecting);
  const cause = 'The last rollout was undone on request, and its image is not written again.';
  const undone = rejectedProblem(cause, request, restoresSameContent(state));
  const toRestore = restoringProposal(state, facts, failure && !undo ? failure.problem : undone, failure?.culprit);
  const proposal = toRestore ?? (undo ? restoringProposal(state, facts, undone) : undefined);
  return proposal ? { ...proposal, undo } : end(nothingEarlier, rejecting);
}

/** A rollback may have been held for long. Its failure counts only if the pods have not recovered. */
export function confirmFailure(state: RolloutState, { target, pods, now }: ObservedFacts): Action | undefined {
  const { write } = state;
  if (write?.progress.state !== 'restoring') return undefined;
  if (!target.isFresh) return lookAfresh;
  // Its pods were well all along.
  if (write.progress.problem.reason === 'CheckFailed') return undefined;
  if (!pods) return { kind: 'inspectPods', write };
  if (pods instanceof Refusal || target.unobservable) return { kind: 'wait', until: now + 10 * second };
  const { assessment } = pods;
  // To be scaled to zero is no recovery. A CronJob has no pods once its template is edited, which may have mended it.
  const isScaledToZero = assessment.state === 'noPods' && !target.workloads.some(({ jobs }) => jobs);
  if (isScaledToZero || (assessment.state === 'obstructed' && assessment.isOwnFault)) return undefined;
  return { kind: 'update', state: { ...withoutCandidate(state, now), write: { ...write, progress: verifyingAgain } } };
}

/** A rollback that is held or given up shows its failure, which may be from before a restart or a long push. */
export function confirmBeforeHold(state: RolloutState, held: RolloutState, facts: ObservedFacts): Action | undefined {
  const turnsFailed = phaseOf(state).phase === 'Progressing' && phaseOf(held).phase === 'Failed';
  return turnsFailed ? confirmFailure(state, facts) : undefined;
}
