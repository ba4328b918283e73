import { isoTime } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { Change, EditSummary } from '../../model/api/rollout-status.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { carries } from '../../model/diagnose/rollout.ts';
import { sameImage, shortDigests, splitReference } from '../../model/image/reference.ts';
import type { Source } from '../../ports/target.ts';
import { tryAgain } from '../controls/command.ts';
import { type Action, changeTo, lookAfresh, type ObservedFacts, type Rule } from '../facts.ts';
import { withoutCandidate, withoutWrite } from '../history.ts';
import type { RolloutRequest } from '../ports.ts';
import { holds, missingPlace } from '../sources.ts';
import type { Candidate, RolloutState, Write, WriteProgress } from '../state.ts';
import { isDisplaced, isOpen, savedCandidate } from '../state.ts';
import { isMove } from './earlier-versions.ts';

export const rollingOut: StoredProblem = { reason: 'RollingOut', cause: 'The pods are to be checked.', fix: 'Wait.' };

export const verifyingAgain = { state: 'verifying', problem: rollingOut } as const;

export function isDrift(reason: string | undefined): boolean {
  return reason === 'WriteReverted' || reason === 'Overridden';
}

/** Whether the same images are wanted in the same places as when it began, with no resume since. */
export function isInScope({ scope, key }: Candidate | Write, { target, request }: ObservedFacts): boolean {
  return request.refusal !== undefined || (scope ? scope === target.scope : key === target.key);
}

/** No resume or change of images has let another writer's value be replaced. */
export function isGuarded(write: Write, facts: ObservedFacts): boolean {
  return isInScope(write, facts) || write.guardedScope === facts.target.scope;
}

function overridden(what: string, request: RolloutRequest): Problem {
  const fix = `When it may be replaced: ${tryAgain(request)}`;
  return { reason: 'Overridden', cause: `${what} Landfall leaves it alone.`, fix };
}

/** Another writer's value in a place that held ours. A place that is gone is no drift, and nor is an `expected` value. */
export function findDrift(
  changes: readonly Change[],
  sources: readonly Source[],
  request: RolloutRequest,
  expected: readonly Pick<Change, 'source' | 'to'>[] = [],
): Problem | undefined {
  for (const change of changes) {
    const source = sources.find(({ id }) => id === change.source);
    if (!source || source.guessed) continue;
    if ([change, ...expected].some((ours) => ours.source === source.id && carries(source.image, ours))) continue;
    const who = source.writtenBy ?? 'Another writer';
    const place = `${source.id} of ${titleOfTarget(request.spec.target)}`;
    const [theirs, ours] = [shortDigests(source.image), shortDigests(change.to)];
    if (request.controls?.observeOnly) {
      const fix = 'This rollout only verifies. Have the deployer apply Git again, or change the image there.';
      return { reason: 'Overridden', cause: `${who} set ${place} to ${theirs}, in place of ${ours}.`, fix };
    }
    if (!sameImage(source.image, change.from))
      return overridden(`${who} set ${place} to ${theirs}, in place of ${ours}.`, request);
    const cause = `${who} put ${place} back to ${theirs} after Landfall wrote ${ours}.`;
    const fix = `Stop that writer, or write to its source. Then: ${tryAgain(request)}`;
    return { reason: 'WriteReverted', cause, fix };
  }
  return undefined;
}

export function displacedBy(problem: StoredProblem, finishedAt: string): WriteProgress {
  return { state: problem.reason === 'WriteReverted' ? 'reverted' : 'overridden', finishedAt, problem };
}

/** Never fight: say who did it, and write no more. */
export function displace(state: RolloutState, write: Write, problem: StoredProblem, now: number): RolloutState {
  const since = isDisplaced(write) && 'finishedAt' in write.progress ? write.progress.finishedAt : isoTime(now);
  const rest = savedCandidate(state) ? state : withoutCandidate(state, now);
  return { ...rest, write: { ...write, progress: displacedBy(problem, since) } };
}

/** Ends the write. The images that the target still holds are guarded, judged and rolled back as before. */
export function keepingIntactImages(state: RolloutState, write: Write, { target, now }: ObservedFacts): RolloutState {
  const lost = write.changes?.filter((change) => !holds(target.sources, change)).map(({ name }) => name) ?? [];
  const changes = write.changes?.filter(({ name }) => !lost.includes(name)) ?? [];
  const ended = withoutWrite(state, now);
  if (changes.length === 0 || lost.length === 0) return ended;
  const images = write.images?.filter(({ name }) => !lost.includes(name));
  // What made it fail may have left with the other images.
  const progress = isOpen(write) || write.progress.state === 'verified' ? write.progress : verifyingAgain;
  const leaving = write.changes?.filter(({ name }) => lost.includes(name)) ?? [];
  const replacedChanges = [...(write.replacedChanges ?? []), ...leaving];
  const id = fingerprint([write.id, changes]);
  return { ...ended, write: { ...write, id, changes, replacedChanges, images, checks: undefined, progress } };
}

