import { unique } from '../../base/collections.ts';
import type { About, Card, Update } from './model.ts';

/** A burst of changes goes out as one update. */
const gatherMs = 100;

/** The cards that every viewer sees. Each source keeps its own, and only what differs is sent. */
export class Board {
  readonly #bySource = new Map<string, Map<string, { card: Card; text: string }>>();
  readonly #notices = new Map<string, string[]>();
  readonly #loading = new Set<string>();
  readonly #viewers = new Set<(update: Update) => void>();
  #pending = new Map<string, Card | undefined>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly fixed: Pick<About, 'server' | 'namespace' | 'readOnly'>) {}

  get isWatched(): boolean {
    return this.#viewers.size > 0;
  }

  /** Replaces all the cards of one source. */
  put(source: string, cards: readonly Card[]): void {
    const before = this.#bySource.get(source) ?? new Map<string, { text: string }>();
    const after = new Map(cards.map((card) => [card.id, { card, text: JSON.stringify(card) }]));
    for (const id of before.keys()) if (!after.has(id)) this.#change(id, undefined);
    for (const [id, { card, text }] of after) if (before.get(id)?.text !== text) this.#change(id, card);
    if (after.size > 0) this.#bySource.set(source, after);
    else this.#bySource.delete(source);
  }

  /** Says that a source is loading, or that it has loaded and what is wrong with it. */
  report(source: string, notices: string[] | 'loading'): void {
    const before = JSON.stringify(this.#about());
    if (notices === 'loading') this.#loading.add(source);
    else {
      this.#loading.delete(source);
      this.#notices.set(source, notices);
    }
    if (JSON.stringify(this.#about()) !== before) this.#sendSoon();
  }

  /** Sends every card at once, then the changes. Gives back the way to stop. */
  watch(viewer: (update: Update) => void): () => void {
    const changed = [...this.#bySource.values()].flatMap((cards) => [...cards.values()].map(({ card }) => card));
    viewer({ about: this.#about(), changed, removed: [] });
    this.#viewers.add(viewer);
    return () => this.#viewers.delete(viewer);
  }

  #about(): About {
    const notices = unique([...this.#notices.values()].flat());
    return { ...this.fixed, notices, loading: this.#loading.size > 0 };
  }

  #change(id: string, card: Card | undefined): void {
    this.#pending.set(id, card);
    this.#sendSoon();
  }

  #sendSoon(): void {
    this.#timer ??= setTimeout(() => {
      const pending = [...this.#pending];
      [this.#pending, this.#timer] = [new Map(), undefined];
      const changed = pending.flatMap(([, card]) => card ?? []);
      const removed = pending.flatMap(([id, card]) => (card ? [] : id));
      for (const viewer of this.#viewers) viewer({ about: this.#about(), changed, removed });
    }, gatherMs).unref();
  }
}
