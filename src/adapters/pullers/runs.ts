import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../base/collections.ts';
import { minute, second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { problemOf } from '../../base/problem.ts';
import type { Signals } from '../../base/signals.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import type { Ended, Puller, PullOutcome, PullTask } from '../../ports/puller.ts';

/** Makes one pull, and cleans up after it. What it gives once it has been aborted is ignored. */
type RunPull = (cluster: Cluster, task: PullTask, signal: AbortSignal) => Promise<Ended>;

interface RememberedOutcome {
  outcome: Ended;
  failures: number;
  /** Counted from when it is first read, so that a slow reader misses none. */
  staleAt?: number;
}

const longestMemoryMs = 5 * minute;

/**
 * Turns a function that pulls into something to poll. An outcome is kept, or the end of one pull would start the
 * next, but not for long: images are collected, and logins are mended.
 */
export class PullRuns implements Puller {
  readonly #memories = new LRUCache<string, RememberedOutcome>({ max: 100_000 });
  readonly #running = new Map<string, AbortController>();
  readonly #unfinished = new Set<Promise<void>>();
  readonly #keys = new WeakMap<PullTask, string>();
  #closed = false;

  constructor(
    private readonly signals: Signals,
    private readonly run: RunPull,
  ) {}

  pull(cluster: Cluster, task: PullTask): PullOutcome {
    const key = this.#keyOf(cluster, task);
    cluster.listener?.follow(key);
    const memory = this.#memories.get(key);
    if (memory) {
      const lifeMs = memory.failures > 0 ? 5 * second * 2 ** memory.failures : longestMemoryMs;
      memory.staleAt ??= Date.now() + Math.min(lifeMs, longestMemoryMs);
      if (Date.now() < memory.staleAt) return memory.outcome;
    }
    if (!this.#running.has(key) && !this.#closed) this.#start(key, cluster, task, memory?.failures ?? 0);
    // A failure stands while it is tried again, so that a status does not flap. An old success proves nothing.
    return memory?.failures ? memory.outcome : { state: 'pulling' };
  }

  forget(cluster: Cluster, task: PullTask): void {
    const key = this.#keyOf(cluster, task);
    this.#running.get(key)?.abort();
    this.#running.delete(key);
    this.#memories.delete(key);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const running of this.#running.values()) running.abort();
    await Promise.all(this.#unfinished);
  }

  #start(key: string, cluster: Cluster, task: PullTask, failures: number): void {
    const stop = new AbortController();
    const done = this.run(cluster, task, stop.signal)
      .catch((error: unknown): Ended => ({ state: 'untried', problem: problemOf(error) }))
      .then((outcome) => {
        this.#unfinished.delete(done);
        if (stop.signal.aborted) return;
        this.#memories.set(key, { outcome, failures: outcome.state === 'pulled' ? 0 : failures + 1 });
        this.#running.delete(key);
        this.signals.publish(key);
      });
    this.#running.set(key, stop);
    this.#unfinished.add(done);
  }

  #keyOf({ api }: Cluster, task: PullTask): string {
    return getOrCreate(this.#keys, task, () => `pull ${fingerprint([api.connection.server, task], 24)}`);
  }
}
