import { setTimeout as sleep } from 'node:timers/promises';
import { hour, minute, second } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import type { HttpResponse } from '../http/client.ts';

/** https://docs.github.com/rest/using-the-rest-api/best-practices-for-using-the-rest-api */

/** A secondary limit may come with no header at all, and the one on new content as a validation error. */
const limitWords = /\brate limit|abuse detection|submitted too quickly/i;

/** When a server that limits its callers will listen again. `strikes` counts the limits just before this one. */
export function limitedUntil(
  { status, headers, body }: HttpResponse,
  strikes: number,
  now: number,
): number | undefined {
  // GitLab leaves out the x-.
  const header = (name: string): string => String(headers[`x-${name}`] ?? headers[name] ?? '');
  const [after, isSpent] = [header('retry-after'), header('ratelimit-remaining') === '0'];
  const saysSo = (): boolean => limitWords.test(body.toString('utf8', 0, 4096));
  const isLimited = status === 403 ? after !== '' || isSpent || saysSo() : status === 422 ? saysSo() : status === 429;
  if (!isLimited) return undefined;
  const times = [
    /^[0-9]+$/.test(after) ? now + Number(after) * second : Date.parse(after),
    isSpent ? Number(header('ratelimit-reset')) * second : 0,
  ];
  return Math.min(times.find((time) => time > now) ?? now + minute * 2 ** strikes, now + hour);
}

export function rateLimited(cause: string, retryAt: number): Refusal {
  return new Refusal({ reason: 'RateLimited', cause, fix: 'Wait: Landfall asks again.' }, { retryAt });
}

/** What one login may still ask of one forge. A limit is the account's, so all of its repositories share this. */
export class Allowance {
  #limit: Refusal | undefined;
  /** Reads often go through while writes are refused, and must not reset their count. */
  readonly #strikes = { read: 0, write: 0 };
  #nextTurn = 0;

  /** Asking while limited can get an integration banned. */
  check(): void {
    if (this.#limit && this.#isLimited) throw this.#limit;
  }

  /** Throws if the answer is a limit. */
  note(kind: 'read' | 'write', response: HttpResponse, describe: () => string): void {
    const retryAt = limitedUntil(response, this.#strikes[kind], Date.now());
    if (retryAt === undefined) {
      if (response.status < 300) this.#strikes[kind] = 0;
      return;
    }
    // Requests that were under way together meet one limit, not several.
    if (!this.#isLimited) {
      this.#strikes[kind]++;
      this.#limit = rateLimited(describe(), retryAt);
    }
    throw this.#limit;
  }

  /** Resolves when a write may be sent, at least `gapMs` after the one before. */
  async turn(gapMs: number): Promise<void> {
    this.check();
    const waitMs = Math.max(0, this.#nextTurn - Date.now());
    this.#nextTurn = Date.now() + waitMs + gapMs;
    if (waitMs > 0) await sleep(waitMs);
  }

  get #isLimited(): boolean {
    return Date.now() < (this.#limit?.retryAt ?? 0);
  }
}
