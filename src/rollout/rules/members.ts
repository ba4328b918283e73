import { fingerprint } from '../../base/json.ts';
import { Refusal, tried } from '../../base/problem.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import type { Source } from '../../ports/target.ts';
import { type Facts, lookAfresh, type Rule } from '../facts.ts';
import type { TrackedImage } from '../ports.ts';
import { type Candidate, isDisplaced, type RolloutState, savedCandidate, versionFor, type Write } from '../state.ts';
import { placesForRelease } from '../tag-lines.ts';
import { driftFrom, verifyingAgain } from './other-writers.ts';

/** What it means for a write that members join and leave its group. */

/** Whether a member has joined that the write does not cover. */
export function hasNewMember({ write }: RolloutState, { tracked }: Facts): boolean {
  // A member of another flavour is never covered, and is not new for that.
  const placesOf = (image: TrackedImage): Source[] => {
    const written = versionFor(write, image.spec.name)?.image;
    const places = written && tried(() => placesForRelease(image, written, { written: write?.changes }));
    return Array.isArray(places) ? places : image.sources;
  };
  const sources = tracked instanceof Refusal ? [] : (tracked?.images.flatMap(placesOf) ?? []);
  return sources.some(({ id, member }) => member !== undefined && !write?.changes?.some(({ source }) => source === id));
}

/** An image that no member has any more keeps its places, so that it is missed. */
function withoutPlaces<T extends Candidate | Write>(attempt: T, hasLeft: (change: Change) => boolean): T {
  const { changes: all = [] } = attempt;
  const staying = all.filter((change) => !hasLeft(change));
  const changes = all.filter((change) => !hasLeft(change) || staying.every(({ name }) => name !== change.name));
  return changes.length === all.length ? attempt : { ...attempt, id: fingerprint([attempt.id, changes]), changes };
}

/** A member that leaves a group keeps what it has. What was written to the others is judged and rolled back as before. */
export const letMembersLeave: Rule = (state, facts) => {
  const { request, target, written } = facts;
  if (!request.spec.target.selector || target.unobservable || written) return undefined;
  const hasLeft = ({ source }: Change): boolean =>
    !target.sources.some(({ member }) => source.startsWith(`${member}:`));
  const saved = savedCandidate(state);
  const kept = state.write && withoutPlaces(state.write, hasLeft);
  // Another writer's value has left with its member.
  const isUncontested = kept && isDisplaced(kept) && kept.changes?.some(hasLeft) && !driftFrom(state, kept, facts);
  const write = isUncontested ? { ...kept, progress: verifyingAgain } : kept;
  const candidate = saved ? withoutPlaces(saved, hasLeft) : state.candidate;
  if (write === state.write && candidate === state.candidate) return undefined;
  return target.isFresh ? { kind: 'update', state: { ...state, write, candidate } } : lookAfresh;
};
