import { stripVTControlCharacters } from 'node:util';
import { formatDuration, minute, second } from '../../base/duration.ts';
import { oneLine, sentence } from '../../base/text.ts';
import { type Condition, oldestFirst, type Pod, type WorkloadObject } from '../api/objects.ts';
import type { StepReport } from '../api/release-status.ts';
import * as kubectl from '../commands/kubectl.ts';
import { endOf, failedContainer } from '../diagnose/job.ts';
import { podObstacle } from '../diagnose/pod.ts';
import { heaviest, isFinished, type Obstacle, slotsOf, statusesOf, statusOf } from '../diagnose/workload.ts';
import type { StepFinding } from './reports.ts';

/** Judges the Job of a `before` step or a check. `Failed` is its own doing, and `Inconclusive` is anything else's. */

export interface JobFacts {
  job: WorkloadObject;
  pods: readonly Pod[];
  /** As the last pass left it. */
  report: StepReport;
  timeoutMs?: number;
  now: number;
}

export interface JobFinding extends StepFinding {
  /** Whose last lines tell why. */
  log?: { pod: string; container: string };
  /** Events may say more of it. */
  obstacle?: Obstacle;
  /** It has not ended, and must not go on with nobody to judge it. */
  mustStop?: boolean;
  /** When time alone changes the finding. */
  dueAt?: number;
}

const usualStartMs = 20 * second;
const longestStartMs = 10 * minute;
/** The kubelet tries a pull again after 10 s. */
const failingPullMs = 30 * second;

function runningContainer(pod: Pod): string | undefined {
  return slotsOf(pod.spec).find((slot) => slot.role !== 'sidecar' && statusOf(pod, slot)?.state?.running)?.name;
}

function logsCommand({ metadata }: Pod, container: string): string {
  return kubectl.logs(metadata.namespace, { name: metadata.name }, container);
}

function judgeFailure({ job, pods, report }: JobFacts, end: Condition): JobFinding {
  const { name, namespace } = job.metadata;
  const failed = pods.filter(({ metadata, status }) => status.phase === 'Failed' && !metadata.deletionTimestamp);
  const pod = failed.sort(oldestFirst).at(-1);
  const container = pod && failedContainer(pod);
  const fix = kubectl.describe(namespace, 'job', name);
  if (end.reason === 'DeadlineExceeded') {
    const hasRun = report.state === 'Running';
    const message = `Job ${name} ${hasRun ? 'did not end' : 'was not seen to start'} before its deadline.`;
    return { state: hasRun ? 'Failed' : 'Inconclusive', message, fix };
  }
  if (pod && container) {
    const { reason, message: stated } =
      statusesOf(pod).find((one) => one.name === container.name)?.state?.terminated ?? {};
    const why =
      reason === 'OOMKilled' ? ' (out of memory)' : reason === 'StartError' ? ` (${oneLine(stated ?? reason)})` : '';
    const message = `Job ${name} failed: container ${container.name} exited with code ${container.exitCode}${why}.`;
    const log = { pod: pod.metadata.name, container: container.name };
    return { state: 'Failed', message, fix: logsCommand(pod, container.name), log };
  }
  const why = pod
    ? `pod ${pod.metadata.name} ended as ${pod.status.reason ?? 'Failed'}. ${pod.status.message ?? ''}`
    : 'its pod was evicted or deleted, so nothing shows why';
  return { state: 'Inconclusive', message: sentence(`Job ${name} failed: ${why}`), fix };
}

/** The first container, or the one that kubectl takes by default, has ended, and another keeps the pod from ending. */
function judgeLingering(job: WorkloadObject, pod: Pod, running: string): JobFinding | undefined {
  const main = pod.metadata.annotations?.['kubectl.kubernetes.io/default-container'] ?? pod.spec.containers[0]?.name;
  const exit = statusesOf(pod).find(({ name }) => name === main)?.state?.terminated;
  if (!exit || !main) return undefined;
  // It is not stopped, as the other container may be at work too.
  const what = `container ${main} exited with code ${exit.exitCode}, and ${running} keeps running`;
  const advice = `If ${running} is a sidecar, move it to initContainers with restartPolicy: Always, and delete the Job.`;
  const { name } = job.metadata;
  if (exit.exitCode === 0 || job.spec.backoffLimit !== 0)
    return { state: 'Running', message: `Job ${name} has not ended: ${what}.`, fix: advice };
  const log = { pod: pod.metadata.name, container: main };
  return { state: 'Failed', message: `Job ${name} failed: ${what}. ${advice}`, fix: logsCommand(pod, main), log };
}

