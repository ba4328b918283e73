import type { CST, Document } from 'yaml';
import { Composer, isAlias, isCollection, isPair, isScalar, Lexer, LineCounter, Parser, visit } from 'yaml';
import { spend } from '../../base/budget.ts';
import { marksIn } from '../../base/costly-input.ts';
import { isRecord } from '../../base/json.ts';
import { invalidArgument, messageOf, type Refusal } from '../../base/problem.ts';
import { decodeText } from '../../base/text.ts';

/** Far above real use: the largest CRDs nest about 30 levels, and a rendered platform chart is a few MiB. */
export const yamlLimits = { bytes: 32 * 2 ** 20, depth: 200, aliases: 10_000 };

const largest = `${yamlLimits.bytes / 2 ** 20} MiB`;
const tooDeep = `it nests deeper than ${yamlLimits.depth} levels`;

function beyondLimit(name: string, detail: string): Refusal {
  return invalidArgument(`${name} is not read: ${detail}.`, 'Check that it is the right file, or split it.');
}

/** Bytes of memory, as measured. */
export const leastCostOfToken = (lexeme: string): number => 400 + (lexeme.startsWith('"') ? 40 : 8) * lexeme.length;

/** A token that is out of place at the top becomes an error, with a stack. */
export const costOfToken = (lexeme: string, { stack }: Parser): number =>
  leastCostOfToken(lexeme) + (stack.length > 1 ? 0 : 1200);

/** Stops at the first level too many, before the composer, which recurses, sees any of it. */
function* tokensOf(text: string, name: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let bytes = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const cost = costOfToken(lexeme, parser);
    bytes += cost;
    spend(cost, name, bytes);
    for (const token of parser.next(lexeme)) {
      // Only its value is kept of a document that has been read.
      if (token.type === 'document') bytes = 0;
      yield token;
    }
    // The document and the scalar at hand are on the stack too.
    if (parser.stack.length > yamlLimits.depth + 2) throw beyondLimit(name, tooDeep);
  }
  yield* parser.end();
}

/** The offset of a key that its map has twice. The parser's own check takes quadratic time. */
function repeatedKey(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Map(_key, { items }) {
      const known = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (known.has(key.value)) offset ??= key.range?.[0];
        known.add(key.value);
      }
    },
  });
  return offset;
}

/** What a value comes to once its aliases are expanded. */
interface Extent {
  bytes: number;
  depth: number;
  aliases: number;
}

/** About what the smallest value takes in memory. */
const leaf: Extent = { bytes: 32, depth: 0, aliases: 0 };

/**
 * Which limit a document passes once its aliases are expanded, found without expanding them. The parser's own check
 * counts no empty list and no text's length.
 */
export function excessOf(document: Document, name: string): string | undefined {
  const anchors = new Map<string, Extent>();
  const aliases = { count: 0, bytes: 0 };
  let anchored = 0;
  const measure = (node: unknown): Extent => {
    if (isAlias(node)) {
      const extent = anchors.get(node.source) ?? leaf;
      aliases.count++;
      aliases.bytes += extent.bytes;
      // The parser looks for each among all anchors and aliases, and again wherever it is merged in.
      if (Number.isFinite(extent.depth) && aliases.count <= yamlLimits.aliases && aliases.bytes <= yamlLimits.bytes)
        spend((1 + extent.aliases) * (anchored + aliases.count), name);
      return { ...extent, aliases: extent.aliases + 1 };
    }
    if (!isScalar(node) && !isCollection(node)) return leaf;
    // An alias inside its own anchor finds it unmeasured, and never ends.
    const extent = { bytes: 0, depth: Number.POSITIVE_INFINITY, aliases: 0 };
    if (node.anchor) {
      anchors.set(node.anchor, extent);
      anchored++;
    }
    if (isScalar(node)) return Object.assign(extent, { bytes: leaf.bytes + (node.source?.length ?? 0), depth: 0 });
    const children = node.items.flatMap((item) =>
      isPair(item) ? [measureKey(item.key), measure(item.value)] : [measure(item)],
    );
    return Object.assign(extent, {
      bytes: children.reduce((sum, { bytes }) => sum + bytes, leaf.bytes),
      aliases: children.reduce((sum, child) => sum + child.aliases, 0),
      depth: 1 + children.reduce((deepest, { depth }) => Math.max(deepest, depth), 0),
    });
  };
  const measureKey = (key: unknown): Extent => {
    const extent = measure(key);
    // A key that is a collection is printed, and again for each such key around it.
    if (isCollection(key) && aliases.bytes <= yamlLimits.bytes) spend(50 * extent.bytes, name);
    return extent;
  };
  if (measure(document.contents).depth > yamlLimits.depth) return tooDeep;
  if (aliases.count > yamlLimits.aliases) return `it has more than ${yamlLimits.aliases} aliases`;
  return aliases.bytes > yamlLimits.bytes ? `its aliases expand to more than ${largest}` : undefined;
}

/** The parser goes on to quote the file, which may hold a secret. */
const withoutQuote = (message: string): string => message.split(/: |\n| "| \\| !/)[0] ?? '';

/** Slips that the parser reports as something else, or at another line. */
export function mendingFor(text: string, ifTemplate: string): string {
  if (/:\u00a0|^ *\u00a0/m.test(text)) return 'Replace its no-break spaces with plain ones.';
  if (text.includes('{{')) return `If it is a template, ${ifTemplate}.`;
  if (/^```/m.test(text)) return 'Remove the ``` lines.';
  return /^[ \t]*\/\//m.test(text) ? 'Remove the // comments.' : 'Correct it.';
}

/** The value of each document of a YAML or JSON text, within the limits. */
export function parseYaml(content: Buffer | string, name: string): unknown[] {
  if (Buffer.byteLength(content) > yamlLimits.bytes) throw beyondLimit(name, `it is larger than ${largest}`);
  const text = decodeText(content);
  // For the values of all documents, which are kept.
  spend(80 * marksIn(text), name);
  const lines = new LineCounter();
  const invalid = (detail: string, offset?: number): Refusal => {
    const { line, col } = lines.linePos(offset ?? 0);
    const where = offset === undefined ? '' : ` at line ${line}, column ${col}`;
    return invalidArgument(
      `${name} is not valid YAML: ${withoutQuote(detail)}${where}.`,
      mendingFor(text, 'render it first'),
    );
  };
  const toValue = (document: Document): unknown => {
    const excess = excessOf(document, name);
    if (excess) throw beyondLimit(name, excess);
    try {
      return document.toJS({ maxAliasCount: -1 });
    } catch (error) {
      throw invalid(messageOf(error));
    }
  };
  const values: unknown[] = [];
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
  for (const document of composer.compose(tokensOf(text, name, lines))) {
    const [error] = document.errors;
    if (error) throw invalid(error.message, error.pos[0]);
    const repeated = repeatedKey(document);
    if (repeated !== undefined) throw invalid('Map keys must be unique', repeated);
    values.push(toValue(document));
  }
  return values;
}

/** The documents of a YAML or JSON file, with each List opened up and empty ones left out. */
export function parseDocuments(content: Buffer | string, name: string): unknown[] {
  return parseYaml(content, name).flatMap((value): unknown[] => {
    if (isRecord(value) && String(value.kind).endsWith('List') && Array.isArray(value.items)) return value.items;
    return value === null || value === undefined ? [] : [value];
  });
}

/** Stops just past the limit, so that an endless input is refused and does not fill the memory. */
export async function readToLimit(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > yamlLimits.bytes) break;
  }
  return Buffer.concat(chunks, size);
}
