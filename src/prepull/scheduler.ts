import { randomBytes } from 'node:crypto';
import { backoff, minute, second } from '../base/duration.ts';
import type { Problem, Reason } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { PullSandbox } from '../model/api/image-pull.ts';
import type { OwnerReference } from '../model/api/objects.ts';
import { joinReference, splitReference } from '../model/image/reference.ts';
import type { Ended, LeftPod, Puller, PullTask } from '../ports/puller.ts';
import { matchPulled, type NodePull, staleContent, tolerationsFor } from './node-pull.ts';

export interface PullSettings {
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
export interface NodePullState {
  pull: NodePull;
  /** `kept`: the node has other content under the tag, and the policy leaves it there. */
  state: 'pending' | 'pulled' | 'kept' | 'failed';
  /** Why it failed, or why its last try did. */
  problem?: Problem;
  /** The problem says nothing of the image. */
  isNodesFault?: boolean;
  imageId?: string;
  /** The latest that its pulls have left. */
  leftPod?: LeftPod;
  startedAt?: number;
  settledAt?: number;
  /** The pull that is under way. The state stands meanwhile. */
  task?: PullTask;
  dueAt: number;
  failures: number;
  /** The image ID that the tag gave, while a pull by digest shows whether that is the wanted content. */
  doubted?: string;
}

/** One call of `advance`. */
type Round = { cluster: Cluster; settings: PullSettings; now: number };

const never = Number.POSITIVE_INFINITY;
const finalReasons: Reason[] = [
  'PullDenied',
  'PullSecretMissing',
  'PlatformMissing',
  'NotAManifest',
  'InvalidReference',
];

export const holds = ({ state }: NodePullState): boolean => state === 'pulled' || state === 'kept';

/** A node that is made again under its old name has none of its old images. */
const keyOf = ({ node, object, image }: NodePull): string => `${node} ${object?.metadata.uid} ${image.name}`;

/** Brings a set of nodes and images to the point where each is pulled or has failed, a few nodes at a time. */
export class PullScheduler {
  #entries = new Map<string, NodePullState>();
  readonly #batch = randomBytes(6).toString('hex');
  #tasksMade = 0;

  constructor(
    private readonly puller: Puller,
    /** Only to name the cluster: it is not read through. */
    private readonly home: Cluster,
  ) {}

