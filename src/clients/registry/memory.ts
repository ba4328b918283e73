import { cacheBytes, mebibyte } from '../../base/memory.ts';

const capacity = cacheBytes(128);
/** An ordinary answer is never refused for lack of room. */
const smallBytes = 128 * 1024;
/** A tag list that outlives its request is counted from this size. */
export const largeBytes = mebibyte;

export class OutOfRoom extends Error {
  constructor() {
    super('with the other large answers that are in use, it would take too much memory');
  }
}

/** The memory that one answer takes. */
export interface Claim {
  tenant: string | undefined;
  /** Throws where there is no room. */
  grow(bytes: number): void;
  release(): void;
  /** Releases it once nothing refers to the value any more. */
  releaseAfter(value: object): void;
}

/** Bounds all the large answers together. A tenant gets at most twice what is left, so there is room for the next. */
export class AnswerMemory {
  #free = capacity;
  readonly #held = new Map<string | undefined, number>();
  readonly #collected = new FinalizationRegistry<() => void>((release) => release());

  claim(tenant: string | undefined): Claim {
    let size = 0;
    const release = (): void => {
      this.#add(tenant, -size);
      size = 0;
    };
    return {
      tenant,
      grow: (bytes) => {
        const fits = (this.#held.get(tenant) ?? 0) + bytes <= 2 * (this.#free - bytes);
        if (!fits && size + bytes > smallBytes) throw new OutOfRoom();
        size += bytes;
        this.#add(tenant, bytes);
      },
      release,
      releaseAfter: (value) => (size < largeBytes ? release() : this.#collected.register(value, release)),
    };
  }

  #add(tenant: string | undefined, bytes: number): void {
    const held = (this.#held.get(tenant) ?? 0) + bytes;
    if (held > 0) this.#held.set(tenant, held);
    else this.#held.delete(tenant);
    this.#free -= bytes;
  }
}

/** Roughly the bytes that a parsed answer takes. */
export function sizeOf(value: unknown): number {
  if (typeof value === 'string') return 32 + value.length;
  if (typeof value !== 'object' || value === null) return 8;
  if (Buffer.isBuffer(value)) return 100 + value.length;
  return (Array.isArray(value) ? value : Object.values(value)).reduce<number>((sum, part) => sum + sizeOf(part), 48);
}
