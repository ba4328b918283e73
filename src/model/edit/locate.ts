import { type Alias, type Document, isAlias, isMap, isScalar, isSeq, type Pair, visit, type YAMLMap } from 'yaml';
import { spend } from '../../base/budget.ts';
import { getOrCreate, groupBy } from '../../base/collections.ts';
import type { Path } from '../../base/json.ts';

export interface Location {
  /** The deepest node on the path that exists. Behind an alias it is the anchored one. */
  node: unknown;
  /** The pair whose value it is. */
  pair?: Pair;
  /** The collection that it is written in. */
  parent?: unknown;
  /** The steps that lead nowhere yet. */
  rest: Path;
}

const anchoredIn = new WeakMap<Document, Map<Alias, unknown>>();

/** Each alias names the nearest anchor of that name before it. The library would walk the document for each. */
function resolveAliases(document: Document): Map<Alias, unknown> {
  spend(10 * (document.range?.[2] ?? 0), 'The search for an anchor');
  const latest = new Map<string, unknown>();
  const anchored = new Map<Alias, unknown>();
  visit(document, {
    Node(_key, node) {
      if (isAlias(node)) anchored.set(node, latest.get(node.source));
      else if (node.anchor) latest.set(node.anchor, node);
    },
  });
  return anchored;
}

function followed(node: unknown, document: Document): unknown {
  return isAlias(node) ? getOrCreate(anchoredIn, document, () => resolveAliases(document)).get(node) : node;
}

const keyOf = ({ key }: Pair): string | undefined => (isScalar(key) ? (key.source ?? String(key.value)) : undefined);

const pairsByKey = new WeakMap<YAMLMap, Map<string | undefined, Pair[]>>();

/** A large map is indexed, as many of its keys may be looked for. */
function pairsOf(map: YAMLMap, key: string): Pair[] {
  if (map.items.length < 50) return map.items.filter((item) => keyOf(item) === key);
  return getOrCreate(pairsByKey, map, () => groupBy(map.items, keyOf)).get(key) ?? [];
}

function findPair(map: YAMLMap, key: string, document: Document): { pair: Pair; parent: YAMLMap } | undefined {
  const pair = pairsOf(map, key).at(-1);
  if (pair) return { pair, parent: map };
  const merged = pairsOf(map, '<<')
    .map(({ value }) => followed(value, document))
    .flatMap((value) => (isSeq(value) ? value.items.map((item) => followed(item, document)) : [value]));
  for (const source of merged) {
    const found = isMap(source) ? findPair(source, key, document) : undefined;
    if (found) return found;
  }
  return undefined;
}

/** Walks a path as a reader of the file would: through aliases and merge keys. Not for a document that was changed. */
export function locate(document: Document, path: Path): Location {
  let at: Location = { node: document.contents, rest: path };
  for (const step of path) {
    const { node } = at;
    const rest = at.rest.slice(1);
    const found = isMap(node) && typeof step === 'string' ? findPair(node, step, document) : undefined;
    if (found) at = { ...found, node: followed(found.pair.value, document), rest };
    else if (isSeq(node) && typeof step === 'number' && step < node.items.length) {
      at = { node: followed(node.items[step], document), parent: node, rest };
    } else break;
  }
  return at;
}
