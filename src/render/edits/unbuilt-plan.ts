import { posix } from 'node:path';
import { isRecord, valueAt } from '../../base/json.ts';
import { Refusal, refusedWith, tried } from '../../base/problem.ts';
import { readYaml } from '../../model/edit/document.ts';
import { YamlFile } from '../../model/edit/file.ts';
import { entryListChanges, isEntryFor, kustomizationIn } from '../../model/edit/kustomization.ts';
import { isYamlName } from '../../model/edit/listing.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { type FileEdit, hasVariable, namesRepository, type WantedImage } from '../../model/edit/wanted.ts';
import type { FilesPlan, FilesRequest, Rendered, TreeFolder } from '../contract.ts';
import { isKustomizationFile } from '../environments/repository-index.ts';
import { entriesFor, entriesIn } from '../image-entries.ts';
import { renderedFrom } from '../images.ts';
import { excludingOtherTagsIn, isSettled, nameIn, unproved } from '../proof.ts';
import { setInFiles } from './text-plan.ts';

/** The edit of a kustomization that cannot be built, as far as reading its files tells. */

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

interface UnbuiltRequest extends TreeFolder, Pick<FilesRequest, 'images' | 'target'> {
  /** From the tree's root. */
  file?: string;
}

type Edit = (fork: Tree) => FileEdit[];

/** The ways to write, the usual one first. */
function editsFor({ tree, folder, file, target }: UnbuiltRequest, seen: Rendered, images: WantedImage[]): Edit[] {
  const edited = file ?? kustomizationIn(tree, folder) ?? '';
  const files = file || images.some(({ value }) => value) ? [edited] : ownFiles(tree, folder);
  const inFiles: Edit = (fork) => setInFiles(fork, { path: file ?? folder, files, images, target }).edits;
  const held = entriesIn(tree, edited);
  const inEntries: Edit = (fork) =>
    new YamlFile(fork, edited).apply(entryListChanges(['images'], held, entriesFor(held, seen, images, target)));
  // An entry moves every container of a repository, whatever its flavour or its variables.
  const wouldHarm = (wanted: WantedImage): boolean =>
    wanted.otherTags !== undefined ||
    seen.images.some(({ image }) => namesRepository(wanted, image) && hasVariable(image));
  if (!isKustomizationFile(edited) || images.some((wanted) => wanted.value || wouldHarm(wanted))) return [inFiles];
  // It would also hide a chart's value for good.
  const inflates = valueAt(readYaml(tree, edited)[0], ['helmCharts']) !== undefined;
  const isNarrow = inflates || images.some(({ at }) => at?.containers);
  const seenInReleases = seen.images.some(
    (use) => use.unproved && images.some((wanted) => namesRepository(wanted, use.image)),
  );
  if (seenInReleases) return [inFiles];
  return isNarrow && held.length === 0 ? [inFiles, inEntries] : [inEntries, inFiles];
}

export function planUnbuilt(request: UnbuiltRequest, why: Refusal): FilesPlan {
  const { tree, folder, images, target } = request;
  const seen = { objects: [], images: statedImages(tree, folder) };
  const held = entriesIn(tree, kustomizationIn(tree, folder));
  const open = excludingOtherTagsIn(seen, images, target).filter(
    (wanted) => !isSettled(seen, wanted, target) || held.some((entry) => isEntryFor(wanted, entry)),
  );
  let refusal: Refusal | undefined;
  for (const edit of editsFor(request, seen, open)) {
    const fork = tree.fork();
    const edits = tried(() => edit(fork));
    if (!(edits instanceof Refusal))
      return { files: fork.changes(), edits, moves: [], warnings: [unproved(why.problem)] };
    if (!refusedWith(edits, 'ImageNotInTarget')) throw edits;
    refusal ??= edits;
  }
  const cause = `${refusal?.problem.cause.replace('Nothing that is rendered', 'No local resource')} The kustomization cannot be built to look further. ${why.problem.cause}`;
  const fix = `${why.problem.fix} Or add an images entry for it.`;
  const reason = why.retryAt === undefined ? 'ImageNotInTarget' : 'RenderUnavailable';
  throw new Refusal({ reason, cause, fix }, { retryAt: why.retryAt });
}
