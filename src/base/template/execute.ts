import { didYouMean } from '../text.ts';
import { TemplateBudget } from './budget.ts';
import {
  bounded,
  functions,
  isTrue,
  printed,
  sortedEntries,
  type TemplateFunctions,
  type TemplateValue,
} from './functions.ts';
import { type Operand, parseTemplate, TemplateError, type TemplateNode } from './parse.ts';

/** Variables by name, and the cursor under `.`. An inner block shares each one, and so can assign to it. */
type TemplateScope = Map<string, { value: TemplateValue }>;

/** One filling of a template. */
interface Filling {
  budget: TemplateBudget;
  functions: TemplateFunctions;
  /** Set from a `break` or a `continue` until its `range` has heeded it. */
  leaving?: 'break' | 'continue';
}

export interface TemplateOptions {
  /** Functions besides Go's own, or in their place. */
  functions?(budget: TemplateBudget): TemplateFunctions;
  /** Refuses an unknown field only where it is read, for data whose maps are read as fields. */
  lateFields?: boolean;
}

function fieldOf(value: TemplateValue, field: string): TemplateValue {
  if (value instanceof Map) return value.get(field) ?? '';
  const struct = typeof value === 'object' && !Array.isArray(value) ? value : {};
  const found = Object.hasOwn(struct, field) ? struct[field] : undefined;
  if (found !== undefined) return found;
  throw new TemplateError(`there is no field .${field} at that place.${didYouMean(field, Object.keys(struct))}`);
}

function variable(scope: TemplateScope, name: string): { value: TemplateValue } {
  const found = scope.get(name);
  if (!found) throw new TemplateError(`${name} is not declared`);
  return found;
}

/** `and` and `or` stop at the argument that decides. */
function argumentsOf([first, ...rest]: Operand[], scope: TemplateScope, filling: Filling): TemplateValue[] {
  const name = first?.kind === 'function' ? first.name : '';
  const values: TemplateValue[] = [];
  for (const operand of rest) {
    values.push(evaluate(operand, scope, filling));
    if ((name === 'and' || name === 'or') && isTrue(values.at(-1)) === (name === 'or')) break;
  }
  return values;
}

function evaluate(operand: Operand, scope: TemplateScope, filling: Filling, args: TemplateValue[] = []): TemplateValue {
  const { budget } = filling;
  budget.step(1 + ('fields' in operand ? (operand.fields?.length ?? 0) / 8 : 0));
  if (operand.kind === 'function') {
    budget.pass(operand.name, args);
    const result = filling.functions.get(operand.name)?.(...args) ?? '';
    budget.pass('', [result]);
    return typeof result === 'string' ? bounded(result) : result;
  }
  if (args.length > 0) throw new TemplateError('only a function takes arguments');
  if (operand.kind === 'literal') return operand.value;
  if (operand.kind === 'path') return operand.fields.reduce(fieldOf, variable(scope, operand.variable).value);
  let piped: TemplateValue[] = [];
  for (const command of operand.commands) {
    const [first] = command;
    if (first) piped = [evaluate(first, scope, filling, [...argumentsOf(command, scope, filling), ...piped])];
  }
  return (operand.fields ?? []).reduce(fieldOf, piped[0] ?? '');
}

function entriesOf(value: TemplateValue, budget: TemplateBudget): [TemplateValue, TemplateValue][] {
  if (Array.isArray(value)) return [...value.entries()];
  if (!(value instanceof Map)) throw new TemplateError('range takes a list or a map');
  // To sort the keys is to read them, even where the first round breaks.
  budget.step(value.size);
  budget.pass('', [...value.keys()]);
  return sortedEntries(value);
}

function run(nodes: TemplateNode[], outer: TemplateScope, filling: Filling): string {
  filling.budget.step(1 + outer.size / 8);
  const scope = new Map(outer);
  let output = '';
  for (const node of nodes) {
    filling.budget.step();
    if ('value' in node) output = bounded(output + runAction(node, scope, filling));
    else if (node.kind === 'text') output = bounded(output + node.text);
    else filling.leaving = node.kind;
    if (filling.leaving) break;
  }
  return output;
}

function runAction(node: Extract<TemplateNode, { value: Operand }>, scope: TemplateScope, filling: Filling): string {
  const value = evaluate(node.value, scope, filling);
  const [last, first] = [...node.declares].reverse();
  if (node.kind === 'action') {
    if (!last) return printed(value);
    if (node.assigns) variable(scope, last).value = value;
    else scope.set(last, { value });
    return '';
  }
  const rounds = node.kind === 'range' ? entriesOf(value, filling.budget) : isTrue(value) ? [[0, value] as const] : [];
  if (rounds.length === 0) return run(node.otherwise, scope, filling);
  filling.budget.step(rounds.length / 8);
  let output = '';
  for (const [key, item] of rounds) {
    const inner = new Map(scope);
    if (node.kind !== 'if') inner.set('.', { value: item });
    if (last) inner.set(last, { value: item });
    if (first) inner.set(first, { value: key });
    output = bounded(output + run(node.body, inner, filling));
    if (node.kind !== 'range') break;
    const { leaving } = filling;
    filling.leaving = undefined;
    if (leaving === 'break') break;
  }
  return output;
}

function fieldNames(value: TemplateValue): string[] {
  if (typeof value !== 'object' || value instanceof Map) return [];
  return [...(Array.isArray(value) ? [] : Object.keys(value)), ...Object.values(value).flatMap(fieldNames)];
}

function operandsIn(node: TemplateNode): Operand[] {
  const within = (operand: Operand): Operand[] =>
    operand.kind === 'pipeline' ? operand.commands.flat().flatMap(within) : [operand];
  if (!('value' in node)) return [];
  const nested = node.kind === 'action' ? [] : [...node.body, ...node.otherwise];
  return [...within(node.value), ...nested.flatMap(operandsIn)];
}

function prepare(source: string, options: TemplateOptions): { nodes: TemplateNode[]; filling: Filling } {
  const nodes = parseTemplate(source);
  const budget = new TemplateBudget();
  const filling: Filling = { budget, functions: new Map([...functions, ...(options.functions?.(budget) ?? [])]) };
  for (const operand of nodes.flatMap(operandsIn))
    if (operand.kind === 'function' && !filling.functions.has(operand.name))
      throw new TemplateError(`"${operand.name}" is not supported`);
  return { nodes, filling };
}

/** Throws what is wrong with it whatever the data. */
export function checkTemplate(source: string, options: TemplateOptions): void {
  prepare(source, options);
}

/** An unknown function or field is refused even in a branch that these data do not take. */
export function executeTemplate(source: string, data: TemplateValue, options: TemplateOptions = {}): string {
  const { nodes, filling } = prepare(source, options);
  const known = options.lateFields ? undefined : [...new Set(fieldNames(data))];
  for (const operand of nodes.flatMap(operandsIn)) {
    const field = operand.kind === 'path' ? operand.fields[0] : undefined;
    if (field && known && !known.includes(field))
      throw new TemplateError(`there is no field .${field}.${didYouMean(field, known)}`);
  }
  const output = run(nodes, new Map(['.', '$'].map((name) => [name, { value: data }])), filling);
  if (filling.leaving) throw new TemplateError(`{{ ${filling.leaving} }} is outside a range`);
  return output;
}
