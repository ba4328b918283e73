import { hour, minute, second } from '../../base/duration.ts';

/**
 * The ages at which an upstream records that a proof still holds. It cannot know what its downstreams ask for, so these
 * are the times that people write, and they thin out so that an idle rollout writes next to nothing.
 */
const recordedAges = [
  ...[0, 5, 10, 15, 30, 45, 60, 90].map((seconds) => seconds * second),
  ...[2, 3, 4, 5, 10, 15, 20, 25, 30, 40, 45, 60, 90].map((minutes) => minutes * minute),
  ...[2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 36].map((hours) => hours * hour),
];

const day = 24 * hour;

/** The first such age that is not less than this one. */
export function recordedAgeFrom(ageMs: number): number {
  return recordedAges.find((age) => age >= ageMs) ?? Math.ceil(ageMs / day) * day;
}
