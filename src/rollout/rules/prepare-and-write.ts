import { ifAny, unique } from '../../base/collections.ts';
import { sameJson } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { endedJobs } from '../../model/diagnose/workload.ts';
import type { Plan } from '../../ports/writer.ts';
import type { Action, ObservedFacts, Prepared, Proposal, Rule } from '../facts.ts';
import { changeTo, isAwaited, isFailedRead } from '../facts.ts';
import { withoutCandidate } from '../history.ts';
import type { TrackedImage } from '../ports.ts';
import type { Candidate, Hold, RolloutState, SetAside, Write } from '../state.ts';
import { isDisplaced, isRollbackOrUndo, savedCandidate } from '../state.ts';
import { withValuesInPlace } from './accept.ts';
import { isCommittedByJobs, needsJobs, withBeforeReports } from './before.ts';
import { afterFailedRead, isRetryAhead, whileHeld, withCandidate, withUnresolved } from './candidate.ts';
import { withWayBack } from './earlier-versions.ts';
import { hasNewMember } from './members.ts';
import { displace, driftUnderSaved, isDrift, isGuarded, replacesOtherValue } from './other-writers.ts';
import { savedProposal, wantedProposal } from './proposals.ts';
import { withReplacedRepository } from './repository-moves.ts';
import { confirmBeforeHold, confirmFailure, giveUpIfFinal, rollbackOrUndo } from './rollback.ts';
import { isKnownUnmade } from './saved-write.ts';
import { withoutSharedBlame } from './shared-blame.ts';

const mostMoves = 50;

function whatItChanges(
  { neighbours }: Prepared,
  { edits, moves = [] }: Plan,
): Pick<Candidate, 'edits' | 'moves' | 'neighbours'> {
  return { edits, moves: ifAny(moves.slice(0, mostMoves)), neighbours };
}

/** Values that are found in place because the last write put them there still answer for what it moved along. */
function withNeighboursOf(write: Write | undefined, candidate: Candidate): Candidate {
  const isSame = candidate.changes?.every(({ to }) => write?.changes?.some((made) => made.to === to));
  return isSame && write?.neighbours ? { ...candidate, neighbours: write.neighbours } : candidate;
}

function saveAndWrite(state: RolloutState, prepared: Prepared, plan: Plan, facts: ObservedFacts): Action {
  const { target, now } = facts;
  const earlier = savedCandidate(state);
  const tries = earlier?.id === prepared.proposal.id ? earlier.progress.tries + 1 : 1;
  const saved = withCandidate(state, prepared, { state: 'saved', tries }, now);
  const candidate = {
    ...saved.candidate,
    ...whatItChanges(prepared, plan),
    changes: saved.candidate.changes?.map((change) => withReplacedRepository(change, plan, state, facts)),
    earlierJobs: ifAny(endedJobs(target.workloads)),
  };
  const replacing = isRollbackOrUndo(candidate) ? [] : prepared.moves;
  const images = state.images.map((before) => {
    const status = withWayBack(before, state, target, replacing);
    const isFound = status.previous !== before.previous || !(status.written || status.previous);
    const asInFiles = isFound && prepared.waysBack?.get(status.name);
    return asInFiles ? { ...status, previous: asInFiles } : status;
  });
  return { kind: 'saveAndWrite', state: { ...saved, candidate, images }, candidate, plan };
}

function withHold(state: RolloutState, prepared: Prepared, hold: Hold, now: number): RolloutState {
  const saved = state.candidate?.id === prepared.proposal.id ? savedCandidate(state) : undefined;
  const held = withCandidate(state, prepared, whileHeld(saved, hold, prepared.mayPass), now);
  return prepared.mayPass ? held : giveUpIfFinal(held, now);
}

function runJobsAndWrite(
  state: RolloutState,
  prepared: Prepared,
  plan: Plan,
  facts: ObservedFacts,
): RolloutState | Action {
  const { request, before, now } = facts;
  if (!needsJobs(state, prepared, facts)) return saveAndWrite(state, prepared, plan, facts);
  if (before?.askedFor !== prepared.proposal.id) {
    const { candidate } = withCandidate(state, prepared, state.candidate?.progress ?? { state: 'planned' }, now);
    return { kind: 'runBefore', candidate, plan };
  }
  const { reports, hold } = before.result;
  if (hold) return withBeforeReports(withHold(state, prepared, hold, now), reports, request);
  const isSame = state.candidate?.id === prepared.proposal.id;
  const taken = isSame ? state : withCandidate(state, prepared, { state: 'planned' }, now);
  return saveAndWrite(withBeforeReports(taken, reports, request), prepared, plan, facts);
}

/** The state that a prepared proposal leads to without a write, or else the action that leads to one. */
function afterPreparing(state: RolloutState, prepared: Prepared, facts: ObservedFacts): RolloutState | Action {
  const { request, target, delivery, now } = facts;
  const { write } = state;
  if (prepared.proposal.id === write?.id) return withoutCandidate(state, now);
  if (isRetryAhead(state, prepared.proposal.id, now)) return state;
  if ('hold' in prepared) {
    const held = withHold(state, prepared, prepared.hold, now);
    return confirmBeforeHold(state, held, facts) ?? held;
  }
  const { edits } = prepared.plan;
  const planned = withCandidate(state, prepared, { state: 'planned' }, now);
  if (request.spec.dryRun)
    return { ...planned, candidate: { ...planned.candidate, ...whatItChanges(prepared, prepared.plan) } };
  if (edits.length === 0) return withValuesInPlace(planned, withNeighboursOf(write, planned.candidate), facts);
  // Git may hold another writer's value that has not reached the target yet.
  if (write && target.isWrittenIndirectly && isGuarded(write, facts) && replacesOtherValue(write, edits)) {
    if (!delivery) return { kind: 'follow', write };
    const { problem } = delivery.obstacle;
    if (isDrift(problem.reason)) return displace(state, write, problem, now);
    if (delivery.isUnknown) return withHold(state, prepared, { state: 'refused', stage: 'preflight', problem }, now);
  }
  // An undo was asked for, and needs no failure.
  const confirmation = prepared.proposal.undo === undefined ? confirmFailure(state, facts) : undefined;
  return confirmation ?? runJobsAndWrite(state, prepared, prepared.plan, facts);
}

