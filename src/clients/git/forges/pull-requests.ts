import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../../base/collections.ts';
import { RecentReads } from '../../../base/shared.ts';
import { SharedRead } from '../../../base/shared-read.ts';
import type { PullRequestSpec } from '../../../model/api/git.ts';
import type { GitRepository } from '../repository.ts';
import { connectForge } from './connect.ts';
import type { Branches, Forge, ForgeConnection, PullRequest, PullRequestText } from './forge.ts';

const isFor = ({ head, base }: Branches, request: PullRequest): boolean =>
  request.head === head && request.base === base;

/** One repository's pull requests. However many rollouts wait, they share one list of the open ones. */
export class PullRequests {
  readonly #open = new SharedRead(() => this.forge.open());
  readonly #ended = new LRUCache<string, SharedRead<PullRequest[]>>({ max: 2000 });
  readonly #numbered = new LRUCache<string, SharedRead<PullRequest>>({ max: 2000 });

  readonly forge: Forge;
  /** Await it before asking whether a write is still permitted, as the wait may be long. */
  readonly turn: ForgeConnection['turn'];

  constructor({ forge, turn }: ForgeConnection) {
    [this.forge, this.turn] = [forge, turn];
  }

  async openFor(branches: Branches, maxAgeMs: number): Promise<PullRequest | undefined> {
    return (await this.#open.get(maxAgeMs)).find((request) => isFor(branches, request));
  }

  async endedFor(branches: Branches, maxAgeMs: number): Promise<PullRequest[]> {
    const read = (): SharedRead<PullRequest[]> => new SharedRead(() => this.forge.ended(branches));
    return (await getOrCreate(this.#ended, `${branches.head} ${branches.base}`, read).get(maxAgeMs))
      .filter((request) => request.state !== 'open' && isFor(branches, request))
      .sort((a, b) => b.number - a.number);
  }

  async at(url: string, maxAgeMs: number): Promise<PullRequest> {
    const number = Number(/([0-9]+)\/?$/.exec(url)?.[1]);
    const open = (await this.#open.get(maxAgeMs)).find((request) => request.number === number);
    if (open) return open;
    // A merge is final, and a closed request that is reopened shows in the list.
    const reading = getOrCreate(this.#numbered, url, () => new SharedRead(() => this.forge.get(number)));
    const known = await reading.get(40 * maxAgeMs).catch(() => undefined);
    return known && known.state !== 'open' ? known : reading.get(maxAgeMs);
  }

  async conflicts({ url, number }: PullRequest, maxAgeMs: number): Promise<boolean> {
    const reading = getOrCreate(this.#numbered, url, () => new SharedRead(() => this.forge.get(number)));
    return (await reading.get(maxAgeMs)).conflicts;
  }

  /** Opens a request, or rewords the open one if that changes it. */
  async put(branches: Branches, wording: PullRequestText, open: PullRequest | undefined): Promise<PullRequest> {
    const isSame = open?.title === wording.title && open.body.replaceAll('\r', '').trim() === wording.body.trim();
    if (open && isSame) return open;
    try {
      return await (open ? this.forge.update(open.number, wording) : this.forge.create(branches, wording));
    } finally {
      this.#open.expire();
    }
  }
}

const forgeConnections = (): RecentReads => new RecentReads();

export function pullRequestsOf(repository: GitRepository, spec: PullRequestSpec): Promise<PullRequests> {
  const connect = async (): Promise<PullRequests> => new PullRequests(await connectForge(repository, spec));
  return repository.shared(forgeConnections).get(`${spec.provider} ${spec.apiUrl}`, Number.POSITIVE_INFINITY, connect);
}
