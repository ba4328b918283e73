import { type Path, valueAt } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import { parseDocument, splitDocuments } from './document.ts';
import type { Literal } from './spelling.ts';
import { removeKey, setValue, textAt } from './splice.ts';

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

/** As `textAt`, for a path that may lead into a text. */
export function readDocument(text: string, path: Path): string | undefined {
  const edge = path.findIndex(isInward);
  if (edge < 0) return textAt(text, path);
  return readText(String(valueAt(parseDocument(text).value, path.slice(0, edge)) ?? ''), path.slice(edge));
}
