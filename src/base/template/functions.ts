import { TemplateError } from './parse.ts';

/** Holds what a struct prints as. One without it cannot be printed. */
export const asText = Symbol('as text');

/** An object is one of Go's structs, whose fields are fixed. A `Map` has any key. */
export type TemplateValue = string | number | boolean | TemplateValue[] | TemplateMap | TemplateStruct;
export type TemplateMap = Map<TemplateValue, TemplateValue>;
export type TemplateStruct = { [field: string]: TemplateValue; [asText]?: string };
export type TemplateFunctions = ReadonlyMap<string, (...values: TemplateValue[]) => TemplateValue>;

export const longestOutput = 65_536;

export function bounded(text: string): string {
  if (text.length > longestOutput) throw new TemplateError('it yields more than 64 KiB');
  return text;
}

export function isTrue(value: TemplateValue | undefined): boolean {
  return Array.isArray(value) ? value.length > 0 : value instanceof Map ? value.size > 0 : Boolean(value);
}

/** In Go's order, which is that of the keys. */
export function sortedEntries(map: TemplateMap): [TemplateValue, TemplateValue][] {
  const keyed = [...map].map((entry) => ({ entry, key: printed(entry[0]) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ entry }) => entry);
}

/** Stops at the limit, as lists that hold each other can stand for a vast text. */
export function joined<T>(items: readonly T[], separator: string, textOf: (item: T) => string): string {
  return items.reduce<string>((text, item, at) => bounded(text + (at > 0 ? separator : '') + textOf(item)), '');
}

export function deeper(depth: number): number {
  if (depth > 20) throw new TemplateError('a value is nested too deeply');
  return depth + 1;
}

export function printed(value: TemplateValue | undefined, depth = 0): string {
  const inner = (item: TemplateValue): string => printed(item, deeper(depth));
  if (Array.isArray(value)) return `[${joined(value, ' ', inner)}]`;
  if (value instanceof Map) return `map[${joined(sortedEntries(value), ' ', (entry) => entry.map(inner).join(':'))}]`;
  const text = typeof value === 'object' ? value[asText] : value;
  if (text === undefined) throw new TemplateError('only text and numbers can be printed');
  return String(text);
}

function compare(a: TemplateValue | undefined, b: TemplateValue | undefined): number {
  if (a === undefined || b === undefined || typeof a === 'object' || typeof a !== typeof b)
    throw new TemplateError('it compares values of different types');
  return a === b ? 0 : a < b ? -1 : 1;
}

function printf(format: TemplateValue | undefined, ...values: TemplateValue[]): string {
  let filled = '';
  const text = printed(format).replace(/%(-?)([1-9][0-9]?)?(?:\.([0-9]+))?(.?)/g, (whole, left, width, most, verb) => {
    if (whole === '%%') return '%';
    const value = values.shift();
    const fits = verb === 'v' || (typeof value === 'number' ? verb === 'd' && !most : verb === 's' || verb === 'q');
    // Go cuts each item of a list or a map. To cut the whole would also print much, and give little for the budget to count.
    const cutsItems = most !== undefined && (Array.isArray(value) || value instanceof Map);
    if (value === undefined || !fits || cutsItems) throw new TemplateError(`printf cannot fill ${whole}`);
    const cut = printed(value).slice(0, most === undefined ? undefined : Number(most));
    filled = bounded(filled + cut);
    return (verb === 'q' ? JSON.stringify(cut) : cut)[left ? 'padEnd' : 'padStart'](Number(width ?? 0));
  });
  if (values.length > 0) throw new TemplateError('printf has more values than places');
  return text;
}

function slice(value: TemplateValue | undefined, from: TemplateValue = 0, to?: TemplateValue): TemplateValue {
  if ((typeof value !== 'string' && !Array.isArray(value)) || typeof from !== 'number' || typeof (to ?? 0) !== 'number')
    throw new TemplateError('slice takes a text or a list, and numbers');
  return value.slice(from, to as number | undefined);
}

function itemOf(value: TemplateValue | undefined, key: TemplateValue = ''): TemplateValue {
  const item =
    value instanceof Map
      ? (value.get(typeof key === 'object' ? key : printed(key)) ?? '')
      : Array.isArray(value)
        ? value[Number(key)]
        : undefined;
  if (item === undefined) throw new TemplateError(`index finds no item ${printed(key)}`);
  return item;
}

function len(value: TemplateValue | undefined): number {
  if (typeof value === 'string' || Array.isArray(value)) return value.length;
  if (value instanceof Map) return value.size;
  throw new TemplateError('len takes a text, a list or a map');
}

/** Go puts a space between two values only where neither is a text. */
function print(...values: TemplateValue[]): string {
  const isSpaced = (at: number): boolean =>
    at > 0 && typeof values[at] !== 'string' && typeof values[at - 1] !== 'string';
  return joined([...values.entries()], '', ([at, value]) => (isSpaced(at) ? ' ' : '') + printed(value));
}

export const functions: TemplateFunctions = new Map<string, (...values: TemplateValue[]) => TemplateValue>([
  ['and', (...values) => values.find((value) => !isTrue(value)) ?? values.at(-1) ?? false],
  ['or', (...values) => values.find(isTrue) ?? values.at(-1) ?? false],
  ['not', (value) => !isTrue(value)],
  ['eq', (first, ...others) => others.some((other) => compare(first, other) === 0)],
  ['ne', (a, b) => compare(a, b) !== 0],
  ['lt', (a, b) => compare(a, b) < 0],
  ['le', (a, b) => compare(a, b) <= 0],
  ['gt', (a, b) => compare(a, b) > 0],
  ['ge', (a, b) => compare(a, b) >= 0],
  ['len', len],
  ['index', (value, ...keys) => keys.slice(1).reduce(itemOf, itemOf(value, keys[0]))],
  ['slice', slice],
  ['print', print],
  ['printf', printf],
  ['println', (...values) => `${joined(values, ' ', printed)}\n`],
]);
