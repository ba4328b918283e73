import type { assemblePorts } from '../src/rollout/assemble.ts';
import type { AnyEvent, BaseSetup, History } from './history/history.ts';
import type { Journal, JournalOptions } from './journal.ts';
import type { Effects } from './landfall/effects.ts';
import type { Process } from './landfall/process.ts';
import type { BaseWorld, Outcome, Witness } from './world/base-world.ts';

export interface Judge extends Witness {
  happened(event: AnyEvent): void;
  /** Whether nothing is still wrong, now that faults have stopped. With `isFinal`, it goes on record. */
  isAtRest(isFinal: boolean): boolean;
}

/** The world of one history, and its oracle. */
export interface Scene {
  world: BaseWorld;
  journal: Journal;
  oracle: Judge;
  assembler(effects: Effects): typeof assemblePorts;
  apply(event: AnyEvent, process: Process): Outcome;
}

/** A kind of history. The clock, the process, the journal and the shrinker are the same for all. */
export interface Family<Setup extends BaseSetup = BaseSetup, Event extends AnyEvent = AnyEvent> {
  name: string;
  generate(seed: number): History<Setup, Event>;
  open(setup: Setup, options: JournalOptions): Scene;
  describeSetup(setup: Setup): string[];
  describeEvent(event: Event, subject: string): string;
  /** For the shrinker. Each differs in one respect. */
  simplerSetups(setup: Setup): Setup[];
  simplerEvents(event: Event): Event[];
}
