import { LRUCache } from 'lru-cache';
import type { PullRequestSpec } from '../../../model/api/git.ts';
import { Fresh } from '../fresh.ts';
import type { Repository } from '../repository.ts';
import { connectForge } from './connect.ts';
import type { Branches, Forge, PullRequest, Wording } from './forge.ts';

const isFor = ({ head, base }: Branches, request: PullRequest): boolean =>
  request.head === head && request.base === base;

function shared<T>(cache: LRUCache<string, Fresh<T>>, key: string, read: () => Promise<T>): Fresh<T> {
  const reading = cache.get(key) ?? new Fresh(read);
  cache.set(key, reading);
  return reading;
}

/** One repository's pull requests. However many rollouts wait, they share one list of the open ones. */
export class PullRequests {
  readonly #open = new Fresh(() => this.forge.open());
  readonly #ended = new LRUCache<string, Fresh<PullRequest[]>>({ max: 2000 });
  readonly #numbered = new LRUCache<string, Fresh<PullRequest>>({ max: 2000 });

  constructor(readonly forge: Forge) {}

  async openFor(branches: Branches, maxAgeMs: number): Promise<PullRequest | undefined> {
    return (await this.#open.get(maxAgeMs)).find((request) => isFor(branches, request));
  }

  async endedFor(branches: Branches, maxAgeMs: number): Promise<PullRequest[]> {
    const all = await shared(this.#ended, `${branches.head} ${branches.base}`, () => this.forge.ended(branches)).get(
      maxAgeMs,
    );
    return all
      .filter((request) => request.state !== 'open' && isFor(branches, request))
      .sort((a, b) => b.number - a.number);
  }

  async at(url: string, maxAgeMs: number): Promise<PullRequest> {
    const number = Number(/([0-9]+)\/?$/.exec(url)?.[1]);
    const open = (await this.#open.get(maxAgeMs)).find((request) => request.number === number);
    if (open) return open;
    // A merge is final, and a closed request that is reopened shows in the list.
    const reading = shared(this.#numbered, url, () => this.forge.get(number));
    const known = await reading.get(40 * maxAgeMs).catch(() => undefined);
    return known && known.state !== 'open' ? known : reading.get(maxAgeMs);
  }

  async conflicts({ url, number }: PullRequest, maxAgeMs: number): Promise<boolean> {
    return (await shared(this.#numbered, url, () => this.forge.get(number)).get(maxAgeMs)).conflicts;
  }

  /** Opens a request, or rewords the open one if that changes it. */
  async put(branches: Branches, wording: Wording, open: PullRequest | undefined): Promise<PullRequest> {
    const isSame = open?.title === wording.title && open.body.replaceAll('\r', '').trim() === wording.body.trim();
    if (open && isSame) return open;
    try {
      return await (open ? this.forge.update(open.number, wording) : this.forge.create(branches, wording));
    } finally {
      this.#open.expire();
    }
  }
}

const known = new WeakMap<Repository, Map<string, Fresh<PullRequests>>>();

export async function pullRequestsOf(repository: Repository, spec: PullRequestSpec): Promise<PullRequests> {
  const connections = known.get(repository) ?? new Map<string, Fresh<PullRequests>>();
  known.set(repository, connections);
  const key = `${spec.provider} ${spec.apiUrl}`;
  const connection =
    connections.get(key) ?? new Fresh(async () => new PullRequests(await connectForge(repository, spec)));
  connections.set(key, connection);
  return connection.get(Number.POSITIVE_INFINITY).catch((error: unknown) => {
    connection.expire();
    throw error;
  });
}
