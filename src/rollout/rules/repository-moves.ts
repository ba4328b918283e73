import { ifAny, unique } from '../../base/collections.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { sameImage, sameName, splitReference } from '../../model/image/reference.ts';
import type { Plan } from '../../ports/writer.ts';
import type { ObservedFacts } from '../facts.ts';
import { isOnItsRegistry } from '../sources.ts';
import type { RolloutState } from '../state.ts';

/**
 * The same digest under another repository is usually admission's rewrite to a mirror, and counts as what was written.
 * It does not where a write moved the digest out of that repository. Only files and Landfall's own records tell which.
 */

/** What the files hold for the change, where the plan shows it. */
export function valuesInFiles({ moves = [], edits }: Plan, change: Change): string[] {
  return [...moves, ...edits].flatMap(({ from, to }) => (from && to && sameImage(to, change.to) ? from : []));
}

function withFormerRepositories(change: Change, images: readonly string[]): Change {
  const names = [...(change.formerRepositories ?? []), ...images].map((image) => splitReference(image).name);
  const formerRepositories = ifAny(unique(names).filter((name) => !sameName(name, change.to)));
  return formerRepositories ? { ...change, formerRepositories } : change;
}

/** The last write's change of this digest in this place. */
function earlierChange({ write }: RolloutState, { source, digest }: Change): Change | undefined {
  return write?.changes?.find((made) => made.source === source && made.digest === digest);
}

function leadsBack({ to }: Change, earlier: Change | undefined): boolean {
  return earlier?.formerRepositories?.some((former) => sameName(former, to)) ?? false;
}

/** Before a write, notes the repository of the value that it replaces. */
export function withReplacedRepository(
  change: Change,
  plan: Plan,
  state: RolloutState,
  { target, request }: ObservedFacts,
): Change {
  const isWorkload = target.workloads.some((workload) => nameOf(workload) === titleOfTarget(request.spec.target));
  if (isWorkload && !target.isWrittenIndirectly) return change;
  if (!change.digest || splitReference(change.from).digest !== change.digest) return change;
  const inFiles = target.isWrittenIndirectly ? valuesInFiles(plan, change) : [];
  if (inFiles.length > 0 && inFiles.every((value) => sameName(value, change.to))) return change;
  // The target's value may be the old repository's mirror. It must change too, unless this takes back a move that it never got.
  const earlier = earlierChange(state, change);
  const isBackAlready = leadsBack(change, earlier) && earlier?.from === change.from;
  return withFormerRepositories(change, isBackAlready ? inFiles : [...inFiles, change.from]);
}

/** Adds the repositories under which Landfall has written this digest, or from which it has moved it. */
export function withEarlierRepositories(change: Change, state: RolloutState): Change {
  const { name, digest } = change;
  if (!digest) return change;
  const written = state.images.find((image) => image.name === name)?.written;
  const earlier = earlierChange(state, change);
  const own = written?.digest === digest ? [written.image] : [];
  // On the way back, one of those may be the mirror that the target is to have again.
  const left = leadsBack(change, earlier) ? [] : (earlier?.formerRepositories ?? []);
  return withFormerRepositories(change, [...own, ...left]);
}

/** With nothing to edit and no record, only `replaces` tells that a move is committed and has yet to be deployed. */
export function withRepositoryToLeave(change: Change, { spec }: ObservedFacts['request']): Change {
  const isToLeave = spec.images.some(({ replaces }) => replaces && sameName(replaces, change.from));
  return isToLeave ? withFormerRepositories(change, [change.from]) : change;
}

/** An entry's `replaces` and login are for the way to its own image. The way back may lead out of that repository. */
export function entryForWayBack(entry: ImageSpec, earlier: string, written: string | undefined): ImageSpec {
  const leaving = [written, entry.image].find((image) => image && !sameName(image, earlier));
  if (!leaving) return entry;
  return {
    ...entry,
    // A place that `at` names may be in several documents, and then the repository tells which is meant.
    replaces: entry.replaces || entry.at ? splitReference(leaving).name : undefined,
    credentials: isOnItsRegistry(entry, earlier) ? entry.credentials : undefined,
  };
}
