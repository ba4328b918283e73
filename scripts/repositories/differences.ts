import { type Fields, isMap, mapOf, nameOf, type Path, parseObject, showPath, textOf, valueAt } from './documents.ts';

export interface Difference {
  path: Path;
  before: unknown;
  after: unknown;
}

/** An object that is not the same in two renders. It has no `before` if it is new, and no `after` if it is gone. */
export interface Change {
  before?: Fields;
  after?: Fields;
  differences: Difference[];
}

function without(documents: readonly string[], others: readonly string[]): Fields[] {
  const left = new Map<string, number>();
  for (const text of others) left.set(text, (left.get(text) ?? 0) + 1);
  const unmatched = documents.filter((text) => {
    const count = left.get(text) ?? 0;
    left.set(text, count - 1);
    return count <= 0;
  });
  return unmatched.map(parseObject).filter((object) => Object.keys(object).length > 0);
}

function compare(before: unknown, after: unknown, path: Path): Difference[] {
  if (Object.is(before, after)) return [];
  if (Array.isArray(before) && Array.isArray(after)) {
    const longer = before.length > after.length ? before : after;
    return longer.flatMap((_, index) => compare(before[index], after[index], [...path, index]));
  }
  if (!isMap(before ?? {}) || !isMap(after ?? {})) return [{ path, before, after }];
  const keys = new Set([before, after].flatMap((side) => Object.keys(mapOf(side))));
  return [...keys].flatMap((key) => compare(mapOf(before)[key], mapOf(after)[key], [...path, key]));
}

function decoded(object: Fields): Fields {
  if (object.kind !== 'Secret') return object;
  const decode = ([key, value]: [string, unknown]): string[] => [key, Buffer.from(textOf(value), 'base64').toString()];
  return { ...object, data: Object.fromEntries(Object.entries(mapOf(object.data)).map(decode)) };
}

const identity = (object: Fields): string => `${nameOf(object)} ${valueAt(object, ['metadata', 'namespace'])}`;
const stem = (object: Fields): string => nameOf(object).replace(/-[^-]*$/, '');
const kind = (object: Fields): string => textOf(object.kind);

export function changesBetween(before: readonly string[], after: readonly string[]): Change[] {
  let gone = without(before, after);
  const come = without(after, before);
  const changes: Change[] = [];
  // A name may end in a hash, a version or random letters, so what is left is paired ever more loosely.
  for (const keyOf of [identity, stem, kind]) {
    gone = gone.filter((old) => {
      const index = come.findIndex((object) => keyOf(object) === keyOf(old));
      const [now] = index < 0 ? [] : come.splice(index, 1);
      if (now) changes.push({ before: old, after: now, differences: compare(decoded(old), decoded(now), []) });
      return !now;
    });
  }
  return [
    ...changes.filter(({ differences }) => differences.length > 0),
    ...gone.map((object) => ({ before: object, differences: [] })),
    ...come.map((object) => ({ after: object, differences: [] })),
  ];
}

/** Names a field alike in each comparison with one render. */
export const placeOf = (before: Fields, path: Path): string => `${identity(before)} ${showPath(path)}`;

/** Cuts what two long values share at their start, so that the difference shows. */
export function showDifference({ path, before, after }: Difference): string {
  const [old = '', now = ''] = [before, after].map((value) => JSON.stringify(value) ?? 'nothing');
  let shared = 0;
  while (shared < old.length && old[shared] === now[shared]) shared++;
  const from = Math.max(0, shared - 80);
  const cut = (text: string): string => `${from ? '…' : ''}${text.slice(from, from + 180)}`;
  return `${showPath(path)} went from ${cut(old)} to ${cut(now)}`;
}
