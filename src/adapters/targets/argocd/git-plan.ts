import { posix } from 'node:path';
import { parsePath } from '../../../base/path.ts';
import { invalidArgument, orRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { type AppSource, isInGit, refOf, titleOf } from '../../../clients/argocd/application.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import { isOverrideFile } from '../../../model/edit/argocd-source.ts';
import { YamlFile } from '../../../model/edit/file.ts';
import { kustomizationIn, kustomizationNames } from '../../../model/edit/kustomization.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { FileEdit } from '../../../model/edit/wanted.ts';
import type { FilePlan } from '../../../ports/git.ts';
import type { Move } from '../../../ports/target.ts';
import { renderView } from '../../../render/argocd/source.ts';
import type { FilesPlan, ImageMove } from '../../../render/contract.ts';
import { planFiles } from '../../../render/plan.ts';
import { isUnproved, reachOf } from '../../../render/proof.ts';
import { readValues } from '../../../render/values.ts';
import type { ApplicationContext } from './checkouts.ts';
import { renderContext, sameGitRepository, withSourceFiles } from './checkouts.ts';
import { withOtherApplications } from './other-environments.ts';
import { writeOverrides } from './override-file.ts';
import { movesBySource, outstanding, propose, proveWritten, wantedImages } from './propose.ts';
import { type SourceRequest, unprovedIf } from './request.ts';
import { type SourceView, viewOf } from './source-view.ts';

type SourceEdits = Pick<FilesPlan, 'edits' | 'warnings'>;

interface SourceEditRequest extends SourceRequest {
  /** Of the repository that is written. */
  tree: Tree;
  git: GitSpec;
}

/** The source whose repository takes the write: the source itself, or for a packaged chart the one with its values. */
export function holderOf(sources: readonly AppSource[], source: AppSource): AppSource | undefined {
  if (isInGit(source)) return source;
  const ref = source.helm?.valueFiles?.map(refOf).findLast(Boolean)?.ref;
  return sources.find((other) => ref && other.ref === ref);
}

/** The file or folder that `git.file` names, from the repository's root; for a packaged chart, its last value file. */
function namedFile({ view, git }: SourceEditRequest): string | undefined {
  if (git.file) return posix.join(git.file.startsWith('/') ? '.' : (git.path ?? view.folder), git.file);
  return view.tree ? undefined : view.source.helm?.valueFiles?.map(refOf).findLast(Boolean)?.path;
}

async function editManifests(editing: SourceEditRequest, named?: string): Promise<SourceEdits> {
  const { view, tree, images, now } = editing;
  const file = view.type === 'directory' ? named : (kustomizationIn(tree, named ?? view.folder) ?? named);
  // Only the plugin knows what it makes of the kustomization, so that is planned on its own.
  const folder = view.type === 'plugin' && file ? posix.dirname(file) : view.folder;
  const request = { path: folder || '.', file: file && `/${file}`, images, hasOwnDeployer: true };
  const { files, edits, warnings } = await planFiles(tree, request, renderContext(view.appContext));
  tree.accept(files);
  return { edits, warnings: view.type === 'plugin' ? [...warnings, ...unprovedIf(now)] : warnings };
}

async function editValues(editing: SourceEditRequest, name: string): Promise<SourceEdits> {
  const { view, tree, now } = editing;
  const { overrides, warnings } = await propose({
    ...editing,
    valuesFile: { name, values: readValues(tree, name) ?? {} },
  });
  const items = overrides.block === 'helm' ? overrides.items : [];
  const hidden = items.find((item) => view.source.helm?.parameters?.some((held) => held.name === item.name));
  // With a render, the proof finds this and more.
  if (hidden && now instanceof Refusal)
    throw new Refusal(
      whatHides(view, [{ file: name, path: hidden.name }], { ...now.problem, reason: 'WriteHasNoEffect' }),
    );
  const settings = items.map(({ name: key, value = '' }) => ({ path: parsePath(key), value }));
  return { warnings, edits: new YamlFile(tree, name).apply(settings) };
}

const isKustomization = (tree: Tree, path: string): boolean =>
  kustomizationNames.includes(posix.basename(path)) || kustomizationIn(tree, path) !== undefined;

async function edit(editing: SourceEditRequest): Promise<SourceEdits> {
  const { view, tree } = editing;
  const named = namedFile(editing);
  if (view.type === 'directory') return editManifests(editing, named);
  if (named ? isOverrideFile(named) : view.tree !== undefined) {
    const { overrides, warnings } = await propose(editing);
    return { warnings, edits: await writeOverrides(editing, tree, overrides, named) };
  }
  if (view.type === 'kustomize') return editManifests(editing, named);
  if (!named) {
    throw invalidArgument(
      `The chart of ${titleOf(view.appContext.app)} is not in Git, and it reads no value file from there.`,
      'Add a source with a ref for its values, or name the file: git.file, or write-back-target: helmvalues:/PATH.',
    );
  }
  return view.type === 'plugin' && isKustomization(tree, named)
    ? editManifests(editing, named)
    : editValues(editing, named);
}

/** Says what hides a file that was edited, as rendering only shows that something does. */
function whatHides(
  { source, appContext, type }: SourceView,
  edits: readonly Pick<FileEdit, 'file' | 'path'>[],
  problem: Problem,
): Problem {
  const { helm, kustomize } = source;
  const file = edits[0]?.file ?? 'the file';
  const stronger = [
    helm?.parameters?.some(({ name }) => edits.some(({ path }) => path === name)) && 'helm.parameters',
    kustomize?.images?.length && 'kustomize.images',
  ].find(Boolean);
  const title = titleOf(appContext.app);
  if (stronger) {
    const cause = `${stronger} of ${title}, or of its override file, sets the image too, and that beats ${file}.`;
    const fix = `Remove the image from ${stronger}, or write to the override file (the default).`;
    return { ...problem, cause, fix };
  }
  const fix = `List ${file} last in helm.valueFiles of ${title}, and keep the image out of its inline values.`;
  return { ...problem, cause: `With ${file} edited: ${problem.cause}`, fix: type === 'helm' ? fix : problem.fix };
}

const foreignRepository = (appContext: ApplicationContext, url: string): Problem => ({
  reason: 'RenderUnavailable',
  cause: `${url} is no source of ${titleOf(appContext.app)}, so the write is not proved beforehand, only checked on the pods.`,
  fix: 'Nothing, if another Application or an ApplicationSet passes the file on.',
});

/** Edits the checkout of `url` so that the Application yields the images, and proves it with Argo CD's precedence. */
export async function planInGit(
  appContext: ApplicationContext,
  { url, git, branch }: { url: string; git: GitSpec; branch: string },
  original: Tree,
  all: readonly Move[],
): Promise<FilePlan> {
  const tree = original.fork();
  const { app } = appContext;
  const substitute = (source: AppSource): Tree | undefined =>
    sameGitRepository(source.repoURL, url) ? tree : undefined;
  const plan: FilePlan = { files: [], edits: [], warnings: [], evidence: [] };
  const moved: ImageMove[] = [];
  for (const [source, moves] of movesBySource(appContext, all)) {
    const planSource = async (view: SourceView): Promise<void> => {
      const now = await orRefusal(renderView(view));
      const images = wantedImages(await outstanding(view, now, moves));
      if (images.length === 0) return;
      const editing = { view, now, images, tracked: all, tree, git };
      const { edits, warnings } = await edit(editing);
      const isRead = [view.tree, ...view.refs.values()].includes(tree);
      const explain = (problem: Problem): Problem => whatHides(view, edits, problem);
      const proof = isRead
        ? await proveWritten(editing, viewOf(view), explain)
        : { moves: [], warnings: [foreignRepository(appContext, url)] };
      plan.edits.push(...edits.map(({ file, path, from, to }) => ({ where: `${file} ${path}`, from, to })));
      plan.warnings.push(...warnings, ...proof.warnings);
      moved.push(...proof.moves);
      if (isRead && !(now instanceof Refusal) && !isUnproved([...warnings, ...proof.warnings]))
        plan.evidence?.push(`${titleOf(app)} was rendered with this change, and yields the new images.`);
    };
    await withSourceFiles(source, (files) => planSource(viewOf(files)), substitute);
  }
  const files = tree.changes();
  const reached = await withOtherApplications(
    { appContext, git, tree: original, branch },
    { files, edits: [], moves: moved, warnings: plan.warnings },
  );
  return { ...plan, ...reachOf(reached.moves), warnings: reached.warnings, files };
}
