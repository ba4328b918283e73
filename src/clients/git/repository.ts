import { LRUCache } from 'lru-cache';
import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable, Refusal } from '../../base/problem.ts';
import { type Shared, sharedBy } from '../../base/shared.ts';
import { SharedRead } from '../../base/shared-read.ts';
import { didYouMean, listed, oneLine } from '../../base/text.ts';
import { RemoteAccess } from './access.ts';
import { Checkouts } from './checkouts.ts';
import { Clone } from './clone.ts';
import { Commits } from './commits.ts';
import { failureOf, type GitErrorContext, scrub, wordsOf } from './errors.ts';
import type { GitResult } from './exec.ts';
import { checkBranch, isCommitId } from './names.ts';
import { discard } from './scratch.ts';
import type { Checkout, GitUser, Remote } from './types.ts';
import type { GitUrl } from './url.ts';

export interface PushRequest {
  commit: string;
  branch: string;
  /** The branch's tip when the commit was made. Absent for a new branch. */
  expected?: string;
  /** Replace `expected`, and nothing else. Never for a base branch. */
  replaces?: boolean;
  dryRun?: boolean;
}

/** Nothing is collected in a clone, so one is given up after this many fetches and pushes. */
const mostTransfers = 1000;

/** One remote, seen through one shallow clone as one identity. */
export class GitRepository {
  readonly clone: Clone;
  readonly access: RemoteAccess;
  readonly commits: Commits;
  readonly #checkouts: Checkouts;
  /** Its queues of commits, and its connections to a forge. */
  readonly shared: Shared<GitRepository> = sharedBy(() => this);
  readonly #heads = new SharedRead(() => this.#list('--heads'));
  readonly #tags = new SharedRead(() => this.#list('--tags'));
  readonly #head = new SharedRead(() => this.#talk('ls-remote', '--symref', 'landfall', 'HEAD'));
  /** By the id that the remote listed. A branch may have moved on by the time that it is fetched. */
  readonly #fetched = new LRUCache<string, Promise<string>>({ max: 5000 });
  #lastFetch: Promise<unknown> = Promise.resolve();
  #transfers = 0;
  readonly #caller: GitErrorContext;

  constructor(
    readonly user: GitUser,
    readonly url: GitUrl,
    readonly remote: Omit<Remote, 'url'>,
  ) {
    this.clone = new Clone(user);
    this.access = new RemoteAccess(this.clone, url, remote.credentials ?? {});
    this.commits = new Commits(this.clone);
    this.#checkouts = new Checkouts(this.clone);
    this.#caller = { url, credentialsFrom: remote.credentialsFrom, isPerson: user.actor === 'person' };
  }

  get isWorn(): boolean {
    return this.#transfers > mostTransfers || this.clone.fault !== undefined;
  }

