import { getOrCreate } from './collections.ts';

/**
 * Gives what `create` makes, and makes it once for the owner. The owner need not import it, so a command loads only
 * the clients that it uses.
 */
export type Shared<Owner> = <T>(create: (owner: Owner) => T) => T;

export function sharedBy<Owner>(owner: () => Owner): Shared<Owner> {
  const made = new Map<unknown, unknown>();
  return <T>(create: (owner: Owner) => T) => getOrCreate(made, create, () => create(owner())) as T;
}

const mostReads = 2000;

/** Shares a read among all who can accept its age. A failure is not kept. */
export class RecentReads {
  readonly #reads = new Map<string, { at: number; value: Promise<unknown> }>();

  get<T>(key: string, maxAgeMs: number, read: () => Promise<T>): Promise<T> {
    const known = this.#reads.get(key);
    if (known && Date.now() - known.at < maxAgeMs) return known.value as Promise<T>;
    const value = read();
    // A Map keeps its order, so the first key is that of the oldest read.
    this.#reads.delete(key);
    this.#reads.set(key, { at: Date.now(), value });
    const [oldest = key] = this.#reads.keys();
    if (this.#reads.size > mostReads) this.#reads.delete(oldest);
    value.catch(() => this.#reads.delete(key));
    return value;
  }
}
