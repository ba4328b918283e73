import { posix } from 'node:path';
import { groupBy, unique } from '../base/collections.ts';
import { isRecord, sameJson, valueAt } from '../base/json.ts';
import { orRefusal, type Problem, Refusal, refusedWith, tried } from '../base/problem.ts';
import { readYaml } from '../model/edit/document.ts';
import {
  entriesOf,
  entryFor,
  formatOverride,
  type ImageEntry,
  isEntryFor,
  kustomizationIn,
  kustomizationNames,
  mergeOverrides,
  setImageEntries,
  withOverrides,
} from '../model/edit/kustomization.ts';
import { isYamlName, setInManifests } from '../model/edit/manifests.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { FileEdit, ObjectName, WantedImage } from '../model/edit/wanted.ts';
import type { FilesPlan, FilesRequest, KustomizeOptions, RenderContext, Rendered, TreeFolder } from './contract.ts';
import { renderedFrom } from './images.ts';
import { buildKustomization } from './kustomize.ts';
import { aimedAt, conflict, isSettled, nameIn, notRendered, prove, renderedAfter, unproved } from './proof.ts';

const entriesIn = (tree: Tree, file: string | undefined): ImageEntry[] =>
  file ? entriesOf(valueAt(readYaml(tree, file)[0], ['images'])) : [];

