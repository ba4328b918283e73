import { getOrCreate } from './collections.ts';

/**
 * Wakes a reader when something that it read changes. Whoever reads names a topic; whoever learns of a change
 * publishes it. Each pass replaces the reader's topics, so nothing stays subscribed to what it no longer reads.
 */
export class Signals {
  readonly #listeners = new Map<string, Set<Listener>>();

  listener(wake: () => void): Listener {
    let topics = new Set<string>();
    const listener: Listener = {
      wake,
      follow: (topic) => {
        topics.add(topic);
        getOrCreate(this.#listeners, topic, () => new Set()).add(listener);
      },
      follows: (topic) => topics.has(topic),
      reset: () => {
        for (const topic of topics) {
          const listeners = this.#listeners.get(topic);
          listeners?.delete(listener);
          if (listeners?.size === 0) this.#listeners.delete(topic);
        }
        topics = new Set();
      },
    };
    return listener;
  }

  publish(topic: string): void {
    const listeners = this.#listeners.get(topic);
    if (listeners) for (const listener of [...listeners]) listener.wake();
  }
}

export interface Listener {
  follow(topic: string): void;
  follows(topic: string): boolean;
  /** Forgets every topic. */
  reset(): void;
  wake(): void;
}
