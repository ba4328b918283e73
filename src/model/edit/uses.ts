import { spend } from '../../base/budget.ts';
import { type Path, valueAt } from '../../base/json.ts';
import { formatPath, parsePath } from '../../base/path.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { isDigest, joinReference, splitReference } from '../image/reference.ts';
import type { ValueChange } from './file.ts';
import { fluxValues, isDeployer, isFluxRelease, isObject, onlyDescribesImages } from './kinds.ts';
import {
  entriesOf,
  entryChanges,
  entryFor,
  formatOverride,
  imageOf,
  isEntryFor,
  parseOverride,
} from './kustomization.ts';
import { keysOf } from './map-keys.ts';
import { type ImageKeys, imageKeysIn, referenceIn, roles, settingsFor, textOf } from './values.ts';
import { isUseOf, respell, type Setting, type WantedImage } from './wanted.ts';

/** A place in a document that states an image, and the changes that move it. */
export interface ImageUse {
  changes: ValueChange[];
  /** What it states now, where that is a reference. */
  current?: string;
  /** Nothing runs the image because of it. */
  isDescription?: boolean;
  /** The place is a chart's value, so only a render could show that it counts. */
  guessed: boolean;
  /** Only its path says that this is the place, so it counts only where no other could be meant. */
  blind?: boolean;
}

const containerLists = ['containers', 'initContainers', 'ephemeralContainers'];

/** The name of the container or image volume whose image lies at a path. */
export function containerAt(document: unknown, path: Path): string | undefined {
  const isVolume = path.at(-1) === 'reference' && path.at(-4) === 'volumes';
  if (!isVolume && !(path.at(-1) === 'image' && containerLists.includes(String(path.at(-3))))) return undefined;
  return textOf(valueAt(document, [...path.slice(0, isVolume ? -2 : -1), 'name']));
}

/** Whether a field says something about an image, and makes nothing run it. */
export function describes(document: unknown, path: Path): boolean {
  const [first, position, ...rest] = path;
  if (first === 'items' && typeof position === 'number') return describes(valueAt(document, [first, position]), rest);
  return onlyDescribesImages(document) || (isObject(document) && (first === 'status' || path.includes('metadata')));
}

function keyUses(document: unknown, wanted: WantedImage): ImageUse[] {
  const containers = wanted.at?.containers;
  return imageKeysIn(document).flatMap((keys) => {
    const current = referenceIn(document, keys);
    const container = keys.image && containerAt(document, keys.image);
    const aimed = containers && container !== undefined ? containers.includes(container) : isUseOf(wanted, current);
    if (!aimed) return [];
    const path = keys.image ?? keys.repository ?? [];
    const guessed = !isObject(document) || isDeployer(document) || path.includes('values');
    // What a variable is joined with, only the manifests that use it can tell.
    if (path.includes('postBuild') && current === splitReference(current).name) return [];
    const changes = settingsFor(keys, respell(wanted, current), document);
    return [{ changes, current, guessed, isDescription: describes(document, path), blind: !isUseOf(wanted, current) }];
  });
}

interface NamedList {
  path: Path;
  items: unknown[];
}

function listsNamed(name: string, root: unknown): NamedList[] {
  const found: NamedList[] = [];
  const path: (string | number)[] = [];
  const walk = (value: unknown): void => {
    if (typeof value !== 'object' || value === null) return;
    if (Array.isArray(value) && path.at(-1) === name) {
      found.push({ path: [...path], items: value });
      return;
    }
    for (const step of Array.isArray(value) ? value.keys() : keysOf(value)) {
      path.push(step);
      walk((value as Record<string | number, unknown>)[step]);
      path.pop();
    }
  };
  walk(root);
  return found;
}

/** Entries of a kustomization or of Flux's Kustomization, and Argo CD's overrides. */
function kustomizeUses(document: unknown, wanted: WantedImage): ImageUse[] {
  const kind = valueAt(document, ['kind']) ?? 'Kustomization';
  return listsNamed('images', document).flatMap(({ path, items }) =>
    entriesOf(items).flatMap((held, position): ImageUse[] => {
      const [item, at] = [items[position], [...path, position]];
      if (typeof item === 'string') {
        const override = parseOverride(item);
        if (path.at(-2) !== 'kustomize' || !isEntryFor(wanted, override)) return [];
        return [
          {
            changes: [{ path: at, value: formatOverride(entryFor(wanted, override)) }],
            current: imageOf(override),
            guessed: false,
          },
        ];
      }
      const isEntry = held.newName ?? held.newTag ?? (kind === 'Kustomization' && !valueAt(item, ['tag']));
      if (!isEntry || !isEntryFor(wanted, held)) return [];
      return [{ changes: entryChanges(at, held, entryFor(wanted, held)), current: imageOf(held), guessed: false }];
    }),
  );
}

/** Argo CD's Helm parameters, read as the values that they stand for. */
function parameterUses(document: unknown, wanted: WantedImage): ImageUse[] {
  return listsNamed('parameters', document).flatMap(({ path, items }) => {
    if (path.at(-2) !== 'helm') return [];
    const names = items.map((item) => textOf(valueAt(item, ['name'])));
    const values: Record<string, Record<string, unknown>> = Object.create(null);
    for (const [position, name] of names.entries()) {
      const dot = name.lastIndexOf('.');
      const group = name.slice(0, Math.max(dot, 0));
      const own = values[group] ?? Object.create(null);
      own[name.slice(dot + 1)] = valueAt(items[position], ['value']);
      values[group] = own;
    }
    return keyUses(values, { ...wanted, at: undefined }).map(({ changes, current }) => ({
      current,
      guessed: true,
      changes: changes.map(({ path: steps, value = '' }) => {
        spend(10 * names.length, 'The list of Helm parameters');
        const name = steps.filter(Boolean).join('.');
        if (names.includes(name)) return { path: [...path, names.lastIndexOf(name), 'value'], value };
        return { path: [...path, names.push(name) - 1], value: { name, value, forceString: true } };
      }),
    }));
  });
}

