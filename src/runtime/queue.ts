import { backoff, minute, timerDelay } from '../base/duration.ts';

/** A wait that a check, cheaper than the work, may make longer. */
export interface ExtendableWait {
  until: number;
  /** Called when the time is up. The work runs unless it gives another rest. */
  extend(): Promise<ExtendableWait | undefined>;
}

/** When to run again, if at all. */
export type Requeue = number | ExtendableWait | undefined;

export type Work = (key: string) => Promise<Requeue>;

interface KeyState {
  running?: Promise<void>;
  /** It was asked for while it ran. */
  again: boolean;
  failures: number;
  timer?: NodeJS.Timeout;
}

/**
 * Runs work for each key, one run at a time for a key, and coalesces bursts. Keys do not wait for each other:
 * the limits are at the API server's and each registry's connections, so one slow host holds up no other.
 */
export class Queue {
  readonly #items = new Map<string, KeyState>();
  #stopped = false;

  constructor(
    private readonly work: Work,
    private readonly onError: (key: string, error: unknown) => void,
  ) {}

  /** How many keys are being worked on. */
  get depth(): number {
    return [...this.#items.values()].filter(({ running }) => running).length;
  }

  add(key: string): void {
    if (this.#stopped) return;
    const item = this.#items.get(key) ?? { again: false, failures: 0 };
    this.#items.set(key, item);
    item.again = true;
    // A change does not cut a backoff short, or a failure that causes changes would spin.
    if (item.running || (item.failures > 0 && item.timer)) return;
    clearTimeout(item.timer);
    item.timer = undefined;
    item.running = this.#run(key, item);
  }

  /** Resolves when the run that is under way for this key ends. */
  async settled(key: string): Promise<void> {
    await this.#items.get(key)?.running;
  }

  /** Resolves when no key is being worked on. */
  async idle(): Promise<void> {
    while (this.depth > 0) await Promise.all([...this.#items.values()].map(({ running }) => running));
  }

  /** Starts nothing more, and lets what is running finish. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const { timer } of this.#items.values()) clearTimeout(timer);
    await this.idle();
  }

  async #run(key: string, item: KeyState): Promise<void> {
    await new Promise(setImmediate);
    item.again = false;
    let next: Requeue;
    try {
      next = await this.work(key);
      item.failures = 0;
    } catch (error) {
      this.onError(key, error);
      next = Date.now() + backoff(++item.failures, 50, minute / 2);
    }
    item.running = undefined;
    if (this.#stopped) return;
    if (item.again && item.failures === 0) return this.add(key);
    if (next === undefined) this.#items.delete(key);
    else this.#wait(key, item, next);
  }

  #wait(key: string, item: KeyState, next: number | ExtendableWait): void {
    const timer = setTimeout(
      async () => {
        // The work meets the same fault, and reports it.
        const longer = typeof next === 'number' ? undefined : await next.extend().catch(() => undefined);
        if (item.timer !== timer || this.#stopped) return;
        if (longer) return this.#wait(key, item, longer);
        item.timer = undefined;
        this.add(key);
      },
      timerDelay(typeof next === 'number' ? next : next.until),
    );
    item.timer = timer;
  }
}
