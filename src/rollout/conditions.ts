import { groupBy, unique } from '../base/collections.ts';
import { type Problem, Refusal } from '../base/problem.ts';
import { listed } from '../base/text.ts';
import { type ConditionFact, conditionsFrom } from '../model/api/conditions.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import { conditionOf } from '../model/api/objects.ts';
import type { ImageStatus, PodReport, RolloutStatus } from '../model/api/rollout-status.ts';
import { type Assessment, assess, type ChangedContainer } from '../model/diagnose/rollout.ts';
import { judgeContainer, type Verdict, verdicts } from '../model/diagnose/verdict.ts';
import { isReady, nameOf } from '../model/diagnose/workload.ts';
import { shortDigests, shortImage } from '../model/image/reference.ts';
import { type Facts, isFailedRead } from './facts.ts';
import { withRecoveryFix } from './rules/fixes.ts';
import { proofWarnings } from './rules/proofs.ts';
import { resolutionOf } from './rules/proposals.ts';
import { heldByRejectedWarning } from './rules/shared-blame.ts';
import { isDisplaced, problemOfAttempt, type RolloutState, type Write } from './state.ts';
import { statusFrom } from './stored-state.ts';

const mostPods = 30;

const rank = ({ verdict }: PodReport): number => verdicts.indexOf(verdict as Verdict);

function podReports(containers: ChangedContainer[]): PodReport[] {
  const reports = containers.flatMap((facts) => {
    const judged = judgeContainer(facts).pods;
    return facts.sightings.map(({ pod, id }, position): PodReport => {
      const verdict =
        judged[position] === 'Current' && !isReady(pod) ? 'Progressing' : (judged[position] ?? 'Unconfirmed');
      return { name: pod.metadata.name, node: pod.spec.nodeName, digest: id?.digest, verdict };
    });
  });
  // A pod with the image in two containers is as good as the worse of them.
  const worstFirst = reports.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  return [...groupBy(worstFirst, ({ name }) => name).values()].map(([worst]) => worst);
}

function runningFact(
  assessment: Assessment | undefined,
  unread: Problem | undefined,
  write: Write | undefined,
): ConditionFact {
  const type = 'Running';
  if (unread) return { type, holds: undefined, reason: unread.reason, message: `${unread.cause} ${unread.fix}` };
  const displaced = write && isDisplaced(write) ? problemOfAttempt(write) : undefined;
  if (displaced) return { type, holds: false, reason: displaced.reason, message: displaced.cause };
  // The target still has the image that failed.
  const failure = write && !write.landedAt && write.restores?.reason !== 'DigestRejected' ? write.restores : undefined;
  if (failure) return { type, holds: false, reason: failure.reason, message: failure.cause };
  if (!assessment) return { type, holds: undefined, reason: 'NotObserved' };
  if (assessment.state === 'noPods') return { type, holds: true, reason: 'NoPods' };
  if (assessment.state === 'steady') {
    const images = unique(write?.changes?.map(({ to }) => shortDigests(to)) ?? []);
    return { type, holds: true, reason: 'Current', message: `Every pod runs ${listed(images)}.` };
  }
  const { reason, cause } = assessment.state === 'obstructed' ? assessment.obstacle.problem : assessment.problem;
  return { type, holds: assessment.state === 'obstructed' ? false : undefined, reason, message: cause };
}

function resolvedFact({ conditions }: RolloutStatus, resolved: Problem | true | undefined): ConditionFact {
  const type = 'Resolved';
  if (resolved === true) return { type, holds: true, reason: 'Resolved' };
  if (resolved) return { type, holds: false, reason: resolved.reason, message: `${resolved.cause} ${resolved.fix}` };
  const { status = 'Unknown', reason = 'NotResolved', message } = conditionOf(conditions, type) ?? {};
  return { type, holds: status === 'Unknown' ? undefined : status === 'True', reason, message };
}

