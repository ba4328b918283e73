import { ifAny } from '../../base/collections.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import { splitReference } from '../../model/image/reference.ts';
import { isUnderWay, lastIrreversible } from '../../model/release/reports.ts';
import { isFailedRead, type ObservedFacts, type Prepared } from '../facts.ts';
import type { RolloutRequest } from '../ports.ts';
import { type Candidate, isRollbackOrUndo, problemOfAttempt, type RolloutState, releaseIdOf } from '../state.ts';
import { isGettingReady } from './candidate.ts';
import { runningVersion, versionToKeep } from './earlier-versions.ts';

/** What the Jobs of `spec.before` mean for the state. */

/** It only pins what runs, or gives it another tag or repository. */
function keepsContent({ proposal, moves }: Prepared, { target }: ObservedFacts): boolean {
  return proposal.images.every(({ spec, version: { digest } }) => {
    const own = moves.filter((move) => move.spec.name === spec.name);
    const isPinned = own.every(({ from }) => splitReference(from).digest === digest);
    return digest !== undefined && (isPinned || runningVersion(target, own)?.digest === digest);
  });
}

/** What is put back, or kept in place of a rejected image, runs no Job. Neither does content that runs already. */
export function needsJobs({ images, candidate }: RolloutState, prepared: Prepared, facts: ObservedFacts): boolean {
  const { proposal } = prepared;
  if (!facts.request.spec.before?.length || isRollbackOrUndo(proposal)) return false;
  const hasBegun = candidate?.id === proposal.id && candidate.before !== undefined;
  if (!proposal.restores) return hasBegun || !keepsContent(prepared, facts);
  return proposal.images.some(({ spec, version }) => {
    const kept = versionToKeep(images.find(({ name }) => name === spec.name));
    return version.digest !== kept?.digest;
  });
}

/** Keeps the reports with the candidate, and notes a Job after which there is no way back. */
export function withBeforeReports(state: RolloutState, reports: StepReport[], { spec }: RolloutRequest): RolloutState {
  const { candidate } = state;
  const last = lastIrreversible(reports, spec.before);
  const irreversibleJob = last?.job ? { name: last.job.name, startedAt: last.startedAt } : state.irreversibleJob;
  const lastJobs = candidate && reports.length > 0 ? { release: releaseIdOf(candidate), reports } : state.lastJobs;
  return { ...state, lastJobs, irreversibleJob, candidate: candidate && { ...candidate, before: ifAny(reports) } };
}

/** Once its first Job is made, a candidate goes on to its write. A newer image must not leave it half done. */
export function isCommittedByJobs(candidate: Candidate | undefined, { target }: ObservedFacts): candidate is Candidate {
  if (!candidate?.before || candidate.key !== target.key) return false;
  if (!candidate.before.every((report) => report.state === 'Passed' || isUnderWay(report))) return false;
  const { progress } = candidate;
  // A Job holds no slot, so its write may have to wait for one.
  if (problemOfAttempt(candidate)?.reason === 'Queued') return true;
  return isGettingReady(candidate) || (progress.state === 'refused' && isFailedRead(progress.problem));
}
