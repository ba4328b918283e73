import { isAbsolute, posix, relative, sep } from 'node:path';
import { spend } from '../../base/budget.ts';
import { getOrCreate, unique } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { Disk, type EntryKind } from './disk.ts';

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

/** A folder that is another repository. */
export interface Submodule {
  /** From the tree's root. */
  path: string;
  /** Absent where `.gitmodules` gives none. It may hold a login. */
  url?: string;
  /** The commit that is pinned. Absent in a person's own checkout, which is read as it stands. */
  commit?: string;
}

/** Thrown by a read in a submodule that is not mounted. It is no `Refusal`, so that no fallback takes it for an answer. */
export class SubmoduleNeeded extends Error {
  constructor(readonly submodule: Submodule) {
    super(`The submodule ${submodule.path} has not been fetched.`);
  }
}

/** Where a tree's files come from. Its forks share this. */
interface Layout {
  disk: Disk;
  /** By their paths. */
  submodules: ReadonlyMap<string, Submodule>;
  /** By a submodule's path: its files, or why they cannot be had. */
  mounts: ReadonlyMap<string, Disk | Refusal>;
  resolved: Map<string, string>;
}

const byPath = (submodules: readonly Submodule[]): Map<string, Submodule> =>
  new Map(submodules.map((submodule) => [submodule.path, submodule]));

const parentOf = (real: string): string => real.slice(0, Math.max(0, real.lastIndexOf('/')));

/**
 * The files under a root, with edits that are held in memory. No path or link leads out of it. It remembers what it
 * has read, so make a new one when the disk changes.
 */
export class Tree {
  #layout: Layout;
  readonly #written = new Map<string, Buffer>();
  readonly #parent: Tree | undefined;

  constructor(root: string | Tree, submodules: readonly Submodule[] = [], { isFixed = false } = {}) {
    this.#parent = typeof root === 'string' ? undefined : root;
    this.#layout =
      typeof root === 'string'
        ? { disk: new Disk(root, isFixed), submodules: byPath(submodules), mounts: new Map(), resolved: new Map() }
        : root.#layout;
  }

  /** A tree whose edits this one does not see. */
  fork(): Tree {
    return new Tree(this);
  }

  /** The first tree that had these files and submodules. What is known of them can be kept by it. */
  get origin(): Tree {
    return this.#parent && this.#parent.#layout === this.#layout ? this.#parent.origin : this;
  }

