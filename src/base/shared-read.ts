/** Shares one slow reading among all who can accept its age. At most one runs, and one more waits. */
export class SharedRead<T> {
  #last: { startedAt: number; value: Promise<T> } | undefined;
  #next: Promise<T> | undefined;

  constructor(private readonly read: () => Promise<T>) {}

  /** With an age of 0, the reading begins after this call. A failure is shared like a value. */
  get(maxAgeMs: number): Promise<T> {
    const last = this.#last;
    if (last && performance.now() - last.startedAt < maxAgeMs) return last.value;
    const begin = (): Promise<T> => {
      this.#next = undefined;
      this.#last = { startedAt: performance.now(), value: this.read() };
      return this.#last.value;
    };
    this.#next ??= Promise.resolve(last?.value).then(begin, begin);
    return this.#next;
  }

  /** Frees the value. The next to ask begins a reading. */
  forget(): void {
    this.#last = undefined;
  }

  /** For when the value is known to have changed. */
  expire(): void {
    if (this.#last) this.#last.startedAt = Number.NEGATIVE_INFINITY;
  }
}
