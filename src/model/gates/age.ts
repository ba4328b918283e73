import { isoTime } from '../../base/duration.ts';
import type { ImageStatus, ImageVersion } from '../api/rollout-status.ts';
import { isRejected, type Rejections } from '../api/versions.ts';

/** A version, when Landfall first saw it, and the entry of the spec that led to it. Lists are oldest first. */
export type Seen = NonNullable<ImageStatus['seen']>[number];

export interface AgeFacts extends Rejections {
  now: number;
  minAgeMs: number;
  written?: ImageVersion;
}

export const mostSeen = 20;

export const ripeAt = ({ at }: Seen, minAgeMs: number): number => Date.parse(at) + minAgeMs;

/** Drops the entry whose neighbours are closest in time. Dropping the oldest would starve a busy tag. */
function thinned(seen: Seen[]): Seen[] {
  if (seen.length <= mostSeen) return seen;
  const times = seen.map(({ at }) => Date.parse(at));
  // The first two may be what is written and what ripens next.
  const gaps = times.slice(2, -1).map((_time, position) => (times[position + 3] ?? 0) - (times[position + 1] ?? 0));
  return seen.toSpliced(gaps.indexOf(Math.min(...gaps)) + 2, 1);
}

/** Notes what the registry gives now, and forgets what can no longer be chosen. */
export function noteSeen(before: readonly Seen[], current: ImageVersion, by: string, facts: AgeFacts): Seen[] {
  const { now, minAgeMs, written } = facts;
  const position = before.findIndex(({ digest }) => digest === current.digest);
  // A tag that goes back withdraws all that came after.
  const wentBack = position < 0 && current.digest === written?.digest;
  const earlier = (wentBack ? [] : position < 0 ? before : before.slice(0, position)).filter(
    // With no pin, a tag that has moved no longer names its earlier digest.
    (entry) => entry.by === by && entry.image !== current.image,
  );
  const seen = [...earlier, { ...current, at: before[position]?.at ?? isoTime(now), by }];
  const passed = seen.findLastIndex((entry) => entry.digest === written?.digest || ripeAt(entry, minAgeMs) <= now);
  return thinned(seen.slice(Math.max(0, passed)));
}

/** The newest version that is old enough, else the one that will be first. What is written is not chosen again. */
export function chooseByAge(seen: readonly Seen[], facts: AgeFacts): Seen | undefined {
  const { now, minAgeMs, written } = facts;
  const open = seen.filter((entry) => (entry.digest ?? '') !== written?.digest && !isRejected(facts, entry));
  return open.findLast((entry) => ripeAt(entry, minAgeMs) <= now) ?? open[0];
}
