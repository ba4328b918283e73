import type { TagFilter } from './filter.ts';
import { compare } from './version.ts';

export interface Skipped {
  tag: string;
  why: string;
}

export interface Ranking {
  /** Best first. */
  candidates: string[];
  /** Those that pass the selection but are older than the running tag, best first. */
  older: string[];
  skipped: Skipped[];
}

/** A ranking by the tags' names, with what the names leave open. */
export interface RankingByName extends Ranking {
  /** Whether the running tag has a place in the order. If not, the names cannot show a downgrade. */
  placesRunning: boolean;
  /** Groups of tags, such as the commits of one version, that only their build dates can order. */
  ties: string[][];
}

export interface Ranked<T> {
  tag: string;
  value: T;
}

export interface Order<T> {
  /** Positive when the first is newer. */
  compare(a: T, b: T): number;
  /** Among equals, positive when the first is the better spelling. */
  prefer?(a: Ranked<T>, b: Ranked<T>): number;
}

/** Reads each tag into a value, or sets it aside with the reason. */
export function sift<T>(
  tags: readonly string[],
  filter: TagFilter,
  read: (key: string, tag: string) => { value: T } | string,
): { entries: Ranked<T>[]; skipped: Skipped[] } {
  const entries: Ranked<T>[] = [];
  const skipped: Skipped[] = [];
  for (const tag of tags) {
    const result = filter.objection(tag) ?? read(filter.keyOf(tag) ?? '', tag);
    if (typeof result === 'string') skipped.push({ tag, why: result });
    else entries.push({ tag, value: result.value });
  }
  return { entries, skipped };
}

/** Sorts `entries`. The order of the listing never decides, and a tie keeps the running tag. */
export function arrange<T>(
  entries: Ranked<T>[],
  order: Order<T>,
  { running, floor }: { running?: string; floor?: T },
): Omit<Ranking, 'skipped'> {
  entries.sort(
    (a, b) =>
      order.compare(b.value, a.value) ||
      Number(b.tag === running) - Number(a.tag === running) ||
      order.prefer?.(b, a) ||
      compare(b.tag, a.tag),
  );
  const tags = entries.map(({ tag }) => tag);
  const firstOlder = floor === undefined ? -1 : entries.findIndex(({ value }) => order.compare(value, floor) < 0);
  if (firstOlder < 0) return { candidates: tags, older: [] };
  return { candidates: tags.slice(0, firstOlder), older: tags.slice(firstOlder) };
}
