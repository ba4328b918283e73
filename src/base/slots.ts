import { getOrCreate } from './collections.ts';

interface Claim {
  slots: number;
  grant(): void;
}

/**
 * A number of slots that no tenant can take all of. Each has a limit of its own, a free slot goes to the one that holds
 * the fewest, and the last is kept for one that holds none. Slots that come free are saved up for a tenant that holds
 * none and needs several.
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
      this.#sendToBack(name);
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
    const held = this.#heldBy(tenant);
    return held + slots <= this.limits.each && slots + Number(held > 0) <= this.#free;
  }

  #next(): string | undefined {
    const claims = [...this.#waiting].flatMap(([tenant, [claim]]) => (claim ? { tenant, claim } : []));
    const [first, ...others] = claims.sort((a, b) => this.#heldBy(a.tenant) - this.#heldBy(b.tenant));
    if (!first || this.#fits(first.tenant, first.claim)) return first?.tenant;
    const isSavingUp = this.#heldBy(first.tenant) === 0;
    // While it waits for one that holds several, others that hold none do not delay it.
    const mayPass = (tenant: string): boolean =>
      !isSavingUp || (this.#heldBy(tenant) === 0 && [...this.#held.values()].some((held) => held > 1));
    return others.find(({ tenant, claim }) => mayPass(tenant) && this.#fits(tenant, claim))?.tenant;
  }

  #sendToBack(tenant: string): void {
    const claims = this.#waiting.get(tenant) ?? [];
    this.#waiting.delete(tenant);
    if (claims.length > 0) this.#waiting.set(tenant, claims);
  }

  #handOut(): void {
    for (let tenant = this.#next(); tenant !== undefined; tenant = this.#next()) {
      const claim = this.#waiting.get(tenant)?.shift();
      this.#sendToBack(tenant);
      this.#change(tenant, claim?.slots ?? 0);
      claim?.grant();
    }
  }
}
