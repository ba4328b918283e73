import { sameJson } from '../../base/json.ts';
import { controlsOf, type ImageRollout } from '../api/rollout.ts';
import type { RolloutSpec } from '../api/rollout-spec.ts';
import type { ImageVersion } from '../api/rollout-status.ts';
import { isRejected } from '../api/versions.ts';
import { sameRepository, shortDigests, splitReference } from '../image/reference.ts';

/** One value in Git may set the images of several rollouts. It moves only when each of them would move it so. */

/** Ends a sentence about the other rollout. Nothing where it asks for the same, and has passed its own gates. */
export function objectionOf(
  { metadata, spec, status }: ImageRollout,
  version: ImageVersion,
  writer: RolloutSpec,
): string | undefined {
  if (spec.suspend || controlsOf(metadata.annotations).suspend === 'true') return 'is suspended';
  if (status?.reason === 'Overridden' || status?.reason === 'WriteReverted')
    return "leaves another writer's value there";
  const { tag, digest } = { ...splitReference(version.image), digest: version.digest };
  const own = status?.images?.filter(({ wanted }) => sameRepository(wanted?.image, version.image)) ?? [];
  const agreeing = own.find(({ wanted }) => wanted?.tag === tag && wanted?.digest === digest);
  if (!agreeing) return own[0]?.wanted ? `asks for ${shortDigests(own[0].wanted.image)}` : 'has not asked for that';
  if (isRejected(agreeing, version)) return 'has taken that image back before';
  if (spec.before && !sameJson(spec.before, writer.before)) return 'has Jobs to run first';
  if (status?.phase === 'Blocked') return `is Blocked (${status.reason})`;
  const review = ({ git }: RolloutSpec): unknown[] => [git?.pullRequest !== undefined, git?.pushBranch];
  if (review(spec).some(Boolean) && !sameJson(review(spec), review(writer))) return 'asks for a review in Git';
  // Two that share a value wait for each other here, once each has passed all else.
  const isPastGates =
    status?.reason === 'AlsoChanges' && status.attempt?.changes?.some((change) => change.digest === digest);
  return spec.gates && !isPastGates ? 'has not passed its gates' : undefined;
}
