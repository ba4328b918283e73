import { posix } from 'node:path';
import { getOrCreate, groupBy, unique } from '../../base/collections.ts';
import { valueAt } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import { Refusal, refusedWith } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { splitReference } from '../image/reference.ts';
import { isOverrideFile } from './argocd-source.ts';
import { decode } from './encoding.ts';
import { YamlFile } from './file.ts';
import type { Tree } from './tree.ts';
import { type ImageUse, usesIn } from './uses.ts';
import { type FileEdit, keywordsOf, type ObjectName, type WantedImage } from './wanted.ts';

export const isYamlName = (file: string): boolean => /\.(ya?ml|json)$|(^|\/)Kustomization$/i.test(file);

/** The YAML and JSON files under a folder, but for hidden ones, chart templates and links. */
export function manifestsUnder(tree: Tree, folder: string): string[] {
  const paths = tree.list(folder);
  const isChart = paths.includes(posix.join(folder, 'Chart.yaml'));
  return paths.flatMap((path) => {
    const name = posix.basename(path);
    if (name === 'node_modules' || (name.startsWith('.') && !isOverrideFile(name))) return [];
    if (isChart && ['templates', 'Chart.yaml', 'values.schema.json'].includes(name)) return [];
    try {
      const kind = tree.kindOf(path);
      if (kind === 'folder') return tree.resolve(path) === path ? manifestsUnder(tree, path) : [];
      return isYamlName(name) && kind === 'file' ? [tree.resolve(path)] : [];
    } catch (error) {
      // A link out of the tree is not one of its files.
      if (refusedWith(error, 'SourceRefused')) return [];
      throw error;
    }
  });
}

const texts = new WeakMap<Buffer, string>();

function textIn(tree: Tree, file: string): string {
  const content = tree.read(file) ?? Buffer.alloc(0);
  return getOrCreate(texts, content, () => decode(content).text);
}

/** A broken file stops the edit only if it names the image, since it might then be the one that counts. */
function open(tree: Tree, file: string, images: readonly WantedImage[]): YamlFile[] {
  try {
    return [new YamlFile(tree, file)];
  } catch (error) {
    const text = textIn(tree, file);
    const names = images.flatMap(({ image, replaces }) => [image, replaces ?? []].flat());
    const words = text.split(/[^\w./:@-]+/).map((word) => splitReference(word).name);
    const mentions = names.some((name) => words.includes(splitReference(name).name));
    const isTemplate = text.includes('{{') && /(^|\/)templates\//.test(file);
    if (refusedWith(error, 'FileInvalid') && (!mentions || isTemplate)) return [];
    throw error;
  }
}

const statedImage = /\b(?:image|repository|newName)"?:[ \t]*["']?(\w[\w./:@-]*)/g;

function notFound(tree: Tree, files: readonly string[], wanted: WantedImage, where: string): Refusal {
  const { name } = splitReference(wanted.image);
  const containers = wanted.at?.containers;
  const path = wanted.value ? formatPath(wanted.value) : wanted.at?.path;
  const stated = files.flatMap((file) => [...textIn(tree, file).matchAll(statedImage)]);
  const present = unique(stated.map(([, text = '']) => splitReference(text).name));
  const lack = containers ? `has no container ${listed(containers)}` : `does not use ${name}`;
  const others = present.length > 0 ? ` It has ${listed(present, 5)}.${didYouMean(name, present)}` : '';
  return new Refusal({
    reason: 'ImageNotInTarget',
    cause: path ? `${where} has ${wanted.value ? 'nothing' : 'no image'} at ${path}.` : `${where} ${lack}.${others}`,
    fix: path
      ? 'Correct the path.'
      : "Correct the image or the path. For a chart's values, name the chart (--chart, --git-chart, git.helm.chart) or the value (--path, at.helm).",
  });
}

function isTarget(document: unknown, target: ObjectName | undefined): boolean {
  const kind = String(valueAt(document, ['kind'])).toLowerCase();
  return kind === target?.kind.toLowerCase() && valueAt(document, ['metadata', 'name']) === target.name;
}

type FoundUse = ImageUse & { file: YamlFile; document: number };

/** A path or a container's name may be met in many objects, and most of them run something else. */
function certain(uses: FoundUse[], wanted: WantedImage): FoundUse[] {
  const known = uses.filter(({ blind }) => !blind);
  const places = unique((known.length > 0 ? known : uses).map(({ file, document }) => file.documents[document]));
  if (known.length > 0 || places.length === 1)
    return uses.filter(({ file, document }) => places.includes(file.documents[document]));
  const cause = `${places.length} documents, in ${listed(unique(uses.map(({ file }) => file.name)))}, have such a place, and nothing says which is meant for ${wanted.image}.`;
  const fix = 'Name one file, or the repository that is replaced: --replaces, or replaces.';
  throw new Refusal({ reason: 'TargetConflict', cause, fix });
}

export interface ManifestEdits {
  edits: FileEdit[];
  /** Files in which a chart's values were taken at their word. */
  guessed: string[];
}

/** Sets images wherever a file, or the files under a folder, state them. `only` narrows a folder. */
export function setInManifests(
  tree: Tree,
  path: string,
  images: readonly WantedImage[],
  target?: ObjectName,
  only?: readonly string[],
): ManifestEdits {
  const isFolder = tree.kindOf(path) === 'folder';
  const files = isFolder ? unique(only ?? manifestsUnder(tree, path)) : [path];
  const opened = new Map<string, YamlFile[]>();
  const usesAmong = (names: readonly string[], wanted: WantedImage): FoundUse[] => {
    const words = wanted.value || wanted.at?.path || wanted.at?.helm ? [''] : keywordsOf(wanted);
    return names
      .filter((name) => !isFolder || words.some((word) => textIn(tree, name).includes(word)))
      .flatMap((name) =>
        getOrCreate(opened, name, () => (isFolder ? open(tree, name, images) : [new YamlFile(tree, name)])),
      )
      .flatMap((file) =>
        file
          .mentioning(words)
          .flatMap((document) => usesIn(file.documents[document], wanted).map((use) => ({ ...use, file, document }))),
      );
  };
  // Many rollouts may share one large folder, and each need only read the files that name its target.
  const naming = target ? files.filter((name) => textIn(tree, name).includes(target.name)) : [];
  const found = images.flatMap((wanted) => {
    const own = usesAmong(naming, wanted).filter(({ file, document }) => isTarget(file.documents[document], target));
    const uses = own.length > 0 ? own : usesAmong(files, wanted);
    if (uses.length === 0) throw notFound(tree, files, wanted, path === '.' ? 'The folder' : path);
    return certain(uses, wanted);
  });
  const guessed: string[] = [];
  const edits = [...groupBy(found, ({ file }) => file)].flatMap(([file, uses]) => {
    const made = file.apply(
      uses.flatMap(({ changes, document }) => changes.map((change) => ({ ...change, document }))),
    );
    if (made.length > 0 && uses.some((use) => use.guessed)) guessed.push(file.name);
    return made;
  });
  return { edits, guessed };
}
