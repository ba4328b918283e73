import type { Effect, AnyEvent as Event, Trigger } from '../history/history.ts';
import type { BaseWorld, Witness } from '../world/base-world.ts';

interface Armed {
  event: Event;
  trigger: Trigger;
  skip: number;
}

/** Each way. */
const latencyMs = 2;
const longDelayMs = 8000;

/** Carries each of Landfall's effects to the world and its answer back, and fires the events that are tied to it. */
export class Effects {
  #armed: Armed[] = [];

  constructor(
    readonly world: BaseWorld,
    readonly witness: Witness,
    private readonly fire: (event: Event, trigger: Trigger) => void,
  ) {}

  arm(event: Event, trigger: Trigger): void {
    this.#armed.push({ event, trigger, skip: trigger.skip });
  }

  disarm(): void {
    this.#armed = [];
  }

  /** `noAnswer` makes the error that this client has for a broken connection. After a crash it never settles. */
  perform<T>(effect: Effect | undefined, work: () => T, noAnswer: () => Error): Promise<T> {
    const { clock } = this.world;
    const { life } = clock;
    return new Promise((resolve, reject) => {
      clock.inProcess(latencyMs, () => {
        const before = this.#fireAt('before', effect);
        if (clock.life !== life) return;
        if (before.includes('failRequest')) return reject(noAnswer());
        let answer: () => void;
        try {
          const result = work();
          answer = () => resolve(result);
        } catch (error) {
          answer = () => reject(error);
        }
        const after = this.#fireAt('after', effect);
        if (clock.life !== life) return;
        if (after.includes('loseAnswer')) answer = () => reject(noAnswer());
        clock.inProcess(after.includes('delayAnswer') ? longDelayMs : latencyMs, answer);
      });
    });
  }

  #fireAt(side: Trigger['side'], effect: Effect | undefined): Event['type'][] {
    const due = this.#armed.filter(
      (one) => one.trigger.side === side && one.trigger.effect === effect && one.skip-- === 0,
    );
    if (due.length > 0) this.#armed = this.#armed.filter((one) => !due.includes(one));
    for (const { event, trigger } of due) this.fire(event, trigger);
    return due.map(({ event }) => event.type);
  }
}
