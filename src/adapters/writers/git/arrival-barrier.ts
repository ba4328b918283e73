import { setTimeout as sleep } from 'node:timers/promises';
import { minute, second } from '../../../base/duration.ts';

/** Renders take turns, so a large crowd trickles in. It is waited for while it keeps coming. */
const longestWaitMs = 2 * minute;
const longestLullMs = 10 * second;
const crowdLullMs = 500;
/** Between a plan and its write lie a preflight and a saved status. A plan that takes longer is held by something. */
const expectedWithinMs = 2 * second;

/** Tells when those who were woken together have all arrived, so that they can go in one push. */
export class ArrivalBarrier {
  #planning = 0;
  #lastArrival = 0;
  #lastPlanStart = 0;
  /** For each rollout, what it last planned, and until when it is worth waiting for. */
  readonly #expected = new Map<string, { plan: string; until: number }>();

  whilePlanning<T>(work: () => Promise<T>): Promise<T> {
    this.#planning++;
    this.#lastPlanStart = performance.now();
    return work().finally(() => this.#planning--);
  }

  /** One that a gate holds plans the same again and again, and is waited for only once. */
  expect(rollout: string, plan: string): void {
    if (this.#expected.get(rollout)?.plan === plan) return;
    this.#expected.set(rollout, { plan, until: performance.now() + expectedWithinMs });
  }

  arrived(rollout: string): void {
    this.#expected.delete(rollout);
    this.#lastArrival = performance.now();
  }

  /** The larger the crowd, the longer a lull must be to mean that it is complete. */
  async complete(size: () => number): Promise<void> {
    const giveUpAt = performance.now() + longestWaitMs;
    for (let now = performance.now(); now < giveUpAt; now = performance.now()) {
      const awaited = this.#planning > 0 || [...this.#expected.values()].some(({ until }) => until > now);
      const lullMs = awaited ? longestLullMs : Math.min(crowdLullMs, 45 + 5 * size());
      // Planning and saving take a crowd long. If nobody new has begun meanwhile, that was the lull.
      const haveAllArrived = !awaited && this.#expected.size === 0 && now - this.#lastPlanStart >= crowdLullMs;
      if (haveAllArrived || now - this.#lastArrival >= lullMs) return;
      await sleep(20);
    }
  }
}
