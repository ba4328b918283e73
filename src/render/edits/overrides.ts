import { stringify } from 'yaml';
import { groupBy, uniqueBy } from '../../base/collections.ts';
import { isRecord, jsonPointer, type Path, valueAt } from '../../base/json.ts';
import { YamlFile } from '../../model/edit/file.ts';
import {
  entriesOf,
  entryListChanges,
  formatOverride,
  type ImageEntry,
  mergeOverrides,
  withOverrides,
} from '../../model/edit/kustomization.ts';
import { isYamlName, textIn } from '../../model/edit/listing.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { type FileChange, type StatedMap, statedIn } from '../../model/edit/stated.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { guessSettings, imageKeysIn, referenceIn, settingsFor, textOf } from '../../model/edit/values.ts';
import { type ObjectName, respell, type Setting, type WantedImage } from '../../model/edit/wanted.ts';
import type { Release, Rendered, RenderedImage, Values } from '../contract.ts';
import { listAt, textAt } from '../environments/references.ts';
import { namedRecipe, planHelmValues } from '../helm-plan.ts';
import { entriesFor } from '../image-entries.ts';
import { idOf } from '../images.ts';
import { ValuesDraft } from '../values-draft.ts';

/** Settings that an environment lays over what it shares with others: an `images` entry, a patch, a release's values. */

/** A kustomization, or the spec of a Flux Kustomization. */
export type Overlay = StatedMap;

export function kustomizationOverlay(tree: Tree, file: string): Overlay {
  const { documents } = new YamlFile(tree, file);
  const document = Math.max(0, documents.findIndex(isRecord));
  return { file, document, path: [], value: documents.find(isRecord) ?? {} };
}

export const overlayEntries = ({ value }: Overlay): ReturnType<typeof entriesOf> => entriesOf(value.images);

export function entryOverride(
  overlay: Overlay,
  before: Rendered,
  wanted: WantedImage,
  target?: ObjectName,
): FileChange[] {
  const held = overlayEntries(overlay);
  const changes = entryListChanges([...overlay.path, 'images'], held, entriesFor(held, before, [wanted], target));
  return changes.map((change) => ({ ...overlay, ...change, document: overlay.document }));
}

/** An item of `kustomize.images`, in an Application with one source. `held` are the kustomization's own entries. */
export function applicationOverride(
  application: StatedMap,
  held: readonly ImageEntry[],
  before: Rendered,
  wanted: WantedImage,
  target?: ObjectName,
): FileChange[] {
  if (!valueAt(application.value, ['spec', 'source'])) return [];
  const path = ['spec', 'source', 'kustomize', 'images'];
  const items = listAt(application.value, ...path).map(textOf);
  const merged = mergeOverrides(
    items,
    entriesFor(withOverrides(held, items), before, [wanted], target).map(formatOverride),
  );
  return merged.flatMap((value, position) =>
    value === items[position] ? [] : { ...application, path: [...application.path, ...path, position], value },
  );
}

interface Patch {
  object: Values;
  /** A strategic merge patch, or the operations of a JSON patch. */
  body: Values | Values[];
}

function appendPatches(overlay: Overlay, patches: readonly Patch[]): FileChange[] {
  const [prefix, suffix] = [textAt(overlay.value, 'namePrefix'), textAt(overlay.value, 'nameSuffix')];
  return patches.map(({ object, body }, position) => {
    const { kind, name: rendered, namespace } = nameOf(object);
    // Patches come before the overlay's own prefix and suffix.
    const name = rendered.slice(prefix.length, rendered.length - suffix.length);
    const whole = Array.isArray(body) ? body : { apiVersion: object.apiVersion, kind, metadata: { name }, ...body };
    const patch = stringify(whole, { lineWidth: 0, version: '1.1' }).trimEnd();
    // Its own namespace also comes later, and then there is just the one.
    const isAsRendered = namespace !== undefined && !overlay.value.namespace && !overlay.value.targetNamespace;
    const target = { kind, name, ...(isAsRendered && { namespace }) };
    const path = [...overlay.path, 'patches', listAt(overlay.value, 'patches').length + position];
    return { ...overlay, path, value: { target, patch } };
  });
}

function withSettings(settings: readonly { path: Path; value: unknown }[]): Values {
  const draft = new ValuesDraft();
  for (const { path, value } of settings) draft.set(path, value, 'The list of values to set');
  return draft.values;
}

const isInList = ({ path }: { path: Path }): boolean => path.some((step) => typeof step === 'number');

