import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { withinBudget } from '../../base/budget.ts';
import { unique } from '../../base/collections.ts';
import { parsePath } from '../../base/path.ts';
import { invalidArgument, Refusal, refusedWith } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { listed } from '../../base/text.ts';
import { checkoutAround, workingCopy } from '../../clients/git/working-copy.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { saveFiles } from '../../model/edit/save.ts';
import type { Tree } from '../../model/edit/tree.ts';
import type { WantedImage } from '../../model/edit/wanted.ts';
import { isDigest, isTag, parseReference, sameImage, shortDigests } from '../../model/image/reference.ts';
import type { FilesPlan } from '../../render/contract.ts';
import { planFiles } from '../../render/plan.ts';
import { isUnproved, placeOf, summariesOf } from '../../render/proof.ts';
import { editInSubmodule, notingSubmodules } from '../../render/submodules.ts';
import type { OutputOptions } from '../define.ts';
import { diffOf, editLines, warningLines } from '../views/edits.ts';
import { moveLines } from '../views/moves.ts';
import { printJson, printLines } from '../views/print.ts';

interface SetImageOptions extends OutputOptions {
  path?: string;
  container?: string[];
  replaces?: string;
  chart?: string;
  values?: string[];
  dryRun?: boolean;
}

function wantedOf(given: readonly string[], { path, container, replaces }: SetImageOptions): WantedImage[] {
  const single = Object.entries({ path, container, replaces }).find(([, value]) => value !== undefined)?.[0];
  if (single && given.length > 1)
    throw invalidArgument(`--${single} goes with one image.`, 'Run the command once for each.');
  const value = path === undefined ? undefined : parsePath(path);
  if (replaces !== undefined) parseReference(replaces);
  return given.map((argument) => {
    const [, named, image = argument] = /^([a-z0-9-]+)=(.*)$/.exec(argument) ?? [];
    const containers = named ? [named] : container;
    if (path && containers)
      throw invalidArgument('A path and a container each say where the image goes.', 'Give one of them.');
    const [tag = '', digest] = image.split(/@(.*)/s);
    const isPart = isDigest(image) || (isTag(tag) && (digest === undefined || isDigest(digest)));
    const reference = path && isPart ? undefined : parseReference(image);
    if (reference && !path && !reference.tag && !reference.digest)
      throw invalidArgument(`${image} has no tag and no digest.`, `Give one, as in ${image}:1.4.0.`);
    return { image, replaces, value, at: { containers } };
  });
}

/** With links resolved. Only a values file may be new. */
function realPath(given: string, mayBeNew = false): string {
  if (existsSync(given)) return realpathSync(given);
  if (mayBeNew) return join(realPath(dirname(given)), basename(given));
  throw invalidArgument(`There is no file or folder ${given}.`, 'Correct the path.');
}

function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  // To another drive of Windows there is no relative way.
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function nearest(folder: string, test: (folder: string) => boolean): string | undefined {
  if (test(folder)) return folder;
  return dirname(folder) === folder ? undefined : nearest(dirname(folder), test);
}

/** A submodule is another repository, so it is edited only by someone who names a path in it. */
function checkSubmodules(tree: Tree, root: string, given: string, { files }: FilesPlan): void {
  for (const { path } of files) {
    const submodule = tree.submoduleOf(path);
    if (!submodule || submodule === tree.submoduleOf(given)) continue;
    const file = shell`${relative('.', join(root, path))}`;
    const fix = `Set the image outside it, in an overlay or a values file (-f FILE). To edit the submodule itself, give ${file} as the path.`;
    throw editInSubmodule(path, submodule, fix);
  }
}

async function planFrom(
  given: string,
  images: WantedImage[],
  flags: SetImageOptions,
): Promise<FilesPlan & { root: string }> {
  const path = realPath(given);
  const chart = flags.chart === undefined ? undefined : realPath(flags.chart);
  const valuesFiles = (flags.values ?? []).map((file) => realPath(file, true));
  const folder = statSync(path).isDirectory() ? path : dirname(path);
  const common =
    nearest(folder, (above) => [chart ?? path, ...valuesFiles].every((other) => holds(above, other))) ?? folder;
  const repository = checkoutAround(common);
  // Outside a repository, nothing says how far up a base or a dependency may lie.
  // The working folder is likely to hold the deployers too, unless it is a whole home or disk.
  const outermost = !holds(process.cwd(), homedir()) && holds(process.cwd(), common) ? realpathSync('.') : common;
  for (let root = repository ?? outermost; ; root = dirname(root)) {
    const inRoot = (other: string): string => `/${relative(root, other).replaceAll(sep, '/')}`;
    const helm = { chart: chart && inRoot(chart), valuesFiles: valuesFiles.map(inRoot) };
    const tree = workingCopy(root);
    const place = inRoot(path).slice(1) || '.';
    try {
      const plan = await withinBudget(() => planFiles(tree, { path: inRoot(path), helm, images }));
      checkSubmodules(tree, root, place, plan);
      return { ...plan, root };
    } catch (error) {
      const mayLieFurtherUp = !repository && root !== dirname(root) && refusedWith(error, 'SourceRefused');
      if (!mayLieFurtherUp) throw notingSubmodules(error, tree, place);
    }
  }
}

/** Nothing is looked up here, so an image that nobody named may not exist. */
function checkAllNamed(given: string, images: readonly WantedImage[], { moves }: FilesPlan): void {
  const unnamed = moves
    .filter(({ isUnasked }) => isUnasked)
    .filter(({ to }) => !images.some(({ image, value }) => value || sameImage(image, to)));
  if (unnamed.length === 0) return;
  const places = unnamed.map((move) => `${placeOf(move)} to ${shortDigests(move.to)}`);
  const cause = `The value that sets the image sets others too. The edit would move ${listed(unique(places))}.`;
  const all = unique([...images.map(({ image }) => image), ...unnamed.map(({ to }) => to)]);
  const fix = `If those images exist, name them too: ${landfall.setImage(given, all)}`;
  throw new Refusal({ reason: 'TargetConflict', cause, fix });
}

function outcomeOf({ files, provedBy, warnings }: FilesPlan): string[] {
  if (files.length === 0) return ['Nothing to change.'];
  if (provedBy) return [`Proved with ${provedBy}.`];
  return isUnproved(warnings) ? ['Not proved.'] : [];
}

export async function setImage([given, references]: [string, string[]], flags: SetImageOptions): Promise<number> {
  const images = wantedOf(references, flags);
  const plan = await planFrom(given, images, flags);
  const { root, files, edits, warnings, provedBy } = plan;
  checkAllNamed(given, images, plan);
  if (!flags.dryRun) saveFiles(root, files);
  const shown = (file: string): string =>
    isAbsolute(given) ? resolve(root, file) : relative('.', resolve(root, file));
  const changes = edits.map((edit) => ({ ...edit, file: shown(edit.file) }));
  const moves = summariesOf(plan.moves);
  if (flags.output === 'json') printJson({ changes, moves, leftAlone: plan.leftAlone?.map(shown), warnings, provedBy });
  else if (flags.dryRun) process.stdout.write(files.map((file) => diffOf(shown(file.path), file)).join(''));
  else printLines(editLines(changes));
  const moving = flags.dryRun && flags.output !== 'json' ? moveLines(moves) : [];
  for (const line of [...moving, ...warnings.flatMap(warningLines), ...outcomeOf(plan)])
    process.stderr.write(`${line}\n`);
  return 0;
}
