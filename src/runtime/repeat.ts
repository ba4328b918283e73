import { messageOf } from '../base/problem.ts';
import type { Runtime } from './runtime.ts';

export interface Repetition {
  pauseMs: number;
  /** The log's message for an error, after which it goes on. */
  failure: string;
}

/**
 * For what no watch announces, such as a CRD that is installed later. Resolves after the first run, and runs `work`
 * again until that gives `done` or the controller stops.
 */
export async function repeat(
  runtime: Pick<Runtime, 'state' | 'services'>,
  repetition: Repetition,
  work: () => Promise<'done' | undefined>,
): Promise<void> {
  if (runtime.state === 'stopping') return;
  try {
    if ((await work()) === 'done') return;
  } catch (error) {
    runtime.services.log.warn({ error: messageOf(error) }, repetition.failure);
  }
  setTimeout(() => repeat(runtime, repetition, work), repetition.pauseMs).unref();
}
