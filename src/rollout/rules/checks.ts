import { isoTime } from '../../base/duration.ts';
import { listed } from '../../base/text.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { CheckSpec } from '../../model/api/release-spec.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import { isUnderWay } from '../../model/release/reports.ts';
import { expectedDuration } from '../../model/release/samples.ts';
import type { Facts } from '../facts.ts';
import type { RolloutRequest } from '../ports.ts';
import { isPutBack, type RolloutState, type SteadyPods, type Write, type WriteProgress } from '../state.ts';
import { failedWrite } from './failure.ts';
import { whyRestored } from './fixes.ts';

/** What `verify.checks` make of a write whose pods are verified. */

/** What is put back runs none: a query over the last minutes would blame it for the release that it replaces. */
export function checksOf(write: Write, { spec }: RolloutRequest): CheckSpec[] {
  return isPutBack(write) ? [] : (spec.verify?.checks ?? []);
}

function verifiedProgress(write: Write, { request, now }: Facts): WriteProgress {
  return { state: 'verified', finishedAt: isoTime(now), problem: whyRestored(write, request) };
}

/** When they should have ended, counted from the first. A command waits that long, whatever its timeout. */
export function checksEndAt(write: Write, request: RolloutRequest): number {
  const starts = (write.checks ?? []).map(({ startedAt }) => Date.parse(startedAt));
  return starts.length > 0 ? Math.min(...starts) + Math.max(0, ...checksOf(write, request).map(expectedDuration)) : 0;
}

const checking: StoredProblem = { reason: 'Checking', cause: 'The checks are to be run.', fix: 'Wait.' };

/** For pods that have passed their soak. */
export function checkingOrVerified(write: Write, steady: SteadyPods, facts: Facts): WriteProgress {
  const checks = checksOf(write, facts.request);
  if (checks.length === 0) return verifiedProgress(write, facts);
  return { state: 'checking', problem: checking, ...steady };
}

/** A period goes on through a pod that is added or evicted, so that an autoscaler cannot keep a check from ending. */
export function needsChecks(write: Write, judged: Write, request: RolloutRequest): boolean {
  const { progress } = judged;
  if (progress.state === 'checking') return true;
  const isOnlyUnsettled =
    progress.state === 'soaking' || (progress.state === 'verifying' && progress.problem.reason === 'RollingOut');
  return isOnlyUnsettled && checksOf(write, request).length > 0 && (write.checks?.some(isUnderWay) ?? false);
}

/** While pods come and go, a bad answer need not be the revision's fault. It only ends the period that had begun. */
function whileUnsettled(report: StepReport): StepReport {
  if (report.job || report.sample === 'good') return report;
  return { ...report, state: 'Running', fix: undefined, sample: undefined, sampleSince: undefined };
}

function problemOf(reason: string, { name, message, fix = 'Wait.' }: StepReport, verb: string): StoredProblem {
  return { reason, cause: `Check ${name} ${verb}. ${message}`, fix };
}

export function withCheckReports(state: RolloutState, judged: Write, reports: StepReport[], facts: Facts): Write {
  const { progress } = judged;
  if (progress.state !== 'checking') return { ...judged, checks: reports.map(whileUnsettled) };
  const write = { ...judged, checks: reports };
  const failed = reports.find((report) => report.state === 'Failed');
  if (failed)
    return failedWrite(state, write, { problem: problemOf('CheckFailed', failed, 'failed'), isOwnFault: true }, facts);
  const [first, ...others] = reports.filter(isUnderWay);
  if (first) {
    const problem = problemOf('Checking', first, 'is running');
    const also = others.length > 0 ? ` Also running: ${listed(others.map(({ name }) => name))}.` : '';
    return { ...write, progress: { ...progress, problem: { ...problem, cause: problem.cause + also } } };
  }
  const open = reports.find((report) => report.state !== 'Passed');
  if (!open) return { ...write, progress: verifiedProgress(write, facts) };
  const problem = problemOf('CheckInconclusive', open, 'is inconclusive');
  return { ...write, progress: { ...progress, state: 'inconclusive', problem } };
}
