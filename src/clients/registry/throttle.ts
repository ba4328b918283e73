import { second } from '../../base/duration.ts';
import { BodyTooLarge, codeOf } from '../http/client.ts';
import { FairQueue, type Party } from './fair-queue.ts';
import { TooDense } from './json-sieve.ts';
import { OutOfRoom } from './memory.ts';

export interface Limits {
  connections: number;
  requestsPerSecond?: number;
}

interface Job {
  /** Throws where it is not to be sent after all. */
  check(): void;
  start(): Promise<void>;
  fail(error: unknown): void;
}

/** How long a host that fell silent is left alone. */
const outageMs = 5 * second;
/** One tenant's repository may be silent while the rest of the host is well. */
const witnessesOfOutage = 3;

/** A host that hangs up, or sends too much, is there. */
const isAnswerOfSorts = (error: unknown): boolean =>
  [BodyTooLarge, TooDense, OutOfRoom].some((kind) => error instanceof kind) ||
  /^(ECONNRESET|EPIPE|EPROTO|HPE_|ERR_SSL_)/.test(codeOf(error) ?? '');

/** Paces the requests to one host. When it falls silent, those who wait fail together, not one timeout after another. */
export class Throttle {
  readonly #queue: FairQueue<Job>;
  #isResting = false;
  #answers = 0;
  /** With the tenants that have met the silence since the last answer. */
  #outage: { error: unknown; until: number; tenants: Set<string | undefined> } | undefined;

  constructor(
    private readonly limits: Limits,
    /** A failure that takes this long is too dear to let each request find out for itself. */
    private readonly slowMs: number,
  ) {
    this.#queue = new FairQueue(limits.connections);
  }

  run<T>(party: Party, send: () => Promise<T>, beforeSending?: () => void): Promise<T> {
    return new Promise((resolve, fail) => {
      const check = (): void => {
        this.#checkOutage(party);
        beforeSending?.();
      };
      this.#queue.add(party, { check, fail, start: () => this.#watched(party, send).then(resolve, fail) });
      this.#startJobs();
    });
  }

  #startJobs(): void {
    while (!this.#isResting) {
      const next = this.#queue.take();
      if (!next) return;
      const { item: job, done } = next;
      try {
        job.check();
      } catch (error) {
        done();
        job.fail(error);
        continue;
      }
      this.#rest();
      void job.start().then(() => {
        done();
        this.#startJobs();
      });
    }
  }

  /** Nobody holds a slot for this wait, so the next turn goes to whoever is then first. */
  #rest(): void {
    if (!this.limits.requestsPerSecond) return;
    this.#isResting = true;
    setTimeout(() => {
      this.#isResting = false;
      this.#startJobs();
    }, second / this.limits.requestsPerSecond);
  }

  #checkOutage({ tenant }: Party): void {
    if (!this.#outage || Date.now() >= this.#outage.until) return;
    const { tenants, error } = this.#outage;
    if (tenants.has(tenant) || tenants.size >= witnessesOfOutage) throw error;
  }

  async #watched<T>({ tenant }: Party, send: () => Promise<T>): Promise<T> {
    const [startedAt, answersBefore] = [Date.now(), this.#answers];
    try {
      const answer = await send();
      this.#answers++;
      this.#outage = undefined;
      return answer;
    } catch (error) {
      // While it answers others, the fault lies with this one request.
      const isSilent = this.#answers === answersBefore && !isAnswerOfSorts(error);
      if (isSilent && Date.now() - startedAt >= this.slowMs) {
        const tenants = (this.#outage?.tenants ?? new Set()).add(tenant);
        this.#outage = { error, until: Date.now() + outageMs, tenants };
      }
      throw error;
    }
  }
}
