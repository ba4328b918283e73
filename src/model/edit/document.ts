import { LRUCache } from 'lru-cache';
import { Composer, type CST, type Document, Lexer, Parser, type ScalarTag, type Tags } from 'yaml';
import { messageOf, Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { decode } from './encoding.ts';
import type { Tree } from './tree.ts';

const largestDocument = 4 * 2 ** 20;
const deepest = 100;
const mostValues = 1_000_000;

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

/** Cuts a text into its documents, so that only those that matter need parsing. The parts join up to the text. */
export function splitDocuments(text: string): string[] {
  const cuts = [0];
  let inDirectives = false;
  for (const { 0: marker, index } of text.matchAll(/(?<=^|\n)(?:---(?=\s|$)|%(?:YAML|TAG) |\.\.\.(?=\s|$).*\r?\n?)/g)) {
    if (marker.startsWith('.')) cuts.push(index + marker.length);
    else if (!inDirectives) cuts.push(index);
    inDirectives = marker.startsWith('%');
  }
  const parts = cuts.map((start, position) => text.slice(start, cuts[position + 1])).filter((part) => part !== '');
  return parts.length > 0 ? parts : [''];
}

function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > deepest) throw new YamlFault(`it nests deeper than ${deepest} levels`, parser.offset);
  }
  yield* parser.end();
}

/** Aliases can make a short text stand for a huge or endless value. */
function checkExpansion(root: unknown): void {
  let left = mostValues;
  const walk = (value: unknown, depth: number): void => {
    if (--left < 0 || depth > deepest) throw new YamlFault('it expands to too many values');
    if (typeof value === 'object' && value !== null) for (const item of Object.values(value)) walk(item, depth + 1);
  };
  walk(root, 0);
}

export function valueOfDocument(document: Document): unknown {
  try {
    const value: unknown = document.toJS({ maxAliasCount: 10_000 });
    checkExpansion(value);
    return value;
  } catch (error) {
    throw new YamlFault(messageOf(error));
  }
}

const parsed = new LRUCache<string, ParsedDocument>({
  maxSize: 2 * 2 ** 20,
  sizeCalculation: (_parsed, text) => text.length + 64,
});

/** `go` reads `yes`, `off`, `0644` and `1_000` as Helm, kustomize and kubectl do. */
export type Dialect = 'core' | 'go';

function scalarTag(name: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${name}`, default: true, test, resolve };
}

const withGoTags = (tags: Tags): Tags => [
  scalarTag('bool', /^(?:[yY]|[yY]es|YES|[oO]n|ON)$/, () => true),
  scalarTag('bool', /^(?:[nN]|[nN]o|NO|[oO]ff|OFF)$/, () => false),
  scalarTag('int', /^0[0-7]+$/, (text) => Number.parseInt(text, 8)),
  scalarTag('int', /^[0-9]+_[0-9_]*$/, (text) => Number(text.replaceAll('_', ''))),
  ...tags,
];

// Where no word could, one parse serves both dialects.
const readsDifferently = /(?<![\w./-])(?:y|n|yes|no|on|off|0[0-7]+|[0-9]+_[0-9_]*)(?![\w./-])/i;

/** Parses one part of `splitDocuments`. Of two equal keys the last counts, as it does for Helm and kubectl. */
export function parseDocument(text: string, dialect: Dialect = 'core'): ParsedDocument {
  const isGo = dialect === 'go' && readsDifferently.test(text);
  const key = `${isGo ? 'go' : 'core'}${text}`;
  const known = parsed.get(key);
  if (known) return known;
  if (text.length > largestDocument) throw new YamlFault('a document is larger than 4 MiB');
  const customTags = isGo ? withGoTags : undefined;
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'silent', customTags });
  const [document, extra] = composer.compose(tokensOf(text), true, text.length);
  if (!document || extra) throw new YamlFault('its documents are not set apart by ---');
  const [error] = document.errors;
  if (error) throw new YamlFault(error.message.replace(/(: | ")[\s\S]*/, ''), error.pos[0]);
  const result = { document, value: valueOfDocument(document) };
  // The key is copied, since a slice would keep the whole file alive.
  parsed.set(structuredClone(key), result);
  return result;
}

/** Slips that the parser reports as something else, or at another line. */
function mendingFor(text: string): string {
  if (/:\u00a0|^ *\u00a0/m.test(text)) return 'Replace its no-break spaces with plain ones.';
  if (text.includes('{{')) return "If it is a template, name its chart's folder instead.";
  if (/^```/m.test(text)) return 'Remove the ``` lines.';
  return /^\s*\/\//m.test(text) ? 'Remove the // comments.' : 'Correct it.';
}

/** The value of each part. A fault is refused with its line. */
export function valuesOfParts(parts: readonly string[], name: string, dialect?: Dialect): unknown[] {
  return parts.map((part, position) => {
    try {
      return parseDocument(part, dialect).value;
    } catch (error) {
      if (!(error instanceof YamlFault)) throw error;
      const line = (parts.slice(0, position).join('') + part.slice(0, error.offset)).split('\n').length;
      const cause = `${name} cannot be read as YAML, at line ${line}: ${oneLine(error.message, 200)}.`;
      throw new Refusal({ reason: 'FileInvalid', cause, fix: `${mendingFor(part)} The file was left as it is.` });
    }
  });
}

export function parseYaml(text: string, name: string, dialect?: Dialect): unknown[] {
  return valuesOfParts(splitDocuments(text), name, dialect).filter((value) => value !== null && value !== undefined);
}

/** The documents of a file that are not empty; none for a file that is absent. */
export function readYaml(tree: Tree, file: string, dialect?: Dialect): unknown[] {
  const content = tree.read(file);
  return content ? parseYaml(decode(content).text, file, dialect) : [];
}
