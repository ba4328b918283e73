import { isRecord, type Path, valueAt } from '../../../base/json.ts';
import { parsePath } from '../../../base/path.ts';
import type { NamedValue } from '../../../clients/argocd/application.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import { imageKeysIn, referenceIn } from '../../../model/edit/values.ts';
import type { Setting } from '../../../model/edit/wanted.ts';
import type { HelmOptions, Values } from '../../../render/contract.ts';
import { givenValues, parameterName } from '../../../render/helm.ts';
import { listOn } from '../../../render/values.ts';
import { isImageOf } from './places.ts';

/** Which of a chart's values are those of a rollout's images. */

/** Tells whether a parameter's name is one that the rollout gives, or one of the values that spell an image of its. */
export function imageParameters(values: Values, images: readonly ImageSpec[]): (name: string) => boolean {
  const named = images.flatMap(({ at, fallback }) =>
    Object.values(at?.helm ?? fallback?.helm ?? {}).flatMap((name) => name ?? []),
  );
  const found = imageKeysIn(values)
    .filter((keys) => images.some((spec) => isImageOf(spec, referenceIn(values, keys))))
    .flatMap((keys) => Object.values(keys).filter((path) => path !== undefined));
  const names = new Set([...named.map(parsePath), ...found].map(parameterName));
  return (name) => names.has(parameterName(parsePath(name)));
}

function leavesOf(value: unknown, path: Path): { path: Path; value: unknown }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, [...path, index]));
  return isRecord(value)
    ? Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]))
    : [{ path, value }];
}

/**
 * A parameter with an index replaces the whole of a list that only the chart has. Where that list holds nothing but the
 * rollout's images, these parameters restate it. Any other list is the user's to copy.
 */
export function restatedLists(
  settings: readonly Pick<Setting, 'path'>[],
  values: Values,
  options: HelmOptions,
  images: readonly ImageSpec[],
): NamedValue[] {
  const [given, isImages] = [givenValues(options), imageParameters(values, images)];
  const lists = new Map(
    settings
      .flatMap(({ path }) => [listOn(path) ?? []].filter(({ length }) => length > 0))
      .map((list) => [parameterName(list), list]),
  );
  return [...lists.values()].flatMap((list) => {
    if (Array.isArray(valueAt(given, list))) return [];
    const leaves = leavesOf(valueAt(values, list), list).map(({ path, value }) => ({
      name: parameterName(path),
      value,
    }));
    const isPlain = leaves.every(({ name, value }) => typeof value === 'string' && isImages(name));
    return isPlain ? leaves.map(({ name, value }) => ({ name, value: String(value) })) : [];
  });
}