/** Kustomize matches names as text, so an entry is named as the manifests spell the image before its own renames. */
function entriesFor(
  held: readonly ImageEntry[],
  seen: Rendered,
  images: readonly WantedImage[],
  target?: ObjectName,
): ImageEntry[] {
  const all = images.flatMap((wanted) => {
    const named = wanted.at?.kustomize?.name;
    const spellings = unique(aimedAt(seen, wanted, target).map(({ image }) => nameIn(image)));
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
): Promise<{ overrides: string[]; warnings: Problem[] }> {
  const before = await buildKustomization(tree, folder, options, context);
  const held = withOverrides(entriesIn(tree, kustomizationIn(tree, folder)), options.images ?? []);
  const open = images.filter((wanted) => !isSettled(before, wanted));
  const overrides = entriesFor(held, before, open).map(formatOverride);
  const written = { ...options, images: mergeOverrides(options.images ?? [], overrides) };
  const after = await renderedAfter(buildKustomization(tree, folder, written, context), images);
  return { overrides, warnings: prove(before, after, images) };
}

/** The images of a kustomization's local resources, as far as reading them tells. */
function statedImages(tree: Tree, folder: string, visited = new Set<string>()): Rendered['images'] {
  const file = kustomizationIn(tree, folder);
  if (!file || visited.has(file)) return [];
  visited.add(file);
  const [kustomization] = readYaml(tree, file);
  const names = ['resources', 'bases', 'components'].flatMap((key) => valueAt(kustomization, [key]) ?? []).map(String);
  return names
    .filter((name) => !/:|\.git\b/.test(name))
    .flatMap((name) => {
      const path = tree.resolve(`${folder}/${name}`);
      if (tree.kindOf(path) !== 'folder') return renderedFrom(readYaml(tree, path).filter(isRecord)).images;
      const renames = entriesIn(tree, kustomizationIn(tree, path));
      return statedImages(tree, path, visited).map((use) => ({
        ...use,
        image: renames.find((entry) => entry.name === nameIn(use.image))?.newName ?? use.image,
      }));
    });
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** The kustomization, and the files of its folder that it names. Bases and charts are shared, and stay as they are. */
function ownFiles(tree: Tree, folder: string): string[] {
  const file = kustomizationIn(tree, folder) ?? '';
  const named = textsIn(readYaml(tree, file)).filter(
    (text) => isYamlName(text) && !/^\/|\.\.|\.git\b|[\s:]/.test(text),
  );
  return [file, ...named.map((name) => posix.join(folder, name)).filter((path) => tree.kindOf(path) === 'file')];
}

type Edit = (fork: Tree) => FileEdit[];

/** A kustomization, and what is wanted of it. */
interface KustomizeRequest extends TreeFolder, Pick<FilesRequest, 'images' | 'target'> {
  /** From the tree's root. */
  file?: string;
}

/** The ways to write, the usual one first. */
function editsFor({ tree, folder, file, target }: KustomizeRequest, seen: Rendered, images: WantedImage[]): Edit[] {
  const inFiles: Edit = (fork) => setInManifests(fork, file ?? folder, images, target, ownFiles(tree, folder)).edits;
  const kustomization = file ?? kustomizationIn(tree, folder) ?? '';
  if (!kustomizationNames.includes(posix.basename(kustomization)) || images.some(({ value }) => value)) {
    return [(fork) => setInManifests(fork, kustomization, images, target).edits];
  }
  const inEntries: Edit = (fork) =>
    setImageEntries(fork, kustomization, entriesFor(entriesIn(fork, kustomization), seen, images, target));
  const inflates = valueAt(readYaml(tree, kustomization)[0], ['helmCharts']) !== undefined;
  // An entry moves every container of a repository, and would hide a chart's value for good.
  const isNarrow = inflates || images.some(({ at }) => at?.containers);
  const inBoth: Edit = (fork) => [...inEntries(fork), ...inFiles(fork)];
  return isNarrow && entriesIn(tree, kustomization).length === 0 ? [inFiles, inEntries] : [inEntries, inFiles, inBoth];
}

function unprovedPlan(request: KustomizeRequest, why: Refusal): FilesPlan {
  const { tree, folder, images, target } = request;
  const seen = { objects: [], images: statedImages(tree, folder) };
  const held = entriesIn(tree, kustomizationIn(tree, folder));
  const open = images.filter(
    (wanted) => !isSettled(seen, wanted, target) || held.some((entry) => isEntryFor(wanted, entry)),
  );
  let refusal: Refusal | undefined;
  for (const edit of editsFor(request, seen, open)) {
    const fork = tree.fork();
    const edits = tried(() => edit(fork));
    if (!(edits instanceof Refusal))
      return { files: fork.changes(), edits, warnings: edits.length > 0 ? [unproved(why.problem)] : [] };
    if (edits.problem.reason !== 'ImageNotInTarget') throw edits;
    refusal ??= edits;
  }
  const cause = `${refusal?.problem.cause.replace('Nothing that is rendered', 'No local resource')} The kustomization cannot be built to look further. ${why.problem.cause}`;
  const fix = `${why.problem.fix} Or add an images entry for it.`;
  const reason = why.retryAt === undefined ? 'ImageNotInTarget' : 'RenderUnavailable';
  throw new Refusal({ reason, cause, fix }, { retryAt: why.retryAt });
}

export async function planKustomization(request: KustomizeRequest, context: RenderContext): Promise<FilesPlan> {
  const { tree, folder, images, target } = request;
  const before = await orRefusal(buildKustomization(tree, folder, {}, context));
  if (refusedWith(before, 'RenderUnavailable')) return unprovedPlan(request, before);
  if (before instanceof Refusal) throw before;
  const open = images.filter((wanted) => !isSettled(before, wanted, target));
  if (open.length === 0) return { files: [], edits: [], warnings: [], provedBy: 'kustomize' };
  const attempt = async (edit: Edit): Promise<FilesPlan> => {
    const fork = tree.fork();
    const edits = edit(fork);
    const after = await renderedAfter(buildKustomization(fork, folder, {}, context), images);
    return { files: fork.changes(), edits, warnings: prove(before, after, images, target), provedBy: 'kustomize' };
  };
  const refusals: Refusal[] = [];
  for (const edit of editsFor(request, before, open)) {
    const plan = await orRefusal(attempt(edit));
    if (!(plan instanceof Refusal)) return plan;
    if (!refusedWith(plan, 'WriteHasNoEffect', 'ImageNotInTarget', 'RenderInvalid')) throw plan;
    refusals.push(plan);
  }
  throw refusals.find(({ problem }) => problem.reason !== 'ImageNotInTarget') ?? refusals[0];
}
