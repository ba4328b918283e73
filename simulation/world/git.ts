import { type Clock, second } from '../clock.ts';
import type { AppTrouble } from '../history/history.ts';
import type { Images } from './pod.ts';
import type { Troubles } from './troubles.ts';

export interface Commit {
  id: string;
  images: Images;
}

export interface PullRequest {
  url: string;
  /** Every image that it asks for. */
  images: Images;
  state: 'open' | 'merged' | 'closed';
  mergeCommit?: string;
}

const syncMs = 3 * second;

/** One app's branch and pull requests, and the deployer that applies each commit in turn. */
export class Git {
  readonly requests: PullRequest[] = [];
  tip: Commit;
  /** What the deployer says that it has applied. */
  applied: Commit;
  #commits = 0;
  readonly #unapplied: Commit[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly troubles: Troubles<AppTrouble>,
    images: Images,
    private readonly deploy: (images: Images) => void,
  ) {
    this.tip = { id: this.newId(), images };
    this.applied = this.tip;
  }

  get openRequest(): PullRequest | undefined {
    return this.requests.find(({ state }) => state === 'open');
  }

  newId(): string {
    return String(++this.#commits).padStart(40, 'c');
  }

  commit(images: Images): Commit {
    this.tip = { id: this.newId(), images: { ...this.tip.images, ...images } };
    this.sync();
    return this.tip;
  }

  propose(images: Images): PullRequest {
    const request = this.openRequest ?? {
      url: `https://git.test/pulls/${this.requests.length + 1}`,
      images,
      state: 'open',
    };
    if (!this.openRequest) this.requests.push(request);
    return Object.assign(request, { images });
  }

  merge(request: PullRequest): void {
    Object.assign(request, { state: 'merged', mergeCommit: this.commit(request.images).id });
  }

  sync(): void {
    this.#unapplied.push(this.tip);
    this.#applyNext();
  }

  #applyNext(): void {
    this.clock.after(syncMs, () => {
      if (this.troubles.has('deployerLate') || this.troubles.has('admissionRefuses')) return this.#applyNext();
      this.applied = this.#unapplied.shift() ?? this.tip;
      if (!this.troubles.has('deployerIgnores')) this.deploy(this.applied.images);
    });
  }
}
