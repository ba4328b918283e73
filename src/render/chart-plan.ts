import { posix } from 'node:path';
import { isRecord, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { invalidArgument, Refusal, refusedWith } from '../base/problem.ts';
import { readYaml } from '../model/edit/document.ts';
import { YamlFile } from '../model/edit/file.ts';
import { fluxValues, isFluxRelease } from '../model/edit/kinds.ts';
import type { Tree } from '../model/edit/tree.ts';
import { guessSettings, imageKeysIn, referenceIn } from '../model/edit/values.ts';
import { excludingOtherTags, type FileEdit, type Setting, type WantedImage } from '../model/edit/wanted.ts';
import { loadChart } from './chart.ts';
import type { FilesPlan, FilesRequest, HelmOptions, RenderContext, Values } from './contract.ts';
import { helmSubject, renderChart } from './helm.ts';
import { combine, namedRecipe, planHelmValues } from './helm-plan.ts';
import { isUnproved, nameIn, unproved } from './proof.ts';
import { mergeValues, readValues, requireLists } from './values.ts';

/** A chart, and the values files that it is deployed with. Paths are from the tree's root. */
export interface ChartRelease {
  folder: string;
  /** Weakest first. The chart's own values.yaml need not be among them. */
  valuesFiles: string[];
  edited: string;
}

interface ChartRequest extends FilesRequest {
  tree: Tree;
  release: ChartRelease;
}

/** A file of values, or the values in a file's HelmRelease. */
function valuesIn(tree: Tree, file: string): Values | undefined {
  const release = readYaml(tree, file, 'go').find(isFluxRelease);
  if (!release) return readValues(tree, file);
  const values = valueAt(release, fluxValues);
  return isRecord(values) ? values : {};
}

function layersOf({ tree, release: { valuesFiles, edited }, helm }: ChartRequest): Values[] {
  const layers = valuesFiles.map((file) => {
    const values = valuesIn(tree, file);
    if (values || file === edited) return values ?? {};
    throw invalidArgument(`The values file ${file} does not exist.`, 'Correct its name.');
  });
  return [...layers, helm?.values ?? {}];
}

/** Refuses a value that a stronger file, or an inline value, would hide. */
function requireVisible(request: ChartRequest, settings: readonly Setting[]): void {
  const { valuesFiles, edited } = request.release;
  const names = [...valuesFiles, 'the inline values'];
  const layers = layersOf(request);
  for (const { path, value } of settings) {
    const last = layers.findLastIndex((layer) => valueAt(layer, path) !== undefined);
    if (last <= valuesFiles.lastIndexOf(edited) || valueAt(layers[last], path) === value) continue;
    const cause = `${formatPath(path)} is also set in ${names[last]}, which overrides ${edited}.`;
    const fix = `Write to ${names[last]}, or remove ${formatPath(path)} there.`;
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  }
}

/** Sets the values in a fork of the tree. */
function write(request: ChartRequest, settings: readonly Setting[]): { fork: Tree; edits: FileEdit[] } {
  const { edited } = request.release;
  const fork = request.tree.fork();
  requireVisible(request, settings);
  requireLists(settings, valuesIn(fork, edited) ?? {}, edited);
  const yaml = new YamlFile(fork, edited);
  const document = yaml.documents.findIndex(isFluxRelease);
  const inRelease = settings.map(({ path, value }) => ({ path: [...fluxValues, ...path], value, document }));
  return { fork, edits: yaml.apply(document < 0 ? settings : inRelease) };
}

async function provedPlan(request: ChartRequest, context: RenderContext): Promise<FilesPlan> {
  const { tree, release, helm = {}, images, target } = request;
  const optionsIn = (files: Tree): HelmOptions => ({
    releaseName: helm.releaseName ?? target?.name,
    namespace: helm.namespace,
    values: layersOf({ ...request, tree: files }),
  });
  const chart = await loadChart({ folder: release.folder }, tree, context);
  const subject = helmSubject(chart, optionsIn(tree));
  // An anchor can carry the edit to other values, so the edited file is what is rendered.
  subject.renderWritten = async (settings) => renderChart(chart, optionsIn(write(request, settings).fork));
  const { settings, moves, warnings } = await planHelmValues(subject, images, target);
  const { fork, edits } = write(request, settings);
  return { files: fork.changes(), edits, moves, warnings, provedBy: isUnproved(warnings) ? undefined : 'helm' };
}

function unprovedPlan(request: ChartRequest, why: Refusal): FilesPlan {
  const { tree, release, images } = request;
  const defaults = readValues(tree, posix.join(release.folder, 'values.yaml')) ?? {};
  const values = mergeValues(defaults, ...layersOf(request));
  const stated = imageKeysIn(values).map((keys) => referenceIn(values, keys));
  const recipeFor = (given: WantedImage): Setting[] => {
    const wanted = excludingOtherTags(given, stated, 'inOneEnvironment');
    // A server that is down for a moment is no ground for a guess.
    const recipe =
      namedRecipe(values, wanted) ?? (why.retryAt === undefined ? guessSettings(values, wanted).flat() : []);
    if (recipe.length > 0) return recipe;
    const cause = `The chart ${release.folder} cannot be rendered to find the values for ${nameIn(wanted.image)}. ${why.problem.cause}`;
    const fix = `${why.problem.fix} Or name the values, with at.helm or --path.`;
    throw new Refusal({ reason: 'RenderUnavailable', cause, fix }, { retryAt: why.retryAt });
  };
  const { fork, edits } = write(request, combine(values, images, recipeFor));
  const files = fork.changes();
  return { files, edits, moves: [], warnings: [unproved(why.problem)] };
}

export async function planChart(request: ChartRequest, context: RenderContext): Promise<FilesPlan> {
  return provedPlan(request, context).catch((error: unknown) => {
    if (refusedWith(error, 'RenderUnavailable')) return unprovedPlan(request, error);
    throw error;
  });
}
