import { didYouMean } from '../../../../base/text.ts';
import { TemplateBudget } from './budget.ts';
import { bounded, functions, isTrue, printed, type TemplateValue } from './functions.ts';
import { type Operand, parseTemplate, TemplateError, type TemplateNode } from './parse.ts';

/** Variables by name, and the cursor under `.`. */
type TemplateScope = Map<string, TemplateValue>;

function fieldOf(value: TemplateValue, field: string): TemplateValue {
  if (value instanceof Map) return value.get(field) ?? '';
  const struct = typeof value === 'object' && !Array.isArray(value) ? value : {};
  const found = Object.hasOwn(struct, field) ? struct[field] : undefined;
  if (found !== undefined) return found;
  throw new TemplateError(`there is no field .${field} at that place.${didYouMean(field, Object.keys(struct))}`);
}

function evaluate(
  operand: Operand,
  scope: TemplateScope,
  budget: TemplateBudget,
  args: TemplateValue[] = [],
): TemplateValue {
  budget.step();
  if (operand.kind === 'function') {
    budget.pass(operand.name, args);
    const result = functions.get(operand.name)?.(...args) ?? '';
    return typeof result === 'string' ? bounded(result) : result;
  }
  if (args.length > 0) throw new TemplateError('only a function takes arguments');
  if (operand.kind === 'literal') return operand.value;
  if (operand.kind === 'path') {
    const root = scope.get(operand.variable);
    if (root === undefined) throw new TemplateError(`${operand.variable} is not declared`);
    return operand.fields.reduce(fieldOf, root);
  }
  let piped: TemplateValue[] = [];
  for (const [first, ...rest] of operand.commands) {
    if (first)
      piped = [
        evaluate(first, scope, budget, [...rest.map((argument) => evaluate(argument, scope, budget)), ...piped]),
      ];
  }
  return piped[0] ?? '';
}

function entriesOf(value: TemplateValue): [TemplateValue, TemplateValue][] {
  if (Array.isArray(value)) return [...value.entries()];
  if (value instanceof Map) return [...value].sort(([a], [b]) => (a < b ? -1 : 1));
  throw new TemplateError('range takes a list or a map');
}

function run(nodes: TemplateNode[], outer: TemplateScope, budget: TemplateBudget): string {
  budget.step(1 + outer.size / 8);
  const scope = new Map(outer);
  let output = '';
  for (const node of nodes) {
    budget.step();
    output = bounded(output + (node.kind === 'text' ? node.text : runAction(node, scope, budget)));
  }
  return output;
}

function runAction(
  node: Exclude<TemplateNode, { kind: 'text' }>,
  scope: TemplateScope,
  budget: TemplateBudget,
): string {
  const value = evaluate(node.value, scope, budget);
  const [last, first] = [...node.declares].reverse();
  if (node.kind === 'action') {
    if (last) scope.set(last, value);
    return last ? '' : printed(value);
  }
  const rounds = node.kind === 'range' ? entriesOf(value) : isTrue(value) ? [[0, value] as const] : [];
  if (rounds.length === 0) return run(node.otherwise, scope, budget);
  return rounds.reduce<string>((output, [key, item]) => {
    const inner = new Map(scope);
    if (node.kind !== 'if') inner.set('.', item);
    if (last) inner.set(last, item);
    if (first) inner.set(first, key);
    return bounded(output + run(node.body, inner, budget));
  }, '');
}

function fieldNames(value: TemplateValue): string[] {
  if (typeof value !== 'object' || value instanceof Map) return [];
  return [...(Array.isArray(value) ? [] : Object.keys(value)), ...Object.values(value).flatMap(fieldNames)];
}

function operandsIn(node: TemplateNode): Operand[] {
  const within = (operand: Operand): Operand[] =>
    operand.kind === 'pipeline' ? operand.commands.flat().flatMap(within) : [operand];
  if (node.kind === 'text') return [];
  const nested = node.kind === 'action' ? [] : [...node.body, ...node.otherwise];
  return [...within(node.value), ...nested.flatMap(operandsIn)];
}

/** An unknown function or field is refused even in a branch that these data do not take. */
export function executeTemplate(source: string, data: TemplateValue): string {
  const nodes = parseTemplate(source);
  const known = [...new Set(fieldNames(data))];
  for (const operand of nodes.flatMap(operandsIn)) {
    if (operand.kind === 'function' && !functions.has(operand.name))
      throw new TemplateError(`"${operand.name}" is not supported`);
    const field = operand.kind === 'path' ? operand.fields[0] : undefined;
    if (field && !known.includes(field))
      throw new TemplateError(`there is no field .${field}.${didYouMean(field, known)}`);
  }
  const scope: TemplateScope = new Map(['.', '$'].map((name) => [name, data]));
  return run(nodes, scope, new TemplateBudget());
}
