import { isRecord, type Path, valueAt } from '../../../base/json.ts';
import { formatPath, parsePath } from '../../../base/path.ts';
import { Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import { slotsOf, type Workload } from '../../../model/diagnose/workload.ts';
import { sameRepository, tryParseReference } from '../../../model/image/reference.ts';
import { fieldOf, type ImageField, textAt } from './fields.ts';

type GivenPaths = { path: string; tagPath?: string };

const repositoryKeys = ['repository', 'image', 'name'];
const tagKeys = ['tag', 'imageTag', 'version'];

function isNamedAsImage(path: Path): boolean {
  const [parent = '', key = ''] = ['', ...path.filter((step) => typeof step === 'string')].slice(-2);
  return (
    /image(s|name|ref|reference|repository)?$/i.test(key) || (/image$/i.test(parent) && /^(repo|name$|ref)/.test(key))
  );
}

/** Almost any word is a valid reference, so the field's name, its digest or a container must vouch for it. */
function holdsImage(path: Path, image: string, workloads: readonly Workload[]): boolean {
  const reference = tryParseReference(image);
  if (!reference || path[0] !== 'spec') return false;
  if (isNamedAsImage(path) || reference.digest) return true;
  const slots = workloads.flatMap(({ template }) => slotsOf(template.spec));
  return /[/:]/.test(image) && slots.some((slot) => sameRepository(slot.image, reference));
}

/** The paths that `--path` would take, to suggest. */
export function imagePaths(object: KubeObject, workloads: readonly Workload[], path: Path = ['spec']): string[] {
  const value = valueAt(object, path);
  if (typeof value === 'string') return holdsImage(path, value, workloads) ? [formatPath(path)] : [];
  const keys = Array.isArray(value) ? [...value.keys()] : isRecord(value) ? Object.keys(value) : [];
  return keys.flatMap((key) => imagePaths(object, workloads, [...path, key]));
}

/** A path to a map stands for the repository and tag fields in it. */
function halvesOf(object: KubeObject, path: Path, tagPath: Path | undefined): [Path, Path | undefined] {
  const value = valueAt(object, path);
  if (tagPath || !isRecord(value)) return [path, tagPath];
  const [repository, tag] = [repositoryKeys, tagKeys].map((keys) => keys.find((key) => textAt(value, [key])));
  const within = (key: string): Path => [...path, key];
  return repository && tag ? [within(repository), within(tag)] : [path, undefined];
}

/** The field at a path that a user gave. Refuses one that holds anything but an image. */
export function givenField(object: KubeObject, at: GivenPaths, workloads: readonly Workload[]): ImageField {
  const [path, tagPath] = halvesOf(object, parsePath(at.path), at.tagPath ? parsePath(at.tagPath) : undefined);
  const field = fieldOf({ path: formatPath(path), tagPath: tagPath && formatPath(tagPath) }, object);
  const isTag = !tagPath || (tagPath[0] === 'spec' && /tag$|version$/i.test(String(tagPath.at(-1))));
  if (field?.states === 'all' && isTag && holdsImage(path, field.image, workloads)) return { ...field, id: at.path };
  const faulty = tagPath && (!isTag || !textAt(object, tagPath)) ? tagPath : path;
  const fault =
    valueAt(object, faulty) === undefined ? 'is not set' : `does not hold an image${faulty === path ? '' : "'s tag"}`;
  const found = imagePaths(object, workloads);
  const cause = `${formatPath(faulty)} of ${object.metadata.name} ${fault}, and a path can only replace an image.`;
  const fix =
    found.length > 0
      ? `Its images are at ${listed(found, 5)}.`
      : 'Set the image in its spec first, then give that path.';
  throw new Refusal({ reason: 'NotAnImageField', cause, fix });
}
