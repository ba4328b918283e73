import { isRecord, type Path, sameJson, valueAt } from '../base/json.ts';
import type { KubeObject } from '../model/api/objects.ts';

/** The fields that differ, as a merge patch would set them. */
export function differences(before: unknown, after: unknown, path: Path = []): { path: Path; value: unknown }[] {
  if (sameJson(before, after)) return [];
  if (!isRecord(before) || !isRecord(after)) return [{ path, value: after ?? null }];
  return Object.keys({ ...before, ...after }).flatMap((key) => differences(before[key], after[key], [...path, key]));
}

/** A merge patch replaces a list whole, so each list on the way is copied from the object. */
export function mergePatch(
  object: unknown,
  assignments: readonly { path: Path; value: unknown }[],
): Record<string, unknown> {
  const patch: Record<string, unknown> = {};
  for (const { path, value } of assignments) {
    let into: Record<string | number, unknown> = patch;
    for (const [depth, key] of path.slice(0, -1).entries()) {
      const present = valueAt(object, path.slice(0, depth + 1));
      if (!Object.hasOwn(into, key) || into[key] === null)
        into[key] = Array.isArray(present) ? structuredClone(present) : {};
      into = into[key] as Record<string | number, unknown>;
    }
    into[path.at(-1) ?? ''] = value;
  }
  return patch;
}

/** Who wrote a field, from the object's `managedFields`. A list without keys is owned whole. */
export function managersOf(object: KubeObject, path: Path): { manager: string; applies: boolean }[] {
  const owns = (fields: unknown, depth: number): boolean => {
    const step = path[depth];
    if (!isRecord(fields)) return false;
    if (step === undefined || (depth > 0 && Object.keys(fields).length === 0)) return true;
    const name = valueAt(object, [...path.slice(0, depth + 1), 'name']);
    return owns(fields[typeof step === 'number' ? `k:${JSON.stringify({ name })}` : `f:${step}`], depth + 1);
  };
  return (object.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => owns(fieldsV1, 0))
    .map(({ manager = '', operation }) => ({ manager, applies: operation === 'Apply' }));
}
