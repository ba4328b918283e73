import { LRUCache } from 'lru-cache';
import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable, orRefusal, Refusal } from '../../base/problem.ts';
import { type Shared, sharedBy } from '../../base/shared.ts';
import { SharedRead } from '../../base/shared-read.ts';
import { takeTurn } from '../../base/tenant.ts';
import { didYouMean, listed } from '../../base/text.ts';
import * as tools from '../../model/commands/tools.ts';
import { RemoteAccess } from './access.ts';
import { Checkouts } from './checkouts.ts';
import { Clone } from './clone.ts';
import { Commits } from './commits.ts';
import { failureOf, type GitErrorContext, isRedirected, scrub } from './errors.ts';
import type { GitResult } from './exec.ts';
import { keepWhileRoom } from './kept.ts';
import { checkBranch, isCommitId } from './names.ts';
import { answerTo, type PushAnswer, pushRejected } from './push.ts';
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
  options?: readonly string[];
  dryRun?: boolean;
}

export interface RefPush extends Pick<PushRequest, 'commit' | 'options' | 'dryRun'> {
  ref: string;
  /** The one commit that may be dropped from the ref. */
  replaces?: string;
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
  readonly #heads = this.#listing('--heads');
  readonly #tags = this.#listing('--tags');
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
    this.#checkouts = new Checkouts(this.clone, url.text);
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
  async push({ branch, expected, replaces, ...request }: PushRequest): Promise<Pick<PushAnswer, 'reviewUrl'> | 'lost'> {
    const { commit, dryRun } = request;
    const ref = `refs/heads/${checkBranch(branch)}`;
    const answer = await orRefusal(this.pushRef({ ...request, ref, replaces: replaces ? expected : undefined }));
    const taken = answer instanceof Refusal || answer.rejection ? undefined : answer;
    if (taken && dryRun) return taken;
    const listing = taken ? undefined : await ifAvailable(this.#heads.get(0));
    // The answer may have been lost after the server took the push.
    if (taken || listing?.get(ref) === commit) {
      this.#fetched.set(commit, Promise.resolve(commit));
      return taken ?? {};
    }
    if (answer instanceof Refusal) throw answer;
    const { rejection } = answer;
    if (!rejection?.isByServer || (listing && listing.get(ref) !== expected)) return 'lost';
    const fix = /currently checked out/.test(rejection.why)
      ? `Name the repository that this one is a clone of: ${tools.showOrigin()}`
      : 'Mend what the server reported. For a protected branch, use --pull-request, or git.pullRequest: {}.';
    throw pushRejected(this.url, branch, rejection, fix);
  }

  /** One push to a ref that has been checked. Only a talk that broke off is refused; a rejection is an answer. */
  async pushRef({ commit, ref, replaces, options = [], dryRun }: RefPush): Promise<PushAnswer> {
    const flags = [
      // Joined to its flag, an option cannot be read as an argument of git's.
      ...options.map((option) => `--push-option=${option}`),
      ...(replaces ? [`--force-with-lease=${ref}:${replaces}`] : []),
      ...(dryRun ? ['--dry-run'] : []),
    ];
    this.#transfers++;
    const result = await this.#attempt('push', '--porcelain', ...flags, 'landfall', `${commit}:${ref}`);
    if (!result.ok || !dryRun) this.#heads.expire();
    const answer = answerTo(result);
    if (!answer) throw failureOf(result.stderr, { ...this.#caller, pushing: true });
    return answer;
  }

  /** The commit at each ref that matches a pattern, as the server has them now. */
  refs(patterns: readonly string[]): Promise<Map<string, string>> {
    return this.#list('landfall', ...patterns);
  }

  /** Commits that the server has listed, each with that much of its history. */
  fetchCommits(ids: readonly string[], depth: number): Promise<void> {
    const fetched = this.#lastFetch.then(async () => {
      if (this.#transfers++ === 0) this.clone.expectIdsLike(ids[0] ?? '');
      await this.#talk('fetch', '--quiet', `--depth=${depth}`, '--no-tags', 'landfall', ...ids);
    });
    this.#lastFetch = fetched.catch(() => undefined);
    return fetched;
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

  #listing(kind: string): SharedRead<Map<string, string>> {
    const listing = new SharedRead(async () => {
      const refs = await this.#list(kind, 'landfall');
      const size = [...refs.keys()].reduce((sum, { length }) => sum + length + 200, 1);
      // Those who wait for it get it first.
      setImmediate(() => keepWhileRoom(listing, size, () => listing.forget()));
      return refs;
    });
    return listing;
  }

  async #list(...selection: string[]): Promise<Map<string, string>> {
    const answer = await this.#talk('ls-remote', '--refs', ...selection);
    const refs = new Map<string, string>();
    for (const [, id = '', ref = ''] of answer.matchAll(/^([0-9a-f]+)\t(\S+)$/gm)) {
      if (refs.size % 10_000 === 9999) await takeTurn();
      refs.set(ref, id);
    }
    return refs;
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
    const run = async (): Promise<GitResult> =>
      this.clone.attempt(args, { ...(await this.access.settings()), server: this.url.host ?? '' });
    const first = await run();
    // A redirect answers git's first request, so nothing has been sent yet.
    const hasMoved = !first.ok && isRedirected(first.stderr) && (await this.access.followRedirect());
    const { ok, stdout, stderr } = hasMoved ? await run() : first;
    const clean = (text: string): string => scrub(text, this.access.secrets());
    return { ok, stdout: stdout.replace(/(?<=rejected\] ).*/g, clean), stderr: clean(stderr) };
  }

  async #talk(...args: string[]): Promise<string> {
    const { ok, stdout, stderr } = await this.#attempt(...args);
    if (!ok) throw failureOf(stderr, this.#caller);
    return stdout;
  }
}
