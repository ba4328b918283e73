import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, minute, second } from '../base/duration.ts';
import { type Problem, problemOf, Refusal } from '../base/problem.ts';

export interface OutgoingMessage {
  send(): Promise<unknown>;
  /** Called once, with why it was given up, if it was. Not called for one that a shutdown leaves unsent. */
  done(failure: Problem | undefined): void;
}

/** With the pauses between them, about four minutes. */
const mostTries = 10;
const longestLine = 20;

/** Sends the messages of each line in order, and tries again. Lines do not wait for each other. */
export class Outbox {
  readonly #lines = new Map<string, { messages: OutgoingMessage[]; sent: Promise<void> }>();
  readonly #stop = new AbortController();

  constructor(private readonly firstPauseMs = second) {
    // Every line that pauses listens for the stop.
    setMaxListeners(0, this.#stop.signal);
  }

  add(line: string, message: OutgoingMessage): void {
    const waiting = this.#lines.get(line)?.messages;
    if (!waiting) {
      const messages = [message];
      this.#lines.set(line, { messages, sent: this.#drain(line, messages) });
    } else if (waiting.push(message) > longestLine) {
      const cause = `${longestLine} later messages wait for the same receiver.`;
      waiting.shift()?.done({ reason: 'NotificationFailed', cause, fix: 'Check the receiver.' });
    }
  }

  /** What is in line gets one more try. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all([...this.#lines.values()].map(({ sent }) => sent));
  }

  async #drain(line: string, messages: OutgoingMessage[]): Promise<void> {
    for (let message = messages.shift(); message; message = messages.shift())
      if (!(await this.#deliver(message))) break;
    this.#lines.delete(line);
  }

  /** Resolves with whether the message is done with. */
  async #deliver({ send, done }: OutgoingMessage): Promise<boolean> {
    const { signal } = this.#stop;
    for (let tries = 1; ; tries++) {
      try {
        await send();
        done(undefined);
        return true;
      } catch (error) {
        const retryAt = error instanceof Refusal ? error.retryAt : undefined;
        if (retryAt === undefined || tries === mostTries) {
          done(problemOf(error));
          return true;
        }
        if (signal.aborted) return false;
        const pause = Math.max(Math.min(retryAt - Date.now(), 5 * minute), backoff(tries, this.firstPauseMs, minute));
        await sleep(pause, undefined, { signal }).catch(() => undefined);
      }
    }
  }
}
