import { second } from '../base/duration.ts';
import { fingerprint } from '../base/json.ts';
import { type Problem, type Reason, Refusal } from '../base/problem.ts';
import { uncached } from '../clients/kube/cluster.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type { Observation } from '../ports/target.ts';
import type { Findings } from './conditions.ts';
import { attemptFor, conclude, isBeingVerified, report } from './history.ts';
import type { Pass } from './ports.ts';
import { type Drift, findDrift, guardedChanges, isDrift } from './rules/other-writers.ts';
import { type Goal, rejectedProblem, restoringGoal, savedGoal, wantedGoal } from './rules/proposals.ts';
import { verify } from './rules/verify.ts';
import type { TrackedImage } from './sources.ts';
import { isPassingFault, prepare } from './steps/prepare.ts';
import { trackThroughStreams } from './steps/streams.ts';
import { admittedImages, forgetSetAside, reportSetAside, trackApart, withoutBlocked } from './steps/track.ts';
import { describeAttempt, write } from './steps/write.ts';

const nothingEarlier: Problem = {
  reason: 'NothingToUndo',
  cause: 'No earlier image is known to have run in every pod, so there is none to go back to.',
  fix: 'Roll out the wanted image by name.',
};

/** What may stand in the way of a rollback or an undo for a while, without ending it. */
const passingReasons: Reason[] = ['Suspended', 'RegistryUnreachable', 'RateLimited', 'TargetPaused'];

/** Changes with all that makes an earlier outcome void. Suspending or a new interval does not. */
function keyOf({ request: { spec, controls = {} }, observation }: Pass): string {
  return fingerprint([
    { ...spec, suspend: undefined, interval: undefined },
    controls.resume,
    controls.retry,
    observation.uid,
  ]);
}

/** Never fight: once another writer has changed what Landfall wrote, say so and write no more. */
async function hasDrifted(pass: Pass, key: string): Promise<boolean> {
  const { state, ports, request, observation, now } = pass;
  const driftIn = ({ sources }: Observation): Drift | undefined =>
    findDrift(guardedChanges(state, key, sources), sources, request);
  let drift = driftIn(observation);
  if (drift && state.reason !== drift.problem.reason)
    drift = driftIn(await ports.target.observe(uncached(ports.cluster)));
  if (drift) conclude(state, now, drift.phase, drift.problem);
  else if (isDrift(state.reason) && state.attempt?.key === key && (state.applied || state.attempt.writing))
    state.attempt.finishedAt = undefined;
  return drift !== undefined;
}

/** Takes a goal as far as it goes. Resolves with whether the target was changed just now. */
async function pursue(pass: Pass, goal: Goal): Promise<boolean> {
  const { state, request, now } = pass;
  const current = state.attempt;
  if (current?.id === goal.id && current.retryAt && now < Date.parse(current.retryAt)) {
    pass.wakeAt(Date.parse(current.retryAt));
    return false;
  }
  const prepared = await prepare(pass, goal);
  if ('plan' in prepared && !request.spec.dryRun) return write(pass, goal, prepared);
  if ('plan' in prepared) {
    Object.assign(describeAttempt(pass, goal, prepared), { stage: 'preflight', edits: prepared.plan.edits });
    report(state, 'Planned');
    return false;
  }
  const { phase, stage, problem } = prepared.hold;
  const rest = phase === 'Blocked' && problem ? await withoutBlocked(pass, goal, problem) : undefined;
  if (rest) return rest.id === current?.id && current.stage === 'verify' ? false : pursue(pass, rest);
  // What is under way keeps its place until the next write can really be made.
  if (
    current?.key === goal.key &&
    current.id !== goal.id &&
    (goal.urgent || (isBeingVerified(current) && state.phase === 'Progressing'))
  ) {
    if (problem && phase !== 'Progressing') noteHeld(pass, goal, problem);
    return false;
  }
  const attempt = describeAttempt(pass, goal, prepared);
  // A saved write that was not made, and now is refused, would keep every later image out.
  if (phase === 'Blocked' && prepared.isUnwritten) attempt.writing = undefined;
  // Blocked promises an unchanged target, which a write with no answer yet cannot.
  report(state, attempt.writing && phase === 'Blocked' ? 'Progressing' : phase, problem);
  if (!attempt.writing) attempt.stage = stage;
  return false;
}

function giveUpRollback({ state, now }: Pass, failure: StoredProblem, why: Problem = nothingEarlier): void {
  conclude(state, now, 'Failed', { ...failure, cause: `${failure.cause} It was not rolled back: ${why.cause}` });
}