function judgeRunning({ job, report, timeoutMs, now }: JobFacts, pod: Pod, container: string): JobFinding {
  const { name } = job.metadata;
  const fix = logsCommand(pod, container);
  const dueAt = timeoutMs === undefined ? undefined : Date.parse(report.startedAt) + timeoutMs;
  const finding = judgeLingering(job, pod, container) ?? { state: 'Running', message: `Job ${name} is running.`, fix };
  if (finding.state === 'Failed') return finding;
  if (dueAt === undefined || now < dueAt) return { ...finding, dueAt };
  const message = `Job ${name} did not end within ${formatDuration(timeoutMs ?? 0)}, and was stopped.`;
  const log = { pod: pod.metadata.name, container };
  return { state: 'Failed', message, fix: 'Mend what holds it up, or raise its timeout.', log, mustStop: true };
}

function judgeStarting({ job, pods, report, timeoutMs, now }: JobFacts): JobFinding {
  const { name, namespace } = job.metadata;
  const live = pods.filter((pod) => !isFinished(pod));
  const ofPods = heaviest(live.map((pod) => podObstacle(pod, { now })));
  const describe = kubectl.describe(namespace, 'job', name);
  const obstacle: Obstacle = ofPods ?? {
    weight: 'slow',
    problem: { reason: 'RollingOut', cause: 'It has no running pod.', fix: describe },
    subject: { kind: 'Job', name },
  };
  const isHopeless = obstacle.weight === 'failing' || obstacle.weight === 'fatal';
  // One that has run is between two pods or two containers, and only its timeout ends it.
  const hasRun = report.state === 'Running';
  const startLimitMs = isHopeless ? failingPullMs : longestStartMs;
  const limitMs = Math.min(timeoutMs ?? Infinity, hasRun && !isHopeless ? Infinity : startLimitMs);
  const dueAt = Date.parse(report.startedAt) + limitMs;
  const { fix } = obstacle.problem;
  if (now >= dueAt)
    return {
      state: 'Inconclusive',
      message: `Job ${name} could not run, and was stopped.`,
      fix,
      obstacle,
      mustStop: true,
    };
  const isUsualStart =
    obstacle.weight === 'slow' && live.length > 0 && now < Date.parse(report.startedAt) + usualStartMs;
  const shown = isUsualStart ? undefined : obstacle;
  if (hasRun)
    return {
      state: 'Running',
      message: `Job ${name} is running.`,
      fix,
      obstacle: isHopeless ? shown : undefined,
      dueAt,
    };
  return { state: 'Starting', message: `Job ${name} is starting.`, fix, obstacle: shown, dueAt };
}

export function judgeJob(facts: JobFacts): JobFinding {
  const { job, pods, report } = facts;
  const { name, namespace } = job.metadata;
  const end = endOf(job);
  if (end?.type === 'Complete') return { state: 'Passed', message: `Job ${name} completed.` };
  if (end) return judgeFailure(facts, end);
  if (job.spec.suspend && report.state === 'Running') {
    const fix = kubectl.patch(namespace, { spec: { suspend: false } }, 'job', name);
    return { state: 'Running', message: `Job ${name} was suspended.`, fix };
  }
  for (const pod of pods) {
    const container = pod.metadata.deletionTimestamp ? undefined : runningContainer(pod);
    if (container) return judgeRunning(facts, pod, container);
  }
  // Its pod has ended, and the Job is about to say how.
  const isEnding = pods.length > 0 && pods.every(isFinished);
  return judgeStarting(isEnding ? { ...facts, report: { ...report, state: 'Running' } } : facts);
}

const mostLines = 10;
const mostCharacters = 1000;

/** A log's end, on one line and without its colours. */
export function lastLines(log: string): string {
  const lines = log.split(/[\r\n]+/).map((line) => oneLine(stripVTControlCharacters(line), 300));
  const text = lines.filter(Boolean).slice(-mostLines).join(' | ');
  return text.length > mostCharacters ? `…${text.slice(-mostCharacters)}` : text;
}

/** For a Job that no attempt follows any more, and of which no report is kept. One that has begun its work goes on. */
export function judgeAbandonedJob(job: WorkloadObject, pods: readonly Pod[], now: number): JobFinding {
  const hasRun = pods.flatMap(statusesOf).some(({ state }) => state?.running ?? state?.terminated);
  const { name, creationTimestamp = '' } = job.metadata;
  // A gate may have kept it suspended for long.
  const startedAt = pods.map(({ metadata }) => metadata.creationTimestamp).sort()[0] ?? creationTimestamp;
  const report = { name, definition: '', state: hasRun ? 'Running' : 'Starting', message: '', startedAt };
  return judgeJob({ job, pods, report, now });
}
