import { groupBy } from '../../base/collections.ts';
import { type Path, valueAt } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import type { Assignment } from './assignments.ts';
import { parseDocument, splitDocuments, YamlFault } from './document.ts';
import type { Literal } from './spelling.ts';
import { type EditedText, removeKey, setTogether, setValue, textAt } from './splice.ts';

/** Values that lie inside another value's text: in an inline patch, a block of Helm values, or `KEY=VALUE`. */

/** A step of a path, into a text that is YAML. The next step counts its documents. */
export const intoYaml = '\0yaml';
/** A step of a path, to what follows the first `=` of a text. */
export const intoAssignment = '\0=';

const isInward = (step: string | number | undefined): boolean => step === intoYaml || step === intoAssignment;

export const withoutInwardSteps = (path: Path): Path =>
  path.filter((step, position) => !isInward(step) && path[position - 1] !== intoYaml);

export const shownPath = (path: Path): string => formatPath(withoutInwardSteps(path));

/** Follows a path that starts with an inward step, to read or to change what it leads to. */
function changeText(text: string, [step, ...rest]: Path, value: Literal | undefined): string {
  if (step === undefined) return String(value ?? '');
  if (step === intoAssignment) {
    const start = text.indexOf('=') + 1;
    return text.slice(0, start) + changeText(text.slice(start), rest, value);
  }
  const [position, ...path] = rest;
  const parts = splitDocuments(text);
  return parts.with(Number(position), changeDocument(parts[Number(position)] ?? '', path, value)).join('');
}

function readText(text: string, [step, ...rest]: Path): string | undefined {
  if (step === undefined) return text;
  if (step === intoAssignment) return readText(text.slice(text.indexOf('=') + 1), rest);
  const [position, ...path] = rest;
  return readDocument(splitDocuments(text)[Number(position)] ?? '', path);
}

/** Sets a value in one document's text, or removes its key. */
export function changeDocument(text: string, path: Path, value: Literal | undefined): string {
  const edge = path.findIndex(isInward);
  if (edge < 0) return value === undefined ? removeKey(text, path) : setValue(text, path, value);
  const outer = path.slice(0, edge);
  const held = String(valueAt(parseDocument(text).value, outer) ?? '');
  return setValue(text, outer, changeText(held, path.slice(edge), value).trim());
}

/** As `changeText`, for all the assignments that lead into one text, at step `edge` of their paths. */
function changeTextTogether(
  text: string,
  all: readonly [Assignment, ...Assignment[]],
  edge: number,
): EditedText | undefined {
  const [first] = all;
  if (all.length === 1) {
    const edited = changeText(text, first.path.slice(edge), first.value);
    return { text: edited, made: new Set(edited === text ? [] : all) };
  }
  const position = Number(first.path[edge + 1]);
  if (all.some(({ path }) => path[edge] !== intoYaml || path[edge + 1] !== position)) return undefined;
  const parts = splitDocuments(text);
  const inner = new Map(all.map((one): [Assignment, Assignment] => [one, { ...one, path: one.path.slice(edge + 2) }]));
  const edited = changeTogether(parts[position] ?? '', [...inner.values()]);
  if (!edited) return undefined;
  const made = new Set([...inner].flatMap(([one, within]) => (edited.made.has(within) ? one : [])));
  return { text: parts.with(position, edited.text).join(''), made };
}

function setOuterValues(text: string, assignments: readonly Assignment[], name?: string): EditedText | undefined {
  const edgeOf = ({ path }: Assignment): number => path.findIndex(isInward);
  const outerOf = (one: Assignment): Path => one.path.slice(0, edgeOf(one));
  const { value } = parseDocument(text, name);
  // Each assignment to this document, and those that it stands for.
  const outer = new Map<Assignment, Assignment[]>();
  for (const own of groupBy(assignments, (one) => (edgeOf(one) < 0 ? one : JSON.stringify(outerOf(one)))).values()) {
    const [first] = own;
    if (edgeOf(first) < 0) {
      outer.set(first, own);
      continue;
    }
    const inner = changeTextTogether(String(valueAt(value, outerOf(first)) ?? ''), own, edgeOf(first));
    if (!inner) return undefined;
    outer.set({ path: outerOf(first), value: inner.text.trim() }, [...inner.made]);
  }
  const edited = setTogether(text, [...outer.keys()]);
  return edited && { ...edited, made: new Set([...edited.made].flatMap((one) => outer.get(one) ?? [])) };
}

/** As `setTogether`, for paths that may lead into texts. */
export function changeTogether(
  text: string,
  assignments: readonly Assignment[],
  name?: string,
): EditedText | undefined {
  try {
    return setOuterValues(text, assignments, name);
  } catch (error) {
    // Made one by one, they show which is at fault.
    if (error instanceof YamlFault) return undefined;
    throw error;
  }
}

/** As `textAt`, for a path that may lead into a text. */
export function readDocument(text: string, path: Path, name?: string): string | undefined {
  const { value } = parseDocument(text, name);
  const edge = path.findIndex(isInward);
  if (edge < 0) return textAt(text, path);
  return readText(String(valueAt(value, path.slice(0, edge)) ?? ''), path.slice(edge));
}
