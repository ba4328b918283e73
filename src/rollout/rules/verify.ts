import { earliest, formatDuration, isoTime, minute, parseDuration, second } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { sameVersion } from '../../model/api/versions.ts';
import type { Assessment, Steady } from '../../model/diagnose/rollout.ts';
import { type Obstacle, statusesOf } from '../../model/diagnose/workload.ts';
import type { Action, Facts, ObservedFacts, PodFacts, Rule } from '../facts.ts';
import { changeTo, isFailedRead, lookAfresh } from '../facts.ts';
import { withoutWrite } from '../history.ts';
import type { RolloutRequest } from '../ports.ts';
import { holds, missingPlace } from '../sources.ts';
import type { RolloutState, Write, WriteProgress } from '../state.ts';
import { isOpen, savedCandidate, versionFor } from '../state.ts';
import { checkingOrVerified, checksEndAt, needsChecks, withCheckReports } from './checks.ts';
import { isPastIrreversibleJob } from './earlier-versions.ts';
import { failedWrite } from './failure.ts';
import { whyRestored } from './fixes.ts';
import { displace, isDrift, isGuarded, keepingIntactImages, verifyingAgain } from './other-writers.ts';
import { followRetry } from './retried.ts';
import { mostSoakRestarts } from './soak.ts';

/** The kubelet tries a pull again after 10 s. */
const failingGraceMs = 15 * second;
/** How far a node's clock may be from ours before its start times would shorten a soak. */
const clockSlackMs = 60 * second;

type Obstructed = Extract<Assessment, { state: 'obstructed' }>;

const notSynced: Obstacle = {
  weight: 'slow',
  problem: { reason: 'NotSynced', cause: 'The target does not hold the write yet.', fix: 'Check whatever deploys it.' },
};

/** When the time is up. A command's own deadline gives way only to a soak or to checks that were asked for. */
export function deadlineOf(write: Write, request: RolloutRequest): number {
  const { progress, soakRestarts = 0 } = write;
  const { spec, deadline } = request;
  if (progress.state === 'checking')
    return deadline === undefined ? checksEndAt(write, request) : Math.max(deadline, checksEndAt(write, request));
  const timeoutFrom = (time: string): number => Date.parse(time) + parseDuration(spec.verify?.timeout ?? '10m');
  const soakEnds = progress.state === 'soaking' ? progress.steadyUntil : undefined;
  const since = soakEnds ?? ('verifyingSince' in progress ? progress.verifyingSince : undefined);
  if (deadline === undefined) return since ? timeoutFrom(since) : Number.POSITIVE_INFINITY;
  if (spec.verify?.soak === undefined || soakRestarts > mostSoakRestarts) return deadline;
  if (soakEnds) return Math.max(deadline, Date.parse(soakEnds));
  return since && soakRestarts > 0 ? Math.max(deadline, timeoutFrom(since)) : deadline;
}

/** Some obstacles, such as a probe that never passes, grow heavier with time alone. */
export function nextLookAt(write: Write, { request, now, target }: Facts): number | undefined {
  const { progress } = write;
  const ahead = (time: number): number | undefined => (time > now ? time : undefined);
  if (progress.state === 'soaking') return ahead(Date.parse(progress.steadyUntil)) ?? now + 10 * second;
  if (['restoring', 'unconfirmed', 'checking', 'inconclusive'].includes(progress.state)) return now + 10 * second;
  if (progress.state !== 'verifying' && progress.state !== 'delivering') return undefined;
  // The cache called for a verdict that the API server did not bear out, and may catch up without an event.
  const pause = target && 'isFresh' in target && target.isFresh ? second : 10 * second;
  const graceEnds = Date.parse(progress.failingSince ?? '') + failingGraceMs;
  return earliest(now + pause, ahead(graceEnds), ahead(deadlineOf(write, request)));
}

