import { posix } from 'node:path';
import { isRecord, type Path, valueAt } from '../../base/json.ts';
import { parsePath } from '../../base/path.ts';
import { type ValueChange, YamlFile } from './file.ts';
import { parseOverride } from './kustomization.ts';
import type { Tree } from './tree.ts';
import { textOf } from './values.ts';
import type { FileEdit } from './wanted.ts';

export interface Parameter {
  name: string;
  value?: string;
  forceString?: boolean;
}

export const isOverrideFile = (file: string): boolean => /^\.argocd-source(-.+)?\.yaml$/.test(posix.basename(file));

/** Argo CD reads these files' keys in any case, and Image Updater writes `forcestring`. */
function spelled(root: unknown, path: Path): Path {
  const found: (string | number)[] = [];
  for (const step of path) {
    const parent = valueAt(root, found);
    const keys = isRecord(parent) ? Object.keys(parent) : [];
    found.push(keys.find((key) => key.toLowerCase() === String(step).toLowerCase()) ?? step);
  }
  return found;
}

const field = (root: unknown, ...path: string[]): unknown => valueAt(root, spelled(root, path));

function listAt(root: unknown, ...path: string[]): unknown[] {
  const list = field(root, ...path);
  return Array.isArray(list) ? list : [];
}

/** Sets values under `helm.valuesObject`, whose own keys are the chart's and keep their case. */
export function setInlineValues(tree: Tree, file: string, items: readonly Parameter[]): FileEdit[] {
  const yaml = new YamlFile(tree, file);
  const block = spelled(yaml.value, ['helm', 'valuesObject']);
  return yaml.apply(items.map(({ name, value = '' }) => ({ path: [...block, ...parsePath(name)], value })));
}

/** Sets items of `helm.parameters` or `plugin.env`. Image Updater would drop a `forceString`, so it is in lower case. */
export function setNamedValues(
  tree: Tree,
  file: string,
  list: [string, string],
  items: readonly Parameter[],
): FileEdit[] {
  const yaml = new YamlFile(tree, file);
  const names = listAt(yaml.value, ...list).map((item) => field(item, 'name'));
  const at = (...path: Path): Path => spelled(yaml.value, [...list, ...path]);
  const changes = items.flatMap(({ name, value: given = '', forceString }): ValueChange[] => {
    const value = `${given}`;
    const positions = names.flatMap((held, position) => (held === name ? position : []));
    if (positions.length === 0) {
      return [{ path: at(names.push(name) - 1), value: { name, value, ...(forceString && { forcestring: true }) } }];
    }
    return positions.flatMap((position) => [
      { path: at(position, 'value'), value },
      ...(forceString ? [{ path: at(position, 'forcestring'), value: true }] : []),
    ]);
  });
  return yaml.apply(changes);
}

export function setImageOverrides(tree: Tree, file: string, overrides: readonly string[]): FileEdit[] {
  const yaml = new YamlFile(tree, file);
  const names = listAt(yaml.value, 'kustomize', 'images').map((item) => parseOverride(textOf(item)).name);
  const changes = overrides.map((value) => {
    const { name } = parseOverride(value);
    const position = names.includes(name) ? names.lastIndexOf(name) : names.push(name) - 1;
    return { path: spelled(yaml.value, ['kustomize', 'images', position]), value };
  });
  return yaml.apply(changes);
}
