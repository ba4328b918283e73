import { isDeepStrictEqual } from 'node:util';
import type { Document, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import { isCollection, isMap, isNode, isPair, isScalar, isSeq } from 'yaml';
import { type Path, withValue } from '../../base/json.ts';
import { parseDocument, valueOfDocument, YamlFault } from './document.ts';
import { type Location, locate } from './locate.ts';
import { canBeBare, indented, type Literal, layoutOf, spellBlock, spellFlow, spellScalar } from './spelling.ts';

/** Edits of one document's text. Each touches only the bytes that it must, and is parsed back before it counts. */

type Collection = YAMLMap | YAMLSeq;

const startOf = (node: unknown): number =>
  isPair(node) ? startOf(node.key) : isNode(node) ? (node.range?.[0] ?? 0) : 0;
const splice = (text: string, start: number, end: number, insert: string): string =>
  text.slice(0, start) + insert + text.slice(end);
const lineStart = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1);
const lineEnd = (text: string, at: number): number => at + text.slice(at).search(/\r?\n|$/);
const columnOf = (text: string, at: number): number => at - lineStart(text, at);
const eolOf = (text: string): string => /\r?\n/.exec(text)?.[0] ?? '\n';
const isNothing = (node: unknown): boolean => node === null || (isScalar(node) && node.value === null);
const inFlow = ({ parent }: Location): boolean => isCollection(parent) && parent.flow === true;
const isJson = (text: string): boolean => /^\s*(?:\[\s*)?\{\s*["}]/.test(text);

/** Where a node's last value ends. A block's own range also takes in the comments that follow it. */
function endOf(text: string, node: unknown): number {
  if (isPair(node)) return endOf(text, node.value ?? node.key);
  if (isCollection(node) && !node.flow) return endOf(text, node.items.at(-1));
  const end = isNode(node) ? (node.range?.[1] ?? 0) : 0;
  if (isScalar(node) && node.type?.startsWith('BLOCK')) return text[end - 1] === '\n' ? lineEndBefore(text, end) : end;
  return text.slice(0, end).trimEnd().length;
}

const lineEndBefore = (text: string, next: number): number => next - (text[next - 2] === '\r' ? 2 : 1);

function addLines(text: string, after: number, lines: string[]): string {
  const at = lineEnd(text, after);
  return splice(text, at, at, lines.map((line) => eolOf(text) + line).join(''));
}

function replaceNode(text: string, node: unknown, spelled: string): string {
  const end = endOf(text, node);
  const start = startOf(node);
  if (start < end)
    return spelled ? splice(text, start, end, spelled) : text.slice(0, start).trimEnd() + text.slice(end);
  return spelled ? splice(text, end, end, ` ${spelled}`) : text;
}

function replaceScalar(text: string, node: Scalar, value: string | boolean): string {
  if (typeof value === 'string' && node.type?.startsWith('BLOCK')) {
    const old = String(node.value).trim();
    const at = text.indexOf(old.split('\n', 1)[0] ?? '', lineEnd(text, startOf(node)));
    if (old === '' || at < 0) throw new YamlFault('it is a folded block of several lines');
    const end = at + text.slice(at, endOf(text, node)).trimEnd().length;
    const margin = ' '.repeat(columnOf(text, at));
    const written = text.slice(at, end).split(/\r?\n/);
    const lines = value.split('\n').map((line, row) => {
      if (row === 0) return line;
      // A blank line keeps whatever spaces it had.
      return line === '' && written[row]?.trim() === '' ? written[row] : margin + line;
    });
    return splice(text, at, end, lines.join(eolOf(text)));
  }
  if (typeof value === 'string' && node.type === 'QUOTE_SINGLE') {
    return replaceNode(text, node, `'${value.replaceAll("'", "''")}'`);
  }
  // A text that stood bare with a variable in it is in no flow collection, where the braces would count.
  const variables = /\$\{\w+\}/g;
  const wasBare = node.type === 'PLAIN' && String(node.value).includes('${');
  if (wasBare && typeof value === 'string' && canBeBare(value.replace(variables, 'x')))
    return replaceNode(text, node, value);
  return replaceNode(text, node, spellScalar(value, node.type === 'QUOTE_DOUBLE' || isJson(text)));
}

/** `addition` is a map of one key for a map, and a list of one item for a list. */
function extend(text: string, at: Location, node: Collection, addition: Literal): string {
  const last = node.items.at(-1);
  if (!node.flow) {
    const margin = isMap(node) ? anchoredColumn(text, startOf(node.items[0])) : columnOf(text, startOf(node));
    return addLines(text, endOf(text, node), indented(spellBlock(addition, layoutOf(text)), margin));
  }
  if (last === undefined && at.pair && !inFlow(at) && !node.anchor) return fill(text, at, addition);
  const inner = spellFlow(addition, isJson(text)).slice(1, -1);
  if (last === undefined) return splice(text, startOf(node) + 1, startOf(node) + 1, inner);
  const lead = text.slice(lineStart(text, startOf(last)), startOf(last));
  const end = endOf(text, last);
  return splice(text, end, end, `,${lead.trim() === '' ? eolOf(text) + lead : ' '}${inner}`);
}

/** A key's anchor or tag stands before it, and it is there that the map's column lies. */
function anchoredColumn(text: string, key: number): number {
  const lead = text.slice(lineStart(text, key), key);
  return lead.search(/[&!]|$/);
}

/** Puts a collection where there was nothing, `{}` or `[]`. */
function fill(text: string, at: Location, value: Literal): string {
  if (inFlow(at) || (at.parent && !at.pair)) return replaceNode(text, at.node, spellFlow(value, isJson(text)));
  const layout = layoutOf(text);
  if (!at.pair) {
    const kept = startOf(at.node) < endOf(text, at.node) ? replaceNode(text, at.node, '') : text;
    const lines = spellBlock(value, layout).map((line) => line + eolOf(text));
    return kept + (kept === '' || kept.endsWith('\n') ? '' : eolOf(text)) + lines.join('');
  }
  const column = columnOf(text, startOf(at.pair)) + (Array.isArray(value) ? layout.listIndent : layout.indent);
  return addLines(replaceNode(text, at.node, ''), startOf(at.pair), indented(spellBlock(value, layout), column));
}

function nested(path: Path, value: Literal, next = 0): Literal {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  if (typeof step === 'string') return { [step]: nested(rest, value) };
  if (step !== next) throw new YamlFault(`there is no list with an item ${step}`);
  return [nested(rest, value)];
}

/** Makes the same change to the parsed document, and holds the new text to it. */
function checked(before: Document, text: string, change: (copy: Document) => void): string {
  const copy = before.clone();
  change(copy);
  if (isDeepStrictEqual(parseDocument(text).value, valueOfDocument(copy))) return text;
  throw new YamlFault('the edit would change other values too');
}

/** Sets a value, and makes the maps that lead to it. The index just past a list's end appends. */
export function setValue(text: string, path: Path, value: Literal): string {
  const { document, value: before } = parseDocument(text);
  const at = locate(document, path);
  const { node, rest } = at;
  if (rest.length === 0 && isScalar(node) && typeof value !== 'object') {
    const held = typeof node.value === 'string' && node.type?.startsWith('BLOCK') ? node.value : undefined;
    if ((held?.trim() ?? node.value) === value) return text;
    const [edited, next] = [replaceScalar(text, node, value), held?.replace(held.trim(), () => String(value)) ?? value];
    // Most values are in one place alone, and the document need not be copied to see what is meant.
    if (isDeepStrictEqual(parseDocument(edited).value, withValue(before, path, next))) return edited;
    return checked(document, edited, (copy) => {
      (locate(copy, path).node as Scalar).value = next;
    });
  }
  if (isNothing(node)) {
    const filling = nested(rest, value);
    return checked(document, fill(text, at, filling), (copy) => {
      // A scalar may hold any value, and keeps its anchor this way.
      const empty = locate(copy, path).node;
      if (isScalar(empty)) empty.value = filling;
      else copy.contents = copy.createNode(filling);
    });
  }
  const [step, ...deeper] = rest;
  if (step === undefined) throw new YamlFault('it holds a map or a list, not one value');
  if (!(typeof step === 'string' ? isMap(node) : isSeq(node))) {
    throw new YamlFault(`what should hold ${step} is not a ${typeof step === 'string' ? 'map' : 'list'}`);
  }
  const collection = node as Collection;
  const edited = extend(text, at, collection, nested(rest, value, collection.items.length));
  return checked(document, edited, (copy) => {
    (locate(copy, path).node as Collection).set(step, copy.createNode(nested(deeper, value)));
  });
}

/** Removes a key from a map that has others. */
export function removeKey(text: string, path: Path): string {
  const { document } = parseDocument(text);
  const { pair, parent, rest } = locate(document, path);
  if (rest.length > 0 || !pair || !isMap(parent)) return text;
  const position = parent.items.indexOf(pair);
  const [previous, next] = [parent.items[position - 1], parent.items[position + 1]];
  const [start, end] = [startOf(pair), endOf(text, pair)];
  const ownLine = text.slice(lineStart(text, start), start).trim() === '' && lineStart(text, start) > 0;
  let edited: string;
  if (!parent.flow && ownLine)
    edited = splice(text, lineEndBefore(text, lineStart(text, start)), lineEnd(text, end), '');
  else if (next) edited = splice(text, start, startOf(next), '');
  else edited = splice(text, previous ? endOf(text, previous) : start, end, '');
  return checked(document, edited, (copy) => {
    (locate(copy, path).parent as YAMLMap).items.splice(position, 1);
  });
}

/** A value as it is written: `1.10` stays `1.10`. Empty for none, and `undefined` for a map or a list. */
export function textAt(text: string, path: Path): string | undefined {
  const { node, rest } = locate(parseDocument(text).document, path);
  if (rest.length > 0 || isNothing(node)) return '';
  return isScalar(node) ? (node.source ?? String(node.value)).trim() : undefined;
}
