import { second } from '../../base/duration.ts';
import { listed } from '../../base/text.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { type Action, changeTo, lookAfresh, type Rule } from '../facts.ts';
import { holds } from '../sources.ts';
import { isUnderVerification, type RolloutState, savedCandidate } from '../state.ts';
import { withAcceptedWrite } from './accept.ts';
import { whileHeld, withProgress } from './candidate.ts';
import { isMove } from './earlier-versions.ts';
import { isInScope, isUntouched } from './other-writers.ts';

/** The write before it cannot be judged meanwhile, and must not show as one that is on its way. */
function withoutVerdictYet(state: RolloutState, problem: StoredProblem): RolloutState {
  const { write } = state;
  if (!write || !isUnderVerification(write)) return state;
  return { ...state, write: { ...write, progress: { state: 'unconfirmed', problem } } };
}

/**
 * A group is patched member by member, so a crash can leave half a release. That half is put back first. The write is
 * then one that was not made, and goes through its preflight and its gates again like any other.
 */
export const putBackPartialWrite: Rule = (state, facts) => {
  const { request, target, putBack, now } = facts;
  const saved = savedCandidate(state);
  if (!saved || facts.written || !request.spec.target.selector || target.isWrittenIndirectly) return undefined;
  const moves = saved.changes?.filter(isMove) ?? [];
  const made = moves.filter((change) => holds(target.sources, change) && !isUntouched(change, target.sources));
  if (made.length === 0 || made.length === moves.length) return undefined;
  // Where another writer has had the rest, the write may have been whole. It waits for a person, as any that is replaced.
  const isCutShort = moves.some((change) => isUntouched(change, target.sources));
  if (!isCutShort && isInScope(saved, facts)) return undefined;
  if (!target.isFresh) return lookAfresh;
  const judgeWhatStays = (): Action => ({
    kind: 'update',
    state: withAcceptedWrite(state, saved, { immediate: true }, now),
  });
  if (!isCutShort) return judgeWhatStays();
  if (!putBack) return { kind: 'putBack', candidate: saved, changes: made };
  if (putBack === 'done') return { kind: 'wait', until: now };
  // What refuses it may never pass, so a resume or a change of images ends the wait.
  if (putBack.state === 'refused' && putBack.stage === 'write' && !isInScope(saved, facts)) return judgeWhatStays();
  const places = listed(made.map(({ source }) => source));
  const cause = `Only ${places} took the write, and cannot be put back yet. ${putBack.problem.cause}`;
  const problem = { ...putBack.problem, cause };
  const held = withProgress(withoutVerdictYet(state, problem), whileHeld(saved, { ...putBack, problem }, true));
  return changeTo(state, held) ?? { kind: 'wait', until: now + 10 * second };
};
