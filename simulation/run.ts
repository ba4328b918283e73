import { minute, second } from './clock.ts';
import { familyOf } from './families.ts';
import type { Family, Judge, Scene } from './family.ts';
import { describeTrigger } from './history/describe.ts';
import type { AnyEvent as Event, AnyHistory as History, Trigger } from './history/history.ts';
import type { Journal, JournalOptions } from './journal.ts';
import { Effects } from './landfall/effects.ts';
import { Process } from './landfall/process.ts';
import { inSandbox } from './landfall/sandbox.ts';
import type { BaseWorld } from './world/base-world.ts';

/** Time for the longest chain of waits: a poll, an age, a window, a timeout, a rollback and its soak, for each in line. */
const longestCalmMs = 20 * minute;
const lookEveryMs = 10 * second;

/** One history, played against the real Landfall. */
class Run {
  readonly journal: Journal;
  readonly effects: Effects;
  readonly #family: Family;
  readonly #scene: Scene;
  readonly #world: BaseWorld;
  readonly #oracle: Judge;
  readonly #process: Process;

  constructor(
    private readonly history: History,
    options: JournalOptions,
  ) {
    this.#family = familyOf(history);
    this.#scene = this.#family.open(history.setup, options);
    this.#world = this.#scene.world;
    this.journal = this.#scene.journal;
    this.#oracle = this.#scene.oracle;
    this.effects = new Effects(this.#world, this.#oracle, (event, trigger) => this.#fire(event, trigger));
    this.#process = new Process(this.effects, this.#scene.assembler(this.effects));
  }

  async play(): Promise<void> {
    const { clock, setup } = this.#world;
    // The first pods are Ready before Landfall starts, and Landfall has had a look before the first event.
    await clock.advance(19 * second);
    if (setup.driver === 'controller') this.#process.startController(0);
    await clock.advance(second);
    for (const { wait, event, trigger } of this.history.steps) {
      await clock.advance(wait * second);
      if (clock.isHalted) return;
      if (trigger) this.effects.arm(event, trigger);
      else this.#fire(event);
    }
    // The last events that are tied to an effect get their chance.
    await clock.advance(this.history.steps.some(({ trigger }) => trigger) ? 40 * second : 0);
    await this.#calm();
  }

  async #calm(): Promise<void> {
    const { clock, subjects } = this.#world;
    this.effects.disarm();
    this.#world.calm();
    this.journal.note('All faults stop.');
    // A rollout that looks settled may not have polled yet.
    const leastMs = Math.max(...subjects.map(({ intent }) => intent.settings.interval)) * 1.2 * second;
    for (let calmMs = 0, looks = 0; calmMs < longestCalmMs && (calmMs < leastMs || looks < 2); calmMs += lookEveryMs) {
      await clock.advance(lookEveryMs);
      if (clock.isHalted) return;
      looks = this.#oracle.isAtRest(false) && !this.#process.isCommandRunning ? looks + 1 : 0;
    }
    this.#oracle.isAtRest(true);
    if (this.history.setup.driver === 'command')
      this.journal.checked('L1 a command never ends', !this.#process.isCommandRunning);
  }

  #fire(event: Event, trigger?: Trigger): void {
    const outcome = this.#apply(event, trigger);
    if (outcome === false) return;
    this.journal.count('events', event.type);
    if (trigger)
      this.journal.count(
        'events inside a pass',
        `${trigger.side} ${trigger.effect}${event.type === 'crash' ? ', a crash' : ''}`,
      );
    if (this.journal.isTelling)
      this.journal.note(
        `${trigger ? `${describeTrigger(trigger)} ` : ''}${this.#family.describeEvent(event, String(outcome))}`,
      );
    this.#oracle.happened(event);
  }

  #apply(event: Event, trigger?: Trigger): string | boolean {
    switch (event.type) {
      case 'loseAnswer':
      case 'failRequest':
      case 'delayAnswer':
        return trigger !== undefined;
      case 'crash':
        this.#process.kill();
        if (this.history.setup.driver === 'controller') this.#process.startController(event.seconds);
        return true;
      default:
        return this.#scene.apply(event, this.#process);
    }
  }
}

/** The same history always gives the same journal. */
export async function run(history: History, options: JournalOptions = {}): Promise<Journal> {
  const one = new Run(history, options);
  await inSandbox(one.effects, () => one.play());
  return one.journal;
}
