import { TemplateError } from './parse.ts';

/** An object is one of Go's structs, whose fields are fixed. A `Map` has any key. */
export type TemplateValue =
  string | number | boolean | TemplateValue[] | Map<string, string> | { [field: string]: TemplateValue };

export const longestOutput = 65_536;

export function bounded(text: string): string {
  if (text.length > longestOutput) throw new TemplateError('it yields more than 64 KiB');
  return text;
}

export function isTrue(value: TemplateValue | undefined): boolean {
  return Array.isArray(value) ? value.length > 0 : value instanceof Map ? value.size > 0 : Boolean(value);
}

export function printed(value: TemplateValue | undefined): string {
  if (typeof value === 'object' || value === undefined) throw new TemplateError('only text and numbers can be printed');
  return String(value);
}

function compare(a: TemplateValue | undefined, b: TemplateValue | undefined): number {
  if (a === undefined || b === undefined || typeof a === 'object' || typeof a !== typeof b)
    throw new TemplateError('it compares values of different types');
  return a === b ? 0 : a < b ? -1 : 1;
}

function printf(format: TemplateValue | undefined, ...values: TemplateValue[]): string {
  const text = printed(format).replace(/%(-?)([1-9][0-9]?)?(?:\.([0-9]+))?(.?)/g, (whole, left, width, most, verb) => {
    if (whole === '%%') return '%';
    const value = values.shift();
    const fits = verb === 'v' || (typeof value === 'number' ? verb === 'd' && !most : verb === 's' || verb === 'q');
    if (value === undefined || !fits) throw new TemplateError(`printf cannot fill ${whole}`);
    const cut = printed(value).slice(0, most === undefined ? undefined : Number(most));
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

function index(value: TemplateValue | undefined, key: TemplateValue | undefined): TemplateValue {
  const item =
    value instanceof Map ? (value.get(printed(key)) ?? '') : Array.isArray(value) ? value[Number(key)] : undefined;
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
  return values.map((value, at) => (isSpaced(at) ? ' ' : '') + printed(value)).join('');
}

export const functions = new Map<string, (...values: TemplateValue[]) => TemplateValue>([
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
  ['index', index],
  ['slice', slice],
  ['print', print],
  ['printf', printf],
  ['println', (...values) => `${values.map(printed).join(' ')}\n`],
]);
