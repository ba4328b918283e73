import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';

export const isWithin = (folder: string, path: string): boolean =>
  folder === '.' || path === folder || path.startsWith(`${folder}/`);

/** Files and links, relative to the root and in a fixed order. */
export function filesUnder(root: string, folder = ''): string[] {
  return fs
    .readdirSync(join(root, folder), { withFileTypes: true })
    .filter(({ name }) => name !== '.git')
    .flatMap((entry) => {
      const path = folder ? `${folder}/${entry.name}` : entry.name;
      return entry.isDirectory() ? filesUnder(root, path) : [path];
    })
    .sort();
}

/** Links stay inside the copy. One that leaves the checkout is dropped, as an edit would be written through it. */
export function copyCheckout(from: string, to: string): void {
  fs.mkdirSync(join(to, '.git'), { recursive: true });
  for (const file of filesUnder(from)) copyEntry(from, to, file);
}

function copyEntry(from: string, to: string, file: string): void {
  const [source, copy] = [join(from, file), join(to, file)];
  fs.mkdirSync(dirname(copy), { recursive: true });
  const entry = fs.lstatSync(source);
  if (entry.isFile()) fs.copyFileSync(source, copy, fs.constants.COPYFILE_FICLONE);
  if (!entry.isSymbolicLink()) return;
  const target = resolve(dirname(source), fs.readlinkSync(source));
  if (isWithin(from, target)) fs.symlinkSync(relative(dirname(source), target) || '.', copy);
}

function contentOf(path: string): Buffer | string {
  const entry = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!entry) return 'absent';
  return entry.isSymbolicLink() ? `link to ${fs.readlinkSync(path)}` : fs.readFileSync(path);
}

export function hashOf(root: string, files: readonly string[]): string {
  const hash = createHash('sha256');
  for (const file of files) hash.update(`\0${file}\0`).update(contentOf(join(root, file)));
  return hash.digest('hex');
}

export const named = (files: readonly string[], name: RegExp): string[] =>
  files.filter((file) => name.test(basename(file)));

/** A copy for the CLI to edit, which can be put back as it was. */
export class Workspace {
  readonly root: string;
  readonly #original: string;
  readonly #stamps: Map<string, string>;

  constructor(original: string, root: string) {
    this.root = root;
    this.#original = original;
    copyCheckout(original, root);
    this.#stamps = new Map(filesUnder(root).map((file) => [file, this.#stamp(file)]));
  }

  #stamp(file: string): string {
    const entry = fs.lstatSync(join(this.root, file), { bigint: true, throwIfNoEntry: false });
    return entry ? `${entry.ino} ${entry.size} ${entry.ctimeNs}` : 'absent';
  }

  #touched(): string[] {
    const files = new Set([...this.#stamps.keys(), ...filesUnder(this.root)]);
    return [...files].filter((file) => this.#stamps.get(file) !== this.#stamp(file)).sort();
  }

  /** The files that were edited, added or removed. */
  changed(): string[] {
    return this.#touched().filter((file) => hashOf(this.root, [file]) !== hashOf(this.#original, [file]));
  }

  isNew(file: string): boolean {
    return !this.#stamps.has(file);
  }

  restore(): void {
    for (const file of this.#touched()) {
      fs.rmSync(join(this.root, file), { force: true, recursive: true });
      if (this.isNew(file)) continue;
      copyEntry(this.#original, this.root, file);
      this.#stamps.set(file, this.#stamp(file));
    }
  }
}
