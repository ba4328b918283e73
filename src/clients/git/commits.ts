import { createHash } from 'node:crypto';
import { fingerprint } from '../../base/json.ts';
import { RecentReads } from '../../base/shared.ts';
import type { GitSpec } from '../../model/api/git.ts';
import type { Clone, GitSettings } from './clone.ts';
import { signingFailed, withSigner } from './signing.ts';
import type { FileChange, Signing } from './types.ts';

type Author = NonNullable<GitSpec['author']>;

export interface FileToCommit extends FileChange {
  executable: boolean;
}

export interface NewCommit {
  files: readonly FileToCommit[];
  message: string;
  author?: Author;
  signOff?: boolean;
  /** Lines such as `Change-Id: …`, for the message's last paragraph. */
  trailers?: readonly string[];
  signing?: Signing;
  /** Marks the commit as this owner's to replace. See `isSealedBy`. */
  sealFor?: string;
}

interface Identity {
  author: Author;
  signs: boolean;
}

const landfall: Author = { name: 'Landfall', email: 'noreply@landfall.dev' };

const clean = (text: string): string => text.replace(/[\p{Cc}<>]/gu, '').trim();
const lineOf = ({ name, email }: Author): string => `${clean(name) || landfall.name} <${clean(email)}>`;
const sealOf = (owner: string, parent: string, tree: string): string =>
  `Landfall-Seal: ${fingerprint([owner, parent, tree], 20)}`;

function withTrailers(message: string, trailers: string[]): string {
  const text = message.replaceAll('\0', '').trimEnd();
  return trailers.length > 0 ? `${text}\n\n${trailers.join('\n')}\n` : `${text}\n`;
}

function data(content: string | Uint8Array): Buffer[] {
  const bytes = Buffer.from(content);
  return [Buffer.from(`data ${bytes.length}\n`), bytes, Buffer.from('\n')];
}

/** Makes commits without a work tree or an index, and moves no branch. */
export class Commits {
  #identity: Promise<Identity> | undefined;
  readonly #listings = new RecentReads();

  constructor(private readonly clone: Clone) {}

  /** A chain on top of `parent`. Gives the ids in order. */
  async make(parent: string, commits: readonly NewCommit[]): Promise<string[]> {
    this.#identity ??= this.#ownIdentity();
    const own = await this.#identity;
    const drafts = commits.map(({ author = own.author, ...commit }) => ({
      ...commit,
      author,
      trailers: [...(commit.trailers ?? []), ...(commit.signOff ? [`Signed-off-by: ${lineOf(author)}`] : [])],
    }));
    const imported = await this.#import(parent, drafts);
    if (!own.signs && !commits.some(({ signing, sealFor }) => signing || sealFor)) return imported.map(({ id }) => id);
    // Only commit-tree can sign, and a seal needs the tree's id first.
    const ids: string[] = [];
    for (const [position, { message, trailers, author, signing, sealFor }] of drafts.entries()) {
      const [tree, before] = [imported[position]?.tree ?? '', ids.at(-1) ?? parent];
      const input = withTrailers(message, [...trailers, ...(sealFor ? [sealOf(sealFor, before, tree)] : [])]);
      const signs = own.signs || signing !== undefined;
      const [name, email] = [clean(author.name) || landfall.name, clean(author.email)];
      const asAuthor = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email };
      const names = { ...asAuthor, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
      const commit = async ({ config, env }: GitSettings): Promise<string> => {
        const args = ['commit-tree', ...(signs ? ['-S'] : []), '-p', before, tree];
        const { ok, stdout, stderr } = await this.clone.attempt(args, { config, env: { ...env, ...names }, input });
        if (!ok) throw signs ? signingFailed(stderr) : new Error(`git commit-tree failed: ${stderr}`);
        return stdout.trim();
      };
      ids.push(await withSigner(this.clone, signing, commit));
    }
    return ids;
  }

  /** Whether the owner made this very commit. Amending, rebasing or adding to it breaks the seal. */
  async isSealedBy(commit: string, owner: string): Promise<boolean> {
    const text = await this.clone.run(['cat-file', 'commit', commit]);
    const [, tree, parent] = /^tree (\w+)\nparent (\w+)\nauthor /.exec(text) ?? [];
    return !!tree && !!parent && text.includes(sealOf(owner, parent, tree));
  }

  /** Whether the commit has these very files. It is asked on each poll, so it takes no checkout. */
  async holds(commit: string, files: readonly FileChange[]): Promise<boolean> {
    const args = ['--literal-pathspecs', 'ls-tree', '-z', commit, '--', ...files.map(({ path }) => path)];
    const listing = await this.#listings.get(args.join(), Number.POSITIVE_INFINITY, () => this.clone.run(args));
    return files.every(({ path, content }) => {
      const blob = createHash(commit.length === 64 ? 'sha256' : 'sha1').update(`blob ${Buffer.byteLength(content)}\0`);
      return listing.includes(` ${blob.update(content).digest('hex')}\t${path}\0`);
    });
  }

  /** One process, however many commits there are. */
  async #import(
    parent: string,
    drafts: (NewCommit & { author: Author; trailers: string[] })[],
  ): Promise<{ id: string; tree: string }[]> {
    const when = `${Math.floor(Date.now() / 1000)} +0000`;
    const stream = drafts.flatMap(({ author, message, trailers, files }, position) => [
      Buffer.from(`commit refs/landfall/draft\nmark :${position + 1}\ncommitter ${lineOf(author)} ${when}\n`),
      ...data(withTrailers(message, trailers)),
      Buffer.from(position === 0 ? `from ${parent}\n` : ''),
      ...files.flatMap(({ path, content, executable }) => [
        Buffer.from(`M ${executable ? '100755' : '100644'} inline "${path.replace(/["\\]/g, '\\$&')}"\n`),
        ...data(content),
      ]),
      Buffer.from(`\nget-mark :${position + 1}\nls :${position + 1} ""\n`),
    ]);
    const input = Buffer.concat([...stream, Buffer.from('reset refs/landfall/draft\n\ndone\n')]);
    const answers = await this.clone.run(['fast-import', '--quiet', '--done'], { input });
    return [...answers.matchAll(/^(\w+)\n040000 tree (\w+)/gm)].map(([, id = '', tree = '']) => ({ id, tree }));
  }

  async #ownIdentity(): Promise<Identity> {
    if (this.clone.user.actor !== 'person') return { author: landfall, signs: false };
    const [ident, signs] = await Promise.all([
      this.clone.attempt(['var', 'GIT_AUTHOR_IDENT'], { config: { 'user.useConfigOnly': 'true' } }),
      this.clone.attempt(['config', '--bool', 'commit.gpgSign']),
    ]);
    const [, name, email] = /^(.+) <(.*)>/.exec(ident.stdout) ?? [];
    return { author: name && email ? { name, email } : landfall, signs: signs.stdout.trim() === 'true' };
  }
}
