import { mebibyte } from './memory.ts';
import { FairSlots } from './slots.ts';
import { currentTenant } from './tenant.ts';

/** Shares memory out among the child processes that work on tenants' input. */

const limits = { total: 4, each: 3 };
const slots = new FairSlots(limits);

/** What a child says when its memory was not enough. */
export const outOfMemory = Symbol('out of memory');

export interface Allowance {
  bytes: number;
  /** If this is not enough, it will be run again with more. */
  isFirstTry: boolean;
}

/** The chart gives the container's limit. Half of it is the heap's, and half is the children's. */
function slotBytes(): number | undefined {
  const limit = Number(process.env.LANDFALL_MEMORY_LIMIT);
  return limit > 0 ? Math.max(128 * mebibyte, Math.floor(limit / 2 / limits.total)) : undefined;
}

export const sharesMemoryLimit = (): boolean => slotBytes() !== undefined;

const mostBytes = 1024 * mebibyte;

export const mostChildBytes = (): number => Math.min(mostBytes, limits.each * (slotBytes() ?? mostBytes));

/** Runs a child in one slot, and again in all that its tenant may have if that was too little. */
export async function withChildMemory<T>(
  run: (allowance: Allowance) => Promise<T | typeof outOfMemory>,
): Promise<T | typeof outOfMemory> {
  const [tenant, most] = [currentTenant(), mostChildBytes()];
  const bytes = Math.min(most, slotBytes() ?? most);
  const first = await slots.run(tenant, () => run({ bytes, isFirstTry: bytes < most }));
  if (first !== outOfMemory || bytes === most) return first;
  return slots.run(tenant, () => run({ bytes: most, isFirstTry: false }), Math.ceil(most / bytes));
}

export interface ProcessLimits {
  bytes?: number;
  addressBytes?: number;
  processorSeconds?: number;
}

/** Node cannot limit a child, and a shell can. The arguments never pass through its parser. */
export function limitedTo(
  { bytes, addressBytes, processorSeconds }: ProcessLimits,
  command: readonly string[],
): string[] {
  if (process.platform === 'win32') return [...command];
  const values = { d: bytes && bytes / 1024, v: addressBytes && addressBytes / 1024, t: processorSeconds, c: 0 };
  const script = Object.entries(values).flatMap(([option, value]) =>
    value === undefined ? [] : `ulimit -${option} ${Math.floor(value)} 2>/dev/null`,
  );
  return ['/bin/sh', '-c', [...script, 'exec "$@"'].join('; '), 'sh', ...command];
}
