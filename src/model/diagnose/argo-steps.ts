import { formatDuration, second, timeText } from '../../base/duration.ts';
import { listed, oneLine, sentence } from '../../base/text.ts';
import type { AnalysisMetric, AnalysisRun, AnalysisRunStatus, ArgoRollout } from '../api/progressive.ts';
import * as tools from '../commands/tools.ts';
import { awaitsPerson, durationMs, plannedWait } from './plan.ts';
import type { Obstacle } from './workload.ts';

interface StepFacts {
  rollout: ArgoRollout;
  analysis?: AnalysisRun;
  now: number;
}

/** The analysis that ended the update or paused it, or else the one that it waits for. One in the background holds no step. */
export function decisiveAnalysis({ status: { canary, blueGreen } = {} }: ArgoRollout): AnalysisRunStatus | undefined {
  const awaited = [
    canary?.currentStepAnalysisRunStatus,
    blueGreen?.postPromotionAnalysisRunStatus,
    blueGreen?.prePromotionAnalysisRunStatus,
  ];
  const hasEndedBadly = (run?: AnalysisRunStatus): boolean => /^(Failed|Error|Inconclusive)$/.test(run?.status ?? '');
  return (
    [...awaited, canary?.currentBackgroundAnalysisRunStatus].find(hasEndedBadly) ??
    awaited.find((run) => run && run.status !== 'Successful')
  );
}

export function failedMeasurement(analysis: AnalysisRun | undefined): string {
  const values = (analysis?.status?.metricResults ?? []).flatMap(({ name, measurements = [] }) =>
    measurements.flatMap(({ phase, value }) =>
      phase === 'Failed' && value ? `${name} was ${oneLine(value, 100)}` : [],
    ),
  );
  return values.length > 0 ? ` ${sentence(`The value of ${listed(values)}`)}` : '';
}

/** From the first measurement to the last. One with an interval and no count goes on until it is stopped. */
function lengthMs({ count, interval, initialDelay }: AnalysisMetric): number {
  return (durationMs(initialDelay) ?? 0) + (Number(count ?? 1) - 1) * (durationMs(interval) ?? 0);
}

function analysisText({ name }: AnalysisRunStatus, analysis: AnalysisRun | undefined): string {
  const metrics = analysis?.spec?.metrics ?? [];
  if (metrics.length === 0) return `AnalysisRun ${name}`;
  const longest = Math.max(...metrics.map(lengthMs));
  const length = longest > 0 ? ` for at least ${formatDuration(longest)}` : '';
  return `AnalysisRun ${name}, which measures ${listed(metrics.map((metric) => metric.name))}${length}`;
}

/** How long the controller pauses by itself. Nothing where it waits for a person. */
function pauseMs({ spec, status }: ArgoRollout, reason: string): number | undefined {
  const { canary, blueGreen } = spec.strategy ?? {};
  if (reason === 'CanaryPauseStep') return durationMs(canary?.steps?.[status?.currentStepIndex ?? 0]?.pause?.duration);
  const { autoPromotionEnabled = true, autoPromotionSeconds = 0 } = blueGreen ?? {};
  return reason === 'BlueGreenPause' && autoPromotionEnabled ? autoPromotionSeconds * second : undefined;
}

/** The pause, analysis or experiment that an update is at. */
export function stepObstacle({ rollout, analysis, now }: StepFacts): Obstacle | undefined {
  const { metadata, spec, status = {} } = rollout;
  const { currentStepIndex: index = 0, pauseConditions = [] } = status;
  const steps = spec.strategy?.canary?.steps ?? [];
  const step = steps[index];
  const title = `Rollout ${metadata.name}`;
  const where = step ? ` at step ${index + 1} of ${steps.length}` : '';
  const [promote, watch] = [tools.argoRollouts('promote', rollout), tools.argoRollouts('get rollout', rollout)];
  const run = decisiveAnalysis(rollout);
  if (status.abort) return undefined;
  if (pauseConditions.some(({ reason }) => reason.startsWith('Inconclusive'))) {
    const what = run ? `AnalysisRun ${run.name}` : 'its experiment';
    return awaitsPerson(
      `${title} is paused${where} until someone promotes or aborts it, as ${what} was inconclusive.`,
      promote,
    );
  }
  const [pause] = pauseConditions;
  if (pause) {
    const [ms, place] = [pauseMs(rollout, pause.reason), where || ' before it switches the active Service'];
    if (ms === undefined) return awaitsPerson(`${title} is paused${place}, until someone promotes it.`, promote);
    const dueAt = (Date.parse(pause.startTime ?? '') || now) + ms;
    const cause = `${title} pauses for ${formatDuration(ms)}${place}, until ${timeText(dueAt)}.`;
    return plannedWait(cause, `Wait, or end the pause: ${promote}`, { now, dueAt });
  }
  if (run && !/^(Failed|Error|Inconclusive)$/.test(run.status))
    return plannedWait(`${title} waits${where} for ${analysisText(run, analysis)}.`, watch);
  if (step?.experiment) {
    const ms = durationMs(step.experiment.duration);
    if (!ms && !step.experiment.analyses?.some(({ requiredForCompletion }) => requiredForCompletion))
      return awaitsPerson(`${title} runs an experiment${where} that has no end, until someone promotes it.`, promote);
    return plannedWait(`${title} runs an experiment${ms ? ` of ${formatDuration(ms)}` : ''}${where}.`, watch);
  }
  return step?.plugin && plannedWait(`${title} waits${where} for the plugin ${step.plugin.name}.`, watch);
}
