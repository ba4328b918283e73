import { randomBytes } from 'node:crypto';
import { backoff, minute, second } from '../base/duration.ts';
import type { Problem, Reason } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { PullSandbox } from '../model/api/image-pull.ts';
import type { OwnerReference } from '../model/api/objects.ts';
import { joinReference, splitReference } from '../model/image/reference.ts';
import type { Ended, Puller, PullTask } from '../ports/puller.ts';
import { type Demand, tolerationsFor } from './demand.ts';
import { matchPulled, staleContent } from './proof.ts';

export interface Terms {
  policy: PullTask['policy'];
  /** Nodes that pull at once. Each pulls one image at a time, so it is the number of pulls too. */
  parallelism: number;
  timeoutMs: number;
  retries: number;
  /** When to check that a node still holds an image. Absent: never. */
  recheckMs?: number;
  /** When to begin again after a pull has been given up. Absent: never. */
  reviveMs?: number;
  sandbox?: PullSandbox;
  owner?: OwnerReference;
}

/** What is known of one image on one node. */
export interface Entry {
  demand: Demand;
  /** `kept`: the node has other content under the tag, and the policy leaves it there. */
  state: 'pending' | 'pulled' | 'kept' | 'failed';
  /** Why it failed, or why its last try did. */
  problem?: Problem;
  /** The problem says nothing of the image. */
  isNodesFault?: boolean;
  imageId?: string;
  startedAt?: number;
  settledAt?: number;
  /** The pull that is under way. The state stands meanwhile. */
  task?: PullTask;
  dueAt: number;
  failures: number;
  /** The image ID that the tag gave, while a pull by digest shows whether that is the wanted content. */
  doubted?: string;
}

const never = Number.POSITIVE_INFINITY;
const finalReasons: Reason[] = [
  'PullDenied',
  'PullSecretMissing',
  'PlatformMissing',
  'NotAManifest',
  'InvalidReference',
];

export const holds = ({ state }: Entry): boolean => state === 'pulled' || state === 'kept';

/** A node that is made again under its old name has none of its old images. */
const keyOf = ({ node, object, image }: Demand): string => `${node} ${object?.metadata.uid} ${image.name}`;

/** Brings a set of nodes and images to the point where each is pulled or has failed, a few nodes at a time. */
export class Ledger {
  #entries = new Map<string, Entry>();
  readonly #batch = randomBytes(6).toString('hex');
  #tasksMade = 0;

  constructor(
    private readonly puller: Puller,
    /** Only to name the cluster: it is not read through. */
    private readonly home: Cluster,
  ) {}