/** Takes a proposal as far as it goes. `setAside` is given where it says what is wanted of every image. */
function advance(
  state: RolloutState,
  facts: ObservedFacts,
  asked: Proposal,
  setAside?: SetAside[],
): Action | undefined {
  const { prepared, now } = facts;
  if (asked.id === state.write?.id)
    return changeTo(state, { ...withoutCandidate(state, now), setAside: setAside ?? state.setAside });
  if (isRetryAhead(state, asked.id, now)) return undefined;
  if (prepared?.askedFor !== asked.id) return { kind: 'prepare', proposal: asked };
  const allSetAside = setAside ? [...setAside, ...prepared.result.setAside] : state.setAside;
  const next = afterPreparing({ ...state, setAside: allSetAside }, prepared.result, facts);
  return 'kind' in next ? next : changeTo(state, next);
}

/** A failed poll changes nothing of an attempt that got further. An image that is gone ends its candidate. */
function withoutResolution(state: RolloutState, facts: ObservedFacts, problem: StoredProblem): RolloutState {
  const { request, target, now } = facts;
  const { write, candidate } = state;
  if (candidate?.key === target.key && isFailedRead(problem)) return afterFailedRead(state, problem);
  // A release that is half there, an upstream that refuses, and a member that lacks the images are news whatever runs.
  const isNews = isAwaited(problem) || (request.spec.from && !isFailedRead(problem)) || hasNewMember(state, facts);
  return write?.key === target.key && !candidate && !isNews ? state : withUnresolved(state, problem, target.key, now);
}

/** Each tracked image has an entry. Any other keeps its own for as long as the spec or the write names it. */
function withImageEntries(
  state: RolloutState,
  tracked: TrackedImage[],
  { request }: ObservedFacts,
): RolloutState | undefined {
  const named = [...request.spec.images, ...(state.write?.images ?? [])];
  const kept = state.images.filter((image) => named.some(({ name }) => name === image.name));
  const names = unique([...tracked.map(({ spec }) => spec), ...kept].map(({ name }) => name));
  const images = names.map((name) => state.images.find((image) => image.name === name) ?? { name });
  return sameJson(images, state.images) ? undefined : { ...state, images };
}

function advanceWanted(state: RolloutState, facts: ObservedFacts): Action | undefined {
  const { request, target, tracked, resolved, awaited, promotion, now } = facts;
  if (!tracked) return { kind: 'track' };
  if (tracked instanceof Refusal) {
    if (isFailedRead(tracked.problem)) return changeTo(state, withoutResolution(state, facts, tracked.problem));
    return changeTo(state, withUnresolved(state, tracked.problem, target.key, now));
  }
  const remembered = withImageEntries(state, tracked.images, facts);
  if (remembered) return { kind: 'update', state: remembered };
  if (tracked.images.some(({ spec }) => !resolved?.has(spec.name))) return { kind: 'resolve', images: tracked.images };
  const cleared = withoutSharedBlame(state, facts);
  if (cleared) return { kind: 'update', state: cleared };
  const wanted = wantedProposal(state, facts, tracked.images);
  if (wanted instanceof Refusal) return changeTo(state, withoutResolution(state, facts, wanted.problem));
  // A command has done what it could once it has written.
  const isDone = request.deadline !== undefined && state.write?.writtenAt !== undefined;
  // The lookup for its rollback may show that a tag has moved on. That is no reason for another write.
  const isFailedOrTakenBack = state.write?.progress.state === 'failed' || state.write?.restores !== undefined;
  if (isDone && isFailedOrTakenBack && !wanted.proposal.restores && wanted.proposal.id !== state.write?.id)
    return undefined;
  if (awaited && !isDone && wanted.proposal.id === state.write?.id)
    return changeTo(state, withUnresolved(state, awaited, target.key, now));
  return advance(state, facts, { ...wanted.proposal, promotion: wanted.proposal.restores ? undefined : promotion }, [
    ...tracked.setAside,
    ...wanted.setAside,
  ]);
}

/** A rollback comes first, then an undo, then a write that was saved or whose Jobs have begun, and then what the registries say. */
export const prepareAndWrite: Rule = (state, facts) => {
  const { request, target, now } = facts;
  const saved = savedCandidate(state);
  if ((facts.written && state.candidate) || isDisplaced(state.write)) return undefined;
  if (saved && (!isKnownUnmade(facts) || driftUnderSaved(state, saved, facts))) return undefined;
  const urgent = rollbackOrUndo(state, facts);
  if (urgent && 'kind' in urgent) return urgent;
  if (request.refusal && !urgent) return changeTo(state, withUnresolved(state, request.refusal, target.key, now));
  // A rollback or an undo that is no longer due is not sent again.
  if (saved && !urgent && isRollbackOrUndo(saved)) return changeTo(state, withoutCandidate(state, now));
  const begun = saved ?? (isCommittedByJobs(state.candidate, facts) ? state.candidate : undefined);
  const proposal = urgent ?? (begun && savedProposal(state, begun, facts));
  return proposal ? advance(state, facts, proposal) : advanceWanted(state, facts);
};
