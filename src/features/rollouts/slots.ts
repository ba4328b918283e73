import { conditionOf, keyOf } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';

/** From its pre-pull to its verdict. One that waits for people, or only looks at what is in place, is not. */
export function isUnderWay({ phase, attempt }: RolloutStatus = {}): boolean {
  return phase === 'Progressing' && Boolean(attempt?.writing || attempt?.writtenAt || attempt?.stage === 'pre-pull');
}

/** One that cannot resolve would not come for its slot, and would hold up all behind it. */
function isInLine({ reason, conditions }: RolloutStatus = {}): boolean {
  return reason === 'Queued' && conditionOf(conditions, 'Resolved')?.status !== 'False';
}

/** Who may write, when only so many may at once. Worked out from statuses, so a restart forgets nothing. */
export class Slots {
  readonly #underWay = new Set<string>();
  /** Let through by a pass that has not stored its status yet. */
  readonly #admitted = new Set<string>();
  /** Since when each has waited. */
  readonly #line = new Map<string, string>();

  constructor(readonly limit: number) {}

  /** Says whether the next in line may have changed. */
  update(before: ImageRollout | undefined, after: ImageRollout | undefined): boolean {
    const key = keyOf((after ?? before)?.metadata ?? { name: '' });
    const status = after?.metadata.deletionTimestamp ? undefined : after?.status;
    const [wasUnderWay, wasInLine] = [this.#underWay.delete(key), this.#line.delete(key)];
    if (isUnderWay(status)) this.#underWay.add(key);
    else if (isInLine(status)) this.#line.set(key, `${status?.attempt?.startedAt} ${key}`);
    return wasUnderWay !== this.#underWay.has(key) || wasInLine !== this.#line.has(key);
  }

  /** Those in line for whom a slot is free, the longest waiting first. */
  next(): string[] {
    const free = this.#free();
    if (free === 0) return [];
    const line = [...this.#line].filter(([key]) => !this.#admitted.has(key));
    return line
      .sort(([, a], [, b]) => (a < b ? -1 : 1))
      .slice(0, free)
      .map(([key]) => key);
  }

  /** An admission counts until it is released. */
  admit(key: string): boolean {
    const next = this.#underWay.has(key) ? [key] : this.next();
    if (!next.includes(key) && next.length >= this.#free()) return false;
    this.#admitted.add(key);
    return true;
  }

  release(key: string): void {
    this.#admitted.delete(key);
  }

  #free(): number {
    return Math.max(0, this.limit - new Set([...this.#underWay, ...this.#admitted]).size);
  }
}
