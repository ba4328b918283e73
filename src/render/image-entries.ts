import { spendOnPairs } from '../base/budget.ts';
import { groupBy, unique } from '../base/collections.ts';
import { sameJson, valueAt } from '../base/json.ts';
import { readYaml } from '../model/edit/document.ts';
import {
  entriesOf,
  entryFor,
  formatOverride,
  type ImageEntry,
  isEntryFor,
  kustomizationIn,
  mergeOverrides,
  withOverrides,
} from '../model/edit/kustomization.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { ObjectName, WantedImage } from '../model/edit/wanted.ts';
import type { KustomizeOptions, Proof, RenderContext, Rendered } from './contract.ts';
import { buildKustomization } from './kustomize.ts';
import {
  aimedAt,
  conflict,
  excludingOtherTagsIn,
  isSettled,
  nameIn,
  notRendered,
  prove,
  renderedAfter,
} from './proof.ts';

/** The `images` entries that make a kustomization yield the wanted images. */

export const entriesIn = (tree: Tree, file: string | undefined): ImageEntry[] =>
  file ? entriesOf(valueAt(readYaml(tree, file)[0], ['images'])) : [];

/** Kustomize matches names as text, so an entry is named as the manifests spell the image before its own renames. */
export function entriesFor(
  held: readonly ImageEntry[],
  seen: Rendered,
  images: readonly WantedImage[],
  target?: ObjectName,
): ImageEntry[] {
  const all = images.flatMap((wanted) => {
    const named = wanted.at?.kustomize?.name;
    const spellings = unique(aimedAt(seen, wanted, target).map(({ image }) => nameIn(image)));
    spendOnPairs(held, spellings, 'The list of images entries');
    const own = held.filter(
      (entry) => isEntryFor(wanted, entry) || (!named && spellings.includes(entry.newName ?? entry.name)),
    );
    const fresh = (named ? [named] : spellings).filter(
      (name) => !own.some((entry) => [entry.name, entry.newName].includes(name)),
    );
    if (own.length + fresh.length === 0) throw notRendered(seen, wanted);
    return [...own, ...fresh.map((name) => ({ name }))].map((entry) => ({ ...wanted, entry: entryFor(wanted, entry) }));
  });
  return [...groupBy(all, ({ entry }) => entry.name)].map(([name, rivals]) => {
    if (rivals.every(({ entry }) => sameJson(entry, rivals[0].entry))) return rivals[0].entry;
    throw conflict(rivals, `the images entry ${name}`);
  });
}

/** Argo CD's `kustomize.images` for the wanted images: only those that change. */
export async function planImageOverrides(
  tree: Tree,
  folder: string,
  options: KustomizeOptions,
  images: readonly WantedImage[],
  context: RenderContext = {},
): Promise<Proof & { overrides: string[] }> {
  const before = await buildKustomization(tree, folder, options, context);
  const held = withOverrides(entriesIn(tree, kustomizationIn(tree, folder)), options.images ?? []);
  const open = excludingOtherTagsIn(before, images).filter((wanted) => !isSettled(before, wanted));
  const overrides = entriesFor(held, before, open).map(formatOverride);
  const written = { ...options, images: mergeOverrides(options.images ?? [], overrides) };
  const after = await renderedAfter(buildKustomization(tree, folder, written, context), images);
  return { overrides, ...prove(before, after, images) };
}
