import { groupBy } from '../../base/collections.ts';
import { isRecord, type Path, valueAt } from '../../base/json.ts';
import type { Literal } from './spelling.ts';

export interface Assignment {
  path: Path;
  /** `undefined` removes the key. */
  value: Literal | undefined;
}

/** A copy with all of the assignments made. Each map or list on their paths is copied once. */
export function withAssignments(root: unknown, assignments: readonly Assignment[], depth = 0): unknown {
  if (assignments.length === 0) return root;
  const whole = assignments.find(({ path }) => path.length === depth);
  if (whole) return whole.value;
  const isList = typeof assignments[0]?.path[depth] === 'number';
  const items = new Map(Array.isArray(root) || isRecord(root) ? Object.entries(root) : []);
  for (const [step, own] of groupBy(assignments, ({ path }) => String(path[depth]))) {
    const item = withAssignments(valueAt(root, [step]), own, depth + 1);
    if (item === undefined) items.delete(step);
    else items.set(step, item);
  }
  return isList ? [...items.values()] : Object.fromEntries(items);
}
