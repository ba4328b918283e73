import { posix } from 'node:path';
import { preferring, unique } from '../../base/collections.ts';
import { Refusal, refusedWith, tried } from '../../base/problem.ts';
import { manifestsUnder, mentionsAny, readAhead, textIn } from '../../model/edit/listing.ts';
import { isTarget, Manifests, nameOf } from '../../model/edit/manifests.ts';
import { keywordsOf } from '../../model/edit/wanted.ts';
import type { FilesPlan } from '../contract.ts';
import { readersOf } from '../environments/find-readers.ts';
import { chartHolding, distinctReaders, environmentKey, liesWithin, type Reader } from '../environments/readers.ts';
import { isKustomizationFile } from '../environments/repository-index.ts';
import { wordsOf } from '../environments/scope.ts';
import { isUnproved } from '../proof.ts';
import { withBlastRadius } from './blast-radius.ts';
import { planEveryEnvironment } from './every-environment.ts';
import { filesLeftAlone, leftAloneWarning } from './left-alone.ts';
import type { PlanRequest } from './one-environment.ts';
import { planAmong, severalEnvironments } from './target-environment.ts';
import { planText } from './text-plan.ts';
import { isSharedWith } from './wrong-environment.ts';

/** Plans for a file or a folder that is no kustomization and no chart itself. It may hold many, or be part of one. */

/** The file or folder that was named. */
interface Named {
  path: string;
  isFile: boolean;
  files: string[];
  /** It holds a kustomization, a chart or a deployer, and not only plain manifests. */
  declaresEnvironments: boolean;
}

function namedAt({ tree, scope: { index } }: PlanRequest, path: string): Named {
  const isFile = tree.kindOf(path) !== 'folder';
  const files = isFile ? [path] : unique(manifestsUnder(tree, path));
  const declaresEnvironments = files.some(
    (file) => isKustomizationFile(file) || chartHolding(index, file) || index.deployersIn(file).length > 0,
  );
  return { path, isFile, files, declaresEnvironments };
}

const mostFilesOfOneEnvironment = 50;

/** The environments that may use the images, and that lie under the path or read a file there. */
function environmentsFor(
  { scope: { index }, tree, images, target }: PlanRequest,
  { path, isFile, files, declaresEnvironments }: Named,
): Reader[] {
  const words = wordsOf({ images, target });
  const inside = files.filter((file) => isFile || mentionsAny(textIn(tree, file), words));
  const isInside = new Set(inside);
  const outside = declaresEnvironments ? index.mentioning(words).filter((file) => !isInside.has(file)) : [];
  const reached = outside.flatMap((file) => readersOf(index, file)).filter((reader) => liesWithin(reader, path));
  const found = distinctReaders([...inside.flatMap((file) => readersOf(index, file)), ...reached]);
  // An environment's own folder may hold no more than a tag.
  if (found.length > 0 || !target || files.length > mostFilesOfOneEnvironment) return found;
  return distinctReaders(files.flatMap((file) => readersOf(index, file)));
}

function checked(
  { tree, scope, target }: PlanRequest,
  plan: FilesPlan,
  covered: readonly Reader[] = [],
): Promise<FilesPlan> {
  const keys = new Set(covered.map(({ environment }) => environmentKey(environment)));
  const subject = {
    isPart: ({ environment }: Reader) => keys.has(environmentKey(environment)),
    above: (reader: Reader) => reader,
  };
  return withBlastRadius({ tree, scope, plan, subject }, target);
}

/** The folders of plain manifests that hold the target, and that no environment reads. */
function plainRivals({ tree, scope, images, target }: PlanRequest, files: readonly string[]): string[] {
  const own = images
    .flatMap((wanted) => new Manifests(tree, files).usesOf(wanted, target))
    .filter(({ file, document }) => isTarget(nameOf(file.documents[document]), target));
  return unique(
    unique(own.map(({ file }) => file.name))
      .filter((file) => readersOf(scope.index, file).length === 0)
      .map(posix.dirname),
  );
}

/** Folders of plain manifests that each hold the target are an environment each. The whole repository means them all. */
function checkOneCopy(request: PlanRequest, { path }: Named, { files }: FilesPlan): void {
  const { target } = request;
  if (!target || path === '.') return;
  const folders = plainRivals(
    request,
    files.map((file) => file.path),
  ).filter((folder) => !isSharedWith(target, folder));
  if (folders.length > 1) throw severalEnvironments(folders);
}

