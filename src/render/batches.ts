import { availableParallelism } from 'node:os';
import { getOrCreate } from '../base/collections.ts';
import { ifAvailable } from '../base/problem.ts';
import { FairSlots } from '../base/slots.ts';
import { currentTenant } from '../base/tenant.ts';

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

/** Each tenant's runs wait here, and gather into batches, before they compete with other tenants' for memory. */
const slots = new FairSlots({ total: Number.POSITIVE_INFINITY, each: Math.min(3, availableParallelism()) });
const fewest = 4;

/** Starting a renderer costs far more than a render. Jobs that have to wait for a free slot share one start. */
export class Batches<Job> {
  readonly #waiting = new Map<string, QueuedRender<Job>[]>();

  constructor(private readonly renderer: Renderer<Job>) {}

  render(job: Job): Promise<string> {
    const kind = this.renderer.familyOf(job);
    if (kind === undefined) return this.#alone(job);
    // One slow job would hold up all that share its run, so tenants share none.
    const family = `${currentTenant()} ${kind}`;
    return new Promise((resolve) => {
      getOrCreate(this.#waiting, family, () => []).push({ job, resolve });
      void slots.run(currentTenant(), () => this.#runNext(family));
    });
  }

  #alone(job: Job): Promise<string> {
    return slots.run(currentTenant(), () => this.renderer.alone(job));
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
