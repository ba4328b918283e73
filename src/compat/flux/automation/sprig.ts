import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { RE2JS } from 're2js';
import { uniqueBy } from '../../../base/collections.ts';
import { Refusal, tried } from '../../../base/problem.ts';
import type { TemplateBudget } from '../../../base/template/budget.ts';
import {
  bounded,
  deeper,
  isTrue,
  joined,
  longestOutput,
  printed,
  sortedEntries,
  type TemplateFunctions,
  type TemplateMap,
  type TemplateValue,
} from '../../../base/template/functions.ts';
import { TemplateError } from '../../../base/template/parse.ts';
import { compilePattern } from '../../../model/select/filter.ts';
import { groupExpander } from '../ranking.ts';

/** The part of Sprig that commit messages use: texts, patterns, lists, maps, sums and JSON. */

type Given = TemplateValue | undefined;
type Family = Record<string, (...values: TemplateValue[]) => TemplateValue>;

function text(value: Given): string {
  if (typeof value !== 'string') throw new TemplateError('a function that takes a text is given something else');
  return value;
}

function list(value: Given): TemplateValue[] {
  if (!Array.isArray(value)) throw new TemplateError('a function that takes a list is given something else');
  return value;
}

function map(value: Given): TemplateMap {
  if (!(value instanceof Map)) throw new TemplateError('a function that takes a map is given something else');
  return value;
}

const integer = (value: Given): number => Math.trunc(Number(typeof value === 'object' ? 0 : value)) || 0;
const shown = (value: TemplateValue): string => printed(value);
const goJson = (value: string): string =>
  JSON.stringify(value).replace(/[<>&]/g, (one) => `\\u00${one.charCodeAt(0).toString(16)}`);

function repeated(part: string, times: number): string {
  return bounded(part.repeat(Math.max(0, Math.min(times, Math.floor(longestOutput / (part.length || 1)) + 1))));
}

function indent(spaces: Given, lines: Given): string {
  const margin = repeated(' ', integer(spaces));
  return joined(text(lines).split('\n'), '\n', (line) => margin + line);
}

function trimAll(characters: string, whole: string): string {
  const cut = new Set(characters);
  let [start, end] = [0, whole.length];
  while (start < end && cut.has(whole.charAt(start))) start++;
  while (start < end && cut.has(whole.charAt(end - 1))) end--;
  return whole.slice(start, end);
}

const withoutPrefix = (prefix: string, whole: string): string =>
  whole.startsWith(prefix) ? whole.slice(prefix.length) : whole;
const withoutSuffix = (suffix: string, whole: string): string =>
  suffix && whole.endsWith(suffix) ? whole.slice(0, -suffix.length) : whole;

const texts: Family = {
  lower: (value) => text(value).toLowerCase(),
  upper: (value) => text(value).toUpperCase(),
  title: (value) => text(value).replace(/\b[a-z]/g, (letter) => letter.toUpperCase()),
  trim: (value) => text(value).trim(),
  trimAll: (characters, value) => trimAll(text(characters), text(value)),
  trimPrefix: (prefix, value) => withoutPrefix(text(prefix), text(value)),
  trimSuffix: (suffix, value) => withoutSuffix(text(suffix), text(value)),
  nospace: (value) => text(value).replace(/\s/g, ''),
  hasPrefix: (part, value) => text(value).startsWith(text(part)),
  hasSuffix: (part, value) => text(value).endsWith(text(part)),
  repeat: (times, value) => repeated(text(value), integer(times)),
  trunc: (most, value) => (integer(most) < 0 ? text(value).slice(integer(most)) : text(value).slice(0, integer(most))),
  abbrev: (most, value) =>
    integer(most) < 4 || text(value).length <= integer(most) ? value : `${text(value).slice(0, integer(most) - 3)}...`,
  substr: (start, end, value) =>
    text(value).slice(Math.max(0, integer(start)), integer(end) < 0 ? undefined : integer(end)),
  quote: (...values) => joined(values, ' ', (value) => JSON.stringify(shown(value))),
  squote: (...values) => joined(values, ' ', (value) => `'${shown(value)}'`),
  cat: (...values) => joined(values, ' ', shown),
  indent,
  nindent: (spaces, value) => `\n${indent(spaces, value)}`,
  plural: (one, many, amount) => (integer(amount) === 1 ? one : many),
  join: (separator, values) => joined([values].flat(), text(separator), shown),
  base: (path) => posix.basename(text(path)) || '.',
  dir: (path) => posix.dirname(text(path)),
  ext: (path) => posix.extname(text(path)),
  b64enc: (value) => Buffer.from(text(value)).toString('base64'),
  sha1sum: (value) => createHash('sha1').update(text(value)).digest('hex'),
  sha256sum: (value) => createHash('sha256').update(text(value)).digest('hex'),
};

function json(value: TemplateValue, depth = 0): string {
  const inner = (item: TemplateValue): string => json(item, deeper(depth));
  if (typeof value !== 'object') return typeof value === 'string' ? goJson(value) : String(value);
  if (Array.isArray(value)) return `[${joined(value, ',', inner)}]`;
  const entries = value instanceof Map ? sortedEntries(value) : Object.entries(value);
  return `{${joined<[TemplateValue, TemplateValue]>(entries, ',', ([key, item]) => `${goJson(shown(key))}:${inner(item)}`)}}`;
}

