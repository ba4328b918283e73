import { type Problem, Refusal, tried } from '../../base/problem.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import { isBehindBy } from '../../model/image/tag-lines.ts';
import { digestsOfReferences, type PromotionFacts } from '../../model/release/promotion.ts';
import { objectionTo, withdrawalOf } from '../../model/release/promotion-waits.ts';
import type { Digests } from '../../model/release/proofs.ts';
import { proofsOf, type Upstream } from '../../model/release/upstreams.ts';
import type { TrackedImage } from '../ports.ts';
import { digestsOf, problemOfAttempt, type RolloutState, type Write } from '../state.ts';
import { placesForRelease } from '../tag-lines.ts';
import { isGettingReady } from './candidate.ts';

/** What a downstream's own state says about the set that it may take. */

/** The highest version in the places that the upstream's latest release would go to. */
export function runningImage(tracked: TrackedImage, upstreams: readonly Upstream[]): string {
  const { name, image } = tracked.spec;
  const proved = upstreams
    .flatMap(proofsOf)
    .flatMap(({ images }) => images)
    .find((one) => one.name === name);
  const places = tried(() => placesForRelease(tracked, joinReference({ name: image, tag: proved?.tag }), {}));
  const [first = '', ...others] = (places instanceof Refusal ? tracked.sources : places).map((source) => source.image);
  const tagOf = (reference: string): string => splitReference(reference).tag ?? '';
  return others.reduce(
    (highest, other) => (isBehindBy('major', tagOf(highest), tagOf(other)) ? other : highest),
    first,
  );
}

/** The set that waits for `minAge`. Newer ones wait behind it, or none might ever be old enough. */
export function ageingSet({ candidate }: RolloutState, { gates }: RolloutSpec): Digests | undefined {
  if (!gates?.minAge || !candidate?.promotion) return undefined;
  const reason = problemOfAttempt(candidate)?.reason;
  return reason === 'TooYoung' || reason === 'Queued' || isGettingReady(candidate) ? digestsOf(candidate) : undefined;
}

/** Where a write that needs a merge is, as long as it has had none. */
export function unmergedState(write: Write | undefined): 'open' | 'closed' | undefined {
  const reason = write && problemOfAttempt(write)?.reason;
  return reason === 'AwaitingMerge' ? 'open' : reason === 'PullRequestClosed' ? 'closed' : undefined;
}

/** For what was written and, while that waits for a merge, for what runs. */
export function withdrawalWarnings(
  { write }: RolloutState,
  facts: PromotionFacts,
  kept: Digests,
  undo: string | undefined,
): Problem[] {
  const warning = (cause: string | undefined, fix: string): Problem[] =>
    write && cause ? [{ reason: 'ProofWithdrawn', cause, fix }] : [];
  const unmerged = unmergedState(write);
  if (!unmerged)
    return warning(
      withdrawalOf(facts.upstreams, kept),
      `Nothing moves back by itself.${undo ? ` To go back: ${undo}` : ''}`,
    );
  const ofRunning = withdrawalOf(facts.upstreams, digestsOfReferences(facts.running));
  return [
    ...warning(
      unmerged === 'open' ? objectionTo(kept, facts) : undefined,
      `Close ${write?.pullRequest ?? 'its request'}`,
    ),
    ...warning(ofRunning && `This is about what runs now. ${ofRunning}`, 'Merge a later release.'),
  ];
}
