import { uniqueBy } from '../../base/collections.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { TranslationFindings } from '../../model/api/findings.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { shortDigests, splitReference } from '../../model/image/reference.ts';

/** A generated rollout that a command has taken through the pipeline. */
export interface GeneratedRun extends Pick<TranslationFindings, 'refused'> {
  spec?: RolloutSpec;
  status: RolloutStatus;
}

export interface ImageOutcome {
  /** The name of its entry. */
  image: string;
  from?: string;
  to?: string;
  /** A phase, or `UpToDate`, `WouldUpdate`, or `Unused` for an image that the target does not have. */
  outcome: string;
  reason?: string;
}

export function outcomeOf({ spec, refused, status }: GeneratedRun, image: string): ImageOutcome {
  const { phase = 'Progressing', reason, attempt, images } = status;
  const item = { image };
  const refusal = refused.find(({ name }) => name === image);
  if (refusal) return { ...item, outcome: 'Blocked', reason: refusal.reason };
  const changes = attempt?.changes?.filter(({ name }) => name === image) ?? [];
  const change = changes.find(({ from, to }) => from !== to);
  const { from, to } = change ?? changes[0] ?? {};
  const isTracked = images?.some(({ name }) => name === image);
  if (!isTracked && (images || reason === 'ImageNotInTarget')) {
    const isOptional = spec?.images.find(({ name }) => name === image)?.optional;
    const hasConflict = problemsOf(status).some((problem) => problem.reason === 'TargetConflict');
    return { ...item, outcome: isOptional && !hasConflict ? 'Unused' : 'Blocked' };
  }
  if (!from) return { ...item, outcome: 'Blocked', reason };
  // Blocked after the write is about the images that were set aside.
  const own = phase === 'Blocked' && attempt?.stage === 'verify' ? (attempt.finishedAt ? 'Verified' : 'NoPods') : phase;
  if (!change && own !== 'Failed') return { ...item, from, outcome: 'UpToDate' };
  const outcome = own === 'Planned' ? 'WouldUpdate' : own;
  return { ...item, from, to, outcome, reason: own === phase ? reason : undefined };
}

export function problemsOf({ reason, cause = '', fix = '', warnings = [] }: RolloutStatus): StoredProblem[] {
  return uniqueBy([...(reason ? [{ reason, cause, fix }] : []), ...warnings], (problem) => problem.cause);
}

export function versionOf(image: string | undefined): string {
  return image ? shortDigests(image.slice(splitReference(image).name.length).replace(/^:/, '')) || 'latest' : '-';
}
