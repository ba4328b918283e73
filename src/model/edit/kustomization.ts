import { posix } from 'node:path';
import { isRecord, type Path } from '../../base/json.ts';
import { joinReference, splitReference } from '../image/reference.ts';
import type { ValueChange } from './file.ts';
import type { Tree } from './tree.ts';
import { textOf } from './values.ts';
import { isUseOf, respell, type WantedImage } from './wanted.ts';

/** An item of a kustomization's `images`. */
export type ImageEntry = { name: string; newName?: string; newTag?: string; digest?: string };

const fields = ['newName', 'newTag', 'digest'] as const;
export const kustomizationNames = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export function kustomizationIn(tree: Tree, folder: string): string | undefined {
  return kustomizationNames.map((name) => posix.join(folder, name)).find((file) => tree.kindOf(file) === 'file');
}

/** An item that is not an entry stays in the list with no name, so that positions hold. */
export function entriesOf(list: unknown): ImageEntry[] {
  return (Array.isArray(list) ? list : []).map((item: unknown) => {
    const [name = '', newName, newTag, digest] = ['name', ...fields].map(
      (key) => (isRecord(item) && textOf(item[key])) || undefined,
    );
    return { name, newName, newTag, digest };
  });
}

/** Reads `[old=]name[:tag][@digest]`. */
export function parseOverride(text: string): ImageEntry {
  const equals = text.indexOf('=');
  const { name, tag: newTag, digest } = splitReference(text.slice(equals + 1));
  return equals < 0 ? { name, newTag, digest } : { name: text.slice(0, equals), newName: name, newTag, digest };
}

export function formatOverride({ name, newName, newTag, digest }: ImageEntry): string {
  return joinReference({ name: newName ? `${name}=${newName}` : name, tag: newTag, digest });
}

/** Replaces the overrides of the same name in place, and adds the others. */
export function mergeOverrides(list: readonly string[], changed: readonly string[]): string[] {
  return [...new Map([...list, ...changed].map((text) => [parseOverride(text).name, text])).values()];
}

/** What `kustomize edit set image` leaves: an override replaces its entry whole, and `*` keeps a part. */
export function withOverrides(entries: readonly ImageEntry[], overrides: readonly string[]): ImageEntry[] {
  const merged = new Map(entries.map((entry) => [entry.name, entry]));
  for (const entry of overrides.map(parseOverride)) {
    for (const field of fields) if (entry[field] === '*') entry[field] = merged.get(entry.name)?.[field];
    merged.set(entry.name, entry);
  }
  return [...merged.values()];
}

/** What an entry gives the images that it matches. */
export const imageOf = ({ name, newName, newTag, digest }: ImageEntry): string =>
  joinReference({ name: newName ?? name, tag: newTag, digest });

export function isEntryFor(wanted: WantedImage, entry: ImageEntry): boolean {
  const named = wanted.at?.kustomize?.name;
  return entry.name !== '' && (named ? named === entry.name : isUseOf(wanted, imageOf(entry)));
}

/** The entry that turns the manifests' `name` into the wanted image. */
export function entryFor(wanted: WantedImage, { name, newName, newTag }: ImageEntry): ImageEntry {
  const parts = splitReference(respell(wanted, newName ?? name));
  const renamed = newName !== undefined || parts.name !== name ? parts.name : undefined;
  // Some keep the digest in the tag, since old releases of kustomize dropped a tag that had a digest beside it.
  if (newTag?.includes('@') && parts.tag) {
    return { name, newName: renamed, newTag: joinReference({ name: parts.tag, digest: parts.digest }) };
  }
  return { name, newName: renamed, newTag: parts.tag, digest: parts.digest };
}

/** Changes the fields of an entry that is there, one by one. */
export function entryChanges(path: Path, held: ImageEntry, entry: ImageEntry): ValueChange[] {
  const differing = fields.filter((field) => held[field] !== entry[field]);
  // Removals come last, so that the map is never left with its name alone in between.
  differing.sort((a, b) => Number(entry[a] === undefined) - Number(entry[b] === undefined));
  return differing.map((field) => ({ path: [...path, field], value: entry[field] }));
}

/** The changes that put the entries into the list at `path`, which holds `held`. */
export function entryListChanges(
  path: Path,
  held: readonly ImageEntry[],
  entries: readonly ImageEntry[],
): ValueChange[] {
  let end = held.length;
  const positions = new Map(held.map(({ name }, position) => [name, position]));
  return entries.flatMap((entry): ValueChange[] => {
    const position = positions.get(entry.name) ?? -1;
    const known = held[position];
    if (known) return entryChanges([...path, position], known, entry);
    const value = Object.fromEntries(Object.entries(entry).filter(([, text]) => text !== undefined));
    return [{ path: [...path, end++], value }];
  });
}
