import { createHash } from 'node:crypto';
import { CORE_SCHEMA, defineScalarTag, loadAll, mergeTag, NOT_RESOLVED, Schema } from 'js-yaml';
import { LRUCache } from 'lru-cache';
import { Composer, type CST, type Document, Lexer, Parser, type Tags } from 'yaml';
import { holdOnce, inputTooLarge, mostHeld, pause, refuse, spend } from '../../base/budget.ts';
import { marksIn } from '../../base/costly-input.ts';
import { cacheBytes } from '../../base/memory.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { costOfToken, excessOf, leastCostOfToken, mendingFor } from '../api/documents.ts';
import { decode } from './encoding.ts';
import { leastValuesIn } from './least-values.ts';
import { keysOf } from './map-keys.ts';
import type { Tree } from './tree.ts';

/** Reads YAML from repositories, charts and renderers, within the budget of the work at hand. */

export const largestDocument = 4 * 2 ** 20;
const toEdit = 'The YAML document to edit';
const deepest = 100;
const mostValues = 1_000_000;
const mostErrors = 100;
/** Its parse cannot be interrupted, so this is far fewer than could be held. */
const mostValuesWritten = Math.floor(mostHeld / 1000);

/** Bytes of memory, as measured: while a document is parsed, and for as long as its value is kept. */
const costOf = { mark: 250, character: 4, document: 1000, value: 120, token: 40, fault: 50_000 };

/** Shared through a cache: clone `document` before changing it, and never change `value`. */
export interface ParsedDocument {
  document: Document;
  value: unknown;
}

/** What is wrong with a document. It never quotes the text, which may hold a secret. */
export class YamlFault extends Error {
  constructor(
    message: string,
    readonly offset = 0,
  ) {
    super(message);
  }
}

/** At the start of a line. That is checked last, as a search for the characters is far faster. */
const markers = /---(?<=(?:^|\n)---)(?=\s|$)|%(?<=(?:^|\n)%)(?:YAML|TAG) |\.\.\.(?<=(?:^|\n)\.\.\.)(?=\s|$).*\r?\n?/g;

/** Cuts a text into its documents, so that only those that matter need parsing. The parts join up to the text. */
export function splitDocuments(text: string, name = 'A YAML text'): string[] {
  const cuts = [0];
  let inDirectives = false;
  for (const { 0: marker, index } of text.matchAll(markers)) {
    spend(costOf.value, name, cuts.length * costOf.document);
    if (marker.startsWith('.')) cuts.push(index + marker.length);
    else if (!inDirectives) cuts.push(index);
    inDirectives = marker.startsWith('%');
  }
  const parts = cuts.map((start, position) => text.slice(start, cuts[position + 1])).filter((part) => part !== '');
  return parts.length > 0 ? parts : [''];
}

/** What a value takes once its aliases are expanded, which can make a short text stand for a huge or endless one. */
function measure(root: unknown): { values: number; characters: number } {
  let [values, characters] = [0, 0];
  const walk = (value: unknown, depth: number): void => {
    if (++values > mostValues || depth > deepest) throw new YamlFault('it expands to too many values');
    if (typeof value === 'string') characters += value.length;
    if (typeof value !== 'object' || value === null) return;
    if (Array.isArray(value)) for (const item of value) walk(item, depth + 1);
    else
      for (const key of keysOf(value)) {
        characters += key.length;
        walk((value as Record<string, unknown>)[key], depth + 1);
      }
  };
  walk(root, 0);
  return { values, characters };
}

/** `go` reads `yes`, `off`, `0644` and `1_000` as Helm, kustomize and kubectl do. */
export type Dialect = 'core' | 'go';

const goScalars = [
  { tag: 'bool', test: /^(?:[yY]|[yY]es|YES|[oO]n|ON)$/, resolve: () => true },
  { tag: 'bool', test: /^(?:[nN]|[nN]o|NO|[oO]ff|OFF)$/, resolve: () => false },
  { tag: 'int', test: /^0[0-7]+$/, resolve: (text: string) => Number.parseInt(text, 8) },
  { tag: 'int', test: /^[0-9]+_[0-9_]*$/, resolve: (text: string) => Number(text.replaceAll('_', '')) },
];

const withGoTags = (tags: Tags): Tags => [
  ...goScalars.map((scalar) => ({ ...scalar, tag: `tag:yaml.org,2002:${scalar.tag}`, default: true })),
  ...tags,
];

