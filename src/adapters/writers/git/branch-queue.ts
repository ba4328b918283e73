import { setTimeout as sleep } from 'node:timers/promises';
import { getOrCreate, groupBy } from '../../../base/collections.ts';
import { backoff, second } from '../../../base/duration.ts';
import { Refusal, refusedWith } from '../../../base/problem.ts';
import type { NewCommit } from '../../../clients/git/commits.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import type { Checkout } from '../../../clients/git/types.ts';
import type { EditSummary } from '../../../model/api/rollout-status.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import type { WriteContext } from '../../../ports/writer.ts';
import { ArrivalBarrier } from './arrival-barrier.ts';
import type { RepositoryBranch } from './branch.ts';
import { commitOf } from './messages.ts';
import { checkAsPlanned, planAt, planOn } from './planning.ts';

interface Pushed {
  commit: string;
  /** The request that the server opened for the branch, or has for it. */
  reviewUrl?: string;
}

interface QueuedCommit {
  rollout: RepositoryBranch;
  context: WriteContext;
  resolve(pushed: Pushed): void;
  reject(error: unknown): void;
}

const optionsOf = ({ rollout }: QueuedCommit): string[] => rollout.destination.pushOptions ?? [];

export const mostTries = 8;

export function lostEveryRace(repository: GitRepository, branch: string): Refusal {
  const cause = `Others pushed to ${branch} of ${repository.url.shown} first, ${mostTries} times in a row.`;
  return new Refusal({ reason: 'WriteRejected', cause, fix: 'Wait: Landfall tries again.' }, { retryAt: 0 });
}

function conflict(name: string, edit: EditSummary, other: { name: string; to?: string }): Refusal {
  const cause = shortDigests(`${name} wants ${edit.to} in ${edit.where}, and ${other.name} wants ${other.to} there.`);
  return new Refusal({ reason: 'TargetConflict', cause, fix: 'Give each a value of its own, or the same image.' });
}

/** A protected branch, or a login that may only read, refuses every commit alike. */
function mayBeForOneCommit(error: unknown): boolean {
  if (!refusedWith(error, 'WriteRejected', 'SigningFailed') || error.retryAt !== undefined) return false;
  return !/protected branch .*(declined|failed)|to protected branch|does not (let|take push options)/i.test(
    error.message,
  );
}

/** The writes to one branch: one push at a time, with a commit for each rollout that has arrived. */
export class BranchQueue {
  readonly arrivals = new ArrivalBarrier();
  #waiting: QueuedCommit[] = [];
  #busy = false;

  constructor(
    private readonly repository: GitRepository,
    private readonly branch: string,
  ) {}

  /** Resolves with a commit that the remote branch has, and that holds the change. */
  write(rollout: RepositoryBranch, context: WriteContext): Promise<Pushed> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ rollout, context, resolve, reject });
      this.arrivals.arrived(rollout.name);
      if (!this.#busy) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#busy = true;
    while (this.#waiting.length > 0) {
      await this.arrivals.complete(() => this.#waiting.length);
      // An option, such as ci.skip, holds for every commit of its push.
      const pushes = groupBy(this.#waiting.splice(0), (job) => JSON.stringify(optionsOf(job)));
      for (const jobs of pushes.values()) await this.#settle(jobs, { splits: 2 * Math.ceil(Math.log2(jobs.length)) });
    }
    this.#busy = false;
  }

  /** A server may refuse a push for one commit in it. Halving finds that one, and lets the others through. */
  async #settle(jobs: QueuedCommit[], budget: { splits: number }): Promise<void> {
    const left = new Set(jobs);
    try {
      for (let tries = 1; !(await this.#try(left)); tries++) {
        if (tries === mostTries) throw lostEveryRace(this.repository, this.branch);
        await sleep(backoff(tries, 50, 2 * second) * Math.random());
      }
    } catch (error) {
      const rest = [...left];
      if (!mayBeForOneCommit(error) || rest.length < 2 || budget.splits-- <= 0) {
        for (const job of rest) job.reject(error);
        return;
      }
      await this.#settle(rest.splice(0, rest.length / 2), budget);
      await this.#settle(rest, budget);
    }
  }

  /** Resolves with false if someone else pushed first. Jobs that are refused on their own leave the set. */
  async #try(jobs: Set<QueuedCommit>): Promise<boolean> {
    const { repository, branch } = this;
    const [first] = jobs;
    if (!first) return true;
    const expected = await repository.tipIfAny(branch, 0);
    const parent = expected ?? (await repository.tip(first.rollout.base, 0));
    const commits = await repository.withCheckout(parent, (checkout) => this.#planAll(checkout, jobs));
    const pushing = [...commits.keys()];
    const ids = commits.size > 0 ? await repository.commits.make(parent, [...commits.values()]) : [];
    const commit = ids.at(-1);
    let reviewUrl: string | undefined;
    if (commit) {
      // The commits build on each other, so those that are still permitted are made again.
      if (!(await this.#confirmAll(pushing, jobs))) return this.#try(jobs);
      const answer = await repository.push({ commit, branch, expected, options: optionsOf(first) });
      if (answer === 'lost') return false;
      reviewUrl = answer.reviewUrl;
    }
    const own = new Map(pushing.map((job, position) => [job, ids[position]]));
    for (const job of jobs) job.resolve({ commit: own.get(job) ?? commit ?? parent, reviewUrl });
    return true;
  }

  /** Jobs that may no longer write leave the set. */
  async #confirmAll(pushing: readonly QueuedCommit[], jobs: Set<QueuedCommit>): Promise<boolean> {
    const before = jobs.size;
    const confirmations = pushing.map((job) =>
      job.context.confirm().catch((error: unknown) => {
        jobs.delete(job);
        job.reject(error);
      }),
    );
    await Promise.all(confirmations);
    return jobs.size === before;
  }

  /** A commit for each job that changes a file. */
  async #planAll(checkout: Checkout, jobs: Set<QueuedCommit>): Promise<Map<QueuedCommit, NewCommit>> {
    const alone = new Map([...jobs].map((job) => [job, planAt(this.repository, checkout.commit, job.rollout.change)]));
    const tree = checkout.tree.fork();
    const touched = new Set<string>();
    const values = new Map<string, { name: string; to?: string }>();
    const commits = new Map<QueuedCommit, NewCommit>();
    for (const [job, planning] of alone) {
      try {
        let plan = await planning;
        if (plan.files.some(({ path }) => touched.has(path))) plan = await planOn(checkout, tree, job.rollout.change);
        for (const edit of plan.edits) {
          const other = values.get(edit.where);
          if (other && other.to === edit.from && other.to !== edit.to) throw conflict(job.rollout.name, edit, other);
        }
        checkAsPlanned(job.context.attempt, plan);
        if (plan.files.length > 0) commits.set(job, commitOf(job.rollout, job.context.attempt, plan));
        for (const { where, to } of plan.edits) values.set(where, { name: job.rollout.name, to });
        for (const { path, content } of plan.files) {
          touched.add(path);
          tree.write(path, Buffer.from(content));
        }
      } catch (error) {
        jobs.delete(job);
        job.reject(error);
      }
    }
    return commits;
  }
}

const branchQueues = (): Map<string, BranchQueue> => new Map();

export function queueOf(repository: GitRepository, branch: string): BranchQueue {
  return getOrCreate(repository.shared(branchQueues), branch, () => new BranchQueue(repository, branch));
}
