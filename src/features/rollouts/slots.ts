import { conditionOf, keyOf } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { type Candidate, isUnderVerification, problemOfAttempt } from '../../rollout/state.ts';
import { stateFrom } from '../../rollout/stored-state.ts';

function isWriting({ progress }: Candidate): boolean {
  if (progress.state !== 'unanswered') return progress.state === 'prePulling' || progress.state === 'saved';
  // A write that gets no answer time after time asks for a slot again with each try.
  return progress.problem.reason === 'PrePulling' || (progress.tries === 1 && progress.retryAt !== undefined);
}

/** From its pre-pull to its verdict. One that waits for people or a Job, or only looks at what is in place, is not. */
export function holdsSlot(status: RolloutStatus | undefined): boolean {
  const { write, candidate } = stateFrom(status);
  if (candidate && isWriting(candidate)) return true;
  return (
    write?.writtenAt !== undefined && isUnderVerification(write) && problemOfAttempt(write)?.reason !== 'JobRunning'
  );
}

/** One that cannot resolve would not come for its slot, and would hold up all behind it. */
function inLineSince(status: RolloutStatus | undefined): string | undefined {
  const { candidate } = stateFrom(status);
  const isQueued = candidate && problemOfAttempt(candidate)?.reason === 'Queued';
  return isQueued && conditionOf(status?.conditions, 'Resolved')?.status !== 'False' ? candidate.startedAt : undefined;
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
    if (holdsSlot(status)) this.#underWay.add(key);
    else if (inLineSince(status)) this.#line.set(key, `${inLineSince(status)} ${key}`);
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
    const next = this.#underWay.has(key) || this.#admitted.has(key) ? [key] : this.next();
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
