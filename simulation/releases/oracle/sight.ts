import { second } from '../../clock.ts';
import type { AnyEvent } from '../../history/history.ts';

/** A watch delivers, a pass stores what it saw, and a downstream reads that. */
export const noticeMs = 4 * second;

/** For how long Landfall may miss what happens, beyond the fault itself: a pass or a watch that failed backs off. */
const blindSecondsAfter: Partial<Record<AnyEvent['type'], number>> = {
  crash: 6,
  staleCache: 2,
  refuseReads: 30,
  loseLease: 30,
  portThrows: 10,
  delayAnswer: 8,
  loseAnswer: 5,
  failRequest: 5,
};

/** When Landfall could see the world. What was true only while it was blind cannot be held against it. */
export class Sight {
  /** In the order in which they began. */
  readonly #blind: { from: number; to: number }[] = [];

  note(event: AnyEvent, now: number): void {
    const after = blindSecondsAfter[event.type];
    if (after) this.#blind.push({ from: now, to: now + (after + ('seconds' in event ? event.seconds : 0)) * second });
  }

  /** By when it must have noticed what was true throughout this time, if it must have at all. */
  noticedAt(from: number, to: number): number | undefined {
    let start = from;
    for (const blind of this.#blind) if (blind.from < start + noticeMs && blind.to > start) start = blind.to;
    return start + noticeMs <= to ? start + noticeMs : undefined;
  }

  wasBlindSince(time: number): boolean {
    return this.#blind.some(({ to }) => to > time);
  }
}