/** A failed read changes nothing until the time is up. A command has no later chance. */
export function withoutEvidence(write: Write, { request, now }: Facts, problem: StoredProblem): Write {
  const isTimeUp = request.deadline !== undefined || now >= deadlineOf(write, request);
  return isFailedRead(problem) && !isTimeUp ? write : { ...write, progress: { state: 'unconfirmed', problem } };
}

/** A pod that is added or evicted says nothing against the image, but a command must come to an end. */
function countsAsBrokenSoak({ progress }: Write, found: Obstructed, { deadline }: RolloutRequest): boolean {
  if (progress.state !== 'soaking') return false;
  return deadline !== undefined || found.obstacle.weight === 'failing' || found.hasRelapsed === true;
}

function withClocks(write: Write, found: Obstructed, { request, now }: Facts): Write {
  const { weight, problem, hasNoDeadline } = found.obstacle;
  const { progress, soakRestarts: earlier = 0 } = write;
  const state = write.landedAt ? 'verifying' : 'delivering';
  const isBreak = countsAsBrokenSoak(write, found, request);
  const goesOn = progress.state === state || (progress.state === 'soaking' && isBreak && earlier >= mostSoakRestarts);
  const clocks: { verifyingSince?: string; failingSince?: string } = goesOn ? progress : {};
  const isTimed = !hasNoDeadline && !(weight === 'slow' && problem.reason === 'NotSynced');
  const verifyingSince = isTimed ? (clocks.verifyingSince ?? isoTime(now)) : undefined;
  // Whoever deploys may yet restart the pods.
  const mayYetBeRestarted = request.observeOnly && (problem.reason === 'TagMoved' || problem.reason === 'MixedDigests');
  // The time ran out while nobody looked, so what is in the way now may have only just begun.
  const isOverdue = goesOn && !request.deadline && now > deadlineOf(write, request) + second;
  const hasGrace = weight === 'failing' ? !mayYetBeRestarted : isOverdue;
  const failingSince = hasGrace ? (clocks.failingSince ?? isoTime(now)) : undefined;
  const soakRestarts = isBreak ? earlier + 1 : write.soakRestarts;
  return { ...write, soakRestarts, progress: { state, problem, verifyingSince, failingSince } };
}

function hasFailed(write: Write, { weight }: Obstacle, { request, now }: Facts): boolean {
  const { progress } = write;
  if (weight === 'fatal') return true;
  if ((progress.state !== 'verifying' && progress.state !== 'delivering') || !progress.verifyingSince) return false;
  const isTimeUp = now >= deadlineOf(write, request);
  if (!progress.failingSince) return isTimeUp && !(weight === 'slow' && request.deadline);
  return now >= Date.parse(progress.failingSince) + failingGraceMs || (isTimeUp && weight === 'failing');
}

function judgeObstacle(state: RolloutState, before: Write, found: Obstructed, facts: ObservedFacts): Write {
  const { request, now, pods } = facts;
  const { obstacle, isOwnFault, culprit } = found;
  if (obstacle.weight === 'held') return { ...before, progress: { state: 'held', problem: obstacle.problem } };
  const explained = (pods instanceof Refusal || !before.landedAt ? undefined : pods?.explained) ?? obstacle.problem;
  const isLastLook = now >= (request.deadline ?? Number.POSITIVE_INFINITY);
  const shown = isLastLook ? { ...obstacle, problem: explained } : obstacle;
  const write = withClocks(before, { ...found, obstacle: shown }, facts);
  if (!hasFailed(write, obstacle, facts)) return write;
  const { soakRestarts = 0 } = write;
  const broken = soakRestarts > mostSoakRestarts ? `, and the soak was broken off ${soakRestarts} times` : '';
  const stuck = { ...explained, reason: 'RolloutStuck', cause: `The time is up${broken}. ${explained.cause}` };
  const problem = obstacle.weight === 'slow' ? stuck : explained;
  return failedWrite(state, write, { problem, isOwnFault, culprit }, facts);
}

