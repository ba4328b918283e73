import { formatDuration, isoTime, parseDuration, second } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { uncached } from '../../clients/kube/cluster.ts';
import type { Attempt } from '../../model/api/rollout-status.ts';
import { type Assessment, assess } from '../../model/diagnose/rollout.ts';
import type { Obstacle } from '../../model/diagnose/workload.ts';
import { withLatestWarning } from '../../observe/evidence.ts';
import type { Observation } from '../../ports/target.ts';
import { conclude, report } from '../history.ts';
import type { Pass } from '../ports.ts';
import { survey } from '../steps/survey.ts';
import { noteLanded } from '../steps/write.ts';
import { holdsAll } from './other-writers.ts';
import { whyRestored } from './proposals.ts';

/** The kubelet tries a pull again after 10 s. */
const failingGraceMs = 15 * second;
/** How far a node's clock may be from ours before its start times would shorten a soak. */
const clockSlackMs = 60 * second;

type Obstructed = Extract<Assessment, { state: 'obstructed' }>;

async function look(pass: Pass, attempt: Attempt, observation: Observation): Promise<Assessment> {
  const changes = attempt.changes ?? [];
  const holds = holdsAll(changes, observation.sources);
  const isOnItsWay = !holds || (attempt.pullRequest && !attempt.landedAt);
  const delivery = isOnItsWay
    ? await pass.ports.writer.follow?.(attempt, observation, async () => pass.ports.cluster.api.beforeWrite(undefined))
    : undefined;
  if (delivery?.wakeAt) pass.wakeAt(delivery.wakeAt);
  attempt.commit = delivery?.commit ?? attempt.commit;
  // A target that was given the image by hand loses it at the next sync, until the request is merged.
  if (!holds || ['AwaitingMerge', 'PullRequestClosed'].includes(delivery?.obstacle.problem.reason ?? '')) {
    const problem: Problem = {
      reason: 'NotSynced',
      cause: 'The target does not hold the write yet.',
      fix: 'Check whatever deploys it.',
    };
    return {
      state: 'obstructed',
      own: false,
      obstacle: delivery?.obstacle ?? observation.lag ?? { weight: 'slow', problem },
    };
  }
  if (!attempt.landedAt) {
    noteLanded(pass, attempt);
    // The pods get their full time, however long the write took to arrive.
    attempt.verifyingSince = undefined;
  }
  if (observation.unobservable) {
    return observation.lag
      ? { state: 'obstructed', own: false, obstacle: observation.lag }
      : { state: 'unconfirmed', problem: observation.unobservable };
  }
  return assess(await survey(pass, changes, observation), observation.lag);
}

function deadlineOf({ request, now }: Pass, attempt: Attempt): number {
  attempt.verifyingSince ??= isoTime(now);
  return request.deadline ?? Date.parse(attempt.verifyingSince) + parseDuration(request.spec.verify?.timeout ?? '10m');
}

/** When an obstacle becomes a failure, if it lasts. */
function failsAt(pass: Pass, attempt: Attempt, { weight, problem }: Obstacle): number | undefined {
  const { request, now } = pass;
  // Whoever deploys may yet restart the pods.
  const patient = request.observeOnly && ['TagMoved', 'MixedDigests'].includes(problem.reason);
  attempt.failingSince = weight === 'failing' && !patient ? (attempt.failingSince ?? isoTime(now)) : undefined;
  if (weight === 'fatal') return now;
  const deadline = deadlineOf(pass, attempt);
  if (attempt.failingSince) return Math.min(deadline, Date.parse(attempt.failingSince) + failingGraceMs);
  return weight === 'slow' && (request.deadline || problem.reason === 'NotSynced') ? undefined : deadline;
}

async function fail(pass: Pass, attempt: Attempt, { obstacle, own, namespace, culprit }: Obstructed): Promise<void> {
  const { request, state, now, observation } = pass;
  const explained = await withLatestWarning(observation.cluster, namespace ?? request.namespace, obstacle);
  const problem: Problem =
    obstacle.weight === 'slow'
      ? { ...explained, reason: 'RolloutStuck', cause: `The time is up. ${explained.cause}` }
      : explained;
  if (own && attempt.writtenAt && !attempt.restores && request.spec.verify?.onFailure === 'RollBack') {
    Object.assign(attempt, { failure: problem, culprit });
    report(state, 'Progressing', problem);
    pass.wakeAt(now);
  } else {
    const prefix = attempt.restores ? 'The earlier image was put back, and fails too. ' : '';
    conclude(state, now, 'Failed', { ...problem, cause: `${prefix}${problem.cause}` });
  }
}

