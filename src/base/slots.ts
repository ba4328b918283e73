import { getOrCreate } from './collections.ts';

interface Claim {
  slots: number;
  grant(): void;
}

/**
 * A number of slots that no tenant can take all of. Each has a limit of its own, a free slot goes to the one that holds
 * the fewest, and the last is kept for one that holds none.
 */
export class FairSlots {
  readonly #held = new Map<string, number>();
  readonly #waiting = new Map<string, Claim[]>();
  #free: number;

  constructor(private readonly limits: { total: number; each: number }) {
    this.#free = limits.total;
  }

  async run<T>(tenant: string | undefined, work: () => Promise<T>, slots = 1): Promise<T> {
    const name = tenant ?? '';
    await new Promise<void>((grant) => {
      getOrCreate(this.#waiting, name, () => []).push({ slots, grant });
      this.#handOut();
    });
    try {
      return await work();
    } finally {
      this.#change(name, -slots);
      this.#handOut();
    }
  }

  #heldBy(tenant: string): number {
    return this.#held.get(tenant) ?? 0;
  }

  #change(tenant: string, slots: number): void {
    const held = this.#heldBy(tenant) + slots;
    this.#free -= slots;
    if (held > 0) this.#held.set(tenant, held);
    else this.#held.delete(tenant);
  }

  #fits(tenant: string, { slots }: Claim): boolean {
    const held = this.#heldBy(tenant) + slots;
    return held <= this.limits.each && slots + Number(held > 1) <= this.#free;
  }

  #next(): string | undefined {
    let next: string | undefined;
    for (const [tenant, [claim]] of this.#waiting) {
      const holdsFewer = next === undefined || this.#heldBy(tenant) < this.#heldBy(next);
      if (claim && holdsFewer && this.#fits(tenant, claim)) next = tenant;
    }
    return next;
  }

  #handOut(): void {
    for (let tenant = this.#next(); tenant !== undefined; tenant = this.#next()) {
      const claims = this.#waiting.get(tenant) ?? [];
      const claim = claims.shift();
      // It goes to the back of the line.
      this.#waiting.delete(tenant);
      if (claims.length > 0) this.#waiting.set(tenant, claims);
      this.#change(tenant, claim?.slots ?? 0);
      claim?.grant();
    }
  }
}