const values: Family = {
  default: (fallback, value) => (isTrue(value) ? value : fallback),
  empty: (value) => !isTrue(value),
  coalesce: (...given) => given.find(isTrue) ?? '',
  ternary: (yes, no, test) => (isTrue(test) ? yes : no),
  toString: (value: TemplateValue) => shown(value),
  toJson: (value) => json(value),
  int: integer,
  atoi: integer,
  add: (...terms) => terms.reduce<number>((sum, term) => sum + integer(term), 0),
  add1: (value) => integer(value) + 1,
  sub: (a, b) => integer(a) - integer(b),
  mul: (...factors) => factors.reduce<number>((product, factor) => product * integer(factor), 1),
  max: (...given) => Math.max(...given.map(integer)),
  min: (...given) => Math.min(...given.map(integer)),
};

function searches(budget: TemplateBudget): Family {
  /** At worst, all of the part is compared at each place of the text. */
  const searched = (value: Given, part: Given): string => {
    budget.step((text(part).length * text(value).length) / 500);
    return text(value);
  };
  const split = (separator: Given, value: Given): string[] => {
    const parts = searched(value, separator).split(text(separator));
    budget.step(parts.length / 8);
    return parts;
  };
  return {
    contains: (part, value) => searched(value, part).includes(text(part)),
    replace: (old, next, value) => joined(split(old, value), text(next), String),
    splitList: split,
    split: (separator, value) => new Map(split(separator, value).map((part, at) => [`_${at}`, part])),
  };
}

function collections(budget: TemplateBudget): Family {
  /** To compare or to sort items is to read them. */
  const read = (item: TemplateValue): string => {
    const whole = shown(item);
    budget.step();
    budget.pass('', [whole]);
    return whole;
  };
  const pairs = (given: TemplateValue[]): [string, TemplateValue][] =>
    given.flatMap((key, at): [string, TemplateValue][] => (at % 2 === 0 ? [[read(key), given[at + 1] ?? '']] : []));
  return {
    list: (...items) => items,
    first: (items) => list(items)[0] ?? '',
    last: (items) => list(items).at(-1) ?? '',
    rest: (items) => list(items).slice(1),
    initial: (items) => list(items).slice(0, -1),
    append: (items, item) => [...list(items), item],
    prepend: (items, item) => [item, ...list(items)],
    concat: (...lists) => lists.flatMap(list),
    reverse: (items) => [...list(items)].reverse(),
    compact: (items) => list(items).filter(isTrue),
    uniq: (items) => uniqueBy(list(items), read),
    has: (item, items) => list(items).map(read).includes(read(item)),
    without: (items, ...unwanted) => {
      const excluded = new Set(unwanted.map(read));
      return list(items).filter((item) => !excluded.has(read(item)));
    },
    sortAlpha: (items) => list(items).map(read).sort(),
    dict: (...given) => new Map(pairs(given)),
    get: (from, key) => map(from).get(text(key)) ?? '',
    set: (into, key, item) => map(into).set(text(key), item),
    hasKey: (from, key) => map(from).has(text(key)),
    keys: (...maps) => maps.flatMap((one) => [...map(one).keys()]),
    values: (from) => [...map(from).values()],
  };
}

function patterns(budget: TemplateBudget): Family {
  const compiled = new Map<string, RE2JS>();
  const compile = (pattern: string): RE2JS => {
    const made = compiled.get(pattern) ?? tried(() => compilePattern(pattern));
    if (made instanceof Refusal) throw new TemplateError(made.message);
    if (!compiled.has(pattern)) budget.step(500 + made.programSize());
    compiled.set(pattern, made);
    return made;
  };
  /** The texts between the matches, and the template as each match fills it. */
  const search = (
    pattern: Given,
    value: Given,
    template = '$0',
    most = Number.POSITIVE_INFINITY,
  ): { gaps: string[]; found: string[] } => {
    const [program, whole] = [compile(text(pattern)), text(value)];
    const [matcher, expand] = [program.matcher(whole), groupExpander(program, template)];
    const [gaps, found]: [string[], string[]] = [[], []];
    let done = 0;
    while (found.length < most) {
      budget.step(1 + (program.programSize() * (1 + whole.length - done) + template.length * whole.length) / 25);
      if (!matcher.find()) break;
      // Go takes no empty match right after another match.
      if (found.length > 0 && matcher.end() === done) continue;
      gaps.push(whole.slice(done, matcher.start()));
      found.push(expand(matcher));
      done = matcher.end();
    }
    return { gaps: [...gaps, whole.slice(done)], found };
  };
  const replaceAll = (pattern: Given, value: Given, template: string): string => {
    const { gaps, found } = search(pattern, value, template);
    return joined([...gaps.entries()], '', ([at, gap]) => gap + (found[at] ?? ''));
  };
  const limit = (most: Given, less = 0): number | undefined => (integer(most) < 0 ? undefined : integer(most) - less);
  return {
    regexMatch: (pattern, value) => search(pattern, value, '', 1).found.length > 0,
    regexFind: (pattern, value) => search(pattern, value, '$0', 1).found[0] ?? '',
    regexFindAll: (pattern, value, most) => search(pattern, value, '$0', limit(most)).found,
    regexSplit: (pattern, value, most) => search(pattern, value, '', limit(most, 1)).gaps,
    regexReplaceAll: (pattern, value, template) => replaceAll(pattern, value, text(template)),
    regexReplaceAllLiteral: (pattern, value, literal) =>
      replaceAll(pattern, value, text(literal).split('$').join('$$')),
  };
}

export function sprigFunctions(budget: TemplateBudget): TemplateFunctions {
  return new Map(
    Object.entries({ ...texts, ...values, ...searches(budget), ...collections(budget), ...patterns(budget) }),
  );
}
