import type { Problem } from '../../base/problem.ts';
import type { Change, Phase, RolloutStatus } from '../../model/api/rollout-status.ts';
import { carries } from '../../model/diagnose/rollout.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { sameImage, shortDigests } from '../../model/image/reference.ts';
import type { Source } from '../../ports/target.ts';
import type { RolloutRequest } from '../ports.ts';

export interface Drift {
  phase: Phase;
  problem: Problem;
}

export function isDrift(reason: string | undefined): boolean {
  return reason === 'WriteReverted' || reason === 'Overridden';
}

export function holdsAll(changes: readonly Pick<Change, 'source' | 'to'>[], sources: readonly Source[]): boolean {
  return changes.every((change) => sources.some(({ id, image }) => id === change.source && carries(image, change)));
}

/**
 * The changes whose places no other writer may have touched. While a write has no answer, a place may still hold what
 * it did, or a superseded write that came late. Any other value came in between, and a retry must not replace it.
 */
export function guardedChanges(
  { applied, attempt, history = [] }: RolloutStatus,
  key: string,
  sources: readonly Source[],
): Change[] {
  if (applied?.key === key) return applied.changes;
  if (attempt?.key !== key || !attempt.writing) return [];
  const late = history.flatMap(({ reason, writtenAt, changes = [] }) =>
    reason === 'Superseded' && writtenAt ? changes : [],
  );
  const isExpected = ({ source, from }: Change): boolean =>
    holdsAll([{ source, to: from }], sources) ||
    late.some((made) => made.source === source && holdsAll([made], sources));
  return attempt.changes?.filter((change) => !isExpected(change)) ?? [];
}

/** Another writer's value in a place that held ours. A place that is gone is no drift. */
export function findDrift(
  changes: readonly Change[],
  sources: readonly Source[],
  request: RolloutRequest,
): Drift | undefined {
  for (const change of changes) {
    const source = sources.find(({ id }) => id === change.source);
    if (!source || source.guessed || carries(source.image, change)) continue;
    const who = source.writtenBy ?? 'Another writer';
    const place = `${source.id} of ${nameOf(request.spec.target)}`;
    const [theirs, ours] = [shortDigests(source.image), shortDigests(change.to)];
    const again = request.owner
      ? `landfall resume -n ${request.namespace} ${request.owner.name}`
      : 'run the command again.';
    if (!sameImage(source.image, change.from)) {
      const cause = `${who} set ${place} to ${theirs}, in place of ${ours}. Landfall leaves it alone.`;
      return { phase: 'Waiting', problem: { reason: 'Overridden', cause, fix: `When it may be replaced: ${again}` } };
    }
    const cause = `${who} put ${place} back to ${theirs} after Landfall wrote ${ours}.`;
    return {
      phase: 'Failed',
      problem: { reason: 'WriteReverted', cause, fix: `Stop that writer, or write to its source. Then: ${again}` },
    };
  }
  return undefined;
}
