import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { second } from '../../base/duration.ts';
import { BodyTooLarge, codeOf } from '../http/client.ts';

export interface Limits {
  connections: number;
  requestsPerSecond?: number;
}

/** How long a host that fell silent is left alone. */
const outageMs = 5 * second;

/** A host that hangs up, or sends too much, is there. */
const isAnswerOfSorts = (error: unknown): boolean =>
  error instanceof BodyTooLarge || /^(ECONNRESET|EPIPE|EPROTO|HPE_|ERR_SSL_)/.test(codeOf(error) ?? '');

/** Paces the requests to one host. When it falls silent, all who wait fail together, not one timeout after another. */
export class Throttle {
  readonly #turns: PQueue;
  #nextStartAt = 0;
  #answers = 0;
  #outage: { error: unknown; until: number } | undefined;

  constructor(
    private readonly limits: Limits,
    /** A failure that takes this long is too dear to let each request find out for itself. */
    private readonly slowMs: number,
  ) {
    this.#turns = new PQueue({ concurrency: limits.connections });
  }

  run<T>(send: () => Promise<T>, beforeSending?: () => Promise<void>): Promise<T> {
    return this.#turns.add(async () => {
      if (this.#outage && Date.now() < this.#outage.until) throw this.#outage.error;
      await beforeSending?.();
      if (this.limits.requestsPerSecond) await this.#pace(second / this.limits.requestsPerSecond);
      return this.#watched(send);
    });
  }

  async #pace(gapMs: number): Promise<void> {
    const startAt = Math.max(performance.now(), this.#nextStartAt);
    this.#nextStartAt = startAt + gapMs;
    if (startAt > performance.now()) await sleep(startAt - performance.now());
  }

  async #watched<T>(send: () => Promise<T>): Promise<T> {
    const [startedAt, answersBefore] = [Date.now(), this.#answers];
    try {
      const answer = await send();
      this.#answers++;
      this.#outage = undefined;
      return answer;
    } catch (error) {
      // While it answers others, the fault lies with this one request.
      const isSilent = this.#answers === answersBefore && !isAnswerOfSorts(error);
      if (isSilent && Date.now() - startedAt >= this.slowMs) this.#outage = { error, until: Date.now() + outageMs };
      throw error;
    }
  }
}
