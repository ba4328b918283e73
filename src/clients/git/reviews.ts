import { LRUCache } from 'lru-cache';
import { groupBy } from '../../base/collections.ts';
import { RecentReads } from '../../base/shared.ts';
import { SharedRead } from '../../base/shared-read.ts';
import type { GitRepository } from './repository.ts';

/**
 * A review ref cannot be fetched back, but servers publish each review under a ref of its own. Gerrit has
 * `refs/changes/34/1234/PATCH_SET`, with the change's history in `…/meta`. Gitea and Forgejo have `refs/pull/12/head`.
 */
export interface PublishedReview {
  /** `plain` is a server with no reviews, which has kept the review ref as it would any other. */
  server: 'gerrit' | 'gitea' | 'plain';
  ref: string;
  /** 0 on a plain server. */
  number: number;
  /** Its newest commit. */
  commit: string;
  /** Those that are still published, which on Gerrit is every patch set. */
  commits: string[];
  /** The commit at the `meta` ref, where that may be read. */
  history?: string;
}

/** A review whose newest commit has Landfall's trailer. */
export interface MarkedReview extends PublishedReview, ReviewMark {}

export interface ReviewMark {
  /** Hashes of whose review it is, and of the topic that it was pushed under. */
  owner: string;
  topic: string;
  changeId: string;
}

export interface ReviewStatus {
  state: 'open' | 'merged' | 'closed';
  /** The branch that it is for. */
  base?: string;
}

/** Each one costs a commit to fetch, so older ones are not looked at. */
const mostReviews = 1000;
const reviewsInOneFetch = 100;

export const trailersOf = ({ owner, topic, changeId }: ReviewMark): string[] => [
  `Landfall-Review: ${owner} ${topic}`,
  `Change-Id: ${changeId}`,
];

function markIn(message: string): ReviewMark | undefined {
  const [, owner, topic] = [...message.matchAll(/^Landfall-Review: (\w+) (\w+)$/gm)].at(-1) ?? [];
  const [, changeId] = [...message.matchAll(/^Change-Id: (I[0-9a-f]{40})$/gm)].at(-1) ?? [];
  return owner && topic && changeId ? { owner, topic, changeId } : undefined;
}

/** Newest first, from refs and their commits. */
export function reviewsIn(refs: ReadonlyMap<string, string>): PublishedReview[] {
  const reviews: PublishedReview[] = [];
  const patchSets: { number: number; position: number; ref: string; commit: string }[] = [];
  for (const [ref, commit] of refs) {
    const [, change, position] = /^refs\/changes\/[0-9]{2}\/([0-9]+)\/([0-9]+)$/.exec(ref) ?? [];
    const [, pull] = /^refs\/pull\/([0-9]+)\/head$/.exec(ref) ?? [];
    if (change) patchSets.push({ number: Number(change), position: Number(position), ref, commit });
    if (pull) reviews.push({ server: 'gitea', number: Number(pull), ref, commit, commits: [commit] });
    if (ref.startsWith('refs/for/')) reviews.push({ server: 'plain', number: 0, ref, commit, commits: [commit] });
  }
  for (const [number, ofChange] of groupBy(patchSets, (patchSet) => patchSet.number)) {
    const [{ ref, commit }] = ofChange.sort((a, b) => b.position - a.position);
    const history = refs.get(ref.replace(/[0-9]+$/, 'meta'));
    reviews.push({ server: 'gerrit', number, ref, commit, commits: ofChange.map((one) => one.commit), history });
  }
  return reviews.sort((a, b) => b.number - a.number);
}

/** From the messages of a change's `meta` ref, newest first. Only a last paragraph is Gerrit's own; the rest is comments. */
export function statusIn(messages: readonly string[]): ReviewStatus | undefined {
  const footers = messages.map((message) => message.trimEnd().split('\n\n').at(-1)).join('\n');
  const status = /^Status: (\w+)$/im.exec(footers)?.[1]?.toLowerCase();
  if (!status) return undefined;
  const base = /^Branch: refs\/heads\/(\S+)$/m.exec(footers)?.[1];
  return { state: status === 'merged' ? 'merged' : status === 'abandoned' ? 'closed' : 'open', base };
}

/** One repository's reviews, as far as Git alone shows them. All rollouts share one listing, and each commit is read once. */
export class Reviews {
  readonly #published = new SharedRead(async () =>
    reviewsIn(await this.repository.refs(['refs/changes/*', 'refs/pull/*/head', 'refs/for/*'])).slice(0, mostReviews),
  );
  /** By commit. `false` is someone else's. */
  readonly #marks = new LRUCache<string, ReviewMark | false>({ max: 4 * mostReviews });
  readonly #answers = new RecentReads();
  #lastRead: Promise<unknown> = Promise.resolve();

  constructor(private readonly repository: GitRepository) {}

  /** Landfall's reviews, newest first. Older ones are fetched only if the caller reads on. */
  async *marked(maxAgeMs: number): AsyncGenerator<MarkedReview> {
    const published = await this.#published.get(maxAgeMs);
    for (const [position, review] of published.entries()) {
      if (!this.#marks.has(review.commit))
        await this.#readMarks(published.slice(position, position + reviewsInOneFetch));
      const mark = this.#marks.get(review.commit);
      if (mark) yield { ...review, ...mark };
    }
  }

  /** Only Gerrit tells it through Git. */
  async statusOf({ history }: PublishedReview): Promise<ReviewStatus | undefined> {
    if (!history) return undefined;
    return this.#answers.get(history, Number.POSITIVE_INFINITY, async () => {
      await this.repository.fetchCommits([history], 1000);
      return statusIn([...(await this.#messages([history])).values()]);
    });
  }

  /** Whether the review's one commit changes lines that the tip has changed since, or lines next to them. */
  conflicts({ commit }: PublishedReview, tip: string): Promise<boolean> {
    const { clone } = this.repository;
    return this.#answers.get(`${commit} ${tip}`, Number.POSITIVE_INFINITY, async () => {
      const parent = /^parent (\w+)$/m.exec(await clone.run(['cat-file', 'commit', commit]))?.[1];
      if (!parent || parent === tip) return false;
      // This form of merge-tree needs no history, which a shallow clone lacks.
      return /^\+<{7} \.our\r?$/m.test(await clone.run(['merge-tree', parent, tip, commit]));
    });
  }

  /** For after a push. */
  expire(): void {
    this.#published.expire();
  }

  /** In turn, so that rollouts that ask together fetch a commit once. */
  #readMarks(reviews: readonly PublishedReview[]): Promise<void> {
    const read = this.#lastRead.then(async () => {
      const unread = reviews.map(({ commit }) => commit).filter((commit) => !this.#marks.has(commit));
      if (unread.length === 0) return;
      // With their parents, to find conflicts.
      await this.repository.fetchCommits(unread, 2);
      const messages = await this.#messages(['--no-walk', ...unread]);
      for (const commit of unread) this.#marks.set(commit, markIn(messages.get(commit) ?? '') ?? false);
    });
    this.#lastRead = read.catch(() => undefined);
    return read;
  }

  async #messages(revisions: readonly string[]): Promise<Map<string, string>> {
    const listing = await this.repository.clone.run(['rev-list', '--format=%B%x00', ...revisions, '--']);
    const entries = [...listing.matchAll(/commit (\w+)\n([^\0]*)\0/g)];
    return new Map(entries.map(([, commit = '', message = '']) => [commit, message]));
  }
}

const newReviews = (repository: GitRepository): Reviews => new Reviews(repository);

export const reviewsOf = (repository: GitRepository): Reviews => repository.shared(newReviews);
