import { uniqueBy } from '../../../base/collections.ts';
import { sameJson } from '../../../base/json.ts';
import { formatPath, parsePath } from '../../../base/path.ts';
import { Refusal } from '../../../base/problem.ts';
import { shell } from '../../../base/shell.ts';
import { listed } from '../../../base/text.ts';
import type { Place } from '../../../model/api/place.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import * as landfall from '../../../model/commands/landfall.ts';
import type { ImageField } from './fields.ts';
import { givenField, imagePaths } from './given-path.ts';
import type { Inspection } from './inspect.ts';

/** A field with separate halves goes by the path of its repository, and by that of the map that holds both. */
function hasPath({ id, path, tagPath }: ImageField, text: string): boolean {
  const given = parsePath(text);
  return id === text || sameJson(given, path) || (tagPath !== undefined && sameJson(given, path.slice(0, -1)));
}

export function isAt(field: ImageField, { component, path, containers }: Place): boolean | undefined {
  const answers = [
    component === undefined ? undefined : component === field.component,
    path === undefined ? undefined : hasPath(field, path),
    containers?.includes(field.container ?? ''),
  ].filter((answer) => answer !== undefined);
  return answers.length > 0 ? answers.every(Boolean) : undefined;
}

function noImageField({ preset, object, workloads }: Inspection): Refusal {
  const title = `${preset.kind} ${object.metadata.name}`;
  if (preset.templatePath) {
    const cause = `${title} has no ${preset.templatePath} of its own.`;
    const fix = 'Change the workload that it refers to, then check this resource with landfall check.';
    return new Refusal({ reason: 'ImageNotInTarget', cause, fix });
  }
  const found = imagePaths(object, workloads);
  const cause = `Landfall does not know where ${title} keeps its image.${found.length > 0 ? ` It may be ${listed(found, 5)}.` : ''}`;
  const fix = `Name the field with ${shell`--path ${found[0] ?? 'spec.image'}`}, or with at.path.`;
  return new Refusal({ reason: 'ImageNotInTarget', cause, fix });
}

/** The preset's fields, and those at the paths that the images name. */
export function withGivenFields(inspection: Inspection, images: readonly ImageSpec[]): Inspection {
  const { object, fields, workloads } = inspection;
  const given = images.flatMap(({ at: { path, tagPath } = {} }) =>
    path && !fields.some((field) => hasPath(field, path)) ? [givenField(object, { path, tagPath }, workloads)] : [],
  );
  if (images.length > 0 && fields.length + given.length === 0) throw noImageField(inspection);
  return { ...inspection, fields: uniqueBy([...fields, ...given], ({ id }) => id) };
}

/**
 * With no image and no place named: the components with half a version, else those that state one, else all. Pinned
 * ones count with the first, so that the choice stays the same once it has been written.
 */
function bareChoice(fields: readonly ImageField[]): ImageField[] {
  const halfOrPinned = fields.filter(
    ({ states, image, tagPath }) => !tagPath || states === 'half' || (states === 'all' && image.includes('@')),
  );
  const stating = fields.filter(({ states }) => states === 'all');
  return [halfOrPinned, stating].find((choice) => choice.length > 0) ?? [...fields];
}

/** The fields that a rollout may write. One that its operator would not pass on must be asked for. */
export function fieldsInPlay({ preset, object, fields }: Inspection, images: readonly ImageSpec[]): ImageField[] {
  if (images.length === 0) return fields;
  const isNamed = (field: ImageField): boolean => images.some(({ at }) => at && isAt(field, at));
  const isBare = images.every(({ image }) => !image);
  const usable = fields.filter((field) => !field.creationOnly || isNamed(field) || (isBare && field.states === 'half'));
  if (!isBare) return usable;
  const chosen = images.some(({ at }) => at) ? usable : bareChoice(usable);
  const broken = chosen.find((field) => field.problem && images.some(({ at }) => !at || isAt(field, at) !== false));
  if (!broken?.problem) return chosen;
  const { name, namespace } = object.metadata;
  const place = broken.component ? { component: broken.component } : { path: formatPath(broken.path) };
  const cause = `${broken.id} of ${preset.kind} ${name}: ${broken.problem.cause}`;
  const target = `${preset.kind.toLowerCase()}/${name}`;
  const fix = `Name the whole image: ${landfall.rollout(namespace, target, { ...place, images: ['REPOSITORY:TAG'] })}`;
  throw new Refusal({ reason: broken.problem.reason, cause, fix });
}
