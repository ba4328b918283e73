import { LRUCache as RealCache } from 'lru-cache';

/** Still more than any history fills. */
const mostEntries = 300;

/** A cache allocates room for all its entries at once, which was a tenth of a run's time: each crash makes them anew. */
export class LRUCache extends RealCache {
  constructor(options) {
    super({ ...options, max: options.max && Math.min(options.max, mostEntries) });
  }
}
