import type { LabelSelector } from './objects.ts';
import { formatSelector } from './selector.ts';

/** `spec.target`: one object by its kind and name, or a group by its labels. */
export interface TargetSpec {
  apiVersion?: string;
  kind?: string;
  name?: string;
  selector?: LabelSelector;
}

export interface TargetRef {
  apiVersion?: string;
  kind: string;
  name: string;
}

/** `undefined` for a group. */
export function namedTarget({ apiVersion, kind, name }: TargetSpec): TargetRef | undefined {
  return kind === undefined || name === undefined ? undefined : { apiVersion, kind, name };
}

/** `deployment/api`, or `group app=shop`. */
export function titleOfTarget({ kind, name, selector }: TargetSpec): string {
  if (name !== undefined) return `${kind?.toLowerCase()}/${name}`;
  return `${kind ? `${kind.toLowerCase()} ` : ''}group ${formatSelector(selector)}`;
}
