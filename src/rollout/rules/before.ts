import { ifAny } from '../../base/collections.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import { isUnderWay } from '../../model/release/reports.ts';
import { isFailedRead, type ObservedFacts } from '../facts.ts';
import type { RolloutRequest } from '../ports.ts';
import { type Candidate, type RolloutState, releaseIdOf } from '../state.ts';
import { isGettingReady } from './candidate.ts';

/** What the Jobs of `spec.before` mean for the state. */

/** Keeps the reports with the candidate, and notes a Job after which there is no way back. */
export function withBeforeReports(state: RolloutState, reports: StepReport[], { spec }: RolloutRequest): RolloutState {
  const { candidate } = state;
  const isReversible = ({ name }: StepReport): boolean =>
    spec.before?.find((step) => step.name === name)?.reversible === true;
  const last = reports.findLast((report) => !isReversible(report));
  const irreversibleJob = last?.job ? { name: last.job.name, startedAt: last.startedAt } : state.irreversibleJob;
  const lastJobs = candidate && reports.length > 0 ? { release: releaseIdOf(candidate), reports } : state.lastJobs;
  return { ...state, lastJobs, irreversibleJob, candidate: candidate && { ...candidate, before: ifAny(reports) } };
}

/** Once its first Job is made, a candidate goes on to its write. A newer image must not leave it half done. */
export function isCommittedByJobs(candidate: Candidate | undefined, { target }: ObservedFacts): candidate is Candidate {
  if (!candidate?.before || candidate.key !== target.key) return false;
  if (!candidate.before.every((report) => report.state === 'Passed' || isUnderWay(report))) return false;
  const { progress } = candidate;
  return isGettingReady(candidate) || (progress.state === 'refused' && isFailedRead(progress.problem));
}
