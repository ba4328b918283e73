import { mkdir, readlink, realpath, rm } from 'node:fs/promises';
import { isAbsolute, join, posix, sep } from 'node:path';
import { isWithin } from '../../base/path.ts';
import { invalidArgument } from '../../base/problem.ts';
import { takeTurn } from '../../base/tenant.ts';
import { type Submodule, Tree } from '../../model/edit/tree.ts';
import type { Clone } from './clone.ts';
import { wordsOf } from './errors.ts';
import { absoluteSubmoduleUrl, submoduleUrlsIn } from './gitmodules.ts';
import { keepWhileRoom } from './kept.ts';
import { discard, tempFolderUnwritable } from './scratch.ts';
import type { Checkout } from './types.ts';

interface Folder {
  root: string;
  commit: string;
  /** Absent once it has been forgotten, to free its memory. The files stay on the disk. */
  ready?: Promise<Checkout>;
  /** About what it takes in memory once all of its folders have been read. */
  bytes: number;
  users: number;
}

/** Folders kept for commits that are still asked for. Beyond that, an idle one is moved on, which writes few files. */
const foldersKept = 3;

function forget(folder: Folder): void {
  if (folder.users === 0) folder.ready = undefined;
}

const pathOf = (entry: string): string => entry.slice(entry.indexOf('\t') + 1);

type Lead = 'inside' | 'outside' | 'nowhere';

async function leadOf(root: string, link: string, submodules: readonly string[]): Promise<Lead> {
  const target = await readlink(join(root, link)).catch(() => undefined);
  if (target === undefined) return 'inside';
  const named = posix.join(posix.dirname(link), target.replaceAll(sep, '/'));
  if (isAbsolute(target) || /^\.\.(\/|$)/.test(named)) return 'outside';
  const real = await realpath(join(root, link)).catch(() => undefined);
  // A submodule's folder is empty here, and its files come when they are read.
  if (real === undefined) return submodules.some((submodule) => isWithin(named, submodule)) ? 'inside' : 'nowhere';
  return `${real}${sep}`.startsWith(`${root}${sep}`) ? 'inside' : 'outside';
}

/** The folders in which one clone's commits are laid out. All who read a commit share one. */
export class Checkouts {
  #folders: Folder[] = [];
  #made = 0;

  constructor(
    private readonly clone: Clone,
    private readonly url: string,
  ) {}

  async use<T>(commit: string, work: (checkout: Checkout) => Promise<T>): Promise<T> {
    const folder = this.#folders.find((candidate) => candidate.commit === commit) ?? this.#open(commit);
    this.#folders = [...this.#folders.filter((other) => other !== folder), folder];
    folder.users++;
    try {
      folder.ready ??= this.#fill(folder);
      const checkout = await folder.ready.catch((error: unknown) => {
        this.#drop(folder);
        throw error;
      });
      // What was read from a folder that has lost files is no answer, whether the work failed or not.
      return await work(checkout).finally(() => this.clone.fault && Promise.reject(this.clone.fault));
    } finally {
      if (--folder.users === 0 && this.#folders.length > foldersKept) this.#drop(folder);
      else if (folder.users === 0) keepWhileRoom(folder, folder.bytes, () => forget(folder));
    }
  }

  #open(commit: string): Folder {
    const idle = this.#folders.length >= foldersKept ? this.#folders.find(({ users }) => users === 0) : undefined;
    this.#folders = this.#folders.filter((folder) => folder !== idle);
    const root = idle?.root ?? join(this.clone.folder, `tree-${++this.#made}`);
    return { root, commit, users: 0, bytes: 1 };
  }

  #drop(folder: Folder): void {
    this.#folders = this.#folders.filter((other) => other !== folder);
    void discard(folder.root);
    void discard(`${folder.root}.index`);
  }

  async #fill(folder: Folder): Promise<Checkout> {
    const { root, commit } = folder;
    await mkdir(root, { recursive: true }).catch((error: unknown) => Promise.reject(tempFolderUnwritable(error)));
    const env = { GIT_WORK_TREE: root, GIT_INDEX_FILE: `${root}.index` };
    // The listing is limited, and comes first: a few trees that name each other can stand for billions of files.
    const listing = await this.clone.run(['ls-tree', '-r', '-t', '-z', commit]);
    const laidOut = await this.clone.attempt(['read-tree', '--reset', '-u', commit], { env });
    if (!laidOut.ok) {
      const cause = `Commit ${commit.slice(0, 12)} cannot be checked out: ${wordsOf(laidOut.stderr)}`;
      throw invalidArgument(cause, 'Mend the path that git names.');
    }
    await takeTurn();
    const entries = listing.split('\0');
    folder.bytes = 2 * listing.length + 300 * entries.length;
    const withMode = (mode: string): string[] => entries.filter((entry) => entry.startsWith(mode));
    const gitlinks = withMode('160000');
    const submodulePaths = gitlinks.map(pathOf);
    // Helm and kustomize follow links, and would read the controller's own files through one.
    const links: { link: string; lead: Lead }[] = [];
    // One at a time, since all tenants share the threads that work on files.
    for (const link of withMode('120000').map(pathOf))
      links.push({ link, lead: await leadOf(root, link, submodulePaths) });
    for (const { link, lead } of links) if (lead !== 'inside') await rm(join(root, link));
    const escapingLinks = links.filter(({ lead }) => lead === 'outside').map(({ link }) => link);
    const executables = new Set(withMode('100755').map(pathOf));
    return {
      root,
      tree: new Tree(root, this.#submodules(root, gitlinks), { isFixed: true }),
      commit,
      escapingLinks,
      executables,
    };
  }

  /** From entries of `git ls-tree`, such as `160000 commit 0123…\tbase`. */
  #submodules(root: string, gitlinks: readonly string[]): Submodule[] {
    if (gitlinks.length === 0) return [];
    const urls = submoduleUrlsIn(new Tree(root));
    return gitlinks.map((entry) => {
      const path = pathOf(entry);
      const [, , commit] = entry.split(/\s/);
      const url = urls.get(path);
      return { path, commit, url: url && absoluteSubmoduleUrl(url, this.url) };
    });
  }
}