const goTag = defineScalarTag('go', {
  implicit: true,
  implicitFirstChars: [...'yYoOnN0123456789'],
  resolve: (text) => goScalars.find(({ test }) => test.test(text))?.resolve(text) ?? NOT_RESOLVED,
  identify: () => false,
});

const schemas = { core: CORE_SCHEMA.withTags(mergeTag), go: new Schema([goTag, ...CORE_SCHEMA.tags, mergeTag]) };

// Where no word could, one parse serves both dialects.
const readsDifferently = /(?<![\w./-])(?:y|n|yes|no|on|off|0[0-7]+|[0-9]+_[0-9_]*)(?![\w./-])/i;

function* tokensOf(text: string, name: string, counted: { bytes: number }): Generator<CST.Token> {
  const parser = new Parser();
  let errors = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const cost = costOfToken(lexeme, parser);
    counted.bytes += cost;
    spend(cost, name, counted.bytes);
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') errors++;
      yield token;
    }
    // Each costs a stack trace, and only one is shown.
    if (errors > mostErrors) break;
    if (parser.stack.length > deepest) throw new YamlFault(`it nests deeper than ${deepest} levels`, parser.offset);
  }
  yield* parser.end();
}

export function valueOfDocument(document: Document, name = toEdit): unknown {
  const excess = excessOf(document, name);
  if (excess) throw new YamlFault(excess);
  try {
    const value: unknown = document.toJS({ maxAliasCount: -1 });
    measure(value);
    return value;
  } catch (error) {
    throw new YamlFault(messageOf(error));
  }
}

function checkLength(text: string): void {
  if (text.length > largestDocument) throw new YamlFault('a document is larger than 4 MiB');
}

