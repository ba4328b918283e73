import { isRecord, type Path, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { Refusal } from '../base/problem.ts';
import { parseYaml } from '../model/edit/document.ts';
import { decode } from '../model/edit/encoding.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { Setting } from '../model/edit/wanted.ts';
import type { Values } from './contract.ts';

/** As Helm merges values files: maps key by key, and all else whole. Weakest first. */
export function mergeValues(...layers: readonly Values[]): Values {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const weaker = merged.get(key);
    merged.set(key, isRecord(weaker) && isRecord(value) ? mergeValues(weaker, value) : value);
  }
  return Object.fromEntries(merged);
}

export function parseValues(content: Buffer | string, name: string): Values {
  const documents = parseYaml(typeof content === 'string' ? content : decode(content).text, name, 'go');
  if (documents.every(isRecord)) return mergeValues(...documents);
  throw new Refusal({ reason: 'FileInvalid', cause: `${name} is not a map of values.`, fix: 'Correct the file.' });
}

export function readValues(tree: Tree, file: string): Values | undefined {
  const content = tree.read(file);
  return content && parseValues(content, file);
}

/** The path of the outermost list that a path goes through. */
export function listOn(path: Path): Path | undefined {
  const position = path.findIndex((step) => typeof step === 'number');
  return position < 0 ? undefined : path.slice(0, position);
}

/** Helm replaces a list whole, so one item's value can be set only where the whole list is. */
export function requireLists(settings: readonly Setting[], values: Values, where: string): void {
  for (const { path } of settings) {
    const list = listOn(path);
    if (!list || Array.isArray(valueAt(values, list))) continue;
    const cause = `${formatPath(path)} feeds the image, but Helm replaces lists whole, and ${formatPath(list)} is not in ${where}.`;
    const fix = `Copy the whole list ${formatPath(list)} into ${where}.`;
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  }
}
