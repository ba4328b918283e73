import { unique } from '../../base/collections.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { shownPath } from '../../model/edit/embedded.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { type FileEdit, hasVariable } from '../../model/edit/wanted.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { Environment, FilesPlan, Proof, Rendered, RenderedImage } from '../contract.ts';
import { changedUnseen, renderBoth, renderEnvironment } from '../environments/render.ts';
import { isKustomizationFile } from '../environments/repository-index.ts';
import type { RenderScope } from '../environments/scope.ts';
import {
  aimedAt,
  excludingOtherTagsIn,
  isContained,
  isSettled,
  isUnproved,
  notRendered,
  onlyDescribed,
  placeOf,
  prove,
  renderedAfter,
  unproved,
} from '../proof.ts';
import { suspectsIn, traceInFiles } from './in-place.ts';
import { EnvironmentFiles, WatchedTree } from './ownership.ts';
import { type Edit, type EnvironmentRequest, inSharedFiles, type Search, waysFor } from './ways.ts';

/** Edits what sets an image in one environment. Each way to do so is tried until a render shows that it works. */

export interface RenderedEnvironment {
  rendered: Rendered;
  files: EnvironmentFiles;
}

export async function readEnvironment(
  tree: Tree,
  environment: Environment,
  scope: RenderScope,
): Promise<RenderedEnvironment> {
  const watched = new WatchedTree(tree);
  const rendered = await renderEnvironment(watched, environment, scope);
  return { rendered, files: new EnvironmentFiles(scope.index, environment, watched.filesRead) };
}

interface Step {
  fork: Tree;
  edits: FileEdit[];
  after: Rendered;
  proof: Proof;
}

const doesNotWork = ['WriteHasNoEffect', 'ImageNotInTarget', 'RenderInvalid', 'TargetConflict', 'FileInvalid'] as const;

async function attempt(search: Search, edit: Edit): Promise<Step> {
  const { tree, before, wanted, images, target, render } = search;
  const fork = tree.fork();
  const edits = edit(fork);
  const after = await renderedAfter(render(fork), [wanted]);
  const alongside = images.filter(
    (other) => other === wanted || [before, after].some((one) => isSettled(one, other, target)),
  );
  return { fork, edits, after, proof: prove(before, after, alongside, target) };
}

/** Says where the image is set, when that is nowhere that may be edited. */
async function whyNoEdit(search: Search): Promise<Refusal> {
  const { tree, files, file, wanted, targeted, mayEdit, refusals } = search;
  const firm = refusals.find((refusal) => refusedWith(refusal, 'RenderInvalid', 'FileInvalid'));
  if (firm) return firm;
  const places = listed(unique(targeted.map(placeOf)));
  const variable = targeted.find(({ image }) => hasVariable(image));
  if (variable) {
    const cause = `${placeOf(variable)} has ${variable.image}, and nothing that was rendered gives that variable a value.`;
    const fix = 'Name the file of the Flux Kustomization that sets it, or set it in postBuild.substitute there.';
    return new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  }
  const { sources } = await traceInFiles(search, wanted, await suspectsIn(tree, files.all, wanted, targeted));
  const source = sources.find((one) => !mayEdit(one.file));
  if (source && source === sources[0]) {
    const why = file ? `and the file to edit is ${file}` : 'which other environments may read too';
    const cause = `The image of ${places} is set at ${shownPath(source.path)} in ${source.file}, ${why}.`;
    const fix = `Name ${source.file} as the file to edit${file ? '' : ', or give this environment a value of its own'}.`;
    return new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  }
  const cause = `Nothing in the files of ${search.environment.path} gives ${shortDigests(wanted.image)} to ${places}.`;
  const nothing = new Refusal({
    reason: 'WriteHasNoEffect',
    cause,
    fix: 'State the image in a value of its own there.',
  });
  return refusals.find((refusal) => !refusedWith(refusal, 'ImageNotInTarget')) ?? nothing;
}

