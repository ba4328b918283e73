import { getOrCreate } from './collections.ts';
import { currentTenant } from './tenant.ts';

/** Work that has begun and not ended. It may be waiting for its tenant's slots, so only that tenant shares it. */
export class UnderWay<T> {
  readonly #work = new Map<string, Promise<T>>();

  join(key: string, begin: () => Promise<T>): Promise<T> {
    const own = `${currentTenant()} ${key}`;
    return getOrCreate(this.#work, own, () => begin().finally(() => this.#work.delete(own)));
  }
}
