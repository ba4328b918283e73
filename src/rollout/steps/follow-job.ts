import { isoTime, second } from '../../base/duration.ts';
import { ifAvailable } from '../../base/problem.ts';
import { readBody } from '../../clients/http/client.ts';
import { jobs, pods } from '../../clients/kube/builtin.ts';
import { unreachable } from '../../clients/kube/errors.ts';
import type { Reader } from '../../clients/kube/reader.ts';
import { pathOf } from '../../clients/kube/resource.ts';
import { isOwnedBy, type Pod, type WorkloadObject } from '../../model/api/objects.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import { type JobFinding, judgeAbandonedJob, judgeJob, lastLines } from '../../model/release/job-progress.ts';
import { isUnderWay } from '../../model/release/reports.ts';
import { withLatestWarning } from '../../observe/evidence.ts';
import { tryAgain } from '../controls/command.ts';
import type { Pass } from '../ports.ts';
import { findOrCreateJob, type JobStep } from './jobs.ts';

/** Starts the Job of one `before` step or check, and follows it to its end. */

async function readLog({ ports, request }: Pass, { pod, container }: NonNullable<JobFinding['log']>): Promise<string> {
  const { api } = ports.cluster;
  const { namespace } = request;
  const call = { verb: 'get', method: 'GET', resource: pods, namespace, subresource: 'log', accept: '*/*' };
  const query = { container, tailLines: '20', limitBytes: '65536' };
  const signal = AbortSignal.timeout(10 * second);
  const response = await api.open({ ...call, path: pathOf(pods, namespace, pod, 'log'), query, signal });
  const body = await readBody(response, 2 ** 17).catch((error: unknown) =>
    Promise.reject(unreachable(api.connection.server, error)),
  );
  return lastLines(body.toString());
}

async function explained(pass: Pass, { message, log, obstacle }: JobFinding): Promise<string> {
  if (log) {
    const lines = await ifAvailable(readLog(pass, log));
    if (lines === undefined) return `${message} Its log cannot be read.`;
    return lines ? `${message} Its log ends: ${lines}` : `${message} Its log is empty.`;
  }
  if (!obstacle) return message;
  const { cause } = await withLatestWarning(pass.ports.cluster, pass.request.namespace, obstacle);
  return `${message} ${cause}`;
}

/** The uid makes it fail for another Job of the same name. */
function patchJob({ ports }: Pass, { metadata }: WorkloadObject, spec: object): Promise<WorkloadObject> {
  return ports.cluster.api.patch(jobs, metadata, { metadata: { uid: metadata.uid }, spec }, { type: 'merge' });
}

async function podsOfJob(job: WorkloadObject, read: Reader): Promise<Pod[]> {
  return (await read.list(pods, job.metadata.namespace, job.spec.selector)).filter((pod) => isOwnedBy(pod, job));
}

async function look(
  pass: Pass,
  step: JobStep,
  report: StepReport,
  read: Reader,
): Promise<[WorkloadObject, JobFinding] | undefined> {
  const { namespace } = pass.request;
  const job = await read.get(jobs, { namespace, name: report.job?.name ?? '' });
  if (!job || job.metadata.uid !== report.job?.uid) return undefined;
  const owned = await podsOfJob(job, read);
  return [job, judgeJob({ job, pods: owned, report, timeoutMs: step.timeoutMs, now: pass.ports.now() })];
}

/** A Job that no attempt follows any more must not stay for ever where it cannot run. */
export async function stopIfHopeless(pass: Pass, job: WorkloadObject): Promise<JobFinding> {
  const finding = judgeAbandonedJob(job, await podsOfJob(job, pass.ports.cluster.fresh), pass.ports.now());
  if (finding.mustStop) await patchJob(pass, job, { activeDeadlineSeconds: 1 });
  pass.wakeAt(pass.now + 30 * second);
  return finding;
}

async function follow(pass: Pass, step: JobStep, stored: StepReport): Promise<StepReport> {
  // A gate may have held it for long, and its start may have gone unrecorded. Its time must not run from when it was made.
  const report = stored.state === 'Created' ? { ...stored, startedAt: isoTime(pass.now) } : stored;
  const { read, fresh } = pass.ports.cluster;
  const cached = await look(pass, step, report, read);
  // The caches of Jobs and of pods may each be behind.
  const isVerdict = !cached || !isUnderWay(cached[1]);
  const [job, finding] = (isVerdict ? await look(pass, step, report, fresh) : cached) ?? [];
  if (!job || !finding) {
    const message = `Job ${report.job?.name} was deleted before its outcome was seen, and is not made again.`;
    return { ...report, state: 'Inconclusive', message, fix: `To run it again: ${tryAgain(pass.request)}` };
  }
  if (report.state === 'Created' && job.spec.suspend) {
    await step.confirm?.();
    await patchJob(pass, job, { suspend: false });
    return {
      ...report,
      state: 'Starting',
      message: `Job ${job.metadata.name} is starting.`,
      startedAt: isoTime(pass.ports.now()),
    };
  }
  const message = await explained(pass, finding);
  if (finding.mustStop) await patchJob(pass, job, { activeDeadlineSeconds: 1 });
  if (isUnderWay(finding)) pass.wakeAt(Math.min(finding.dueAt ?? Infinity, pass.now + 10 * second));
  const again = `Mend CronJob ${step.cronJob}, or what else kept its Job from running, and then: ${tryAgain(pass.request)}`;
  return { ...report, state: finding.state, message, fix: finding.state === 'Inconclusive' ? again : finding.fix };
}

/** Takes the Job one move further. It starts only in a pass after the one that made it, whose status records it. */
export async function advanceJob(pass: Pass, step: JobStep, earlier: StepReport | undefined): Promise<StepReport> {
  if (earlier?.job) return isUnderWay(earlier) ? follow(pass, step, earlier) : earlier;
  const { name, uid = '' } = (await findOrCreateJob(pass, step)).metadata;
  pass.wakeAt(pass.now);
  return {
    name: step.step,
    definition: step.definition,
    state: 'Created',
    message: `Job ${name} is starting.`,
    startedAt: isoTime(pass.now),
    job: { name, uid },
  };
}