function giveUpUndo({ state }: Pass, undo: string, why: Problem): void {
  state.handled = { ...state.handled, undo };
  const warning = { ...why, cause: `It was not undone: ${why.cause}` };
  if (state.attempt) state.attempt.warnings = [...(state.attempt.warnings ?? []).slice(-9), warning];
}

/** A rollback or an undo that can never be made must end, or it would keep every later image out. */
function noteHeld(pass: Pass, goal: Goal, why: Problem): void {
  const failure = pass.state.attempt?.failure;
  const mayPass = passingReasons.includes(why.reason);
  if (failure && mayPass) {
    report(pass.state, 'Failed', {
      ...failure,
      cause: `${failure.cause} It is not rolled back yet: ${why.cause}`,
      fix: why.fix,
    });
    pass.wakeAt(pass.now + 10 * second);
  } else if (failure) giveUpRollback(pass, failure, why);
  else if (goal.undo && !mayPass) giveUpUndo(pass, goal.undo, why);
  else pass.warn(why);
}

/** A goal that comes before the registry's: finishing a saved write, a rollback, or an undo. */
function pressingGoal(pass: Pass, key: string, tracked: TrackedImage[]): Goal | undefined {
  const { state, request } = pass;
  const { attempt } = state;
  const undo = request.controls?.undo;
  if (attempt?.key === key && attempt.writing) return savedGoal(attempt, tracked);
  if (attempt?.key === key && attempt.failure) {
    const goal = restoringGoal(pass, key, tracked, attempt.failure);
    if (!goal) giveUpRollback(pass, attempt.failure);
    return goal;
  }
  if (undo === undefined || undo === state.handled?.undo) return undefined;
  const undone = rejectedProblem(pass, 'The last rollout was undone on request, and its image is not written again.');
  const goal = restoringGoal(pass, key, tracked, undone);
  if (!goal) giveUpUndo(pass, undo, nothingEarlier);
  return goal && { ...goal, undo };
}

/** Refuses before there is a goal to name the attempt after. */
export function refuse(pass: Pick<Pass, 'state' | 'now'>, key: string, problem: Problem): void {
  attemptFor(pass.state, pass.now, { id: key, key });
  report(pass.state, 'Blocked', problem);
}

async function runStages(pass: Pass, findings: Findings): Promise<void> {
  const { state, request, ports } = pass;
  const key = keyOf(pass);
  const rival = await ports.rival?.();
  if (rival) {
    state.applied = undefined;
    return refuse(pass, key, rival);
  }
  if (request.controls?.retry !== state.handled?.retry) {
    for (const image of state.images ?? []) image.rejected = undefined;
    state.handled = { ...state.handled, retry: request.controls?.retry };
  }
  if (await hasDrifted(pass, key)) return;

  const { spec } = request;
  const tracked = spec.independent ? trackApart(pass, await admittedImages(pass)) : await trackThroughStreams(pass);
  state.images = tracked.map(({ spec }) => pass.imageStatus(spec.name));
  const isAttempted = (entry: TrackedImage): boolean =>
    state.attempt?.images?.some(({ name }) => name === entry.spec.name) ?? true;
  const pressing = pressingGoal(pass, key, spec.independent ? tracked.filter(isAttempted) : tracked);
  const goal = pressing ?? (await wantedGoal(pass, key, tracked));
  if (isPassingFault(goal)) throw goal;
  if (!pressing) findings.resolved = goal instanceof Refusal ? goal.problem : (goal.unresolved ?? true);

  const isWritten = (): boolean => state.attempt?.key === key && state.attempt.stage === 'verify';
  if (goal instanceof Refusal) {
    // A failed poll changes nothing of an attempt that got further.
    if (state.attempt?.key !== key || state.attempt.stage === 'resolve') return refuse(pass, key, goal.problem);
  } else if (goal.id !== state.attempt?.id || !isWritten()) {
    // What was observed is from before the write.
    if (await pursue(pass, goal)) return pass.wakeAt(pass.now);
  }
  if (isBeingVerified(state.attempt) && isWritten() && !state.attempt.failure) await verify(pass, state.attempt);
}

/** One pass through the pipeline, from whatever point the state is at. */
export async function advance(pass: Pass, findings: Findings): Promise<void> {
  forgetSetAside(pass);
  try {
    await runStages(pass, findings);
  } finally {
    reportSetAside(pass);
  }
}
