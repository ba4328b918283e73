export const second = 1000;
export const minute = 60 * second;
/** When every history begins: on the hour, so that its windows are easy to read. */
export const epoch = Date.UTC(2030, 0, 1);

/** Has the methods of Node's timers that Landfall and its libraries call. */
export class Timer {
  isCancelled = false;

  constructor(
    readonly at: number,
    readonly order: number,
    /** The life of the process that set it. Absent for the world's own timers. */
    readonly life: number | undefined,
    readonly run: () => void,
  ) {}

  unref(): this {
    return this;
  }
}

const isBefore = (a: Timer, b: Timer): boolean => a.at < b.at || (a.at === b.at && a.order < b.order);

/** A tick that is queued from a promise job runs only when no such job is left. */
const promisesSettled = (): Promise<void> => new Promise((resolve) => process.nextTick(resolve));

/** The event loop of a history. Nothing in it waits for real time or real I/O, so its order is fixed. */
export class Clock {
  now = epoch;
  /** Counts Landfall's crashes. */
  life = 0;
  #order = 0;
  /** Latest first. */
  #timers: Timer[] = [];
  isHalted = false;

  after(delayMs: number, run: () => void): Timer {
    return this.#add(delayMs, undefined, run);
  }

  /** A timer of Landfall's process, which dies with it. */
  inProcess(delayMs: number, run: () => void): Timer {
    return this.#add(delayMs, this.life, run);
  }

  /** Whatever the process awaits now never settles, so nothing more of it runs. */
  killProcess(): void {
    this.life++;
    this.#timers = this.#timers.filter(({ life }) => life === undefined);
  }

  halt(): void {
    this.isHalted = true;
  }

  async advance(durationMs: number): Promise<void> {
    const until = this.now + durationMs;
    await Promise.resolve();
    await promisesSettled();
    for (let timer = this.#timers.at(-1); timer && timer.at <= until && !this.isHalted; timer = this.#timers.at(-1)) {
      this.#timers.pop();
      if (timer.isCancelled) continue;
      this.now = timer.at;
      timer.run();
      await promisesSettled();
    }
    this.now = until;
  }

  #add(delayMs: number, life: number | undefined, run: () => void): Timer {
    const timer = new Timer(this.now + Math.max(0, Math.ceil(delayMs) || 0), this.#order++, life, run);
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isBefore(timer, this.#timers[middle] as Timer)) low = middle + 1;
      else high = middle;
    }
    this.#timers.splice(low, 0, timer);
    return timer;
  }
}
