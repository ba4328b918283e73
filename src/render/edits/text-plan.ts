import { posix } from 'node:path';
import { unique } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { applyUses, type FoundUse, Manifests, notStated, replacesVariable } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import {
  eachExcludingOtherTags,
  type FileEdit,
  isUseOf,
  noFlavourFits,
  type ObjectName,
  otherLinesLeft,
  type WantedImage,
} from '../../model/edit/wanted.ts';
import type { FilesPlan, ImageMove, Rendered } from '../contract.ts';
import { documentsIn } from '../environments/repository-index.ts';
import { renderedFrom } from '../images.ts';
import { movesBetween, unproved } from '../proof.ts';

/** Edits that go by what the files say, with nothing rendered. */

export interface TextRequest {
  /** The file or folder that was named. */
  path: string;
  files: readonly string[];
  images: readonly WantedImage[];
  target?: ObjectName;
}

export function heldByVariable(wanted: WantedImage, [use]: readonly FoundUse[]): Refusal {
  const cause = `${use?.file.name} has ${use?.current ?? wanted.image}, and nothing here shows where that variable is set.`;
  const fix =
    'Name the file or folder that sets the variable too. To replace it with text, name the field with --path.';
  return new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
}

export const mayBeWritten = (wanted: WantedImage, use: FoundUse): boolean =>
  wanted.value !== undefined || !replacesVariable(use);

/** The same before and after it is told apart from other tags. */
export const requestKey = ({ image, replaces, at, value }: WantedImage): string =>
  JSON.stringify([image, replaces, at, value]);

export const currentOf = (uses: readonly FoundUse[]): string[] => uses.flatMap(({ current }) => current ?? []);

export const isMeant = (wanted: WantedImage, { current }: FoundUse): boolean =>
  !wanted.otherTags || !current || isUseOf(wanted, current);

export function guessedWarnings(uses: readonly FoundUse[]): FilesPlan['warnings'] {
  const files = unique(uses.filter(({ guessed }) => guessed).map(({ file }) => file.name));
  const cause = `The values in ${listed(files)} were chosen by their names alone.`;
  const fix = 'Name the chart, with --chart, or for a rollout --git-chart or git.helm.chart.';
  return files.length > 0 ? [unproved({ cause, fix })] : [];
}

/** Sets images wherever the files state them. */
export function setInFiles(
  tree: Tree,
  { path, files, images, target }: TextRequest,
): { edits: FileEdit[]; uses: FoundUse[]; left: string[] } {
  const manifests = new Manifests(tree, files, tree.kindOf(path) !== 'folder');
  const stated = new Map(images.map((wanted) => [requestKey(wanted), manifests.usesOf(wanted, target)]));
  const usesOf = (wanted: WantedImage): FoundUse[] => stated.get(requestKey(wanted)) ?? [];
  const absent = images.find((wanted) => usesOf(wanted).length === 0);
  if (absent) throw notStated(tree, files, absent, path === '.' ? 'The folder' : path);
  const where = target ? 'inOneEnvironment' : linesApart(images.flatMap(usesOf));
  const apart = eachExcludingOtherTags(images, (wanted) => currentOf(usesOf(wanted)), where);
  const uses = apart.flatMap((wanted) => {
    const meant = usesOf(wanted).filter((use) => isMeant(wanted, use));
    if (meant.length === 0) throw noFlavourFits(wanted, wanted.otherTags ?? []);
    const held = meant.filter((use) => !mayBeWritten(wanted, use));
    if (held.length > 0) throw heldByVariable(wanted, held);
    return meant;
  });
  const moved = new Set(currentOf(uses));
  const left = target ? [] : currentOf(images.flatMap(usesOf)).filter((image) => !moved.has(image));
  return { edits: applyUses(tree, uses), uses, left };
}

/** What one folder holds is applied together. Several may each be an environment. */
function linesApart(uses: readonly FoundUse[]): 'inOneEnvironment' | 'acrossEnvironments' {
  return unique(uses.map(({ file }) => posix.dirname(file.name))).length === 1
    ? 'inOneEnvironment'
    : 'acrossEnvironments';
}

/** What plain manifests run before and after their edit. */
export function movesInFiles(
  before: Tree,
  after: Tree,
  files: readonly string[],
  images: readonly WantedImage[],
): ImageMove[] {
  const read = (tree: Tree): Rendered =>
    renderedFrom(
      files.flatMap((file) =>
        documentsIn(tree, file).map((one) => (one.kind ? one : { ...one, kind: 'File', metadata: { name: file } })),
      ),
    );
  // Only an anchor can carry an edit to another repository's image.
  const isAsked = ({ to }: ImageMove): boolean => images.some((wanted) => wanted.value || isUseOf(wanted, to));
  return movesBetween(read(before), read(after)).map((move) => ({ ...move, isUnasked: !isAsked(move) }));
}

export function planText(tree: Tree, request: TextRequest): FilesPlan {
  const fork = tree.fork();
  const { edits, uses, left } = setInFiles(fork, request);
  const files = fork.changes();
  const moves = movesInFiles(
    tree,
    fork,
    files.map(({ path }) => path),
    request.images,
  );
  return { files, edits, moves, warnings: [...guessedWarnings(uses), ...otherLinesLeft(left)] };
}