  /** In the order of the last demands. */
  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  /** Takes these as all that is wanted. What was learnt of other content is void. */
  want(demands: readonly Demand[], now: number): void {
    const before = this.#entries;
    this.#entries = new Map();
    for (const demand of demands) {
      const key = keyOf(demand);
      if (this.#entries.has(key)) continue;
      const known = before.get(key);
      const entry = known && isStillTrue(known, demand, now) ? known : undefined;
      if (entry) before.delete(key);
      this.#entries.set(key, entry ? Object.assign(entry, { demand }) : newEntry(demand, now));
    }
    for (const entry of before.values()) this.#drop(entry);
  }

  /** Takes in the pulls that have ended and starts more. Gives the time when more is due, if no pull ends first. */
  async advance(cluster: Cluster, terms: Terms, now: number): Promise<number> {
    const entries = this.entries;
    const running = entries.filter(({ task }) => task);
    await Promise.all(running.map((entry) => this.#collect(cluster, entry, terms, now)));
    const busy = new Set(running.flatMap(({ task }) => task?.node ?? []));
    const due = entries.filter(({ task, dueAt, demand }) => !task && dueAt <= now && !busy.has(demand.node));
    const starting = new Set<string>();
    // A node that lacks an image goes before one that is only checked again.
    for (const { demand } of [...due.filter(({ state }) => state === 'pending'), ...due]) {
      if (busy.size + starting.size < terms.parallelism) starting.add(demand.node);
    }
    for (const entry of due) {
      if (!starting.has(entry.demand.node)) continue;
      // Asking a node what it holds costs the registry nothing, but shows nothing where the digest is unknown.
      const policy = holds(entry) && entry.demand.image.digest ? 'IfNotPresent' : terms.policy;
      entry.startedAt = now;
      this.#start(cluster, entry, terms, entry.demand.image.reference, policy);
    }
    return entries.reduce((next, { task, dueAt }) => (task || dueAt <= now ? next : Math.min(next, dueAt)), never);
  }

  /** Fails all that is not settled. */
  giveUp(problemOf: (demand: Demand) => Problem, now: number): void {
    for (const entry of this.#entries.values()) {
      this.#drop(entry);
      if (entry.state !== 'pending') continue;
      Object.assign(entry, { state: 'failed', problem: entry.problem ?? problemOf(entry.demand), settledAt: now });
      entry.dueAt = never;
    }
  }

  /** Ends the pulls that are under way. */
  stop(): void {
    for (const entry of this.#entries.values()) this.#drop(entry);
  }

  #drop(entry: Entry): void {
    if (entry.task) this.puller.forget(this.home, entry.task);
    entry.task = undefined;
  }

  #start(cluster: Cluster, entry: Entry, terms: Terms, image: string, policy: PullTask['policy']): void {
    const { demand } = entry;
    const { namespace, digest, as } = demand.image;
    const { timeoutMs, sandbox, owner } = terms;
    entry.task = {
      ...{ namespace, node: demand.node, image, digest, policy, timeoutMs, sandbox, owner },
      as: { ...as, tolerations: tolerationsFor(demand) },
      batch: this.#batch,
      round: String(++this.#tasksMade),
    };
    this.puller.pull(cluster, entry.task);
  }

  async #collect(cluster: Cluster, entry: Entry, terms: Terms, now: number): Promise<void> {
    const { task, demand, doubted } = entry;
    const outcome = task && this.puller.pull(cluster, task);
    if (!task || !outcome || outcome.state === 'pulling') return;
    this.#drop(entry);
    entry.doubted = undefined;
    if (outcome.state !== 'pulled') return fail(entry, outcome, terms, now);
    const imageId = doubted ?? outcome.imageId;
    // A runtime gives one ID to one content, whatever name it is asked by.
    const match = doubted === undefined ? await matchPulled(demand, imageId) : doubted === outcome.imageId && 'same';
    if (match === 'same') return settle(entry, 'pulled', imageId, terms, now);
    if (terms.policy === 'IfNotPresent' && match !== 'gone' && match !== 'unknown')
      return settle(entry, 'kept', imageId, terms, now);
    Object.assign(entry, { imageId, state: entry.state === 'failed' ? 'failed' : 'pending' });
    if (match === 'gone' || match === 'unknown') {
      entry.doubted = imageId;
      const pinned = joinReference({ name: splitReference(task.image).name, digest: demand.image.digest });
      return this.#start(cluster, entry, terms, pinned, 'IfNotPresent');
    }
    // Someone else moved the node's tag, or the registry's has moved since it was looked up.
    if (task.policy === 'IfNotPresent' && doubted === undefined) entry.dueAt = now;
    else if (await demand.image.hasMoved?.()) entry.dueAt = now + 1;
    else fail(entry, { state: 'failed', problem: staleContent(demand, imageId) }, terms, now);
  }
}

function newEntry(demand: Demand, now: number): Entry {
  const { obstacle: problem } = demand;
  if (!problem) return { demand, state: 'pending', dueAt: now, failures: 0 };
  return { demand, state: 'failed', problem, isNodesFault: true, settledAt: now, dueAt: never, failures: 0 };
}

function isStillTrue(entry: Entry, { image, obstacle }: Demand, now: number): boolean {
  const before = entry.demand;
  if (before.image.digest !== image.digest) return false;
  // A node that has gone down keeps what it was seen to hold, until that would be checked again.
  if (holds(entry)) return !obstacle || now < entry.dueAt;
  return (
    before.obstacle?.cause === obstacle?.cause && (entry.state !== 'failed' || before.image.logins === image.logins)
  );
}

function settle(entry: Entry, state: 'pulled' | 'kept', imageId: string, terms: Terms, now: number): void {
  const dueAt = now + (terms.recheckMs ?? never);
  Object.assign(entry, { state, imageId, dueAt, settledAt: now, failures: 0, problem: undefined });
}

function fail(entry: Entry, outcome: Exclude<Ended, { state: 'pulled' }>, terms: Terms, now: number): void {
  const { problem } = outcome;
  Object.assign(entry, { problem, isNodesFault: outcome.state === 'untried', failures: entry.failures + 1 });
  if (entry.state !== 'failed' && entry.failures <= terms.retries && !finalReasons.includes(problem.reason)) {
    Object.assign(entry, { state: 'pending', dueAt: now + backoff(entry.failures, second, 30 * second) });
    return;
  }
  const pause = terms.reviveMs ? backoff(entry.failures - terms.retries, terms.reviveMs, 10 * minute) : never;
  Object.assign(entry, { state: 'failed', settledAt: now, dueAt: now + pause });
}
