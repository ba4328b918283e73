import { earliest, second } from '../base/duration.ts';
import { Refusal } from '../base/problem.ts';
import { type Action, changeTo, type Facts, lookAfresh, type ObservedFacts, type Rule } from './facts.ts';
import { intervalOf } from './interval.ts';
import { withoutTarget, withUnresolved } from './rules/candidate.ts';
import { letMembersLeave } from './rules/members.ts';
import { driftFrom, followChangeOfScope, keepingIntactImages, keepOtherWritersValue } from './rules/other-writers.ts';
import { putBackPartialWrite } from './rules/partial-write.ts';
import { prepareAndWrite } from './rules/prepare-and-write.ts';
import { nextRenewalAt, withProofs } from './rules/proofs.ts';
import { recordWrite, settleSavedWrite } from './rules/saved-write.ts';
import { judgedAgainIfUncovered, nextLookAt, verifyWrite } from './rules/verify.ts';
import { isDisplaced, isOpen, type RolloutState } from './state.ts';

/** The other rollout writes the target from now on, so its values are no drift when this one takes over again. */
const yieldToConflictingRollout: Rule = (state, facts) => {
  const { request, target, now } = facts;
  const { conflictingRollout: problem } = request;
  const { write } = state;
  if (!problem) return undefined;
  if (write && !isDisplaced(write) && driftFrom(state, write, facts))
    return target.isFresh ? changeTo(state, keepingIntactImages(state, write, facts)) : lookAfresh;
  const isUnproved = write && isOpen(write) && write.progress.state !== 'noPods';
  const kept = isUnproved ? { ...write, progress: { state: 'unconfirmed', problem } as const } : write;
  const yielded = withUnresolved({ ...state, write: kept }, problem, target.key, now);
  return changeTo(state, yielded) ?? { kind: 'wait', until: undefined };
};

const forgetRejectedOnRetry: Rule = (state, { request }) => {
  const retry = request.controls?.retry;
  if (retry === state.handled?.retry) return undefined;
  const images = state.images.map((image) => ({ ...image, rejected: undefined, rejectedMoves: undefined }));
  return { kind: 'update', state: { ...state, images, handled: { ...state.handled, retry } } };
};

/** The `Running` condition is about now, whatever the outcome was. */
const reportPods: Rule = ({ write }, { target, pods }) =>
  write?.landedAt && !pods && !target.unobservable ? { kind: 'inspectPods', write } : undefined;

/** In order of precedence. The write is judged before the candidate moves, and whatever holds the candidate. */
const rules: Rule[] = [
  yieldToConflictingRollout,
  forgetRejectedOnRetry,
  recordWrite,
  letMembersLeave,
  putBackPartialWrite,
  followChangeOfScope,
  keepOtherWritersValue,
  settleSavedWrite,
  verifyWrite,
  prepareAndWrite,
  reportPods,
];

function firstAction(state: RolloutState, facts: ObservedFacts): Action | undefined {
  for (const rule of rules) {
    const action = rule(state, facts);
    if (action?.kind === 'update')
      return { kind: 'update', state: judgedAgainIfUncovered(state, action.state, facts.now) };
    if (action) return action;
  }
  return undefined;
}

function wakeTime({ write, candidate, setAside, proofs }: RolloutState, facts: Facts): number | undefined {
  const progress = candidate?.progress;
  const retryAt = progress && 'retryAt' in progress && progress.retryAt ? Date.parse(progress.retryAt) : 0;
  // Secrets and rights are not watched, so a rollout that waits for one must look again.
  const isRefused =
    setAside.length > 0 ||
    facts.target instanceof Refusal ||
    facts.wasMade instanceof Refusal ||
    progress?.state === 'refused' ||
    progress?.state === 'unresolved';
  return earliest(
    write && nextLookAt(write, facts),
    nextRenewalAt(proofs, facts.now),
    retryAt > facts.now ? retryAt : undefined,
    isRefused ? facts.now + Math.min(10 * second, intervalOf(facts.request)) : undefined,
  );
}

/** Decides each change of state. It is asked again after each action, until it says to wait. */
export function nextMove(state: RolloutState, facts: Facts): Action {
  const { target } = facts;
  if (!target) return { kind: 'observe', fresh: false };
  const proofs = withProofs(state, facts);
  if (proofs !== state.proofs) return { kind: 'update', state: { ...state, proofs } };
  const action =
    target instanceof Refusal
      ? changeTo(state, withoutTarget(state, facts, target.problem))
      : firstAction(state, { ...facts, target });
  return action ?? { kind: 'wait', until: wakeTime(state, facts) };
}
