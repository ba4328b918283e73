import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { isAbsolute, join, posix, relative } from 'node:path';
import { getOrCreate, unique } from '../../base/collections.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';

const largestFile = 32 * 2 ** 20;
const mostLinks = 40;

export interface ChangedFile {
  /** From the root, with links resolved. */
  path: string;
  /** Absent for a new file. */
  before?: Buffer;
  content: Buffer;
}

export function leavesRoot(path: string): Refusal {
  const cause = `${oneLine(path, 200)} leads out of the repository, or into its .git folder.`;
  const fix = 'Use a path, and links, that stay among the files of the repository.';
  return new Refusal({ reason: 'SourceRefused', cause, fix });
}

/** What has been read from the disk. Reads are synchronous: they are small, local and many. */
interface Disk {
  root: string;
  stats: Map<string, Stats | null>;
  contents: Map<string, Buffer>;
  names: Map<string, string[]>;
  resolved: Map<string, string>;
}

/**
 * The files under a root, with edits that are held in memory. No path or link leads out of it. It remembers what it
 * has read, so make a new one when the disk changes.
 */
export class Tree {
  readonly #disk: Disk;
  readonly #written = new Map<string, Buffer>();
  readonly #parent: Tree | undefined;

  constructor(root: string | Tree) {
    this.#parent = typeof root === 'string' ? undefined : root;
    this.#disk =
      typeof root === 'string'
        ? { root: realpathSync(root), stats: new Map(), contents: new Map(), names: new Map(), resolved: new Map() }
        : root.#disk;
  }

  /** A tree whose edits this one does not see. */
  fork(): Tree {
    return new Tree(this);
  }

  /** The tree that all forks come from. What is known of its files can be kept by it. */
  get origin(): Tree {
    return this.#parent?.origin ?? this;
  }

  /** The path from the root with every link followed. It need not exist. */
  resolve(path: string): string {
    return getOrCreate(this.#disk.resolved, path, () => this.#follow(path));
  }

  #follow(path: string): string {
    const done: string[] = [];
    const todo = path.split('/');
    let links = 0;
    for (let step = todo.shift(); step !== undefined; step = todo.shift()) {
      if (step === '' || step === '.') continue;
      if (step.toLowerCase() === '.git' || step.includes('\0')) throw leavesRoot(path);
      if (step === '..') {
        if (done.pop() === undefined) throw leavesRoot(path);
        continue;
      }
      const here = [...done, step].join('/');
      if (!this.#stat(here)?.isSymbolicLink()) {
        done.push(step);
        continue;
      }
      if (++links > mostLinks) throw leavesRoot(path);
      const target = readlinkSync(join(this.#disk.root, here));
      if (isAbsolute(target)) done.length = 0;
      todo.unshift(...(isAbsolute(target) ? relative(this.#disk.root, target) : target).split('/'));
    }
    return done.join('/');
  }

  kindOf(path: string): 'file' | 'folder' | undefined {
    const real = this.resolve(path);
    if (this.#edited(real)) return 'file';
    const stats = this.#stat(real);
    if (stats) return stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : undefined;
    return this.#editedPaths().some((file) => file.startsWith(`${real}/`)) ? 'folder' : undefined;
  }

  read(path: string): Buffer | undefined {
    const real = this.resolve(path);
    return this.#edited(real) ?? this.#original(real);
  }

  /** The paths of what a folder holds, sorted. */
  list(folder: string): string[] {
    const real = this.resolve(folder);
    const onDisk = getOrCreate(this.#disk.names, real, () =>
      this.#stat(real)?.isDirectory() ? guarded(real, () => readdirSync(join(this.#disk.root, real))) : [],
    );
    const prefix = real === '' ? '' : `${real}/`;
    const added = this.#editedPaths().flatMap((file) =>
      file.startsWith(prefix) ? file.slice(prefix.length).split('/', 1) : [],
    );
    const names = unique([...onDisk, ...added]).filter((name) => name !== '.git');
    return names.sort().map((name) => posix.join(folder, name));
  }

  /** What a folder holds on the disk. Unlike `list` and `kindOf`, it takes no look at each entry. */
  entries(folder: string): { path: string; kind: 'file' | 'folder' | 'link' }[] {
    const real = this.resolve(folder);
    return guarded(real, () => readdirSync(join(this.#disk.root, real), { withFileTypes: true })).map((entry) => ({
      path: real === '' ? entry.name : `${real}/${entry.name}`,
      kind: entry.isDirectory() ? 'folder' : entry.isFile() ? 'file' : 'link',
    }));
  }

  write(path: string, content: Buffer): void {
    this.#written.set(this.resolve(path), content);
  }

  /** Takes over a plan's files, so that the next plan builds on them. */
  accept(files: readonly ChangedFile[]): void {
    for (const { path, content } of files) this.write(path, content);
  }

  /** What differs from the tree that this one was forked from, or else from the disk. */
  changes(): ChangedFile[] {
    return [...this.#written].flatMap(([path, content]) => {
      const before = this.#parent ? this.#parent.read(path) : this.#original(path);
      return before?.equals(content) ? [] : [{ path, before, content }];
    });
  }

  #edited(real: string): Buffer | undefined {
    return this.#written.get(real) ?? (this.#parent ? this.#parent.#edited(real) : undefined);
  }

  #editedPaths(): string[] {
    return [...this.#written.keys(), ...(this.#parent ? this.#parent.#editedPaths() : [])];
  }

  #stat(real: string): Stats | null {
    return getOrCreate(this.#disk.stats, real, () => {
      try {
        return lstatSync(join(this.#disk.root, real), { throwIfNoEntry: false }) ?? null;
      } catch {
        // A name that is too long, or that goes through a file, is as absent as any other.
        return null;
      }
    });
  }

  #original(real: string): Buffer | undefined {
    const stats = this.#stat(real);
    if (!stats?.isFile()) return undefined;
    return getOrCreate(this.#disk.contents, real, () =>
      guarded(real, () => {
        if (stats.size > largestFile) throw new Error('it is larger than 32 MiB');
        return readFileSync(join(this.#disk.root, real));
      }),
    );
  }
}

function guarded<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const cause = `${path} cannot be read: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}.`;
    throw new Refusal({ reason: 'FileInvalid', cause, fix: 'Mend the file, or name a narrower path.' });
  }
}
