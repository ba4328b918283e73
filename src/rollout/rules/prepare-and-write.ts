import { isoTime, minute, second } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { endedJobs } from '../../model/diagnose/workload.ts';
import type { Plan } from '../../ports/writer.ts';
import {
  type Action,
  changeTo,
  isFailedRead,
  lookAfresh,
  type ObservedFacts,
  type Prepared,
  type Proposal,
  type Rule,
} from '../facts.ts';
import { withoutCandidate } from '../history.ts';
import {
  type Candidate,
  type CandidateProgress,
  type Hold,
  isSaved,
  type RolloutState,
  type SetAside,
} from '../state.ts';
import { withAcceptedWrite, withValuesInPlace } from './accept.ts';
import { afterFailedRead, withCandidate, withUnresolved } from './candidate.ts';
import { runningVersion } from './earlier-versions.ts';
import { displace, driftUnderSaved, isDrift, isInScope, replacesOtherValue } from './other-writers.ts';
import { savedProposal, wantedProposal } from './proposals.ts';
import { confirmFailure, giveUpIfFinal, rollbackOrUndo } from './rollback.ts';

function triesOf(candidate: Candidate | undefined): number {
  return candidate && 'tries' in candidate.progress ? candidate.progress.tries : 0;
}

function isRetryAhead({ candidate }: RolloutState, id: string | undefined, now: number): boolean {
  const progress = candidate?.id === id ? candidate?.progress : undefined;
  return progress !== undefined && 'retryAt' in progress && Date.parse(progress.retryAt ?? '') > now;
}

function withProgress(state: RolloutState, candidate: Candidate, progress: CandidateProgress): RolloutState {
  return { ...state, candidate: { ...candidate, progress } };
}

/** A write with no answer stays saved while it is held, as it may yet arrive. A refusal would keep later images out. */
function holdOf(state: RolloutState, id: string, hold: Hold): CandidateProgress {
  const { candidate } = state;
  if (candidate?.id !== id || !isSaved(candidate) || (hold.state === 'refused' && !isFailedRead(hold.problem)))
    return hold;
  return {
    state: hold.state === 'gated' ? 'savedAndGated' : 'saved',
    tries: triesOf(candidate),
    problem: hold.problem,
  };
}

/** Takes in the answer to this pass's write. What was observed is from before it, so an accepted one ends the pass. */
export const recordWrite: Rule = (state, { written, now }) => {
  const { candidate } = state;
  const isAwaited = candidate?.progress.state === 'saved' && !candidate.progress.problem;
  if (!written || !candidate || !isAwaited)
    return written?.outcome === 'accepted' ? { kind: 'wait', until: now } : undefined;
  const tries = triesOf(candidate);
  const update = (next: RolloutState): Action => ({ kind: 'update', state: next });
  if (written.outcome === 'accepted') return update(withAcceptedWrite(state, candidate, written.receipt, written.at));
  if (written.outcome === 'withheld')
    return update(withProgress(state, candidate, tries > 1 ? holdOf(state, candidate.id, written.hold) : written.hold));
  const { outcome, problem, notBefore, at } = written;
  const pause = outcome === 'refused' ? minute : Math.min(minute, 5 * second * tries);
  const retryAt = isoTime(Math.max(notBefore, at + pause));
  if (outcome === 'unanswered')
    return update(withProgress(state, candidate, { state: 'saved', tries, problem, retryAt }));
  return update(
    giveUpIfFinal(withProgress(state, candidate, { state: 'refused', stage: 'write', problem, retryAt }), now),
  );
};

/** After a crash or a lost answer, finds out whether the write was made before anything else is judged. */
export const settleSavedWrite: Rule = (state, facts) => {
  const { candidate } = state;
  const { target, wasMade, now } = facts;
  if (!candidate || !isSaved(candidate) || facts.written || isRetryAhead(state, candidate.id, now)) return undefined;
  if (!target.isFresh) return lookAfresh;
  const proposal = savedProposal(candidate, facts);
  if (!proposal) return { kind: 'update', state: withoutCandidate(state, now) };
  if (wasMade === undefined) return { kind: 'checkSaved', proposal };
  if (wasMade === true)
    return { kind: 'update', state: withAcceptedWrite(state, candidate, { immediate: false }, now) };
  if (wasMade instanceof Refusal && isFailedRead(wasMade.problem))
    return changeTo(
      state,
      withProgress(state, candidate, { state: 'saved', tries: triesOf(candidate), problem: wasMade.problem }),
    );
  if (!isInScope(candidate, facts)) return { kind: 'update', state: withoutCandidate(state, now) };
  const drift = driftUnderSaved(state, candidate, facts);
  return (
    drift &&
    changeTo(state, withProgress(state, candidate, holdOf(state, candidate.id, { state: 'gated', problem: drift })))
  );
};

