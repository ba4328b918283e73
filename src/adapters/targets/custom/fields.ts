import { isRecord, type Path, valueAt } from '../../../base/json.ts';
import { formatPath, parsePath } from '../../../base/path.ts';
import type { Problem } from '../../../base/problem.ts';
import type { KubeObject, PodTemplate } from '../../../model/api/objects.ts';
import type { PresetImage, TargetPreset } from '../../../model/api/target-preset.ts';
import { type Obstacle, type Slot, slotId, slotsOf, type Workload } from '../../../model/diagnose/workload.ts';
import { completeVersion } from '../../../model/image/partial-version.ts';
import { joinReference, sameImage, sameRepository, splitReference } from '../../../model/image/reference.ts';
import { fillIn } from './presets.ts';

/** One place in a custom resource that states an image. */
export interface ImageField
  extends Pick<PresetImage, 'component' | 'workload' | 'container' | 'containers' | 'creationOnly' | 'caution'> {
  id: string;
  path: Path;
  tagPath?: Path;
  /** What it asks for, completed from the class. Where that fails, the class's image. */
  image: string;
  states: 'all' | 'half' | 'nothing';
  /** Why it cannot be completed. */
  problem?: Problem;
  /** Its operator takes it for the name of an ImageStream, and `image` is what that stands for. */
  isStream?: boolean;
  /** Its operator has said why it keeps the image from the workload. */
  withheld?: Obstacle;
}

/** YAML makes a number of a tag such as 7. */
export function textAt(root: unknown, path: Path | string | undefined): string | undefined {
  const value = path === undefined ? undefined : valueAt(root, typeof path === 'string' ? parsePath(path) : path);
  return (typeof value === 'string' && value !== '') || typeof value === 'number' ? String(value) : undefined;
}

export function templateAt(object: unknown, path: string): PodTemplate | undefined {
  const template = valueAt(object, parsePath(path));
  return Array.isArray(valueAt(template, ['spec', 'containers'])) ? (template as PodTemplate) : undefined;
}

const pathOf = (text: string | undefined): Path | undefined => (text ? parsePath(text) : undefined);

/** Where the entry is in this resource, before any value is read. */
export function blankField(entry: PresetImage, object: KubeObject): ImageField {
  const { component, containers, creationOnly, caution } = entry;
  const [path = [], tagPath] = [entry.path, entry.tagPath].map(pathOf);
  const workload = entry.workload && fillIn(entry.workload, { name: object.metadata.name });
  const container = entry.container ?? (containers?.length === 1 ? containers[0] : undefined);
  const feeding = { component, workload, container, containers, creationOnly, caution };
  return { id: component ?? formatPath(path), path, tagPath, ...feeding, image: '', states: 'nothing' };
}

export function fieldOf(entry: PresetImage, object: KubeObject, itsClass?: unknown): ImageField | undefined {
  const field = blankField(entry, object);
  const { path, tagPath } = field;
  const disabledPath = pathOf(entry.disabledPath);
  const [image, imageTag] = [textAt(object, path), textAt(object, tagPath)];
  const classImage = textAt(itsClass, pathOf(entry.classPath));
  if ((disabledPath && valueAt(object, disabledPath) === true) || !(image || imageTag || classImage)) return undefined;
  if (!tagPath) return { ...field, image: image ?? classImage ?? '', states: image ? 'all' : 'nothing' };
  const states = image && imageTag ? 'all' : image || imageTag ? 'half' : 'nothing';
  const completion = completeVersion({ image, imageTag }, classImage);
  return { ...field, states, image: classImage ?? image ?? '', ...completion };
}

function templateFields(object: KubeObject, templatePath: string): ImageField[] {
  const template = templateAt(object, templatePath);
  return (template ? slotsOf(template.spec) : []).map((slot) => ({
    id: slotId(slot),
    path: [...parsePath(templatePath), 'spec', ...slot.path],
    container: slotId(slot),
    image: slot.image,
    states: 'all',
  }));
}

/** Those that the resource and its class state in full. */
export function presetFields(preset: TargetPreset, object: KubeObject, itsClass: unknown): ImageField[] {
  return [
    ...(preset.images ?? []).flatMap((entry) => (!entry.operatorDefault && fieldOf(entry, object, itsClass)) || []),
    ...(preset.templatePath ? templateFields(object, preset.templatePath) : []),
  ];
}

/** Whether the slot gets its image from the field. `all` holds the resource's fields, as two may share a repository. */
export function feeds(field: ImageField, all: readonly ImageField[], workload: Workload, slot: Slot): boolean {
  if (field.workload && field.workload !== workload.name) return false;
  if (field.container?.startsWith('#')) return slot.role === 'container' && `#${slot.path[1]}` === field.container;
  if (field.container) return slotId(slot) === field.container;
  if (field.containers) return field.containers.includes(slotId(slot));
  if (sameImage(field.image, slot.image)) return true;
  const isAnothers = all.some((other) => other !== field && sameImage(other.image, slot.image));
  return !isAnothers && sameRepository(field.image, slot.image);
}

type Assignment = { path: Path; value: string };

/** The values that make the field state an image. Both halves are written, as an operator may ignore one alone. */
export function assignmentsFor({ path, tagPath }: ImageField, image: string): Assignment[] {
  if (!tagPath) return [{ path, value: image }];
  const { name, tag, digest } = splitReference(image);
  // Operators join the halves with a colon, so a digest with no tag is split at its own.
  const [algorithm, hex = ''] = digest?.split(':') ?? [];
  const [first, second] =
    digest && !tag ? [`${name}@${algorithm}`, hex] : [name, joinReference({ name: tag ?? 'latest', digest })];
  return [
    { path, value: first },
    { path: tagPath, value: second },
  ];
}

/** A merge patch replaces a list whole, so each list on the way is copied from the object. */
export function mergePatch(
  object: unknown,
  assignments: readonly { path: Path; value: unknown }[],
): Record<string, unknown> {
  const patch: Record<string, unknown> = {};
  for (const { path, value } of assignments) {
    let into: Record<string | number, unknown> = patch;
    for (const [depth, key] of path.slice(0, -1).entries()) {
      const present = valueAt(object, path.slice(0, depth + 1));
      if (!Object.hasOwn(into, key) || into[key] === null)
        into[key] = Array.isArray(present) ? structuredClone(present) : {};
      into = into[key] as Record<string | number, unknown>;
    }
    into[path.at(-1) ?? ''] = value;
  }
  return patch;
}

/** Who wrote a field, from the object's `managedFields`. A list without keys is owned whole. */
export function managersOf(object: KubeObject, path: Path): { manager: string; applies: boolean }[] {
  const owns = (fields: unknown, depth: number): boolean => {
    const step = path[depth];
    if (!isRecord(fields)) return false;
    if (step === undefined || (depth > 0 && Object.keys(fields).length === 0)) return true;
    const name = valueAt(object, [...path.slice(0, depth + 1), 'name']);
    return owns(fields[typeof step === 'number' ? `k:${JSON.stringify({ name })}` : `f:${step}`], depth + 1);
  };
  return (object.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => owns(fieldsV1, 0))
    .map(({ manager = '', operation }) => ({ manager, applies: operation === 'Apply' }));
}
