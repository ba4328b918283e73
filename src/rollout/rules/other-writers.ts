import { isoTime } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { Change, EditSummary } from '../../model/api/rollout-status.ts';
import { carries } from '../../model/diagnose/rollout.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { sameImage, shortDigests, splitReference } from '../../model/image/reference.ts';
import type { Source } from '../../ports/target.ts';
import { type Action, changeTo, lookAfresh, type ObservedFacts, type Rule } from '../facts.ts';
import { withoutCandidate, withoutWrite } from '../history.ts';
import type { RolloutRequest } from '../ports.ts';
import { type Candidate, type RolloutState, savedCandidate, type Write } from '../state.ts';

export const rollingOut: StoredProblem = { reason: 'RollingOut', cause: 'The pods are to be checked.', fix: 'Wait.' };

export const verifyingAgain = { state: 'verifying', problem: rollingOut } as const;

export function isDrift(reason: string | undefined): boolean {
  return reason === 'WriteReverted' || reason === 'Overridden';
}

/** Whether the same images are wanted in the same places as when it began, with no resume since. */
export function isInScope({ scope, key }: Candidate | Write, { target, request }: ObservedFacts): boolean {
  return request.refusal !== undefined || (scope ? scope === target.scope : key === target.key);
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
    const place = `${source.id} of ${nameOf(request.spec.target)}`;
    const [theirs, ours] = [shortDigests(source.image), shortDigests(change.to)];
    const again = request.owner
      ? `landfall resume -n ${request.namespace} ${request.owner.name}`
      : 'run the command again.';
    if (!sameImage(source.image, change.from)) {
      const cause = `${who} set ${place} to ${theirs}, in place of ${ours}. Landfall leaves it alone.`;
      return { reason: 'Overridden', cause, fix: `When it may be replaced: ${again}` };
    }
    const cause = `${who} put ${place} back to ${theirs} after Landfall wrote ${ours}.`;
    return { reason: 'WriteReverted', cause, fix: `Stop that writer, or write to its source. Then: ${again}` };
  }
  return undefined;
}

/** Never fight: say who did it, and write no more. */
export function displace(state: RolloutState, write: Write, problem: StoredProblem, now: number): RolloutState {
  const finishedAt = write.progress.state === 'displaced' ? write.progress.finishedAt : isoTime(now);
  const rest = savedCandidate(state) ? state : withoutCandidate(state, now);
  return { ...rest, write: { ...write, progress: { state: 'displaced', finishedAt, problem } } };
}

/** The target holds the write again. Git must too, before the pods are judged anew. */
function reinstate(state: RolloutState, write: Write, facts: ObservedFacts): Action | undefined {
  const { target, delivery, now } = facts;
  if (target.isWrittenIndirectly) {
    if (!delivery) return { kind: 'follow', write };
    const { problem } = delivery.obstacle;
    if (isDrift(problem.reason)) return changeTo(state, displace(state, write, problem, now));
    if (delivery.isUnknown) return undefined;
  }
  if (target.sources.some(({ guessed }) => guessed)) return undefined;
  if (!target.isFresh) return lookAfresh;
  const progress = { state: write.landedAt ? 'verifying' : 'delivering', problem: rollingOut } as const;
  return { kind: 'update', state: { ...state, write: { ...write, progress } } };
}

/** Ends the write. Where the target still holds a part of it, that part is guarded, judged and rolled back as before. */
function keepingIntactPlaces(state: RolloutState, write: Write, { target, now }: ObservedFacts): RolloutState {
  const changes = write.changes?.filter((change) =>
    target.sources.some(({ id, image }) => id === change.source && carries(image, change)),
  );
  const ended = withoutWrite(state, now);
  if (!changes?.length || changes.length === write.changes?.length) return ended;
  const images = write.images?.filter(({ name }) => changes.some((change) => change.name === name));
  const progress = write.progress.state === 'displaced' ? verifyingAgain : write.progress;
  return { ...ended, write: { ...write, id: fingerprint([write.id, changes]), changes, images, progress } };
}

/** Once the scope has changed, another writer's value may be replaced, and the write that it displaced is over. */
export const keepOtherWritersValue: Rule = (state, facts) => {
  const { write } = state;
  const { target, request, now } = facts;
  if (!write) return undefined;
  const changes = write.changes ?? [];
  const unanswered = savedCandidate(state)?.changes;
  const drift = write.landedAt ? findDrift(changes, target.sources, request, unanswered) : undefined;
  const isDisplaced = write.progress.state === 'displaced';
  const isGuarded = isInScope(write, facts) || write.guardedScope === target.scope;
  const isGone = !changes.some(({ source }) => target.sources.some(({ id }) => id === source));
  if (isGuarded ? isGone && write.landedAt : isGone || drift || isDisplaced)
    return target.isFresh ? { kind: 'update', state: keepingIntactPlaces(state, write, facts) } : lookAfresh;
  // A resume or a change of images replaces what stood there at the time, and not a value that comes later.
  if (!isGuarded) return { kind: 'update', state: { ...state, write: { ...write, guardedScope: target.scope } } };
  if (!write.scope && write.key === target.key)
    return { kind: 'update', state: { ...state, write: { ...write, scope: target.scope } } };
  if (!drift) return isDisplaced ? reinstate(state, write, facts) : undefined;
  const action = changeTo(state, displace(state, write, drift, now));
  return action && !target.isFresh ? lookAfresh : action;
};

/** While a write has no answer, a place may still hold what it did, or the write before it, which may come late. */
export function driftUnderSaved(
  { write }: RolloutState,
  { changes = [] }: Candidate,
  facts: ObservedFacts,
): Problem | undefined {
  const before = changes.map(({ source, from }) => ({ source, to: from }));
  return findDrift(changes, facts.target.sources, facts.request, [...before, ...(write?.changes ?? [])]);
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