  /** A fork in which a submodule has these files, or in which each read of it is refused. */
  mount({ path }: Submodule, files: Tree | Refusal): Tree {
    const submodules = this.submodules;
    const mounts = new Map(this.#layout.mounts).set(path, files instanceof Tree ? files.#layout.disk : files);
    if (files instanceof Tree) {
      for (const nested of files.submodules) submodules.push({ ...nested, path: `${path}/${nested.path}` });
      for (const [nested, mount] of files.#layout.mounts) mounts.set(`${path}/${nested}`, mount);
    }
    const fork = this.fork();
    fork.#layout = { disk: this.#layout.disk, submodules: byPath(submodules), mounts, resolved: new Map() };
    return fork;
  }

  /** Those inside a submodule are known once it is mounted. */
  get submodules(): Submodule[] {
    return [...this.#layout.submodules.values()];
  }

  /** Whether a read in this submodule of this tree would throw `SubmoduleNeeded`. */
  lacks(submodule: Submodule): boolean {
    const { submodules, mounts } = this.#layout;
    return submodules.get(submodule.path) === submodule && !mounts.has(submodule.path);
  }

  /** The innermost submodule that a resolved path is, or lies in. It reads nothing. */
  submoduleOf(real: string): Submodule | undefined {
    const { submodules } = this.#layout;
    if (submodules.size === 0) return undefined;
    let path = real;
    while (path !== '' && !submodules.has(path)) path = parentOf(path);
    return submodules.get(path);
  }

  /** The path from the root with every link followed. It need not exist. */
  resolve(path: string): string {
    return getOrCreate(this.#layout.resolved, path, () => this.#follow(path));
  }

  #follow(path: string): string {
    const done: string[] = [];
    const todo = path.split('/');
    let links = 0;
    for (let step = todo.shift(); step !== undefined; step = todo.shift()) {
      // Links can make one path stand for thousands of steps.
      spend(100 + 4 * (done.length + todo.length), path);
      if (step === '' || step === '.') continue;
      if (step.toLowerCase() === '.git' || step.includes('\0')) throw leavesRoot(path);
      if (step === '..') {
        if (done.pop() === undefined) throw leavesRoot(path);
        continue;
      }
      const here = [...done, step].join('/');
      const { disk, path: onDisk } = this.#entry(here);
      const target = disk.linkTarget(onDisk);
      if (target === undefined) {
        done.push(step);
        continue;
      }
      if (++links > mostLinks) throw leavesRoot(path);
      if (isAbsolute(target)) done.length = 0;
      todo.unshift(...(isAbsolute(target) ? relative(this.#layout.disk.root, target) : target).split(sep));
    }
    return done.join('/');
  }

  kindOf(path: string): 'file' | 'folder' | undefined {
    const real = this.resolve(path);
    if (this.#edited(real)) return 'file';
    const { disk, path: onDisk } = this.#entry(real);
    const kind = disk.kindOf(onDisk);
    if (kind) return kind === 'file' || kind === 'folder' ? kind : undefined;
    return this.#editedPaths().some((file) => file.startsWith(`${real}/`)) ? 'folder' : undefined;
  }

  read(path: string): Buffer | undefined {
    const real = this.resolve(path);
    return this.#edited(real) ?? this.#original(real);
  }

  /** The paths of what a folder holds, sorted. It leaves submodules out, so that a search does not enter them. */
  list(folder: string): string[] {
    return this.#list(folder, () => false);
  }

  /** As `list`, for a render, which reads what a deployer would check out. */
  listWithSubmodules(folder: string): string[] {
    return this.#list(folder, ({ url }) => url !== undefined);
  }

  #list(folder: string, includes: (submodule: Submodule) => boolean): string[] {
    const real = this.resolve(folder);
    const { disk, path } = this.#locate(real, this.submoduleOf(real));
    const prefix = real === '' ? '' : `${real}/`;
    const added = this.#editedPaths().flatMap((file) =>
      file.startsWith(prefix) ? file.slice(prefix.length).split('/', 1) : [],
    );
    const isListed = (name: string): boolean => {
      const submodule = this.#layout.submodules.get(prefix + name);
      return submodule ? includes(submodule) : name !== '.git';
    };
    const names = unique([...disk.names(path), ...added]).filter(isListed);
    return names.sort().map((name) => posix.join(folder, name));
  }

  /** What a folder holds on the disk, in no order, but for submodules. It is the quick way through a whole tree. */
  entries(folder: string): { name: string; path: string; kind: EntryKind | null }[] {
    const real = this.resolve(folder);
    const { submodules, resolved } = this.#layout;
    const { disk, path: onDisk } = this.#locate(real, this.submoduleOf(real));
    return disk.names(onDisk).flatMap((name) => {
      const path = real === '' ? name : `${real}/${name}`;
      if (submodules.has(path) || name.toLowerCase() === '.git') return [];
      const kind = disk.kindOf(onDisk === '' ? name : `${onDisk}/${name}`);
      if (kind !== 'link') resolved.set(path, path);
      return { name, path, kind };
    });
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
      const before = (this.#parent ? this.#parent.#edited(path) : undefined) ?? this.#original(path);
      return before?.equals(content) ? [] : [{ path, before, content }];
    });
  }

  #edited(real: string): Buffer | undefined {
    return this.#written.get(real) ?? (this.#parent ? this.#parent.#edited(real) : undefined);
  }

  #editedPaths(): string[] {
    return [...this.#written.keys(), ...(this.#parent ? this.#parent.#editedPaths() : [])];
  }

  #original(real: string): Buffer | undefined {
    const { disk, path } = this.#entry(real);
    return disk.read(path);
  }

  /** A submodule's own folder is an entry of the repository around it, and is seen without a fetch. */
  #entry(real: string): { disk: Disk; path: string } {
    return this.#locate(real, this.#layout.submodules.size > 0 ? this.submoduleOf(parentOf(real)) : undefined);
  }

  #locate(real: string, submodule: Submodule | undefined): { disk: Disk; path: string } {
    if (!submodule) return { disk: this.#layout.disk, path: real };
    const mount = this.#layout.mounts.get(submodule.path) ?? new SubmoduleNeeded(submodule);
    if (mount instanceof Error) throw mount;
    return { disk: mount, path: real.slice(submodule.path.length + 1) };
  }
}
