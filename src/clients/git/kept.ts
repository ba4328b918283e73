import { LRUCache } from 'lru-cache';
import { cacheBytes } from '../../base/memory.ts';

interface Kept {
  size: number;
  forget(): void;
}

const maxSize = cacheBytes(48);
const kept = new LRUCache<object, Kept>({
  maxSize,
  sizeCalculation: ({ size }) => size,
  noDisposeOnSet: true,
  dispose: ({ forget }) => forget(),
});

/** Bounds what all clones keep in memory between uses: lists of refs and of files. The latest is kept at any size. */
export function keepWhileRoom(owner: object, bytes: number, forget: () => void): void {
  kept.set(owner, { size: Math.min(bytes, maxSize), forget });
}
