import { availableParallelism } from 'node:os';
import PQueue from 'p-queue';
import { getOrCreate } from '../base/collections.ts';
import { ifAvailable } from '../base/problem.ts';

export interface Renderer<Job> {
  /** The most jobs for one run. */
  most: number;
  /** Jobs of one family cannot disturb each other in a run. One with no family runs alone. */
  familyOf(job: Job): string | undefined;
  alone(job: Job): Promise<string>;
  /** The output of each, or `undefined` for one that must run alone after all. */
  together(jobs: readonly Job[]): Promise<(string | undefined)[]>;
}

interface QueuedRender<Job> {
  job: Job;
  resolve(output: string | Promise<string>): void;
}

const slots = new PQueue({ concurrency: Math.min(4, availableParallelism()) });
const fewest = 4;

/** Starting a renderer costs far more than a render. Jobs that have to wait for a free slot share one start. */
export class Batches<Job> {
  readonly #waiting = new Map<string, QueuedRender<Job>[]>();

  constructor(private readonly renderer: Renderer<Job>) {}

  render(job: Job): Promise<string> {
    const family = this.renderer.familyOf(job);
    if (family === undefined) return this.#alone(job);
    return new Promise((resolve) => {
      getOrCreate(this.#waiting, family, () => []).push({ job, resolve });
      void slots.add(() => this.#runNext(family));
    });
  }

  #alone(job: Job): Promise<string> {
    return slots.add(() => this.renderer.alone(job));
  }

  async #runNext(family: string): Promise<void> {
    const waiting = this.#waiting.get(family) ?? [];
    const taken = waiting.splice(0, waiting.length < fewest ? 1 : this.renderer.most);
    if (waiting.length === 0) this.#waiting.delete(family);
    const [first, second] = taken;
    if (!first) return;
    if (!second) {
      const output = this.renderer.alone(first.job);
      first.resolve(output);
      await output.catch(() => undefined);
      return;
    }
    const outputs = ifAvailable(this.renderer.together(taken.map(({ job }) => job)));
    // A run that fails does not say whose fault it is, so each then runs alone.
    for (const [position, { job, resolve }] of taken.entries())
      resolve(outputs.then((all) => all?.[position] ?? this.#alone(job)));
    await outputs.catch(() => undefined);
  }
}