  /** In the order of the last pulls. */
  get entries(): NodePullState[] {
    return [...this.#entries.values()];
  }

  /** Takes these as all that is wanted. What was learnt of other content is void. */
  want(pulls: readonly NodePull[], now: number): void {
    const before = this.#entries;
    this.#entries = new Map();
    for (const pull of pulls) {
      const key = keyOf(pull);
      if (this.#entries.has(key)) continue;
      const known = before.get(key);
      const entry = known && isStillTrue(known, pull, now) ? known : undefined;
      if (entry) before.delete(key);
      this.#entries.set(key, entry ? Object.assign(entry, { pull }) : newEntry(pull, now));
    }
    for (const entry of before.values()) this.#drop(entry);
  }

  /** Takes in the pulls that have ended and starts more. Gives the time when more is due, if no pull ends first. */
  async advance(cluster: Cluster, settings: PullSettings, now: number): Promise<number> {
    const round = { cluster, settings, now };
    const entries = this.entries;
    const running = entries.filter(({ task }) => task);
    await Promise.all(running.map((entry) => this.#collect(round, entry)));
    const busy = new Set(running.flatMap(({ task }) => task?.node ?? []));
    const due = entries.filter(({ task, dueAt, pull }) => !task && dueAt <= now && !busy.has(pull.node));
    const starting = new Set<string>();
    // A node that lacks an image goes before one that is only checked again.
    for (const { pull } of [...due.filter(({ state }) => state === 'pending'), ...due]) {
      if (busy.size + starting.size < settings.parallelism) starting.add(pull.node);
    }
    for (const entry of due) {
      if (!starting.has(entry.pull.node)) continue;
      // Asking a node what it holds costs the registry nothing, but shows nothing where the digest is unknown.
      const policy = holds(entry) && entry.pull.image.digest ? 'IfNotPresent' : settings.policy;
      entry.startedAt = now;
      this.#start(round, entry, entry.pull.image.reference, policy);
    }
    return entries.reduce((next, { task, dueAt }) => (task || dueAt <= now ? next : Math.min(next, dueAt)), never);
  }

  /** Fails all that is not settled. */
  giveUp(problemOf: (pull: NodePull) => Problem, now: number): void {
    for (const entry of this.#entries.values()) {
      this.#drop(entry);
      if (entry.state !== 'pending') continue;
      Object.assign(entry, { state: 'failed', problem: entry.problem ?? problemOf(entry.pull), settledAt: now });
      entry.dueAt = never;
    }
  }

  /** Ends the pulls that are under way. */
  stop(): void {
    for (const entry of this.#entries.values()) this.#drop(entry);
  }

  #drop(entry: NodePullState): void {
    if (entry.task) this.puller.forget(this.home, entry.task);
    entry.task = undefined;
  }

  #start({ cluster, settings }: Round, entry: NodePullState, image: string, policy: PullTask['policy']): void {
    const { pull } = entry;
    const { namespace, digest, as } = pull.image;
    const { timeoutMs, sandbox, owner } = settings;
    entry.task = {
      ...{ namespace, node: pull.node, image, digest, policy, timeoutMs, sandbox, owner },
      as: { ...as, tolerations: tolerationsFor(pull) },
      batch: this.#batch,
      round: String(++this.#tasksMade),
    };
    this.puller.pull(cluster, entry.task);
  }

  async #collect(round: Round, entry: NodePullState): Promise<void> {
    const { cluster, settings, now } = round;
    const { task, pull, doubted } = entry;
    const outcome = task && this.puller.pull(cluster, task);
    if (!task || !outcome || outcome.state === 'pulling') return;
    this.#drop(entry);
    entry.doubted = undefined;
    entry.leftPod = outcome.leftPod ?? entry.leftPod;
    if (outcome.state !== 'pulled') return fail(entry, outcome, round);
    const imageId = doubted ?? outcome.imageId;
    // A runtime gives one ID to one content, whatever name it is asked by.
    const match = doubted === undefined ? await matchPulled(pull, imageId) : doubted === outcome.imageId && 'same';
    if (match === 'same') return settle(entry, 'pulled', imageId, round);
    if (settings.policy === 'IfNotPresent' && match !== 'gone' && match !== 'unknown')
      return settle(entry, 'kept', imageId, round);
    Object.assign(entry, { imageId, state: entry.state === 'failed' ? 'failed' : 'pending' });
    if (match === 'gone' || match === 'unknown') {
      entry.doubted = imageId;
      const pinned = joinReference({ name: splitReference(task.image).name, digest: pull.image.digest });
      return this.#start(round, entry, pinned, 'IfNotPresent');
    }
    // Someone else moved the node's tag, or the registry's has moved since it was looked up.
    if (task.policy === 'IfNotPresent' && doubted === undefined) entry.dueAt = now;
    else if (await pull.image.hasMoved?.()) entry.dueAt = now + 1;
    else fail(entry, { state: 'failed', problem: staleContent(pull, imageId) }, round);
  }
}

function newEntry(pull: NodePull, now: number): NodePullState {
  const { obstacle: problem } = pull;
  if (!problem) return { pull, state: 'pending', dueAt: now, failures: 0 };
  return { pull, state: 'failed', problem, isNodesFault: true, settledAt: now, dueAt: never, failures: 0 };
}

function isStillTrue(entry: NodePullState, { image, obstacle }: NodePull, now: number): boolean {
  const before = entry.pull;
  if (before.image.digest !== image.digest) return false;
  // A node that has gone down keeps what it was seen to hold, until that would be checked again.
  if (holds(entry)) return !obstacle || now < entry.dueAt;
  return (
    before.obstacle?.cause === obstacle?.cause && (entry.state !== 'failed' || before.image.logins === image.logins)
  );
}

function settle(entry: NodePullState, state: 'pulled' | 'kept', imageId: string, { settings, now }: Round): void {
  const dueAt = now + (settings.recheckMs ?? never);
  Object.assign(entry, { state, imageId, dueAt, settledAt: now, failures: 0, problem: undefined });
}

function fail(entry: NodePullState, outcome: Exclude<Ended, { state: 'pulled' }>, { settings, now }: Round): void {
  const { problem } = outcome;
  Object.assign(entry, { problem, isNodesFault: outcome.state === 'untried', failures: entry.failures + 1 });
  if (entry.state !== 'failed' && entry.failures <= settings.retries && !finalReasons.includes(problem.reason)) {
    Object.assign(entry, { state: 'pending', dueAt: now + backoff(entry.failures, second, 30 * second) });
    return;
  }
  const pause = settings.reviveMs ? backoff(entry.failures - settings.retries, settings.reviveMs, 10 * minute) : never;
  Object.assign(entry, { state: 'failed', settledAt: now, dueAt: now + pause });
}
