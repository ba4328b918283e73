import { formatDuration, minute, second } from '../../base/duration.ts';
import { count, listed, sentence } from '../../base/text.ts';
import type { PodTemplate } from '../api/objects.ts';
import type { Canary } from '../api/progressive.ts';
import * as kubectl from '../commands/kubectl.ts';
import { awaitsPerson, durationMs, plannedWait, withPinAtStake } from './plan.ts';
import { readinessChangedAt } from './pod.ts';
import { type Abort, nameOf, type Obstacle, slotId, slotsOf, type Workload } from './workload.ts';

export interface CanaryFacts {
  canary: Canary;
  /** What is written to. It has pods only while a revision is analysed. */
  target: Workload;
  /** Flagger's copy, which serves. */
  primary: Workload;
  /** When the target's template may last have changed. */
  editedAt?: string;
  now: number;
}

export const primaryName = (name: string): string => `${name}-primary`;

const timeOf = (text: string | undefined): number => Date.parse(text ?? '') || 0;
const describe = ({ metadata }: Canary): string => kubectl.describe(metadata.namespace, `canary/${metadata.name}`);

/** Flagger acts once in each, and takes none under 10 s. */
const intervalMs = ({ spec }: Canary): number => Math.max(10 * second, durationMs(spec.analysis?.interval) ?? minute);

/** When it should have acted again. Each of its webhooks may take until its timeout. */
function nextTurn({ canary, now }: CanaryFacts, since: number): { now: number; dueAt: number } {
  const hooksMs = (canary.spec.analysis?.webhooks ?? []).reduce(
    (sum, { timeout }) => sum + (durationMs(timeout) ?? 10 * second),
    0,
  );
  return { now, dueAt: since + 2 * intervalMs(canary) + hooksMs };
}

function gates({ spec }: Canary, type: string): string[] {
  return (spec.analysis?.webhooks ?? []).filter((hook) => hook.type === type).map(({ name }) => name);
}

function gated(canary: Canary, type: string, toDo: string): Obstacle {
  const names = listed(gates(canary, type));
  const cause = `Canary ${canary.metadata.name} waits for its ${type} webhook ${names} before it ${toDo}.`;
  return awaitsPerson(cause, `Have ${names} answer 200. Its address is in: ${describe(canary)}`);
}

function suspension({ metadata: { name, namespace }, spec }: Canary): Obstacle | undefined {
  if (!spec.suspend) return undefined;
  const fix = kubectl.patch(namespace, { spec: { suspend: false } }, `canary/${name}`);
  return {
    weight: 'held',
    problem: { reason: 'TargetPaused', cause: `Canary ${name} is suspended, so it promotes nothing.`, fix },
  };
}

function analysisText(canary: Canary): string {
  const { skipAnalysis, analysis } = canary.spec;
  const { iterations: done = 0, canaryWeight: weight = 0, failedChecks } = canary.status ?? {};
  if (skipAnalysis || !analysis) return 'promotes the new revision with no analysis, once its pods are Ready';
  const { iterations, stepWeight, stepWeights, maxWeight = stepWeights?.at(-1) ?? 100 } = analysis;
  const byWeight =
    stepWeights?.filter((next) => next > weight).length ?? Math.ceil((maxWeight - weight) / (stepWeight || 100));
  const [at, turns] =
    iterations || !(stepWeight || stepWeights)
      ? [`iteration ${Math.min(done, iterations || 10)} of ${iterations || 10}`, (iterations || 10) - done]
      : [`${weight}% of the traffic, of ${maxWeight}%`, byWeight];
  const failed = failedChecks ? `, with ${count(failedChecks, 'failed check')}` : '';
  return `analyses the new revision: ${at}${failed}. At least ${formatDuration((Math.max(0, turns) + 1) * intervalMs(canary))} is left`;
}

function analysing(facts: CanaryFacts): Obstacle {
  const { canary, target, primary, editedAt } = facts;
  const actedAt = [timeOf(canary.status?.lastTransitionTime), timeOf(editedAt), ...target.pods.map(readinessChangedAt)];
  const cause = `Canary ${canary.metadata.name} ${analysisText(canary)}.`;
  const wait = plannedWait(cause, describe(canary), nextTurn(facts, Math.max(...actedAt)));
  // This gate has no phase. All that shows of it is a status that stands still.
  const isGated = !wait.isPlanned && gates(canary, 'confirm-traffic-increase').length > 0;
  return (
    target.unfinished ??
    primary.unfinished ??
    (isGated ? gated(canary, 'confirm-traffic-increase', 'shifts more traffic') : wait)
  );
}

/**
 * A phase lingers until Flagger's next turn, and the hash by which it knows a revision cannot be worked out here. No
 * analysis fails in the turn that begins it, so half an interval is left for the clocks to differ.
 */