function planPlain(request: PlanRequest, named: Named): Promise<FilesPlan> {
  const { path, files } = named;
  const { tree, scope, images, target } = request;
  const words = images.flatMap(keywordsOf);
  const isRead = (file: string): boolean =>
    mentionsAny(textIn(tree, file), words) && readersOf(scope.index, file).length > 0;
  const inEnvironments = files.filter(isRead);
  const isInEnvironment = new Set(inEnvironments);
  const plan = tried(() =>
    planText(tree, { path, files: files.filter((file) => !isInEnvironment.has(file)), images, target }),
  );
  if (!(plan instanceof Refusal)) {
    checkOneCopy(request, named, plan);
    return checked(request, plan);
  }
  const isStated = images.some((wanted) => new Manifests(tree, inEnvironments).usesOf(wanted).length > 0);
  if (!isStated) throw plan;
  const cause = `Nothing that is rendered from ${path === '.' ? 'the repository' : path} runs the image in namespace ${target?.namespace}, as ${target?.kind} ${target?.name}.`;
  throw new Refusal({
    reason: 'ImageNotInTarget',
    cause,
    fix: 'Name the folder that is deployed, with --git-path or git.path.',
  });
}

/** Nothing where the rollout's target is in no environment, and the path holds none. */
async function planForTarget(request: PlanRequest, named: Named): Promise<FilesPlan | undefined> {
  const { path, isFile, files, declaresEnvironments } = named;
  const rivals = declaresEnvironments ? plainRivals(request, files) : [];
  const plan = await planAmong(
    { ...request, file: isFile ? path : undefined },
    environmentsFor(request, named),
    rivals,
  );
  // What is left to edit are plain manifests, and no part of an environment that does not run the target.
  return plan ?? (declaresEnvironments && !isFile ? planPlain(request, named) : undefined);
}

/** Nothing where no environment lies under the path or reads it. */
async function planForAll(request: PlanRequest, named: Named): Promise<FilesPlan | undefined> {
  const { path, isFile, files } = named;
  const readers = environmentsFor(request, named);
  if (readers.length === 0) return undefined;
  const chosen = isFile ? readers : preferring(readers, (reader) => liesWithin(reader, path));
  const within = { ...request, file: isFile ? path : undefined };
  const { plan, covered } = await planEveryEnvironment(within, path, files, chosen);
  return checked(request, plan, covered);
}

/** Whether a render could do better than the edit, or the refusal, that the files' own words give. */
function needsRender(fromText: FilesPlan | Refusal, { isFile }: Named): boolean {
  if (fromText instanceof Refusal) return refusedWith(fromText, 'ImageNotInTarget', 'WriteHasNoEffect');
  // A patch for a release is only a guess until the release is rendered with it.
  return isFile && isUnproved(fromText.warnings);
}

async function planNamed(request: PlanRequest, named: Named): Promise<FilesPlan> {
  const { tree, images, target } = request;
  const { path, files, declaresEnvironments } = named;
  const planFromText = (): FilesPlan | Refusal => tried(() => planText(tree, { path, files, images, target }));
  const namesPlace = images.some(({ value, at }) => value || at?.path);
  const early = declaresEnvironments && !namesPlace ? undefined : planFromText();
  if (!early || (!namesPlace && needsRender(early, named))) {
    const rendered = await (target ? planForTarget(request, named) : planForAll(request, named));
    if (rendered) return rendered;
  }
  const fromText = early ?? planFromText();
  if (fromText instanceof Refusal) throw fromText;
  checkOneCopy(request, named, fromText);
  return checked(request, fromText);
}

function namesTarget({ tree, target }: PlanRequest, file: string): boolean {
  return tried(() => textIn(tree, file).includes(target?.name ?? '')) === true;
}

export async function planFolder(request: PlanRequest, path: string): Promise<FilesPlan> {
  const { tree, scope, images, target } = request;
  const named = namedAt(request, path);
  await readAhead(
    tree,
    named.files.filter((file) => namesTarget(request, file)),
    images.flatMap(keywordsOf),
  );
  const plan = await planNamed(request, named);
  if (target || tree.kindOf(path) !== 'folder' || images.some(({ value }) => value)) return plan;
  const edited = tree.fork();
  edited.accept(plan.files);
  const leftAlone = filesLeftAlone(edited, scope.index, path, images);
  const warnings = plan.warnings.filter(({ reason }) => reason !== 'ImageLeftAlone');
  return { ...plan, leftAlone, warnings: [...warnings, ...leftAloneWarning(leftAlone)] };
}
