import { posix } from 'node:path';
import { isRecord } from '../../base/json.ts';
import type { AppSource, NamedValue } from '../../clients/argocd/application.ts';
import { readYaml } from '../../model/edit/document.ts';
import { mergeOverrides } from '../../model/edit/kustomization.ts';
import type { Tree } from '../../model/edit/tree.ts';

/** What Landfall sets in a source: items of the one list that its type has for the purpose. */
export type SourceOverrides =
  | { block: 'helm'; list: 'parameters'; items: NamedValue[] }
  | { block: 'plugin'; list: 'env'; items: NamedValue[] }
  | { block: 'kustomize'; list: 'images'; items: string[] };

type SourceFields = Record<string, unknown>;

const knownFields = `helm kustomize plugin directory releaseName namespace kubeVersion apiVersions valueFiles values
  ignoreMissingValueFiles skipSchemaValidation valuesObject parameters fileParameters name value path forceString images
  namePrefix nameSuffix components patches env recurse include exclude`.split(/\s+/);
const spelling = new Map(knownFields.map((name) => [name.toLowerCase(), name]));

/** Argo CD reads field names in any case, and Image Updater writes `forcestring`. */
function respelled(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(respelled);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => {
    const name = spelling.get(key.toLowerCase());
    return name && !['valuesObject', 'patches'].includes(name) ? [name, respelled(item)] : [name ?? key, item];
  });
  return Object.fromEntries(entries);
}

/** RFC 7386. A list is replaced whole. */
function mergePatch(base: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** Weakest first. Both beat the Application's spec. */
export function overrideFiles({ path = '' }: AppSource, instance: string): [string, string] {
  return [posix.join(path, '.argocd-source.yaml'), posix.join(path, `.argocd-source-${instance}.yaml`)];
}

export function overridesIn(tree: Tree, file: string): SourceFields {
  const [document] = tree.kindOf(file) === 'file' ? readYaml(tree, file, 'go') : [];
  return isRecord(document) ? (respelled(document) as SourceFields) : {};
}

/** The source as Argo CD renders it. */
export function effectiveSource(source: AppSource, tree: Tree | undefined, instance: string): AppSource {
  if (!tree) return source;
  const { repoURL, path, chart, targetRevision } = source;
  const patches = overrideFiles(source, instance).map((file) => overridesIn(tree, file));
  return { ...(patches.reduce<unknown>(mergePatch, source) as AppSource), repoURL, path, chart, targetRevision };
}

/** The strongest override file that has this list, and so hides the Application's own. */
export function fileHiding(source: AppSource, tree: Tree, instance: string, set: SourceOverrides): string | undefined {
  return overrideFiles(source, instance).findLast((file) => {
    const fields = overridesIn(tree, file)[set.block];
    return fields === null || (isRecord(fields) && set.list in fields);
  });
}

function upserted(list: readonly NamedValue[] = [], items: readonly NamedValue[]): NamedValue[] {
  const kept = list.map((old) => ({ ...old, ...items.find(({ name }) => name === old.name) }));
  return [...kept, ...items.filter(({ name }) => !list.some((old) => old.name === name))];
}

/** The source's whole list, with the items in place and all else as it was. */
export function mergedOverrides(source: AppSource, overrides: SourceOverrides): SourceOverrides {
  if (overrides.block === 'kustomize')
    return { ...overrides, items: mergeOverrides(source.kustomize?.images ?? [], overrides.items) };
  const present = overrides.block === 'helm' ? source.helm?.parameters : source.plugin?.env;
  return { ...overrides, items: upserted(present, overrides.items) };
}

export function withOverrides(source: AppSource, overrides: SourceOverrides): AppSource {
  const { block, list, items } = mergedOverrides(source, overrides);
  return { ...source, [block]: { ...source[block], [list]: items } };
}
