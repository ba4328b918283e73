import { getHeapStatistics } from 'node:v8';

export const mebibyte = 2 ** 20;

/** In a container, Node gives its heap half of the memory limit. Budgets and caches are parts of it, and grow with it. */
export const heapBytes = getHeapStatistics().heap_size_limit;

/** The size of a cache: `mebibytes` under a limit of 1 GiB, and up to four times that under a higher one. */
export const cacheBytes = (mebibytes: number): number =>
  Math.floor(mebibytes * Math.min(heapBytes / 512, 4 * mebibyte));

export const inMebibytes = (bytes: number): string => `${Math.round(bytes / mebibyte)} MiB`;

/** For input that is refused because of the memory that the process has. */
export const moreMemory =
  'The administrator can raise resources.limits.memory in the chart. For a command, set NODE_OPTIONS=--max-old-space-size=MIB.';
