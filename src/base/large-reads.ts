import { mebibyte } from './memory.ts';
import { FairSlots } from './slots.ts';

const smallBytes = 4 * mebibyte;
const slots = new FairSlots({ total: 2, each: 1 });

export interface LimitedRead<T> {
  tenant: string | undefined;
  mostBytes: number;
  read(maxBytes: number): Promise<T>;
  isTooLarge(error: unknown): boolean;
}

/** An answer is gathered in memory, and many may be at once. One that turns out large is asked for again, in a slot. */
export async function readWithRoom<T>({ tenant, mostBytes, read, isTooLarge }: LimitedRead<T>): Promise<T> {
  if (tenant === undefined) return read(mostBytes);
  try {
    return await read(smallBytes);
  } catch (error) {
    if (!isTooLarge(error)) throw error;
    return slots.run(tenant, () => read(mostBytes));
  }
}
