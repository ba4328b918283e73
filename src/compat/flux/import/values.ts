import { isRecord, type Path } from '../../../base/json.ts';
import { sameName, splitReference } from '../../../model/image/reference.ts';
import { textAt } from '../../../render/environments/references.ts';
import { hasTrace } from './traces.ts';

/** Reads images in a chart's values by their usual keys, as the chart itself is not at hand. */

/** The repository that a map of values names beside a tag. */
export function repositoryIn(values: unknown): string | undefined {
  const repository = textAt(values, 'repository') || splitReference(textAt(values, 'image')).name;
  return repository ? [textAt(values, 'registry'), repository].filter(Boolean).join('/') : undefined;
}

/** A chart may add the registry. */
export const mayBeRepository = (used: string, repository: string): boolean =>
  sameName(used, repository) || repository.endsWith(`/${used}`);

function hasUnmarkedTag(values: Record<string, unknown>): boolean {
  const tags = Object.entries(values).flatMap(([key, value]) => (/tag$/i.test(key) && value ? String(value) : []));
  return tags.length > 0 && !tags.some(hasTrace);
}

/** The places that give the repository a version which no marker sets. */
export function unmarkedVersions(values: unknown, repository: string, path: Path = []): Path[] {
  if (typeof values === 'string') {
    const { name, tag, digest } = splitReference(values);
    return (tag || digest) && sameName(name, repository) && !hasTrace(values) ? [path] : [];
  }
  if (Array.isArray(values)) return values.flatMap((item, at) => unmarkedVersions(item, repository, [...path, at]));
  if (!isRecord(values)) return [];
  const used = repositoryIn(values);
  if (used && mayBeRepository(used, repository) && hasUnmarkedTag(values)) return [path];
  return Object.entries(values).flatMap(([key, item]) => unmarkedVersions(item, repository, [...path, key]));
}
