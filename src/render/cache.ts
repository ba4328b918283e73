import { LRUCache } from 'lru-cache';
import { second } from '../base/duration.ts';
import { cacheBytes } from '../base/memory.ts';
import { UnderWay } from '../base/under-way.ts';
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
  return outputs.get(key) ?? renders.join(key, begin);
}