function succeed(pass: Pass, attempt: Attempt): void {
  for (const { name, ...version } of attempt.images ?? []) {
    const status = pass.imageStatus(name);
    if (status.lastVerified && status.lastVerified.digest !== version.digest) status.previous = status.lastVerified;
    status.lastVerified = version;
  }
  conclude(pass.state, pass.now, attempt.restores ? 'RolledBack' : 'Verified', whyRestored(pass, attempt));
}

/** When the pods will have been steady for long enough. Timed on our clock, as a node's may be wrong. */
function soakedAt({ request, now }: Pass, attempt: Attempt, steady: Extract<Assessment, { state: 'steady' }>): number {
  const given = request.spec.verify?.soak;
  const soakMs = given === undefined ? steady.soakMs : parseDuration(given);
  if (attempt.steadyPods !== steady.pods || !attempt.steadySince)
    Object.assign(attempt, { steadyPods: steady.pods, steadySince: isoTime(now) });
  const longRunning = !attempt.writtenAt && steady.youngestStart + clockSlackMs + soakMs <= now;
  return longRunning || steady.youngestStart === 0 ? now : Date.parse(attempt.steadySince ?? '') + soakMs;
}

/** Reports what one look shows. Gives back the verdict that it calls for, if any, without making it. */
async function judge(
  pass: Pass,
  attempt: Attempt,
  observation: Observation,
): Promise<(() => Promise<void> | void) | undefined> {
  const { state, now, request } = pass;
  const assessment = await look(pass, attempt, observation);
  if (assessment.state !== 'steady') Object.assign(attempt, { steadySince: undefined, steadyPods: undefined });
  if (assessment.state === 'steady') {
    attempt.failingSince = undefined;
    const doneAt = soakedAt(pass, attempt, assessment);
    const soak = formatDuration(doneAt - Date.parse(attempt.steadySince ?? ''));
    report(state, 'Progressing', {
      reason: 'Soaking',
      cause: `Every pod is Ready, and must stay so for ${soak}.`,
      fix: 'Wait.',
    });
    if (now >= doneAt) return () => succeed(pass, attempt);
    pass.wakeAt(doneAt);
    return undefined;
  }
  if (assessment.state !== 'obstructed' || assessment.obstacle.weight === 'held') {
    // No clock runs while there is nothing to wait for but people or a schedule.
    Object.assign(attempt, { verifyingSince: undefined, failingSince: undefined });
    if (assessment.state === 'obstructed') report(state, 'Waiting', assessment.obstacle.problem);
    else if (assessment.state === 'unconfirmed') report(state, 'Unconfirmed', assessment.problem);
    else return () => report(state, attempt.restores ? 'RolledBack' : 'NoPods', whyRestored(pass, attempt));
    return undefined;
  }
  const { obstacle, namespace = request.namespace } = assessment;
  const failure = failsAt(pass, attempt, obstacle);
  const isLastLook = now >= (request.deadline ?? Number.POSITIVE_INFINITY);
  report(
    state,
    'Progressing',
    isLastLook ? await withLatestWarning(observation.cluster, namespace, obstacle) : obstacle.problem,
  );
  if (failure !== undefined && now >= failure) return () => fail(pass, attempt, assessment);
  // Some obstacles, such as a probe that never passes, grow heavier with time alone.
  pass.wakeAt(Math.min(failure ?? Number.POSITIVE_INFINITY, now + 10 * second));
  return undefined;
}

/** Follows a written attempt to its outcome. A watch may have fallen behind, so a fresh look precedes each verdict. */
export async function verify(pass: Pass, attempt: Attempt): Promise<void> {
  const { ports, state } = pass;
  const phaseBefore = state.phase;
  let verdict = await judge(pass, attempt, pass.observation);
  // Having no pods is the one verdict that stays open, and is reached again on each pass.
  const isRepeat = phaseBefore === state.phase && (phaseBefore === 'NoPods' || phaseBefore === 'RolledBack');
  if (verdict && !isRepeat) {
    verdict = await judge(pass, attempt, await ports.target.observe(uncached(ports.cluster)));
    if (!verdict) pass.wakeAt(pass.now + second);
  }
  await verdict?.();
}
