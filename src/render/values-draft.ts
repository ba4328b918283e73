import { spend } from '../base/budget.ts';
import { isRecord, type Path, valueAt } from '../base/json.ts';
import type { Values } from './contract.ts';

const longestList = 65_536;

/** Values that are set one by one, as Helm's `--set` does it. What they began as is copied once, and never changed. */
export class ValuesDraft {
  readonly #own = new WeakSet<object>();
  #root: unknown;

  constructor(values: Values = {}) {
    this.#root = values;
  }

  get values(): Values {
    return this.#root as Values;
  }

  /** `what` is named if the budget runs out. */
  set(path: Path, value: unknown, what: string): void {
    const setIn = (held: unknown, depth: number): unknown => {
      const step = path[depth];
      if (step === undefined) return value;
      const inner = setIn(valueAt(held, [step]), depth + 1);
      spend(200, what);
      if (typeof step === 'number') {
        const list = this.#ownList(held, what);
        // The gap up to the index is filled when the list is printed.
        spend(100 * Math.max(0, Math.min(step, longestList) - list.length), what);
        if (step < longestList) list[step] = inner;
        return list;
      }
      // An assignment would take `__proto__` for the prototype.
      const property = { value: inner, enumerable: true, writable: true, configurable: true };
      return Object.defineProperty(this.#ownMap(held, what), step, property);
    };
    this.#root = setIn(this.#root, 0);
  }

  #ownList(held: unknown, what: string): unknown[] {
    if (!Array.isArray(held)) return this.#adopt([], what);
    return this.#own.has(held) ? held : this.#adopt([...held], what);
  }

  #ownMap(held: unknown, what: string): object {
    if (!isRecord(held)) return this.#adopt({}, what);
    return this.#own.has(held) ? held : this.#adopt({ ...held }, what);
  }

  #adopt<T extends object>(copy: T, what: string): T {
    spend(100 * Object.keys(copy).length, what);
    this.#own.add(copy);
    return copy;
  }
}