/** `Ready`, `Reconciling` and `Stalled`, which say no more than the phase does. */
export function phaseConditions(status: RolloutStatus): ConditionFact[] {
  const { phase = 'Progressing', reason = phase, cause: message } = status;
  const when = (type: string, ...phases: string[]): ConditionFact =>
    phases.includes(phase) ? { type, holds: true, reason, message } : { type, holds: false, reason: phase };
  return [
    { type: 'Ready', holds: phase === 'Verified' || phase === 'NoPods', reason, message },
    when('Reconciling', 'Progressing', 'Waiting'),
    when('Stalled', 'Blocked', 'Failed', 'RolledBack', 'Unconfirmed'),
  ];
}

/** The outcome is final, so a fault that comes after it is a warning, with a fix of its own. */
function laterFault(state: RolloutState, assessment: Assessment | undefined, { request }: Facts): StoredProblem[] {
  if (state.write?.progress.state !== 'verified' || assessment?.state !== 'obstructed') return [];
  const { weight, problem, container } = assessment.obstacle;
  if (weight === 'slow') return [];
  return [assessment.isOwnFault || container ? withRecoveryFix(problem, state, request) : problem];
}

/** No Job has the written image yet, which must not read as if none ran. */
function runningJobWarning({ write }: RolloutState, { target }: Facts): StoredProblem[] {
  if (write?.progress.state !== 'noPods' || !target || target instanceof Refusal) return [];
  const busy = target.workloads.filter(({ jobs }) => jobs?.some(({ hasEnded }) => !hasEnded));
  const cause = `An earlier Job of ${listed(busy.map(nameOf))} is still running, and keeps the images that it began with.`;
  return busy.length > 0 ? [{ reason: 'JobRunning', cause, fix: 'Wait for it to end, or delete it.' }] : [];
}

const countCurrent = (pods: PodReport[]): number => pods.filter(({ verdict }) => verdict === 'Current').length;

function withPods(image: ImageStatus, containers: ChangedContainer[] | undefined): ImageStatus {
  const pods = containers && podReports(containers.filter(({ change }) => change.name === image.name));
  return { ...image, pods: pods?.slice(0, mostPods), podCount: pods?.length, currentCount: pods && countCurrent(pods) };
}

/** The whole status: the state, and what this pass has seen of the pods and the registries. */
export function withObservations(
  state: RolloutState,
  facts: Facts,
  noticed: readonly Problem[],
  before: RolloutStatus,
): RolloutStatus {
  const { request, now } = facts;
  const { generation } = request;
  const unread = [facts.target, facts.pods].find((answer) => answer instanceof Refusal)?.problem;
  // The pods that were seen are about to be replaced.
  const isWriting = state.candidate?.progress.state === 'saved';
  const pods = facts.pods instanceof Refusal || isWriting || !state.write ? undefined : facts.pods;
  const isLagging = facts.target && 'lag' in facts.target && facts.target.lag;
  const assessment = pods && (isLagging ? assess(pods.running) : pods.assessment);
  const keepsPods = unread && isFailedRead(unread);
  const images = keepsPods ? state.images : state.images.map((image) => withPods(image, pods?.running.containers));
  const warnings = [
    ...noticed,
    ...laterFault(state, assessment, facts),
    ...runningJobWarning(state, facts),
    ...proofWarnings(state, facts),
    ...(facts.request.spec.target.selector || facts.request.spec.sameTag ? heldByRejectedWarning(state, facts) : []),
  ];
  const status = statusFrom({ ...state, images }, warnings, now);
  const all = pods && podReports(pods.running.containers);
  const subjects = status.attempt?.images ?? state.images.flatMap(({ wanted }) => wanted ?? []);
  const shown = subjects.map(({ image, digest }) => shortImage(image, digest));
  const summary = {
    image: shown.length > 1 ? `${shown[0]} +${shown.length - 1}` : shown[0],
    pods: keepsPods ? before.summary?.pods : all && `${countCurrent(all)}/${all.length}`,
  };
  const conditions = [
    ...phaseConditions(status),
    runningFact(assessment, unread, state.write),
    resolvedFact(before, resolutionOf(facts)),
  ];
  return {
    observedGeneration: generation,
    ...status,
    summary,
    conditions: conditionsFrom(conditions, before.conditions, generation, now),
  };
}