/** What a value takes of a reference, judged by its key and by what it holds. */
function partFor(key: string, held: string, wanted: WantedImage): string {
  const { name, tag, digest } = splitReference(wanted.image);
  // A bare word, such as 1.10, is the value itself.
  if ((!tag && !digest) || isDigest(wanted.image)) return wanted.image;
  if (/(digest|sha|sha256)$/i.test(key) || isDigest(held)) {
    if (digest) return digest;
    throw invalidArgument(`${key} takes a digest, and ${wanted.image} has none.`, 'Give the image with its digest.');
  }
  const looksWhole = /image(name|ref)?$|^reference$/i.test(key) || /[/:]/.test(held.split('@')[0] ?? '');
  if (looksWhole && !/tag$/i.test(key)) return respell(wanted, held);
  if (held === '' ? !/(tag|version)$/i.test(key) : isUseOf(wanted, held)) return respell(wanted, held || name);
  return joinReference({ name: tag ?? (held.split('@')[0] || 'latest'), digest });
}

/** What a path that the user named should hold. The map of an image, or its repository, stands for all of its keys. */
export function pathSettings(document: unknown, wanted: WantedImage, path: Path): Setting[] {
  const at = formatPath(path);
  const block = imageKeysIn(document).find(
    ({ repository }) => repository && [repository, repository.slice(0, -1)].some((own) => formatPath(own) === at),
  );
  const { tag, digest } = splitReference(wanted.image);
  if (block && (tag || digest)) return settingsFor(block, respell(wanted, referenceIn(document, block)), document);
  return [{ path, value: partFor(String(path.at(-1)), textOf(valueAt(document, path)), wanted) }];
}

function valueUses(document: unknown, wanted: WantedImage, path: Path): ImageUse[] {
  const held = valueAt(document, path);
  if (held === undefined) return [];
  return [{ changes: pathSettings(document, wanted, path), guessed: false, blind: !isUseOf(wanted, textOf(held)) }];
}

/** `at.path` comes from a tenant, and can replace nothing but an image. */
function fieldUses(document: unknown, wanted: WantedImage, field: string): ImageUse[] {
  const [path, tagPath] = [parsePath(field), wanted.at?.tagPath];
  const held = textOf(valueAt(document, path));
  const isImage = isUseOf(wanted, held) || (held !== '' && /image(name|ref)?$/i.test(String(path.at(-1))));
  const keys = tagPath ? { repository: path, tag: parsePath(tagPath) } : { image: path };
  if (!isImage || !isObject(document) || (keys.tag && !/(tag|version)$/i.test(String(keys.tag.at(-1))))) return [];
  const changes = settingsFor(keys, respell(wanted, held), document);
  return [{ changes, guessed: false, blind: !isUseOf(wanted, held) }];
}

/** The keys that `at.helm` names, if it names any. */
export function namedKeys({ at }: WantedImage): ImageKeys | undefined {
  const named = roles.flatMap((role) => {
    const text = at?.helm?.[role];
    if (!text) return [];
    // A value typed where its name belongs would make a junk key, and change nothing.
    if (/^v?[0-9]|^[^"'[\\]*[/:@]/.test(text)) {
      const cause = `at.helm.${role} is "${text}", which looks like a ${role} and not like the name of a chart's value.`;
      const fix = `Give the value's name, such as image.${role === 'image' ? 'ref' : role}, or leave at.helm out to have it found.`;
      throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
    }
    return [[role, parsePath(text)]];
  });
  return named.length > 0 ? Object.fromEntries(named) : undefined;
}

/** The values that `at.helm` names: in a file of values, or in Flux's HelmRelease. */
function namedUses(document: unknown, wanted: WantedImage, keys: ImageKeys): ImageUse[] {
  const isRelease = isFluxRelease(document);
  if (!isRelease && (isObject(document) || valueAt(document, ['helm', 'parameters']))) return [];
  const prefix = isRelease ? fluxValues : [];
  const values = valueAt(document, prefix);
  const current = referenceIn(values, keys);
  const settings = settingsFor(keys, respell(wanted, current), values);
  const changes = settings.map(({ path, value }) => ({ path: [...prefix, ...path], value }));
  const blind =
    !imageKeysIn(values).some((own) => isUseOf(wanted, referenceIn(values, own))) && !isUseOf(wanted, current);
  return [{ changes, guessed: true, blind }];
}

/** Every place in one document that states the image. */
export function usesIn(document: unknown, wanted: WantedImage): ImageUse[] {
  if (wanted.value) return valueUses(document, wanted, wanted.value);
  const keys = namedKeys(wanted);
  const named = keys ? namedUses(document, wanted, keys) : [];
  const fields = wanted.at?.path ? fieldUses(document, wanted, wanted.at.path) : [];
  if (named.length + fields.length > 0) return [...named, ...fields];
  const finders = wanted.at?.path && isObject(document) ? [kustomizeUses] : [keyUses, kustomizeUses, parameterUses];
  return finders.flatMap((find) => find(document, wanted));
}
