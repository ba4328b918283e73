import { TemplateError } from './parse.ts';

const mostSteps = 200_000;
const mostBytes = 8 * 2 ** 20;
/** What an item of a list or a map counts as. */
const itemBytes = 16;

/** What one filling of a template may take: some tens of milliseconds. */
export class TemplateBudget {
  #steps = 0;
  #bytes = 0;

  step(steps = 1): void {
    this.#steps += steps;
    if (this.#steps > mostSteps) throw new TemplateError('it takes too many steps');
  }

  /** Counts the values that a function reads or gives. Each % of a text may be a place that printf fills. */
  pass(name: string, values: readonly unknown[]): void {
    for (const value of values) {
      if (typeof value === 'string') this.#bytes += value.length;
      else if (Array.isArray(value)) this.#bytes += itemBytes * value.length;
      else if (value instanceof Map) this.#bytes += itemBytes * value.size;
    }
    if (this.#bytes > mostBytes) throw new TemplateError('its functions work on more than 8 MiB of text');
    if (name === 'printf') this.step((typeof values[0] === 'string' ? values[0] : '').split('%').length);
  }
}