/** The first edit that moves nothing else, or failing that the first that works. */
async function firstThatWorks(search: Search): Promise<Step> {
  let spilling: Step | undefined;
  const note = (refusal: Refusal): void => {
    if (!refusedWith(refusal, ...doesNotWork)) throw refusal;
    search.refusals.push(refusal);
  };
  for (const way of [...(await waysFor(search)), inSharedFiles]) {
    if (way === inSharedFiles && (spilling || search.wanted.value)) break;
    const edits = await orRefusal((async () => way(search))());
    if (edits instanceof Refusal) note(edits);
    for (const edit of edits instanceof Refusal ? [] : edits) {
      const step = await orRefusal(attempt(search, edit));
      if (step instanceof Refusal) note(step);
      else if (isContained(step.proof, search.wanted)) return step;
      else spilling ??= step;
    }
  }
  if (spilling) return spilling;
  throw search.wanted.value ? search.refusals[0] : await whyNoEdit(search);
}

/** Which program's word the proof is. */
function rendererOf(uses: readonly RenderedImage[], { all }: EnvironmentFiles): FilesPlan['provedBy'] {
  if (
    uses.some(({ release }) => release) ||
    (all.some((file) => file.endsWith('Chart.yaml')) && !all.some(isKustomizationFile))
  )
    return 'helm';
  return all.some(isKustomizationFile) ? 'kustomize' : undefined;
}

/** Holds the environment's render to the images, once all edits are made. */
export async function proveEnvironment(
  request: EnvironmentRequest,
  edited: Tree,
  files: EnvironmentFiles,
): Promise<Omit<FilesPlan, 'files' | 'edits'>> {
  const { tree, environment, scope, images, target } = request;
  const [before, after] = await renderedAfter(renderBoth([tree, edited], environment, scope), images);
  const { moves, warnings } = prove(before, after, images, target);
  const uses = images.flatMap((wanted) => aimedAt(after, wanted, target));
  const unseen = changedUnseen(before, after).filter(({ id }) => !uses.some(({ release }) => release === id));
  warnings.push(...unseen.flatMap(({ whyNotRendered }) => (whyNotRendered ? unproved(whyNotRendered) : [])));
  return { moves, warnings, provedBy: isUnproved(warnings) ? undefined : rendererOf(uses, files) };
}

export async function planEnvironment(
  request: EnvironmentRequest,
  { rendered, files }: RenderedEnvironment,
): Promise<FilesPlan> {
  const { tree, scope, environment, target, file, isNamed } = request;
  const images = excludingOtherTagsIn(rendered, request.images, target);
  const render = (edited: Tree): Promise<Rendered> => renderEnvironment(edited, environment, scope);
  const mayEdit = (one: string): boolean => (file ? one === file : isNamed?.(one) || files.isOwn(one));
  const result = tree.fork();
  const edits: FileEdit[] = [];
  let before = rendered;
  let last: Step | undefined;
  for (const wanted of images) {
    if (isSettled(before, wanted, target)) continue;
    const targeted = aimedAt(before, wanted, target);
    if (targeted.length === 0 && !wanted.value) throw onlyDescribed(before, wanted) || notRendered(before, wanted);
    const search = { ...request, tree: result, images, files, before, wanted, targeted, mayEdit, render, refusals: [] };
    const step = await firstThatWorks(search);
    result.accept(step.fork.changes());
    edits.push(...step.edits);
    before = step.after;
    last = step;
  }
  // The proof of a single step is that of the whole, unless it may have reached a release that was not rendered.
  const proof =
    last && images.length === 1 && !rendered.releases?.length
      ? { ...last.proof, provedBy: isUnproved(last.proof.warnings) ? undefined : rendererOf([], files) }
      : await proveEnvironment({ ...request, images }, result, files);
  return { ...proof, files: result.changes(), edits };
}
