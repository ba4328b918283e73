import { ifAny, unique } from '../../base/collections.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import type { Change, ImageStatus } from '../../model/api/rollout-status.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { joinReference, sameName, splitReference } from '../../model/image/reference.ts';
import type { Plan } from '../../ports/writer.ts';
import type { ObservedFacts } from '../facts.ts';
import { isOnItsRegistry } from '../sources.ts';
import type { RolloutState } from '../state.ts';

/**
 * The same digest under another repository is usually admission's rewrite to a mirror, and counts as what was written.
 * It does not where a write moved the digest out of that repository. Only files and Landfall's own records tell which.
 */

/** What the files hold for the change, where the plan shows it. */
function valueInFiles({ moves = [], edits }: Plan, { to }: Change): string | undefined {
  return [...moves, ...edits].find((made) => made.from && made.to && sameName(made.to, to))?.from;
}

function withFormerRepositories(change: Change, images: readonly string[]): Change {
  const names = [...(change.formerRepositories ?? []), ...images].map((image) => splitReference(image).name);
  const formerRepositories = ifAny(unique(names).filter((name) => !sameName(name, change.to)));
  return formerRepositories ? { ...change, formerRepositories } : change;
}

/** Before a write, notes the repository of the value that it replaces. */
export function withReplacedRepository(change: Change, plan: Plan, { target, request }: ObservedFacts): Change {
  const isWorkload = target.workloads.some((workload) => nameOf(workload) === nameOf(request.spec.target));
  if (isWorkload && !target.isWrittenIndirectly) return change;
  if (!change.digest || splitReference(change.from).digest !== change.digest) return change;
  const inFiles = target.isWrittenIndirectly ? valueInFiles(plan, change) : undefined;
  return withFormerRepositories(change, [inFiles ?? change.from]);
}

/** Adds the repositories under which Landfall has written this digest, or from which it has moved it. */
export function withEarlierRepositories(change: Change, { images, write }: RolloutState): Change {
  const { name, source, digest } = change;
  if (!digest) return change;
  const written = images.find((image) => image.name === name)?.written;
  const earlier = write?.changes?.find((made) => made.source === source && made.digest === digest);
  const own = written?.digest === digest ? [written.image] : [];
  return withFormerRepositories(change, [...own, ...(earlier?.formerRepositories ?? [])]);
}

/** A first write that only pins what runs leaves nothing to go back to, though admission has renamed the image. */
export function withPreviousAsInFiles(status: ImageStatus, changes: readonly Change[], plan: Plan): ImageStatus {
  const { name, written, previous } = status;
  const change = changes.find((own) => own.name === name && own.digest === previous?.digest);
  const inFiles = !written && change && valueInFiles(plan, change);
  if (!previous || !inFiles || !sameName(inFiles, change.to)) return status;
  const image = joinReference({ ...splitReference(previous.image), name: splitReference(change.to).name });
  return { ...status, previous: { ...previous, image } };
}

/** An entry's `replaces` and login are for the way to its own image. The way back may lead out of that repository. */
export function entryForWayBack(entry: ImageSpec, earlier: string, written: string | undefined): ImageSpec {
  const leaving = [written, entry.image].find((image) => image && !sameName(image, earlier));
  if (!leaving) return entry;
  return {
    ...entry,
    replaces: entry.replaces && splitReference(leaving).name,
    credentials: isOnItsRegistry(entry, earlier) ? entry.credentials : undefined,
  };
}
