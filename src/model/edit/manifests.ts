import { spend } from '../../base/budget.ts';
import { groupBy, unique } from '../../base/collections.ts';
import { valueAt } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import { Refusal, refusedWith } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { splitReference } from '../image/reference.ts';
import { YamlFile } from './file.ts';
import { mentionsAny, textIn } from './listing.ts';
import type { Tree } from './tree.ts';
import { type ImageUse, usesIn } from './uses.ts';
import { textOf } from './values.ts';
import { type FileEdit, hasVariable, keywordsOf, type ObjectName, type WantedImage } from './wanted.ts';

/** Finds and sets images by reading files, with no render. */

function namesAny(text: string, file: string, repositories: readonly string[]): boolean {
  for (const [word] of text.matchAll(/[\w./:@-]+/g)) {
    spend(40, file);
    if (repositories.includes(splitReference(word).name)) return true;
  }
  return false;
}

/** A broken file stops the edit only if it names the image, since it might then be the one that counts. */
function open(tree: Tree, file: string, { image, replaces }: WantedImage): YamlFile[] {
  try {
    return [new YamlFile(tree, file)];
  } catch (error) {
    if (!refusedWith(error, 'FileInvalid')) throw error;
    const text = textIn(tree, file);
    const names = [image, replaces ?? []].flat();
    const mentions = namesAny(
      text,
      file,
      names.map((name) => splitReference(name).name),
    );
    const isTemplate = text.includes('{{') && /(^|\/)templates\//.test(file);
    if (!mentions || isTemplate) return [];
    throw error;
  }
}

const statedImage = /\b(?:image|repository|newName)"?:[ \t]*["']?(\w[\w./:@-]*)/g;

function repositoriesIn(tree: Tree, files: readonly string[]): string[] {
  const names = new Set<string>();
  for (const file of files) {
    for (const [, text = ''] of textIn(tree, file).matchAll(statedImage)) {
      spend(400, file);
      names.add(splitReference(text).name);
    }
  }
  return [...names];
}

export function notStated(tree: Tree, files: readonly string[], wanted: WantedImage, where: string): Refusal {
  const { name } = splitReference(wanted.image);
  const containers = wanted.at?.containers;
  const path = wanted.value ? formatPath(wanted.value) : wanted.at?.path;
  const names = repositoriesIn(tree, files);
  const present = names.filter((other) => containers || other !== name);
  const lack = containers
    ? `has no container ${listed(containers)}`
    : names.includes(name)
      ? `names ${name}, but in nothing that is known to run it`
      : `does not use ${name}`;
  const others = present.length > 0 ? ` It has ${listed(present, 5)}.${didYouMean(name, present)}` : '';
  return new Refusal({
    reason: 'ImageNotInTarget',
    cause: path ? `${where} has ${wanted.value ? 'nothing' : 'no image'} at ${path}.` : `${where} ${lack}.${others}`,
    fix: path
      ? 'Correct the path.'
      : "Correct the image or the path. For a chart's values, name the chart (--chart, --git-chart, git.helm.chart) or the value (--path, at.helm).",
  });
}

export function isTarget({ kind, name, namespace }: ObjectName, target: ObjectName | undefined): boolean {
  if (kind.toLowerCase() !== target?.kind.toLowerCase() || name !== target.name) return false;
  return !namespace || !target.namespace || namespace === target.namespace;
}

export function nameOf(object: unknown): ObjectName {
  const text = (...path: string[]): string => textOf(valueAt(object, path));
  const name = text('metadata', 'name') || text('metadata', 'generateName');
  return { kind: text('kind'), name, namespace: text('metadata', 'namespace') || undefined };
}

export type FoundUse = ImageUse & { file: YamlFile; document: number };

/** A path or a container's name may be met in many objects, and most of them run something else. */
function certain(uses: FoundUse[], wanted: WantedImage): FoundUse[] {
  const known = uses.filter(({ blind }) => !blind);
  const places = unique((known.length > 0 ? known : uses).map(({ file, document }) => file.documents[document]));
  const isPlace = new Set(places);
  if (known.length > 0 || places.length === 1)
    return uses.filter(({ file, document }) => isPlace.has(file.documents[document]));
  const cause = `${places.length} documents, in ${listed(unique(uses.map(({ file }) => file.name)))}, have such a place, and nothing says which is meant for ${wanted.image}.`;
  const fix = 'Name one file, or the repository that is replaced: --replaces, or replaces.';
  throw new Refusal({ reason: 'TargetConflict', cause, fix });
}

/** A deployer fills a variable in, and text in its place would cut the image off from it. */
export function replacesVariable({ file, document, changes }: FoundUse): boolean {
  return changes.some(({ path }) => hasVariable(textOf(valueAt(file.documents[document], path))));
}

/** Some files, of which only those that may state an image are parsed. */
export class Manifests {
  /** With `isNamed`, the user named the one file, so it must be sound whatever it holds. */
  constructor(
    private readonly tree: Tree,
    private readonly files: readonly string[],
    private readonly isNamed = false,
  ) {}

  /** Where the files hold the target, its own places; else all. */
  usesOf(wanted: WantedImage, target?: ObjectName): FoundUse[] {
    // Many rollouts may share one large folder, and each need only read the files that name its target.
    const naming = target ? this.files.filter((name) => textIn(this.tree, name).includes(target.name)) : [];
    const own = this.#usesIn(naming, wanted).filter(({ file, document }) =>
      isTarget(nameOf(file.documents[document]), target),
    );
    const uses = own.length > 0 ? own : this.#usesIn(this.files, wanted);
    const running = uses.filter(({ isDescription }) => !isDescription);
    // Whoever names a file that only describes the image means that, unless it has no version to change.
    const described = uses.filter(({ current = '' }) => this.isNamed && current !== splitReference(current).name);
    const found = running.length > 0 ? running : described;
    return found.length > 0 ? certain(found, wanted) : [];
  }

  #usesIn(names: readonly string[], wanted: WantedImage): FoundUse[] {
    const { tree, isNamed } = this;
    const words = wanted.value || wanted.at?.path || wanted.at?.helm ? [''] : keywordsOf(wanted);
    return names
      .filter((name) => isNamed || mentionsAny(textIn(tree, name), words))
      .flatMap((name) => (isNamed ? [new YamlFile(tree, name)] : open(tree, name, wanted)))
      .flatMap((file) =>
        file
          .mentioning(words)
          .flatMap((document) => usesIn(file.documents[document], wanted).map((use) => ({ ...use, file, document }))),
      );
  }
}

/** Makes the changes of the uses in the tree. */
export function applyUses(tree: Tree, uses: readonly FoundUse[]): FileEdit[] {
  return [...groupBy(uses, ({ file }) => file.name)].flatMap(([name, own]) =>
    new YamlFile(tree, name).apply(
      own.flatMap(({ changes, document }) => changes.map((change) => ({ ...change, document }))),
    ),
  );
}
