import { parseDocument } from 'yaml';

export type Fields = Record<string, unknown>;
export type Path = readonly (string | number)[];

export const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
export const mapOf = (value: unknown): Fields => (isMap(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown): string => (['string', 'number'].includes(typeof value) ? String(value) : '');
export const valueAt = (root: unknown, path: Path): unknown =>
  path.reduce<unknown>((value, key) => (Array.isArray(value) ? value[Number(key)] : mapOf(value)[key]), root);

export const showPath = (path: Path): string =>
  path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index ? `.${key}` : key)).join('');
export const nameOf = (object: Fields): string => `${object.kind}/${valueAt(object, ['metadata', 'name'])}`;

/** Documents stay text until they are needed: most of a large render is CRDs, which are slow to parse. */
export const splitDocuments = (text: string): string[] =>
  text.split(/^---(?:[ \t].*)?\r?$/m).flatMap((document) => (document.trim() ? [`${document.trim()}\n`] : []));

const parsed = new Map<string, Fields>();

/** The result is shared between callers, so none may change it. */
export function parseObject(text: string): Fields {
  const known = parsed.get(text);
  if (known) return known;
  if (parsed.size > 5000) parsed.clear();
  const document = parseDocument(text, { uniqueKeys: false, merge: true, logLevel: 'silent' });
  let object: Fields;
  try {
    object = mapOf(document.toJS({ maxAliasCount: -1 }));
  } catch {
    // Compared as a whole, so that a change in it is still seen.
    object = { kind: 'Unreadable', text };
  }
  parsed.set(text, object);
  return object;
}

/** Calls `visit` on each value, parents first. */
export function walk(value: unknown, visit: (value: unknown, path: Path) => void, path: Path = []): void {
  visit(value, path);
  if (Array.isArray(value)) for (const [index, item] of value.entries()) walk(item, visit, [...path, index]);
  else if (isMap(value)) for (const [key, item] of Object.entries(value)) walk(item, visit, [...path, key]);
}
