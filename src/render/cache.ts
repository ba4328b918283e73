import { LRUCache } from 'lru-cache';
import { second } from '../base/duration.ts';
import { cacheBytes } from '../base/memory.ts';
import { UnderWay } from '../base/under-way.ts';
import { noteIfMissing } from './missing-programs.ts';
import { Rejected } from './run.ts';

const outputs = new LRUCache<string, Promise<string>>({ maxSize: cacheBytes(24) });
const renders = new UnderWay<string>();

/**
 * What a renderer printed, by the hash of all that it was given. Whoever has the key has the input, so tenants can
 * share it.
 */
export function remembered(key: string, render: () => Promise<string>): Promise<string> {
  const begin = (): Promise<string> => {
    const output = render();
    output.then(
      (text) => outputs.set(key, output, { size: text.length + 200 }),
      (error: unknown) => error instanceof Rejected && outputs.set(key, output, { size: 3000, ttl: 300 * second }),
    );
    return output;
  };
  const known = outputs.get(key);
  if (known) return known;
  // Here, and not where the program is looked for, since several plans may share that run.
  return renders.join(key, begin).catch((error: unknown) => {
    noteIfMissing(error);
    throw error;
  });
}
