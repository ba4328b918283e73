import { type Dirent, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { getOrCreate } from '../../base/collections.ts';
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

/**
 * What has been read under one folder. Reads are synchronous: they are small, local and many. Paths are from the
 * root, and go through no link.
 */
export class Disk {
  readonly root: string;
  readonly #stats = new Map<string, Stats | null>();
  readonly #contents = new Map<string, Buffer>();
  readonly #entries = new Map<string, Dirent[]>();

  constructor(root: string) {
    this.root = realpathSync(root);
  }

  stat(path: string): Stats | null {
    return getOrCreate(this.#stats, path, () => {
      try {
        return lstatSync(join(this.root, path), { throwIfNoEntry: false }) ?? null;
      } catch {
        // A name that is too long, or that goes through a file, is as absent as any other.
        return null;
      }
    });
  }

  /** Nothing, if the path is no link. */
  linkTarget(path: string): string | undefined {
    return this.stat(path)?.isSymbolicLink() ? readlinkSync(join(this.root, path)) : undefined;
  }

  entries(folder: string): Dirent[] {
    const read = (): Dirent[] => readdirSync(join(this.root, folder), { withFileTypes: true });
    return getOrCreate(this.#entries, folder, () => (this.stat(folder)?.isDirectory() ? guarded(folder, read) : []));
  }

  read(path: string): Buffer | undefined {
    const stats = this.stat(path);
    if (!stats?.isFile()) return undefined;
    return getOrCreate(this.#contents, path, () =>
      guarded(path, () => {
        if (stats.size > largestFile) throw new Error('it is larger than 32 MiB');
        return readFileSync(join(this.root, path));
      }),
    );
  }
}
