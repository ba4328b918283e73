import { Refusal, tried } from '../../base/problem.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import { isBehindBy } from '../../model/image/tag-lines.ts';
import type { Digests } from '../../model/release/proofs.ts';
import { proofsOf, type Upstream } from '../../model/release/upstreams.ts';
import type { TrackedImage } from '../ports.ts';
import { digestsOf, problemOfAttempt, type RolloutState } from '../state.ts';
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