function compose(text: string, dialect: Dialect, name: string): ParsedDocument & { size: number } {
  checkLength(text);
  const customTags = dialect === 'go' ? withGoTags : undefined;
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'silent', customTags });
  const counted = { bytes: costOf.document };
  const [document, extra] = composer.compose(tokensOf(text, name, counted), true, text.length);
  if (!document || extra) throw new YamlFault('its documents are not set apart by ---');
  const [error] = document.errors;
  if (error) throw new YamlFault(error.message.replace(/(: | ")[\s\S]*/, ''), error.pos[0]);
  return { document, value: valueOfDocument(document, name), size: Math.ceil(counted.bytes / 4) };
}

const sized = { sizeCalculation: ({ size }: { size: number }): number => size };
const documents = new LRUCache<string, ParsedDocument & { size: number }>({ maxSize: cacheBytes(16), ...sized });
const values = new LRUCache<string, ReadValue>({ maxSize: cacheBytes(32), ...sized });

/** An edit asks for its document several times, and that may be too large for the cache. */
let latest: { key: string; parsed: ParsedDocument } | undefined;

/** V8 hashes a long text by its length alone, so texts themselves would make slow keys. */
const keyOf = (text: string): string => createHash('sha256').update(text).digest('base64');

/** Edits ask for one document, and for a text inside it, once for each path. Forgotten when the step ends. */
let recentKeys: { text: string; key: string }[] = [];

function keyToEdit(text: string): string {
  if (recentKeys.length === 0)
    queueMicrotask(() => {
      recentKeys = [];
    });
  const known = recentKeys.find((recent) => recent.text === text);
  spend(known ? costOf.value + text.length / 64 : text.length, toEdit);
  const found = known ?? { text, key: keyOf(text) };
  recentKeys = [found, ...recentKeys.filter((recent) => recent !== found)].slice(0, 2);
  return found.key;
}

/** A copy, since a slice would keep the whole file alive. */
const detached = (text: string): string => structuredClone(text);

/** Counting the tokens takes a fraction of the time of a parse that would run out of budget. */
function checkTokens(text: string, name: string): void {
  checkLength(text);
  if (2 * leastCostOfToken('"') * text.length < mostHeld) return;
  let bytes = 0;
  for (const lexeme of new Lexer().lex(text)) {
    bytes += leastCostOfToken(lexeme);
    spend(costOf.token, name, bytes);
  }
}

/** One part of `splitDocuments` with the place of each node, for an edit. That costs several times as much as its value. */
export function parseDocument(text: string, name = toEdit): ParsedDocument {
  const key = keyToEdit(text);
  const known = key === latest?.key ? latest.parsed : documents.get(key);
  if (known) return known;
  checkTokens(text, name);
  const parsed = compose(detached(text), 'core', name);
  documents.set(key, parsed);
  latest = { key, parsed };
  return parsed;
}

/** js-yaml takes a quarter of the time. What it will not read, such as an unknown tag, is for the editor's parser to judge. */
function load(text: string, dialect: Dialect, name: string): unknown {
  const marks = marksIn(text);
  spend(costOf.document + costOf.character * text.length + costOf.mark * marks, name);
  if (marks > mostValuesWritten && leastValuesIn(text) > mostValuesWritten)
    refuse(inputTooLarge(name, `${mostValuesWritten.toLocaleString('en-US')} values in one document`));
  try {
    const options = { schema: schemas[dialect], json: true, maxDepth: deepest, maxTotalMergeKeys: mostValues };
    const loaded = loadAll(text, options);
    if (loaded.length < 2) return loaded[0] ?? null;
  } catch {
    // Its message would quote the text.
  }
  spend(costOf.fault, name);
  return compose(text, dialect, name).value;
}

interface ReadValue {
  value: unknown;
  size: number;
}

function read(key: string, text: string, dialect: Dialect, name: string): ReadValue {
  const value = load(detached(text), dialect, name);
  const { values: count, characters } = measure(value);
  const size = costOf.document + text.length + characters + count * costOf.value;
  const result = { value, size };
  values.set(key, result);
  return result;
}

/** Of two equal keys the last counts, as it does for Helm and kubectl. Never change the value, which is shared. */
function valueOfPart(text: string, name: string, asked: Dialect = 'core'): unknown {
  checkLength(text);
  spend(costOf.document + text.length / 2, name);
  const dialect = asked === 'go' && readsDifferently.test(text) ? 'go' : 'core';
  const key = dialect + keyOf(text);
  const make = (): ReadValue => values.get(key) ?? read(key, text, dialect, name);
  return holdOnce(key, name, make, ({ size }) => size).value;
}

function lineAfter(texts: readonly string[]): number {
  let line = 1;
  for (const text of texts) for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

function valueAmong(parts: readonly string[], position: number, name: string, dialect?: Dialect): unknown {
  const part = parts[position] ?? '';
  try {
    return valueOfPart(part, name, dialect);
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const line = lineAfter([...parts.slice(0, position), part.slice(0, error.offset)]);
    const cause = `${name} cannot be read as YAML, at line ${line}: ${oneLine(error.message, 200)}.`;
    throw new Refusal({
      reason: 'FileInvalid',
      cause,
      fix: `${mendingFor(part, "name its chart's folder instead")} The file was left as it is.`,
    });
  }
}

/** The value of each part. A fault is refused with its line. */
export function valuesOfParts(parts: readonly string[], name: string, dialect?: Dialect): unknown[] {
  return parts.map((_part, position) => valueAmong(parts, position, name, dialect));
}

const isPresent = (value: unknown): boolean => value !== null && value !== undefined;

export function parseYaml(text: string, name: string, dialect?: Dialect): unknown[] {
  return valuesOfParts(splitDocuments(text, name), name, dialect).filter(isPresent);
}

/** A text whose values cannot all be held is refused before any of it is parsed. */
function checkDensity(text: string, parts: readonly string[], name: string): void {
  const marks = marksIn(text);
  spend(text.length, name, (costOf.value / 3) * marks);
  if (costOf.value * marks <= mostHeld || parts.some((part) => part.length > largestDocument)) return;
  // Equal documents are held once.
  const distinct = new Map(parts.map((part) => [keyOf(part), part]));
  const count = [...distinct.values()].reduce((sum, part) => sum + leastValuesIn(part), 0);
  if (costOf.value * count > mostHeld) refuse(inputTooLarge(name));
}

/** As `parseYaml`, for a text that may be long. Other work goes on between its documents. */
export async function parseYamlInTurns(text: string, name: string, dialect?: Dialect): Promise<unknown[]> {
  const parts = splitDocuments(text, name);
  checkDensity(text, parts, name);
  const found: unknown[] = [];
  for (const position of parts.keys()) {
    await pause();
    found.push(valueAmong(parts, position, name, dialect));
  }
  return found.filter(isPresent);
}

/** The documents of a file that are not empty; none for a file that is absent. */
export function readYaml(tree: Tree, file: string, dialect?: Dialect): unknown[] {
  const content = tree.read(file);
  return content ? parseYaml(decode(content).text, file, dialect) : [];
}