/** Saves what the pods run before the first write, as something to go back to. */
function saveAndWrite(state: RolloutState, prepared: Prepared, plan: Plan, { target, now }: ObservedFacts): Action {
  const tries = state.candidate?.id === prepared.proposal.id ? triesOf(state.candidate) + 1 : 1;
  const saved = withCandidate(state, prepared, { state: 'saved', tries }, now);
  const earlierJobs = endedJobs(target.workloads);
  const candidate = {
    ...saved.candidate,
    edits: plan.edits,
    earlierJobs: earlierJobs.length > 0 ? earlierJobs : undefined,
  };
  const images = state.images.map((status) => {
    const moves = prepared.moves.filter(({ spec }) => spec.name === status.name);
    return status.written || status.previous ? status : { ...status, previous: runningVersion(target, moves) };
  });
  return { kind: 'saveAndWrite', state: { ...saved, candidate, images }, candidate, plan };
}

/** Takes a proposal as far as it goes. `setAside` is given where it says what is wanted of every image. */
function advance(
  before: RolloutState,
  facts: ObservedFacts,
  asked: Proposal,
  setAside?: SetAside[],
): Action | undefined {
  const { request, target, delivery, now } = facts;
  const { write } = before;
  if (asked.id === write?.id)
    return changeTo(before, { ...withoutCandidate(before, now), setAside: setAside ?? before.setAside });
  if (isRetryAhead(before, asked.id, now)) return undefined;
  if (facts.prepared?.askedFor !== asked.id) return { kind: 'prepare', proposal: asked };
  const prepared = facts.prepared.result;
  const { id } = prepared.proposal;
  const state = setAside ? { ...before, setAside: [...setAside, ...prepared.setAside] } : before;
  const hold = (progress: CandidateProgress): RolloutState =>
    giveUpIfFinal(withCandidate(state, prepared, progress, now), now);
  if (id === write?.id) return changeTo(before, withoutCandidate(state, now));
  if (isRetryAhead(state, id, now)) return changeTo(before, state);
  if ('hold' in prepared) return changeTo(before, hold(holdOf(state, id, prepared.hold)));
  const { plan } = prepared;
  const planned = withCandidate(state, prepared, { state: 'planned' }, now);
  if (request.spec.dryRun)
    return changeTo(before, { ...planned, candidate: { ...planned.candidate, edits: plan.edits } });
  if (plan.edits.length === 0) return { kind: 'update', state: withValuesInPlace(planned, planned.candidate, facts) };
  // Git may hold another writer's value that has not reached the target yet.
  if (write && target.isWrittenIndirectly && isInScope(write, facts) && replacesOtherValue(write, plan.edits)) {
    if (!delivery) return { kind: 'follow', write };
    const { problem } = delivery.obstacle;
    if (isDrift(problem.reason)) return changeTo(before, displace(state, write, problem, now));
    if (delivery.isUnknown)
      return changeTo(before, hold(holdOf(state, id, { state: 'refused', stage: 'preflight', problem })));
  }
  return confirmFailure(state, facts) ?? saveAndWrite(state, prepared, plan, facts);
}

/** A failed poll changes nothing of an attempt that got further. An image that is gone ends its candidate. */
function withoutResolution(state: RolloutState, { target, now }: ObservedFacts, problem: StoredProblem): RolloutState {
  const { write, candidate } = state;
  if (candidate?.key === target.key && isFailedRead(problem)) return afterFailedRead(state, problem);
  return write?.key === target.key && !candidate ? state : withUnresolved(state, problem, target.key, now);
}

function advanceWanted(state: RolloutState, facts: ObservedFacts): Action | undefined {
  const { target, tracked, resolved, now } = facts;
  if (!tracked) return { kind: 'track' };
  if (tracked instanceof Refusal) {
    const { problem } = tracked;
    return changeTo(
      state,
      isFailedRead(problem)
        ? withoutResolution(state, facts, problem)
        : withUnresolved(state, problem, target.key, now),
    );
  }
  if (tracked.images.some(({ spec }) => !resolved?.has(spec.name))) return { kind: 'resolve', images: tracked.images };
  const wanted = wantedProposal(state, facts, tracked.images);
  if (wanted instanceof Refusal) return changeTo(state, withoutResolution(state, facts, wanted.problem));
  return advance(state, facts, wanted.proposal, [...tracked.setAside, ...wanted.setAside]);
}

/** A rollback comes first, then an undo, then a write that was saved and not made, and then what the registries say. */
export const prepareAndWrite: Rule = (state, facts) => {
  const { write, candidate } = state;
  const { request, target, now } = facts;
  if (facts.written || write?.progress.state === 'displaced') return undefined;
  const saved = isSaved(candidate) ? candidate : undefined;
  const isUnsettled =
    facts.wasMade === undefined || (facts.wasMade instanceof Refusal && isFailedRead(facts.wasMade.problem));
  if (saved && (isUnsettled || driftUnderSaved(state, saved, facts))) return undefined;
  if (request.refusal) return changeTo(state, withUnresolved(state, request.refusal, target.key, now));
  const urgent = rollbackOrUndo(state, facts);
  if (urgent && 'kind' in urgent) return urgent;
  const proposal = urgent ?? (saved && savedProposal(saved, facts));
  return proposal ? advance(state, facts, proposal) : advanceWanted(state, facts);
};