/** A container that crashes in a loop is Ready between crashes, so it must outlast its last run. */
function recoveryMs({ running }: PodFacts): number {
  const runs = running.containers
    .flatMap(({ sightings }) => sightings.flatMap(({ pod }) => statusesOf(pod)))
    .flatMap(({ lastState }) => lastState?.terminated ?? [])
    .map(({ startedAt = '', finishedAt = '' }) => Date.parse(finishedAt) - Date.parse(startedAt))
    .filter((ms) => ms < 10 * minute);
  return runs.reduce((longest, ms) => Math.max(longest, ms + 10 * second), 0);
}

/** The soak is timed on our clock, as a node's may be wrong. */
function judgeSteadyPods(write: Write, steady: Steady, pods: PodFacts, facts: Facts): Write {
  const { request, now } = facts;
  const given = request.spec.verify?.soak;
  const usualMs = given === undefined ? steady.soakMs : parseDuration(given);
  const soakMs = Math.max(usualMs, write.hasFailed ? recoveryMs(pods) : 0);
  const soak = 'steadyPods' in write.progress ? write.progress : undefined;
  const steadySince = soak?.steadyPods === steady.pods ? soak.steadySince : isoTime(pods.seenAt);
  const until = Date.parse(steadySince) + soakMs;
  const isLongRunning = !write.writtenAt && steady.readySince + clockSlackMs + soakMs <= now;
  if (soakMs === 0 || now >= until || isLongRunning || steady.readySince === 0)
    return { ...write, progress: checkingOrVerified(write, { steadySince, steadyPods: steady.pods }, facts) };
  const cause = `Every pod is Ready, and must stay so for ${formatDuration(soakMs)}.`;
  // What broke it went unseen, so only a command counts it.
  const isRestart = request.deadline !== undefined && soak && soak.steadyPods !== steady.pods;
  const progress: WriteProgress = {
    state: 'soaking',
    problem: { reason: 'Soaking', cause, fix: 'Wait.' },
    verifyingSince: ('verifyingSince' in write.progress ? write.progress.verifyingSince : undefined) ?? isoTime(now),
    steadySince,
    steadyUntil: isoTime(until),
    steadyPods: steady.pods,
  };
  return { ...write, soakRestarts: isRestart ? (write.soakRestarts ?? 0) + 1 : write.soakRestarts, progress };
}

/** Nobody should be asked to promote pods that have only just started, and may be about to crash. */
function soakBeforePromotion(write: Write, found: Obstructed, pods: PodFacts, facts: Facts): Write | undefined {
  if (!found.awaitingPromotion || write.progress.state === 'held') return undefined;
  const judged = judgeSteadyPods(write, found.awaitingPromotion, pods, facts);
  return judged.progress.state === 'soaking' ? judged : undefined;
}

function judgePods(state: RolloutState, write: Write, pods: PodFacts | Refusal, facts: ObservedFacts): Write {
  if (pods instanceof Refusal) return withoutEvidence(write, facts, pods.problem);
  const { assessment } = pods;
  switch (assessment.state) {
    case 'obstructed':
      return soakBeforePromotion(write, assessment, pods, facts) ?? judgeObstacle(state, write, assessment, facts);
    case 'steady':
      return judgeSteadyPods(write, assessment, pods, facts);
    case 'unconfirmed':
      return { ...write, progress: assessment };
    case 'noPods':
      return { ...write, progress: { state: 'noPods', problem: whyRestored(write, facts.request) } };
  }
}

function withVerifiedImages(state: RolloutState, write: Write): RolloutState {
  const images = state.images.map((status) => {
    const version = versionFor(write, status.name);
    if (!version) return status;
    const isReplaced = status.lastVerified && !sameVersion(status.lastVerified, version);
    return { ...status, lastVerified: version, previous: isReplaced ? status.lastVerified : status.previous };
  });
  const irreversibleJob = isPastIrreversibleJob(state, write) ? undefined : state.irreversibleJob;
  return { ...state, write, images, irreversibleJob };
}

function record(state: RolloutState, write: Write, { target }: ObservedFacts): Action | undefined {
  const tag = write.progress.state;
  const isVerdict = tag !== state.write?.progress.state && (tag === 'noPods' || !isOpen(write));
  if (isVerdict && !target.isFresh) return lookAfresh;
  return changeTo(state, tag === 'verified' ? withVerifiedImages(state, write) : { ...state, write });
}

