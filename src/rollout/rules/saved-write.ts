import { isoTime, minute, second } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import type { EditSummary } from '../../model/api/rollout-status.ts';
import { changeTo, isFailedRead, lookAfresh, type ObservedFacts, type Rule, type WriteResult } from '../facts.ts';
import { withoutCandidate } from '../history.ts';
import { isDisplaced, problemOfAttempt, type RolloutState, type SavedCandidate, savedCandidate } from '../state.ts';
import { withAcceptedWrite } from './accept.ts';
import { isRetryAhead, whileHeld, withProgress } from './candidate.ts';
import { driftUnderSaved, hasArrived, isInScope } from './other-writers.ts';
import { savedProposal } from './proposals.ts';
import { confirmBeforeHold, giveUpIfFinal } from './rollback.ts';

function afterWrite(state: RolloutState, saved: SavedCandidate, result: WriteResult): RolloutState {
  const { tries } = saved.progress;
  if (result.outcome === 'accepted') return withAcceptedWrite(state, saved, result.receipt, result.at);
  // An earlier try may still arrive.
  if (result.outcome === 'withheld')
    return withProgress(state, tries > 1 ? whileHeld(saved, result.hold) : result.hold);
  const { outcome, problem, notBefore, at } = result;
  const pause = outcome === 'refused' ? minute : Math.min(minute, 5 * second * tries);
  const retryAt = isoTime(Math.max(notBefore, at + pause));
  if (outcome === 'unanswered') return withProgress(state, { state: 'unanswered', tries, problem, retryAt });
  return giveUpIfFinal(withProgress(state, { state: 'refused', stage: 'write', problem, retryAt }), at);
}

/** Takes in the answer to this pass's write. What was observed is from before it, so an accepted one ends the pass. */
export const recordWrite: Rule = (state, { written, now }) => {
  const saved = savedCandidate(state);
  if (written && saved?.progress.state === 'saved') return changeTo(state, afterWrite(state, saved, written));
  return written?.outcome === 'accepted' ? { kind: 'wait', until: now } : undefined;
};

/** Whether the saved write is known not to have been made. Until it is, nothing else is judged or written. */
export function isKnownUnmade({ wasMade }: ObservedFacts): boolean {
  if (!(wasMade instanceof Refusal)) return wasMade === false;
  return wasMade.retryAt === undefined && !isFailedRead(wasMade.problem);
}

/** Git has all of its edits. Any that are left are for an image that it did not move, and another writer did. */
function isCommitted({ edits = [] }: SavedCandidate, { editsLeft = [] }: ObservedFacts): boolean {
  const isLeft = ({ where, to }: EditSummary): boolean =>
    editsLeft.some((left) => left.where === where || left.to === to);
  return edits.length > 0 && !edits.some(isLeft);
}

/** One of its places is gone. Where the others have taken it, they run an image that is still to be judged. */
function afterLostPlace(state: RolloutState, saved: SavedCandidate, { target, now }: ObservedFacts): RolloutState {
  const changes = saved.changes?.filter(({ source }) => target.sources.some(({ id }) => id === source));
  return hasArrived({ ...saved, changes }, target.sources)
    ? withAcceptedWrite(state, saved, { immediate: true }, now)
    : withoutCandidate(state, now);
}

/** After a crash or a lost answer, finds out whether the write was made. */
export const settleSavedWrite: Rule = (state, facts) => {
  const { target, wasMade, now } = facts;
  const saved = savedCandidate(state);
  if (!saved || facts.written || isRetryAhead(state, saved.id, now)) return undefined;
  if (!target.isFresh) return lookAfresh;
  const proposal = savedProposal(state, saved, facts);
  if (!proposal) return changeTo(state, afterLostPlace(state, saved, facts));
  if (!target.isWrittenIndirectly && hasArrived(saved, target.sources))
    return changeTo(state, withAcceptedWrite(state, saved, { immediate: true }, now));
  if (wasMade === undefined) return { kind: 'checkSaved', proposal };
  if (wasMade && !(wasMade instanceof Refusal)) return changeTo(state, withAcceptedWrite(state, saved, wasMade, now));
  if (target.isWrittenIndirectly && !wasMade && isCommitted(saved, facts))
    return changeTo(state, withAcceptedWrite(state, saved, { immediate: false }, now));
  const { tries } = saved.progress;
  if (wasMade && !isKnownUnmade(facts))
    return changeTo(state, withProgress(state, { state: 'unanswered', tries, problem: wasMade.problem }));
  if (!isInScope(saved, facts)) return changeTo(state, withoutCandidate(state, now));
  const displaced = state.write && isDisplaced(state.write) ? problemOfAttempt(state.write) : undefined;
  const drift = driftUnderSaved(state, saved, facts) ?? displaced;
  if (!drift) return undefined;
  const held = withProgress(state, whileHeld(saved, { state: 'gated', problem: drift }));
  return confirmBeforeHold(state, held, facts) ?? changeTo(state, held);
};
