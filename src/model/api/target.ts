import { invalidArgument } from '../../base/problem.ts';
import type { LabelSelector } from './objects.ts';
import { formatSelector, requirementsOf, selectorFault } from './selector.ts';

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

/** A command reads a file that no API server has checked, and the CRD cannot check all of a selector. */
export function checkTargetSpec({ apiVersion, kind, name, selector }: TargetSpec): void {
  const either = 'Give kind and name for one object, or selector for a group.';
  if (name !== undefined && selector) throw invalidArgument('target.name and target.selector are both set.', either);
  if (name === undefined && !selector) throw invalidArgument('Neither target.name nor target.selector is set.', either);
  if (kind === undefined && (name ?? apiVersion) !== undefined)
    throw invalidArgument(
      `target.${name === undefined ? 'apiVersion' : 'name'} needs target.kind.`,
      'Add it, such as Deployment.',
    );
  if (!selector) return;
  const fix = 'Name the labels that the members have, like app.kubernetes.io/part-of=shop.';
  if (requirementsOf(selector).length === 0)
    throw invalidArgument('target.selector is empty, and would choose every workload.', fix);
  const fault = selectorFault(selector);
  if (fault) throw invalidArgument(`target.selector is not valid: ${fault}.`, fix);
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