/** An earlier verdict does not come back by itself when what stood in front of it goes: the pods may have changed. */
export function judgedAgainIfUncovered(before: RolloutState, after: RolloutState, now: number): RolloutState {
  const { write } = after;
  // An image that is set aside stands in front of a success, and beside a rollback.
  const isCovered = (one: RolloutState): boolean => !!one.candidate || (one.setAside.length > 0 && !write?.restores);
  if (!isCovered(before) || isCovered(after)) return after;
  if (write?.progress.state === 'noPods') return { ...after, write: { ...write, progress: verifyingAgain } };
  if (write?.progress.state !== 'verified') return after;
  const again = { ...write, startedAt: isoTime(now), writtenAt: undefined, progress: verifyingAgain };
  return { ...withoutWrite(after, now), write: again };
}

/** Follows the write from Git to the target to the pods, and to its outcome. */
export const verifyWrite: Rule = (state, facts) => {
  const { request, target, delivery, pods, now } = facts;
  if (!state.write || (savedCandidate(state) && facts.wasMade !== false)) return undefined;
  if (!isOpen(state.write)) return followRetry(state, facts);
  const { writtenAt, landedAt, changes = [], commit, pullRequest } = state.write;
  const missing = landedAt && missingPlace(state.write, target.sources);
  if (missing) {
    const cause = `${titleOfTarget(request.spec.target)} no longer has ${missing}, so what was written there cannot be verified.`;
    const problem = { reason: 'ImageNotInTarget', cause, fix: 'Put it back, or take its image out of the spec.' };
    return record(state, { ...state.write, progress: { state: 'unconfirmed', problem } }, facts);
  }
  const targetHasIt = changes.every((change) => holds(target.sources, change));
  // A pull request may not be merged yet, and a push that got no answer left no commit to name.
  const isUntraced = !landedAt && (pullRequest || (writtenAt && !commit));
  const isOnItsWay = target.isWrittenIndirectly && (!targetHasIt || isUntraced);
  if (isOnItsWay && !delivery) return { kind: 'follow', write: state.write };
  const write = { ...state.write, commit: (isOnItsWay && delivery?.commit) || commit };
  const obstacle = isOnItsWay ? delivery?.obstacle : undefined;
  const reason = obstacle?.problem.reason;
  if (obstacle && isDrift(reason)) {
    if (isGuarded(write, facts)) return { kind: 'update', state: displace(state, write, obstacle.problem, now) };
    // After a resume, Git's other value may be replaced. What the target holds of ours is still to be judged.
    if (!targetHasIt) return { kind: 'update', state: keepingIntactImages(state, write, facts) };
  }
  const obstructed = (by: Obstacle): Write =>
    judgeObstacle(state, write, { state: 'obstructed', isOwnFault: false, obstacle: by }, facts);
  // A target that was given the image by hand loses it at the next sync, until the request is merged.
  if (!targetHasIt || reason === 'AwaitingMerge' || reason === 'PullRequestClosed')
    return record(state, obstructed(obstacle ?? target.lag ?? notSynced), facts);
  if (!landedAt) return { kind: 'update', state: { ...state, write: { ...write, landedAt: isoTime(now) } } };
  if (target.unobservable) {
    const unconfirmed = { state: 'unconfirmed', problem: target.unobservable } as const;
    return record(state, target.lag ? obstructed(target.lag) : { ...write, progress: unconfirmed }, facts);
  }
  if (!pods) return { kind: 'inspectPods', write };
  const judged = judgePods(state, write, pods, facts);
  // What the checks had shown stands while the pods cannot be read.
  if (pods instanceof Refusal || !needsChecks(write, judged, request)) return record(state, judged, facts);
  if (!facts.checks) return { kind: 'runChecks', write };
  return record(state, withCheckReports(state, judged, facts.checks, facts), facts);
};