  /** The short name of a branch. Nothing, or `HEAD`, is the default one. */
  async branchNamed(given: string | undefined): Promise<string> {
    if (given && given !== 'HEAD') return checkBranch(given);
    const nameIn = (answer: string): string | undefined => /^ref: refs\/heads\/(\S+)\tHEAD/m.exec(answer)?.[1];
    const name = nameIn((await ifAvailable(this.#head.get(5 * minute))) ?? '') ?? nameIn(await this.#head.get(2000));
    if (name) return checkBranch(name);
    throw await this.#notFound('no default branch');
  }

  /** The commit at a branch's tip, fetched, or `undefined` if there is no such branch. */
  async tipIfAny(branch: string, maxAgeMs: number): Promise<string | undefined> {
    const ref = `refs/heads/${checkBranch(branch)}`;
    const id = (await this.#heads.get(maxAgeMs)).get(ref);
    return id && this.#fetch(ref, id);
  }

  async tip(branch: string, maxAgeMs: number): Promise<string> {
    const tip = (await this.tipIfAny(branch, maxAgeMs)) ?? (await this.tipIfAny(branch, Math.min(maxAgeMs, 1000)));
    if (tip) return tip;
    throw await this.#notFound(`no branch ${branch}`, branch);
  }

  /** The commit that a branch, tag, whole commit id or `HEAD` names, fetched. */
  async resolve(revision: string | undefined, maxAgeMs: number): Promise<string> {
    if (revision && isCommitId(revision)) return this.#fetch(revision, revision);
    const name = await this.branchNamed(revision?.replace(/^refs\/tags\//, ''));
    const tip = revision?.startsWith('refs/tags/') ? undefined : await this.tipIfAny(name, maxAgeMs);
    if (tip) return tip;
    const tag = (await this.#tags.get(maxAgeMs)).get(`refs/tags/${name}`);
    if (tag) return this.#fetch(`refs/tags/${name}`, tag);
    throw await this.#notFound(`no branch or tag ${name}`, name);
  }

  /** The commit must have come from this object. */
  withCheckout<T>(commit: string, work: (checkout: Checkout) => Promise<T>): Promise<T> {
    return this.#checkouts.use(commit, work);
  }

  /** `lost`: someone else pushed first. A refusal with `retryAt` leaves it open whether the push was taken. */
  async push({ commit, branch, expected, replaces, dryRun }: PushRequest): Promise<'pushed' | 'lost'> {
    const ref = `refs/heads/${checkBranch(branch)}`;
    const refspec = `${commit}:${ref}`;
    const options = [...(replaces ? [`--force-with-lease=${ref}:${expected}`] : []), ...(dryRun ? ['--dry-run'] : [])];
    this.#transfers++;
    const { ok, stdout, stderr } = await this.#attempt('push', '--porcelain', ...options, 'landfall', refspec);
    if (ok && dryRun) return 'pushed';
    this.#heads.expire();
    const listing = ok ? undefined : await ifAvailable(this.#heads.get(0));
    // The answer may have been lost after the server took the push.
    if (ok || listing?.get(ref) === commit) {
      this.#fetched.set(commit, Promise.resolve(commit));
      return 'pushed';
    }
    const [, remotely, why] = /^!\t\S+\t\[(remote )?rejected\] \((.*)\)/m.exec(stdout) ?? [];
    if (why === undefined) throw failureOf(stderr, { ...this.#caller, pushing: true });
    if (!remotely || (listing && listing.get(ref) !== expected)) return 'lost';
    const said = stderr.split('\n').filter((line) => line.startsWith('remote:') && line.slice(7).trim());
    const words = said.length > 0 ? `${wordsOf(said.join('\n'))} (${oneLine(why)})` : wordsOf(why);
    throw new Refusal({
      reason: 'WriteRejected',
      cause: `${this.url.shown} refused the push to ${branch}: ${words}`,
      fix: /currently checked out/.test(why)
        ? 'Name the repository that this one is a clone of: git remote get-url origin'
        : 'Mend what the server reported. For a protected branch, use --pull-request, or git.pullRequest: {}.',
    });
  }

  close(): Promise<void> {
    this.access.web.close();
    return discard(this.clone.folder);
  }

  async #notFound(what: string, name = ''): Promise<Refusal> {
    const branches = [...(await this.#heads.get(minute)).keys()].map((ref) => ref.replace('refs/heads/', ''));
    const has = branches.length > 0 ? `It has ${listed(branches, 5)}.${didYouMean(name, branches)}` : 'It is empty.';
    const cause = `${this.url.shown} has ${what}. ${has}`;
    return new Refusal({ reason: 'BranchNotFound', cause, fix: 'Name a branch with --git-branch, or git.branch.' });
  }

  async #list(kind: '--heads' | '--tags'): Promise<Map<string, string>> {
    const answer = await this.#talk('ls-remote', kind, '--refs', 'landfall');
    return new Map([...answer.matchAll(/^([0-9a-f]+)\t(\S+)$/gm)].map(([, id = '', ref = '']) => [ref, id]));
  }

  #fetch(source: string, id: string): Promise<string> {
    const known = this.#fetched.get(id);
    if (known) return known;
    // Two fetches at once would collide on the list of shallow commits.
    const fetched = this.#lastFetch.then(async () => {
      const local = `refs/landfall/${fingerprint(source)}`;
      if (this.#transfers++ === 0 || source !== id) this.clone.expectIdsLike(id);
      const ran = await this.#attempt('fetch', '--quiet', '--depth=1', '--no-tags', 'landfall', `+${source}:${local}`);
      if (/not our ref|couldn't find remote ref|unadvertised object/.test(ran.stderr))
        throw await this.#notFound(`no ${source === id ? `commit ${id}` : source}`);
      if (!ran.ok) throw failureOf(ran.stderr, this.#caller);
      const commit = (await this.clone.run(['rev-parse', '--verify', `${local}^{commit}`])).trim();
      if (commit !== id && source.startsWith('refs/heads/')) {
        this.#fetched.delete(id);
        this.#heads.expire();
      }
      this.#fetched.set(commit, Promise.resolve(commit));
      return commit;
    });
    this.#fetched.set(id, fetched);
    this.#lastFetch = fetched.catch(() => this.#fetched.delete(id));
    return fetched;
  }

  async #attempt(...args: string[]): Promise<GitResult> {
    const { ok, stdout, stderr } = await this.clone.attempt(args, await this.access.settings());
    const clean = (text: string): string => scrub(text, this.access.secrets());
    return { ok, stdout: stdout.replace(/(?<=rejected\] ).*/g, clean), stderr: clean(stderr) };
  }

  async #talk(...args: string[]): Promise<string> {
    const { ok, stdout, stderr } = await this.#attempt(...args);
    if (!ok) throw failureOf(stderr, this.#caller);
    return stdout;
  }
}
