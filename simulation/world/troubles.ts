import { type Clock, second } from '../clock.ts';

/** Faults that last for a while. They all end when the calm begins. */
export class Troubles<Name extends string = string> {
  readonly #until = new Map<Name, number>();

  constructor(private readonly clock: Clock) {}

  begin(name: Name, seconds: number): void {
    this.#until.set(name, Math.max(this.#until.get(name) ?? 0, this.clock.now + seconds * second));
  }

  has(name: Name): boolean {
    return this.leftMs(name) > 0;
  }

  leftMs(name: Name): number {
    return Math.max(0, (this.#until.get(name) ?? 0) - this.clock.now);
  }

  /** Whether it held at any moment since then. */
  hadSince(name: Name, time: number): boolean {
    return (this.#until.get(name) ?? 0) > time;
  }

  endAll(): void {
    for (const [name, until] of this.#until) this.#until.set(name, Math.min(until, this.clock.now));
  }
}
