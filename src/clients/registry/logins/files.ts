import { readFile } from 'node:fs/promises';
import { second } from '../../../base/duration.ts';
import { RecentReads } from '../../../base/shared.ts';
import { decodeText } from '../../../base/text.ts';
import { codeOf } from '../../http/client.ts';
import type { Freshness } from '../lookup.ts';

export type FileContent = { text: string } | { code: string };

function contentOf(path: string): Promise<FileContent> {
  return readFile(path).then(
    (bytes) => ({ text: decodeText(bytes) }),
    (error: unknown) => ({ code: codeOf(error) ?? 'unreadable' }),
  );
}

/** Reads small files that may be replaced while Landfall runs, as a mounted Secret is. */
export class FileReader {
  readonly #reads = new RecentReads();

  read(path: string, freshness: Freshness = 'cached'): Promise<FileContent> {
    return this.#reads.get(path, freshness === 'fresh' ? second / 2 : 30 * second, () => contentOf(path));
  }
}
