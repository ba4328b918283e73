import { ifAny } from '../../base/collections.ts';
import { invalidArgument } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import type { LabelSelector, Labels, Requirement } from './objects.ts';

export function meets(labels: Labels | undefined, { key, operator, values = [] }: Requirement): boolean {
  const value = labels?.[key];
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return Number(value) > Number(values[0]);
    case 'Lt':
      return Number(value) < Number(values[0]);
    default:
      return false;
  }
}

export function selects(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  for (const key in selector?.matchLabels) if (labels?.[key] !== selector.matchLabels[key]) return false;
  return selector?.matchExpressions?.every((requirement) => meets(labels, requirement)) ?? true;
}

/** The selector as the API server's `labelSelector` takes it. */
export function formatSelector(selector: LabelSelector | undefined): string {
  const expressions = (selector?.matchExpressions ?? []).map(({ key, operator, values = [] }) => {
    if (operator === 'Exists') return key;
    if (operator === 'DoesNotExist') return `!${key}`;
    return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  });
  const labels = Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [...labels, ...expressions].join(',');
}

function parseRequirement(text: string): Requirement | undefined {
  const [, key, set, values] = /^([\w./-]+)\s+(in|notin)\s*\((.*)\)$/.exec(text) ?? [];
  if (key)
    return { key, operator: set === 'in' ? 'In' : 'NotIn', values: values?.split(',').map((value) => value.trim()) };
  const [, not, name, sign, value = ''] = /^(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*))?$/.exec(text) ?? [];
  if (!name || (not && sign)) return undefined;
  if (!sign) return { key: name, operator: not ? 'DoesNotExist' : 'Exists' };
  return { key: name, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] };
}

const labelName = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const labelPrefix = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?\//;

function faultOf({ key, operator, values = [] }: Requirement): string | undefined {
  if (!labelName.test(key.replace(labelPrefix, ''))) return `"${oneLine(key, 100)}" is not the key of a label`;
  const takesValues = operator === 'In' || operator === 'NotIn';
  if (takesValues !== values.length > 0) return `${operator} on ${key} ${takesValues ? 'needs' : 'takes no'} values`;
  const wrong = values.find((value) => value !== '' && !labelName.test(value));
  return wrong === undefined ? undefined : `"${oneLine(wrong, 100)}" is not the value of a label`;
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const labels = Object.entries(matchLabels).map(
    ([key, value]): Requirement => ({ key, operator: 'In', values: [value] }),
  );
  return [...labels, ...matchExpressions];
}

/** What the API server would refuse, or read in another way than a cache does. */
export function selectorFault(selector: LabelSelector): string | undefined {
  return requirementsOf(selector).map(faultOf).find(Boolean);
}

/** The same selector with its equalities as `matchLabels`, which print shorter and which caches index. */
export function withMatchLabels(selector: LabelSelector): LabelSelector {
  const labels = new Map<string, string>();
  const rest: Requirement[] = [];
  for (const requirement of requirementsOf(selector)) {
    const { key, operator, values: [value, another] = [] } = requirement;
    if (operator === 'In' && value !== undefined && another === undefined && !labels.has(key)) labels.set(key, value);
    else rest.push(requirement);
  }
  return { matchLabels: ifAny(Object.fromEntries(labels)), matchExpressions: ifAny(rest) };
}

/** A comma in parentheses parts values, and not requirements. */
function partsOf(text: string): string[] {
  const parts = [''];
  for (const [piece] of text.matchAll(/\([^)]*\)?|[^,(]+|,/g)) {
    if (piece === ',') parts.push('');
    else parts[parts.length - 1] += piece;
  }
  return parts;
}

/** Reads kubectl's `-l`. */
export function parseSelector(text: string): LabelSelector {
  const matchExpressions = partsOf(text).map((part) => {
    const requirement = parseRequirement(part.trim());
    if (!requirement)
      throw invalidArgument(`"${oneLine(text, 200)}" is not a label selector.`, 'Write it like app=api,tier!=test.');
    return requirement;
  });
  return { matchExpressions };
}
