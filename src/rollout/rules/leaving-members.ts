import { fingerprint } from '../../base/json.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import { lookAfresh, type Rule } from '../facts.ts';
import type { Candidate, Write } from '../state.ts';
import { savedCandidate } from '../state.ts';

/** An image that no member has any more keeps its places, so that it is missed. */
function withoutPlaces<T extends Candidate | Write>(attempt: T, hasLeft: (change: Change) => boolean): T {
  const { changes: all = [] } = attempt;
  const staying = all.filter((change) => !hasLeft(change));
  const changes = all.filter((change) => !hasLeft(change) || staying.every(({ name }) => name !== change.name));
  return changes.length === all.length ? attempt : { ...attempt, id: fingerprint([attempt.id, changes]), changes };
}

/** A member that leaves a group keeps what it has. What was written to the others is judged and rolled back as before. */
export const letMembersLeave: Rule = (state, { request, target, written }) => {
  if (!request.spec.target.selector || target.unobservable || written) return undefined;
  const hasLeft = ({ source }: Change): boolean =>
    !target.sources.some(({ member }) => source.startsWith(`${member}:`));
  const saved = savedCandidate(state);
  const write = state.write && withoutPlaces(state.write, hasLeft);
  const candidate = saved ? withoutPlaces(saved, hasLeft) : state.candidate;
  if (write === state.write && candidate === state.candidate) return undefined;
  return target.isFresh ? { kind: 'update', state: { ...state, write, candidate } } : lookAfresh;
};