/** Kustomize merges the containers of a built-in kind by name. A custom kind's lists it would replace whole. */
function patchFor(object: Values, uses: readonly RenderedImage[], wanted: WantedImage): Patch {
  const isBuiltIn = /^(v1|(apps|batch)\/.*)$/.test(String(object.apiVersion));
  if (isBuiltIn && uses.every(({ container, path }) => container && path.at(-1) === 'image')) {
    const lists = [...groupBy(uses, ({ path }) => jsonPointer(path.slice(0, -2))).values()].map((own) => ({
      path: own[0].path.slice(0, -2),
      value: own.map(({ container, image }) => ({ name: container, image: respell(wanted, image) })),
    }));
    return { object, body: withSettings(lists) };
  }
  const settings = imageKeysIn(object)
    .filter((keys) => uses.some(({ path }) => jsonPointer(path) === jsonPointer(keys.image ?? keys.repository ?? [])))
    .flatMap((keys) => settingsFor(keys, respell(wanted, referenceIn(object, keys)), object));
  if (!settings.some(isInList)) return { object, body: withSettings(settings) };
  const operations = settings.flatMap(({ path, value }) => {
    const namePath = [...path.slice(0, -1), 'name'];
    const name = valueAt(object, namePath);
    // Should the list be put in another order, the build fails, and no other item gets the image.
    const test = name === undefined ? [] : [{ op: 'test', path: jsonPointer(namePath), value: name }];
    return [...test, { op: 'add', path: jsonPointer(path), value }];
  });
  return { object, body: operations };
}

/** For what an `images` entry cannot reach, or would move along with others. */
export function patchOverride(
  overlay: Overlay,
  before: Rendered,
  targeted: readonly RenderedImage[],
  wanted: WantedImage,
): FileChange[] {
  const patches = before.objects.flatMap((object) => {
    const own = targeted.filter(
      ({ id, release, unproved }) => !release && !unproved && id.startsWith(`${idOf(object)} `),
    );
    return own.length > 0 ? patchFor(object, own, wanted) : [];
  });
  return appendPatches(overlay, patches);
}

export interface ReleaseSettings {
  release: Release;
  settings: Setting[];
}

/** The values that give a release the image. */
export async function valuesToSet(
  release: Release,
  wanted: WantedImage,
  target?: ObjectName,
): Promise<ReleaseSettings> {
  const { subject, values } = release;
  if (!subject) return { release, settings: namedRecipe(values, wanted) ?? guessSettings(values, wanted).flat() };
  // Where they are written decides whether a list is whole.
  const { settings } = await planHelmValues({ ...subject, renderWritten: subject.render }, [wanted], target);
  return { release, settings };
}

/** The places in the files where a release's values may be added to, the strongest first. */
export function placesForValues(
  tree: Tree,
  files: readonly string[],
  { object, inlinePath, valuesFiles }: Release,
): StatedMap[] {
  const { kind, name } = nameOf(object);
  const isIt = ({ value }: StatedMap): boolean => value.kind === kind && name.includes(nameOf(value).name);
  const documents = files
    .filter((file) => isYamlName(file) && textIn(tree, file).includes(kind))
    .flatMap((file) => statedIn(tree, file).documents)
    .filter(isIt)
    .reverse();
  // A patch is stronger than the object that it is for, which alone says how often it is applied or where it goes.
  const isPatch = ({ value }: StatedMap): boolean =>
    !valueAt(value, ['spec', 'interval']) && !valueAt(value, ['spec', 'destination']);
  const rank = (place: StatedMap): number => 2 * Number(nameOf(place.value).name === name) + Number(isPatch(place));
  const inline = documents
    .toSorted((a, b) => rank(b) - rank(a))
    .map((place) => ({ ...place, path: [...place.path, ...inlinePath] }));
  const inFiles = valuesFiles
    .filter((file) => files.includes(file))
    .slice(-1)
    .map((file) => ({ file, document: statedIn(tree, file).documents[0]?.document ?? 0, path: [], value: {} }));
  return uniqueBy([...inFiles, ...inline], (place) => JSON.stringify([place.file, place.document, place.path]));
}

export const valuesAt = (place: StatedMap, settings: readonly Setting[]): FileChange[] =>
  settings.map(({ path, value }) => ({ ...place, path: [...place.path, ...path], value }));

/** A patch replaces a list whole, and cannot reach into a block of text. */
export function valuesOverride(overlay: Overlay, all: readonly ReleaseSettings[]): FileChange[] {
  const patches = all.flatMap(({ release: { object, inlinePath }, settings }) => {
    const placed = settings.map(({ path, value }) => ({ path: [...inlinePath, ...path], value }));
    return placed.some(isInList) || placed.length === 0 ? [] : { object, body: withSettings(placed) };
  });
  return appendPatches(overlay, patches);
}
