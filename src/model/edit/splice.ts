import { isDeepStrictEqual } from 'node:util';
import type { Document, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import { isCollection, isMap, isNode, isPair, isScalar, isSeq } from 'yaml';
import { spend } from '../../base/budget.ts';
import { type Path, withValue } from '../../base/json.ts';
import { type Assignment, withAssignments } from './assignments.ts';
import { parseDocument, valueOfDocument, YamlFault } from './document.ts';
import { type Location, locate } from './locate.ts';
import { canBeBare, indented, type Literal, layoutOf, spellBlock, spellFlow, spellScalar } from './spelling.ts';

/** Edits of one document's text. Each touches only the bytes that it must, and is parsed back before it counts. */

type Collection = YAMLMap | YAMLSeq;
type Layout = ReturnType<typeof layoutOf>;

/** A range of the text, and what takes its place. */
interface Splice {
  start: number;
  end: number;
  insert: string;
}

const splice = (start: number, end: number, insert: string): Splice => ({ start, end, insert });
const spliced = (text: string, { start, end, insert }: Splice): string =>
  text.slice(0, start) + insert + text.slice(end);

const startOf = (node: unknown): number =>
  isPair(node) ? startOf(node.key) : isNode(node) ? (node.range?.[0] ?? 0) : 0;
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

function addLines(text: string, after: number, lines: string[]): Splice {
  const at = lineEnd(text, after);
  return splice(at, at, lines.map((line) => eolOf(text) + line).join(''));
}

function replaceNode(text: string, node: unknown, spelled: string): Splice {
  const end = endOf(text, node);
  const start = startOf(node);
  if (start < end) return splice(spelled ? start : text.slice(0, start).trimEnd().length, end, spelled);
  return splice(end, end, spelled && ` ${spelled}`);
}

function replaceScalar(text: string, node: Scalar, value: string | boolean): Splice {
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
    return splice(at, end, lines.join(eolOf(text)));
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
function extend(text: string, node: Collection, addition: Literal, layout: Layout): Splice {
  const last = node.items.at(-1);
  if (!node.flow) {
    const margin = isMap(node) ? anchoredColumn(text, startOf(node.items[0])) : columnOf(text, startOf(node));
    return addLines(text, endOf(text, node), indented(spellBlock(addition, layout), margin));
  }
  const inner = spellFlow(addition, isJson(text)).slice(1, -1);
  if (last === undefined) return splice(startOf(node) + 1, startOf(node) + 1, inner);
  const lead = text.slice(lineStart(text, startOf(last)), startOf(last));
  const end = endOf(text, last);
  return splice(end, end, `,${lead.trim() === '' ? eolOf(text) + lead : ' '}${inner}`);
}

/** An empty `{}` or `[]` in a block gives way to a block. */
const becomesBlock = (at: Location, node: Collection): boolean =>
  node.items.length === 0 && at.pair !== undefined && !inFlow(at) && !node.anchor;

/** A key's anchor or tag stands before it, and it is there that the map's column lies. */
function anchoredColumn(text: string, key: number): number {
  const lead = text.slice(lineStart(text, key), key);
  return lead.search(/[&!]|$/);
}

/** Puts a collection where there was nothing, `{}` or `[]`. */
function fill(text: string, at: Location, value: Literal): string {
  if (inFlow(at) || (at.parent && !at.pair))
    return spliced(text, replaceNode(text, at.node, spellFlow(value, isJson(text))));
  const layout = layoutOf(text);
  const kept = spliced(text, replaceNode(text, at.node, ''));
  if (!at.pair) {
    const lines = spellBlock(value, layout).map((line) => line + eolOf(text));
    return kept + (kept === '' || kept.endsWith('\n') ? '' : eolOf(text)) + lines.join('');
  }
  const column = columnOf(text, startOf(at.pair)) + (Array.isArray(value) ? layout.listIndent : layout.indent);
  return spliced(kept, addLines(kept, startOf(at.pair), indented(spellBlock(value, layout), column)));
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

/** What a scalar holds once it is set, or `undefined` if it has that value. A block keeps the space around its text. */
function nextValue(node: Scalar, value: string | boolean): string | boolean | undefined {
  const held = typeof node.value === 'string' && node.type?.startsWith('BLOCK') ? node.value : undefined;
  if ((held?.trim() ?? node.value) === value) return undefined;
  return held?.replace(held.trim(), () => String(value)) ?? value;
}

/** Sets a value, and makes the maps that lead to it. The index just past a list's end appends. */
export function setValue(text: string, path: Path, value: Literal): string {
  const { document, value: before } = parseDocument(text);
  const at = locate(document, path);
  const { node, rest } = at;
  if (rest.length === 0 && isScalar(node) && typeof value !== 'object') {
    const next = nextValue(node, value);
    if (next === undefined) return text;
    const edited = spliced(text, replaceScalar(text, node, value));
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
  const addition = nested(rest, value, collection.items.length);
  const edited = becomesBlock(at, collection)
    ? fill(text, at, addition)
    : spliced(text, extend(text, collection, addition, layoutOf(text)));
  return checked(document, edited, (copy) => {
    (locate(copy, path).node as Collection).set(step, copy.createNode(nested(deeper, value)));
  });
}

function removal(text: string, parent: YAMLMap, position: number): Splice {
  const [previous, pair, next] = [-1, 0, 1].map((offset) => parent.items[position + offset]);
  const [start, end] = [startOf(pair), endOf(text, pair)];
  const ownLine = text.slice(lineStart(text, start), start).trim() === '' && lineStart(text, start) > 0;
  if (!parent.flow && ownLine) return splice(lineEndBefore(text, lineStart(text, start)), lineEnd(text, end), '');
  return next ? splice(start, startOf(next), '') : splice(previous ? endOf(text, previous) : start, end, '');
}

/** Removes a key from a map that has others. */
export function removeKey(text: string, path: Path): string {
  const { document } = parseDocument(text);
  const { pair, parent, rest } = locate(document, path);
  if (rest.length > 0 || !pair || !isMap(parent)) return text;
  const position = parent.items.indexOf(pair);
  return checked(document, spliced(text, removal(text, parent, position)), (copy) => {
    (locate(copy, path).parent as YAMLMap).items.splice(position, 1);
  });
}

/** One assignment as a splice of the text as it stands. `undefined` where it takes more than that. */
function spliceFor(
  text: string,
  at: Location,
  value: Literal | undefined,
  layout: Layout,
): (Splice & { next: Literal | undefined }) | 'unchanged' | undefined {
  const { node, pair, parent, rest } = at;
  if (value === undefined) {
    if (rest.length > 0 || !pair || !isMap(parent)) return 'unchanged';
    return { ...removal(text, parent, parent.items.indexOf(pair)), next: undefined };
  }
  if (rest.length === 0 && isScalar(node) && typeof value !== 'object') {
    const next = nextValue(node, value);
    return next === undefined ? 'unchanged' : { ...replaceScalar(text, node, value), next };
  }
  if (typeof rest[0] !== 'string' || !isMap(node) || becomesBlock(at, node)) return undefined;
  return { ...extend(text, node, nested(rest, value), layout), next: value };
}

/** The document's value once the assignments are made, with each alias of a scalar that is set following it. */
function valueThroughAnchors(document: Document, assignments: readonly Assignment[]): unknown {
  const copy = document.clone();
  const located = assignments.map((assignment) => ({ assignment, ...locate(copy, assignment.path) }));
  const others: Assignment[] = [];
  for (const { assignment, node, rest } of located) {
    if (rest.length === 0 && isScalar(node) && assignment.value !== undefined) node.value = assignment.value;
    else others.push(assignment);
  }
  return withAssignments(valueOfDocument(copy), others);
}

export interface EditedText {
  text: string;
  /** Those of the assignments that changed it. */
  made: Set<Assignment>;
}

/**
 * Makes many assignments for the cost of one parse. Gives `undefined` where they bear on each other, as two that differ
 * at an anchor do, and must be made one by one.
 */
export function setTogether(text: string, assignments: readonly Assignment[]): EditedText | undefined {
  const { document, value: before } = parseDocument(text);
  const layout = layoutOf(text);
  const places = new Map<string, Assignment>();
  const splices: (Splice & { next: Literal | undefined; of: Assignment })[] = [];
  for (const assignment of assignments) {
    // A document of one line is searched for the start of that line.
    spend(2000 + text.length / 64, 'The list of edits');
    const at = locate(document, assignment.path);
    const place = JSON.stringify([startOf(at.node), isScalar(at.node), at.rest[0]]);
    const isScalarSet = at.rest.length === 0 && isScalar(at.node) && assignment.value !== undefined;
    // Values that share an anchor are usually all given the same.
    if (isScalarSet && places.get(place)?.value === assignment.value) continue;
    const one = !places.has(place) && spliceFor(text, at, assignment.value, layout);
    if (!one) return undefined;
    places.set(place, assignment);
    if (one !== 'unchanged') splices.push({ ...one, of: assignment });
  }
  const intended = splices.map(({ of, next }) => ({ path: of.path, value: next }));
  let [edited, done] = ['', 0];
  for (const { start, end, insert } of splices.sort((a, b) => a.start - b.start)) {
    if (start < done) return undefined;
    edited += text.slice(done, start) + insert;
    done = end;
  }
  edited += text.slice(done);
  const made = new Set(splices.map(({ of }) => of));
  const { value: after } = parseDocument(edited);
  const isAsIntended =
    isDeepStrictEqual(after, withAssignments(before, intended)) ||
    isDeepStrictEqual(after, valueThroughAnchors(document, intended));
  return isAsIntended ? { text: edited, made } : undefined;
}

/** A value as it is written: `1.10` stays `1.10`. Empty for none, and `undefined` for a map or a list. */
export function textAt(text: string, path: Path): string | undefined {
  const { node, rest } = locate(parseDocument(text).document, path);
  if (rest.length > 0 || isNothing(node)) return '';
  return isScalar(node) ? (node.source ?? String(node.value)).trim() : undefined;
}
