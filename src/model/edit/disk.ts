import {
  closeSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { spend } from '../../base/budget.ts';
import { getOrCreate } from '../../base/collections.ts';
import { cacheBytes } from '../../base/memory.ts';
import { messageOf, Refusal } from '../../base/problem.ts';

const largestFile = 32 * 2 ** 20;

function guarded<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const cause = `${path} cannot be read: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}.`;
    throw new Refusal({ reason: 'FileInvalid', cause, fix: 'Mend the file, or name a narrower path.' });
  }
}

export type EntryKind = 'file' | 'folder' | 'link' | 'other';

function kindOf(entry: Pick<Stats, 'isFile' | 'isDirectory' | 'isSymbolicLink'>): EntryKind {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'folder';
  return entry.isSymbolicLink() ? 'link' : 'other';
}

const scratch = Buffer.allocUnsafeSlow(64 * 2 ** 10);

/** A repository has thousands of small files, and most fit one read with no need to ask their size. */
function readBounded(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const length = readSync(descriptor, scratch, 0, scratch.length, 0);
    if (length < scratch.length) return Buffer.from(scratch.subarray(0, length));
    if (fstatSync(descriptor).size > largestFile) throw new Error('it is larger than 32 MiB');
    return readFileSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Shared by all checkouts. Beside a file's bytes its text is kept. */
const recent = new LRUCache<string, Buffer>({
  maxSize: cacheBytes(80),
  sizeCalculation: (content, key) => 2 * content.length + key.length + 400,
});
let disks = 0;

/**
 * What has been read under one folder. Reads are synchronous: they are small, local and many. Paths are from the
 * root, and go through no link.
 */
export class Disk {
  readonly root: string;
  readonly #id = ++disks;
  readonly #kinds = new Map<string, EntryKind | null>();
  readonly #contents = new Map<string, Buffer>();
  readonly #names = new Map<string, string[]>();

  /** With `isFixed` its files never change, so they need not be remembered and can be read again. */
  constructor(
    root: string,
    private readonly isFixed = false,
  ) {
    this.root = realpathSync(root);
  }

  kindOf(path: string): EntryKind | null {
    return getOrCreate(this.#kinds, path, () => {
      try {
        const stats = lstatSync(join(this.root, path), { throwIfNoEntry: false });
        return stats ? kindOf(stats) : null;
      } catch {
        // A name that is too long, or that goes through a file, is as absent as any other.
        return null;
      }
    });
  }

  /** Nothing, if the path is no link. */
  linkTarget(path: string): string | undefined {
    return this.kindOf(path) === 'link' ? readlinkSync(join(this.root, path)) : undefined;
  }

  names(folder: string): string[] {
    const read = (): string[] =>
      readdirSync(`${this.root}/${folder}`, { withFileTypes: true }).map((entry) => {
        this.#kinds.set(folder === '' ? entry.name : `${folder}/${entry.name}`, kindOf(entry));
        return entry.name;
      });
    return getOrCreate(this.#names, folder, () => (this.kindOf(folder) === 'folder' ? guarded(folder, read) : []));
  }

  read(path: string): Buffer | undefined {
    if (this.kindOf(path) !== 'file') return undefined;
    const read = (): Buffer => {
      const content = guarded(path, () => readBounded(`${this.root}/${path}`));
      spend(2500 + content.length / 4, path);
      return content;
    };
    return this.isFixed ? getOrCreate(recent, `${this.#id} ${path}`, read) : getOrCreate(this.#contents, path, read);
  }
}
