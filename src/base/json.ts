import { createHash } from 'node:crypto';

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON with sorted keys: the API server reorders them, and that is no change. */
export function stableJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

const isPlain = (value: unknown): value is Record<string, unknown> => isRecord(value) && !(value instanceof Date);

/** Whether two values have the same `stableJson`, without making it. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, at) => sameJson(item ?? null, b[at] ?? null));
  if (!isPlain(a) || !isPlain(b)) return stableJson(a) === stableJson(b);
  for (const key in a) if (!sameJson(a[key], Object.hasOwn(b, key) ? b[key] : undefined)) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** A short, stable name for a value. */
export function fingerprint(value: unknown, length = 12): string {
  const json = stableJson(value ?? null);
  return createHash('sha256').update(json).digest('hex').slice(0, length);
}

export type Path = readonly (string | number)[];

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as Record<string | number, unknown>)[step];
  }
  return value;
}

export function textAt(root: unknown, ...path: Path): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' ? value : undefined;
}

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export function jsonPointer(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

const longestList = 65_536;

/** A copy with one value set, as Helm's `--set` does it. */
export function withValue(root: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const inner = withValue(valueAt(root, [step]), rest, value);
  if (typeof step === 'string') return { ...(isRecord(root) && root), [step]: inner };
  const list: unknown[] = Array.isArray(root) ? [...root] : [];
  if (step < longestList) list[step] = inner;
  return list;
}

/** Replaces each text in a value. What holds no change stays the same object. */
export function mapTexts(value: unknown, replace: (text: string) => unknown): unknown {
  if (typeof value === 'string') return replace(value);
  if (typeof value !== 'object' || value === null) return value;
  const items: unknown[] = Object.values(value);
  const mapped = items.map((item) => mapTexts(item, replace));
  if (mapped.every((item, position) => item === items[position])) return value;
  return Array.isArray(value)
    ? mapped
    : Object.fromEntries(Object.keys(value).map((key, position) => [key, mapped[position]]));
}
