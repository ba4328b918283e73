import { valueAt } from '../../../base/json.ts';
import { parsePath } from '../../../base/path.ts';
import { tried } from '../../../base/problem.ts';
import type { AppSource, NamedValue } from '../../../clients/argocd/application.ts';
import type { Place } from '../../../model/api/place.ts';
import { parseOverride } from '../../../model/edit/kustomization.ts';
import { textOf } from '../../../model/edit/values.ts';
import { joinReference, sameName, splitHost, splitReference } from '../../../model/image/reference.ts';

/** Reading and setting an image through named values, for a source that cannot be rendered. */

export type HelmKeys = NonNullable<Place['helm']>;

const valueIn = (list: readonly NamedValue[] = [], name: string | undefined): string | undefined =>
  list.findLast((item) => item.name === name)?.value;

/** What the source's parameters, or else its inline map, give these values. */
export function statedValues({ helm }: AppSource, keys: HelmKeys): NamedValue[] {
  return Object.values(keys).flatMap((name) => {
    const path = name ? tried(() => parsePath(name)) : undefined;
    const inline = Array.isArray(path) ? textOf(valueAt(helm?.valuesObject, path)) : '';
    return name ? { name, value: valueIn(helm?.parameters, name) ?? inline } : [];
  });
}

const updaterKeys = { repository: 'image.name', tag: 'image.tag' };

/** The keys that were named, or Image Updater's default pair where it has been writing this image. */
export function helmKeys(source: AppSource, at: Place | undefined, image: string): HelmKeys | undefined {
  const isCarriedOn = sameName(valueIn(statedValues(source, updaterKeys), updaterKeys.repository) ?? '', image);
  return at?.helm ?? (isCarriedOn ? updaterKeys : undefined);
}

export function valuesFor(keys: HelmKeys, image: string): NamedValue[] {
  if (keys.image) return [{ name: keys.image, value: image }];
  const { name, tag, digest } = splitReference(image);
  const { host, path } = splitHost(name);
  const pairs: [string | undefined, string][] = [
    [keys.registry, host || 'docker.io'],
    [keys.repository, keys.registry === undefined ? name : path],
    [keys.tag, `${tag ?? 'latest'}${digest && !keys.digest ? `@${digest}` : ''}`],
    [keys.digest, digest ?? ''],
  ];
  return pairs.flatMap(([key, value]) => (key ? [{ name: key, value }] : []));
}

/** The image that the values spell. What they leave open is as in `running`. */
export function imageIn(list: readonly NamedValue[] | undefined, keys: HelmKeys, running: string): string | undefined {
  if (keys.image) return valueIn(list, keys.image) || undefined;
  const [version, digest] = [valueIn(list, keys.tag), valueIn(list, keys.digest)];
  if (!version && !digest) return undefined;
  const repository = valueIn(list, keys.repository);
  const name = repository && !keys.registry ? repository : splitReference(running).name;
  return joinReference({ name, tag: version || undefined, digest: digest || undefined });
}

/** What the source's own overrides make of an image that a workload has. */
export function declaredImage(source: AppSource, at: Place | undefined, running: string): string {
  const override = (source.kustomize?.images ?? [])
    .map(parseOverride)
    .findLast(({ name, newName }) => sameName(name, running) || sameName(newName ?? '', running));
  if (override && (override.newTag || override.digest))
    return joinReference({ name: override.newName ?? override.name, tag: override.newTag, digest: override.digest });
  if (at?.plugin) return imageIn(source.plugin?.env, at.plugin, running) ?? running;
  const keys = helmKeys(source, at, running);
  return (keys && imageIn(statedValues(source, keys), keys, running)) ?? running;
}