/** A saved write is made whole or not at all. Where all of it is there, it is no other writer's. */
export function driftFrom(state: RolloutState, write: Write, { target, request }: ObservedFacts): Problem | undefined {
  const saved = savedCandidate(state);
  if (!write.landedAt || (saved && hasArrived(saved, target.sources))) return undefined;
  return findDrift(write.changes ?? [], target.sources, request);
}

export function isUntouched({ source, from }: Change, sources: readonly Source[]): boolean {
  return sources.some(({ id, image }) => id === source && image === from);
}

export function hasArrived({ changes = [] }: Candidate, sources: readonly Source[]): boolean {
  // The old value may have the same digest. If admission gave it back, to write again does no harm.
  const moves = changes.filter(isMove);
  return moves.length > 0 && moves.every((change) => holds(sources, change) && !isUntouched(change, sources));
}

/** A resume or a change of images may replace what stands there at the time, and not a value that comes later. */
export const followChangeOfScope: Rule = (state, facts) => {
  const { write } = state;
  const { target, delivery } = facts;
  if (!write || write.guardedScope === target.scope) return undefined;
  if (isInScope(write, facts))
    return write.scope || facts.request.refusal
      ? undefined
      : changeTo(state, { ...state, write: { ...write, scope: target.scope } });
  if (driftFrom(state, write, facts) || missingPlace(write, target.sources))
    return target.isFresh ? changeTo(state, keepingIntactImages(state, write, facts)) : lookAfresh;
  // Whoever writes for an observer has yet to bring the new images.
  if (facts.request.observeOnly) return undefined;
  if (target.isWrittenIndirectly && !delivery) return { kind: 'follow', write };
  if (isDrift(delivery?.obstacle.problem.reason)) return undefined;
  return changeTo(state, { ...state, write: { ...write, guardedScope: target.scope } });
};

/** Once the other value has gone, from the target and from Git, the pods are judged anew. */
function reinstate(state: RolloutState, write: Write, facts: ObservedFacts): Action | undefined {
  const { target, delivery, now } = facts;
  if (missingPlace(write, target.sources) || target.sources.some(({ guessed }) => guessed)) return undefined;
  if (target.isWrittenIndirectly && isGuarded(write, facts)) {
    if (!delivery) return { kind: 'follow', write };
    const { problem } = delivery.obstacle;
    if (isDrift(problem.reason)) return changeTo(state, displace(state, write, problem, now));
    if (delivery.isUnknown) return undefined;
  }
  return target.isFresh ? changeTo(state, { ...state, write: { ...write, progress: verifyingAgain } }) : lookAfresh;
}

export const keepOtherWritersValue: Rule = (state, facts) => {
  const { write } = state;
  if (!write) return undefined;
  const drift = driftFrom(state, write, facts);
  if (!drift) return isDisplaced(write) ? reinstate(state, write, facts) : undefined;
  const action = changeTo(state, displace(state, write, drift, facts.now));
  return action && !facts.target.isFresh ? lookAfresh : action;
};

/** A commit that got no answer may have been made, and then replaced by one that has not reached the target yet. */
function driftInGit({ write }: RolloutState, saved: Candidate, facts: ObservedFacts): Problem | undefined {
  const { request, target, editsLeft = [] } = facts;
  if (!target.isWrittenIndirectly || request.spec.git?.pullRequest) return undefined;
  const changed = editsLeft.find(({ where, from }) => {
    const [meant, earlier] = [saved, write].map((attempt) => attempt?.edits?.find((edit) => edit.where === where));
    return meant && from !== undefined && from !== meant.from && from !== earlier?.to;
  });
  return changed && overridden(`Another writer set ${changed.where} to ${shortDigests(changed.from ?? '')}.`, request);
}

/** While a write has no answer, a place may still hold what it did, or the write before it, which may come late. */
export function driftUnderSaved(state: RolloutState, saved: Candidate, facts: ObservedFacts): Problem | undefined {
  const { changes = [] } = saved;
  const expected = [...changes.map(({ source, from }) => ({ source, to: from })), ...(state.write?.changes ?? [])];
  return findDrift(changes, facts.target.sources, facts.request, expected) ?? driftInGit(state, saved, facts);
}

/** Whether a plan would replace a value that the write did not leave there. Only then is Git worth asking. */
export function replacesOtherValue({ edits = [], changes = [] }: Write, planned: readonly EditSummary[]): boolean {
  const parts = changes.flatMap(({ to }) => {
    const { name, tag, digest } = splitReference(to);
    return [to, name, tag, digest, `${tag}@${digest}`];
  });
  return planned.some(({ where, from }) => {
    const own = edits.find((edit) => edit.where === where);
    return own ? own.to !== from : from !== undefined && !parts.includes(from);
  });
}
