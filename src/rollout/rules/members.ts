import { unique } from '../../base/collections.ts';
import { fingerprint } from '../../base/json.ts';
import { type Problem, Refusal, tried } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { Change, ImageVersion } from '../../model/api/rollout-status.ts';
import type { Move, Source } from '../../ports/target.ts';
import { type Facts, lookAfresh, type Rule } from '../facts.ts';
import type { TrackedImage } from '../ports.ts';
import { type Candidate, isDisplaced, type RolloutState, savedCandidate, versionFor, type Write } from '../state.ts';
import { placesForRelease } from '../tag-lines.ts';
import { isMove } from './earlier-versions.ts';
import { driftFrom, verifyingAgain } from './other-writers.ts';

/** What it means for a write that a group's members differ, join and leave. */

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

/** A single workload that fails with no way back loses no more than it had. One member would keep the whole group from it. */
export function noWayBackWarning(
  { target, verify }: RolloutSpec,
  { images }: RolloutState,
  moves: readonly Move[],
  waysBack: ReadonlyMap<string, ImageVersion>,
): Problem[] {
  if (!target.selector || verify?.onFailure !== 'RollBack') return [];
  const hasWayBack = (name: string): boolean =>
    waysBack.has(name) || images.some((image) => image.name === name && (image.written || image.previous));
  const lacking = unique(moves.filter(isMove).map(({ spec }) => spec.name)).filter((name) => !hasWayBack(name));
  if (lacking.length === 0) return [];
  const cause = `The members do not all run one version of ${listed(lacking)}, Ready, so this write could not be rolled back.`;
  return [{ reason: 'NothingToUndo', cause, fix: 'To have a way back, first bring them to one version that works.' }];
}
