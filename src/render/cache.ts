import { LRUCache } from 'lru-cache';
import { second } from '../base/duration.ts';
import { cacheBytes } from '../base/memory.ts';
import { Rejected } from './run.ts';

const outputs = new LRUCache<string, Promise<string>>({ maxSize: cacheBytes(24) });

/**
 * What a renderer printed, by the hash of all that it was given. Whoever has the key has the input, so tenants can
 * share it.
 */
export function remembered(key: string, render: () => Promise<string>): Promise<string> {
  const known = outputs.get(key);
  if (known) return known;
  const output = render();
  outputs.set(key, output, { size: 1 });
  // A new promise, as the cache does not measure a value that it holds again.
  output.then(
    (text) => outputs.set(key, Promise.resolve(text), { size: text.length + 200 }),
    (error: unknown) => {
      outputs.delete(key);
      if (error instanceof Rejected) outputs.set(key, output, { size: 3000, ttl: 300 * second });
    },
  );
  return output;
}
