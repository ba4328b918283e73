import { getOrCreate } from '../../base/collections.ts';

/** Whose work a request is. */
export interface Party {
  /** The namespace, in the controller. */
  tenant?: string;
  repository: string;
}

interface Lane<T> {
  waiting: T[];
  active: number;
}

interface Share<T> {
  lanes: Map<string, Lane<T>>;
  active: number;
}

/** One more may start while fewer than so many times the free slots are under way. Of 16, those are 13 and 12. */
const [tenantRatio, repositoryRatio] = [4, 3];

function moveLast<K, V>(map: Map<K, V>, key: K, value: V): void {
  map.delete(key);
  map.set(key, value);
}

/**
 * Hands out slots. Neither a tenant nor a repository gets the last ones, however slow its work is, and the tenant with
 * the least under way goes first, however much another has queued.
 */
export class FairQueue<T> {
  /** Both maps are in the order of whose turn it is. */
  readonly #shares = new Map<string | undefined, Share<T>>();

  constructor(private free: number) {}

  add({ tenant, repository }: Party, item: T): void {
    const { lanes } = getOrCreate(this.#shares, tenant, () => ({ lanes: new Map(), active: 0 }));
    getOrCreate(lanes, repository, () => ({ waiting: [], active: 0 })).waiting.push(item);
  }

  /** The next that may start. It has its slot until `done` is called. */
  take(): { item: T; done(): void } | undefined {
    const next = this.#next();
    if (!next) return undefined;
    const { tenant, share, repository, lane } = next;
    const count = (change: number): void => {
      lane.active += change;
      share.active += change;
      this.free -= change;
    };
    count(1);
    moveLast(this.#shares, tenant, share);
    moveLast(share.lanes, repository, lane);
    const done = (): void => {
      count(-1);
      if (lane.active === 0 && lane.waiting.length === 0) share.lanes.delete(repository);
      if (share.lanes.size === 0) this.#shares.delete(tenant);
    };
    return { item: lane.waiting.shift() as T, done };
  }

  #next(): (Party & { share: Share<T>; lane: Lane<T> }) | undefined {
    if (this.free === 0) return undefined;
    let best: (Party & { share: Share<T>; lane: Lane<T> }) | undefined;
    for (const [tenant, share] of this.#shares) {
      if (tenant !== undefined && share.active >= tenantRatio * this.free) continue;
      if (best && share.active >= best.share.active) continue;
      for (const [repository, lane] of share.lanes) {
        if (lane.waiting.length === 0 || lane.active >= repositoryRatio * this.free) continue;
        best = { tenant, share, repository, lane };
        break;
      }
      if (best?.share.active === 0) break;
    }
    return best;
  }
}
