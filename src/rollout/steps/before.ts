import { parseDuration } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { unlessStatus } from '../../clients/kube/errors.ts';
import type { BeforeStep } from '../../model/api/release-spec.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { isUnderWay } from '../../model/release/reports.ts';
import type { Plan } from '../../ports/writer.ts';
import { tryAgain } from '../controls/command.ts';
import type { BeforeResult } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass } from '../ports.ts';
import { type Candidate, digestsOf, type Hold } from '../state.ts';
import { advanceJob, stopIfHopeless } from './follow-job.ts';
import { createJob, imagesForJobs, isRunning, type JobStep, jobsOfRollout, nameOfJob } from './jobs.ts';
import { confirmWrite, WriteWithheld } from './write.ts';

/** Runs the Jobs of `spec.before`, one after the other. */

function jobStepOf(
  pass: PassInProgress,
  candidate: Candidate,
  { name, job, timeout }: BeforeStep,
  position: number,
): JobStep {
  const { resume, retry } = pass.request.controls ?? {};
  return {
    role: 'before',
    step: name,
    cronJob: job.fromCronJob,
    field: `spec.before[${position}].job.fromCronJob`,
    definition: fingerprint(job),
    // Not the attempt's id, which any edit of the spec changes.
    identity: [job, digestsOf(candidate), resume, retry],
    timeoutMs: timeout === undefined ? undefined : parseDuration(timeout),
    images: imagesForJobs(pass, candidate),
    confirm: () => confirmWrite(pass, candidate),
  };
}

/** A resume tries a failed Job again. One that runs or has completed is never repeated for the same images. */
function reportOf(pass: Pass, { before = [] }: Candidate, step: JobStep): StepReport | undefined {
  const report = before.find(({ name, definition }) => name === step.step && definition === step.definition);
  const hasFailed = report && report.state !== 'Passed' && !isUnderWay(report);
  return hasFailed && report.job?.name !== nameOfJob(pass, step) ? undefined : report;
}

const running = (cause: string, fix: string): Hold => ({
  state: 'runningBefore',
  problem: { reason: 'RunningBefore', cause, fix },
});

/** Two migrations must not run at once, so the one for an earlier attempt ends first. */
async function holdForEarlierJob(pass: Pass, step: JobStep): Promise<Hold | undefined> {
  const { read, fresh } = pass.ports.cluster;
  const own = nameOfJob(pass, step);
  // Through the cache too, so that its end wakes the rollout.
  await jobsOfRollout(pass, read, 'before');
  const other = (await jobsOfRollout(pass, fresh, 'before')).find((job) => isRunning(job) && job.metadata.name !== own);
  if (!other) return undefined;
  const { state, message } = await stopIfHopeless(pass, other);
  const { name, namespace } = other.metadata;
  const cause = `Job ${name} of an earlier attempt is still running, and before.${step.step} waits for its end.${state === 'Failed' ? ` ${message}` : ''}`;
  return running(cause, kubectl.describe(namespace, 'job', name));
}

function holdOf(pass: Pass, report: StepReport): Hold | undefined {
  const { name, state, message, fix = 'Wait.' } = report;
  if (state === 'Passed') return undefined;
  if (isUnderWay(report)) return running(`before.${name}: ${message}`, fix);
  const again = `Push a mended image, or mend what else is at fault and then: ${tryAgain(pass.request)}`;
  const problem = { reason: 'BeforeFailed', cause: `before.${name}: ${message}`, fix: again };
  return { state: 'refused', stage: 'before', problem };
}

export async function runBefore(pass: PassInProgress, candidate: Candidate, plan: Plan): Promise<BeforeResult> {
  const steps = (pass.request.spec.before ?? []).map((step, position) => jobStepOf(pass, candidate, step, position));
  const reports = new Map(steps.map((step) => [step, reportOf(pass, candidate, step)]));
  const advance = async (): Promise<Hold | undefined> => {
    for (const [position, step] of steps.entries()) {
      const earlier = reports.get(step);
      if (!earlier) {
        const hold = await holdForEarlierJob(pass, step);
        if (hold) return hold;
        // A migration must not run for a write, or a later Job, that would be refused.
        await plan.rehearse?.();
        const later = position === 0 ? steps.slice(1) : [];
        for (const next of later) await unlessStatus(createJob(pass, next, { dryRun: true }), 409);
      }
      const report = await advanceJob(pass, step, earlier);
      reports.set(step, report);
      if (report.state !== 'Passed') return holdOf(pass, report);
    }
    return undefined;
  };
  const result = await pass.orRefusal(advance());
  const made = [...reports.values()].filter((report) => report !== undefined);
  if (result instanceof WriteWithheld) return { reports: made, hold: result.hold };
  if (!(result instanceof Refusal)) return { reports: made, hold: result };
  return { reports: made, hold: { state: 'refused', stage: 'before', problem: result.problem } };
}