function hasFailedSinceEdit({ canary, editedAt }: CanaryFacts): boolean {
  const failedAt = canary.status?.conditions?.find(({ reason }) => reason === 'Failed')?.lastUpdateTime;
  return canary.status?.phase === 'Failed' && timeOf(failedAt) - timeOf(editedAt) >= intervalMs(canary) / 2;
}

function abortOf({ canary, target, editedAt }: CanaryFacts): Abort {
  const retry = kubectl.rollout(target.namespace, 'restart', nameOf(target));
  return { retry, podsOf: target.name, reportedOn: { kind: 'Canary', name: canary.metadata.name }, since: editedAt };
}

function failed(facts: CanaryFacts): Obstacle {
  const { canary, primary } = facts;
  const cause = `Canary ${canary.metadata.name} failed, and ${nameOf(primary)} keeps the earlier revision.`;
  return { weight: 'fatal', problem: { reason: 'RolloutStuck', cause, fix: describe(canary) }, abort: abortOf(facts) };
}

function notBegun(facts: CanaryFacts): Obstacle {
  const { canary, primary, editedAt } = facts;
  const title = `Canary ${canary.metadata.name}`;
  if (primary.unfinished && !canary.spec.skipAnalysis) {
    const { problem } = primary.unfinished;
    const cause = `${title} begins no analysis while ${nameOf(primary)} is not ready. ${problem.cause}`;
    return { ...primary.unfinished, problem: { ...problem, cause } };
  }
  // An edit that left the template as it was, or one that Flagger took note of while it could not begin.
  if (
    canary.status?.phase === 'Failed' &&
    timeOf(canary.status.lastTransitionTime) > nextTurn(facts, timeOf(editedAt)).dueAt
  ) {
    const cause = `${title} has failed, and Flagger begins no new analysis. ${nameOf(primary)} keeps the earlier revision.`;
    return {
      weight: 'failing',
      problem: { reason: 'RolloutStuck', cause, fix: describe(canary) },
      abort: abortOf(facts),
    };
  }
  const cause = sentence(
    `${title} has not taken up the new revision yet. Flagger looks every ${formatDuration(intervalMs(canary))}`,
  );
  return plannedWait(cause, describe(canary), nextTurn(facts, timeOf(editedAt)));
}

function hasImages({ spec }: PodTemplate, wanted: PodTemplate): boolean {
  const held = slotsOf(spec);
  return slotsOf(wanted.spec).every((slot) =>
    held.some((one) => slotId(one) === slotId(slot) && one.image === slot.image),
  );
}

/** Promoted or failed, the target ends with no pods and the new images. Only the primary tells the two apart. */
function progress(facts: CanaryFacts, isPromoted: boolean): Obstacle | undefined {
  const { canary, target, primary, editedAt } = facts;
  const { phase, lastTransitionTime } = canary.status ?? {};
  const isFinishing = !canary.spec.suspend && (phase === 'Promoting' || phase === 'Finalising');
  if (isFinishing) {
    const cause = `Canary ${canary.metadata.name} is promoting ${isPromoted ? 'the new' : 'an earlier'} revision.`;
    const actedAt = Math.max(timeOf(lastTransitionTime), ...primary.pods.map(readinessChangedAt));
    return primary.unfinished ?? plannedWait(cause, describe(canary), nextTurn(facts, actedAt));
  }
  if (isPromoted) return primary.unfinished ?? target.unfinished;
  if (hasFailedSinceEdit(facts)) return failed(facts);
  if (canary.spec.suspend) return suspension(canary);
  if (phase === 'Waiting') return gated(canary, 'confirm-rollout', 'starts the new revision');
  if (phase === 'WaitingPromotion' && timeOf(lastTransitionTime) > timeOf(editedAt))
    return gated(canary, 'confirm-promotion', 'promotes the new revision');
  return phase === 'Progressing' ? analysing(facts) : notBegun(facts);
}

/** Flagger stops a DaemonSet with a selector that no node has, which says nothing of where its pods will run. */
function asItRuns(template: PodTemplate): PodTemplate {
  const { 'flagger.app/scale-to-zero': isStopped, ...nodeSelector } = template.spec.nodeSelector ?? {};
  return isStopped ? { ...template, spec: { ...template.spec, nodeSelector } } : template;
}

/** A Canary's target, with the pods of the primary as its own. */
export function canaryWorkload(facts: CanaryFacts): Workload {
  const { canary, target, primary } = facts;
  const isPromoted = hasImages(primary.template, target.template);
  const unfinished = progress(facts, isPromoted);
  return {
    ...target,
    isProgressive: true,
    template: asItRuns(target.template),
    selector: isPromoted ? primary.selector : target.selector,
    pods: [...target.pods, ...primary.pods],
    terminating: [...target.terminating, ...primary.terminating],
    outdated: [...(target.outdated ?? []), ...(isPromoted ? (primary.outdated ?? []) : primary.pods)],
    stable: primary.pods,
    unfinished: unfinished && withPinAtStake(unfinished, primary.pods, target.template),
    halted: suspension(canary)?.problem,
  };
}
