import { readFile } from 'node:fs/promises';
import { LRUCache } from 'lru-cache';
import { second } from '../../../base/duration.ts';
import { codeOf } from '../../http/client.ts';
import type { Freshness } from '../lookup.ts';

export type FileContent = { text: string } | { code: string };

/** Reads small files that may be replaced while Landfall runs, as a mounted Secret is. */
export class FileReader {
  readonly #reads = new LRUCache<string, { at: number; content: Promise<FileContent> }>({ max: 100 });

  read(path: string, freshness: Freshness = 'cached'): Promise<FileContent> {
    const known = this.#reads.get(path);
    if (known && Date.now() - known.at < (freshness === 'fresh' ? second / 2 : 30 * second)) return known.content;
    const content = readFile(path).then(
      (bytes) => ({
        text: new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes),
      }),
      (error: unknown) => ({ code: codeOf(error) ?? 'unreadable' }),
    );
    this.#reads.set(path, { at: Date.now(), content });
    return content;
  }
}
