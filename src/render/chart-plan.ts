import { posix } from 'node:path';
import { isRecord, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { invalidArgument, Refusal, refusedWith } from '../base/problem.ts';
import { readYaml } from '../model/edit/document.ts';
import { YamlFile } from '../model/edit/file.ts';
import type { Tree } from '../model/edit/tree.ts';
import { fluxValues, isFluxRelease } from '../model/edit/uses.ts';
import { guessSettings } from '../model/edit/values.ts';
import type { Setting, WantedImage } from '../model/edit/wanted.ts';
import { loadChart } from './chart.ts';
import type { FilesPlan, FilesRequest, HelmOptions, RenderContext, Values } from './contract.ts';
import { helmSubject, renderChart } from './helm.ts';
import { combine, namedRecipe, planHelmValues } from './helm-plan.ts';
import { nameIn, unproved } from './proof.ts';
import { mergeValues, readValues, requireLists } from './values.ts';

/** A chart, and the values files that it is deployed with. Paths are from the tree's root. */
export interface ChartRelease {
  folder: string;
  /** Weakest first. The chart's own values.yaml need not be among them. */
  valuesFiles: string[];
  edited: string;
}

/** A file of values, or the values in a file's HelmRelease. */
function valuesIn(tree: Tree, file: string): Values | undefined {
  const release = readYaml(tree, file, 'go').find(isFluxRelease);
  if (!release) return readValues(tree, file);
  const values = valueAt(release, fluxValues);
  return isRecord(values) ? values : {};
}

function layersOf(tree: Tree, { valuesFiles, edited }: ChartRelease, inline: Values = {}): Values[] {
  const layers = valuesFiles.map((file) => {
    const values = valuesIn(tree, file);
    if (values || file === edited) return values ?? {};
    throw invalidArgument(`The values file ${file} does not exist.`, 'Correct its name.');
  });
  return [...layers, inline];
}

function write(
  tree: Tree,
  { edited }: ChartRelease,
  settings: readonly Setting[],
): Omit<FilesPlan, 'warnings'> & { fork: Tree } {
  requireLists(
    settings.map(({ path }) => path),
    valuesIn(tree, edited) ?? {},
    edited,
  );
  const fork = tree.fork();
  const yaml = new YamlFile(fork, edited);
  const document = yaml.documents.findIndex(isFluxRelease);
  const inRelease = settings.map(({ path, value }) => ({ path: [...fluxValues, ...path], value, document }));
  const edits = yaml.apply(document < 0 ? settings : inRelease);
  return { fork, edits, files: fork.changes() };
}

/** Refuses a value that a stronger file, or an inline value, would hide. */
function requireVisible(tree: Tree, release: ChartRelease, request: FilesRequest, settings: readonly Setting[]): void {
  const { valuesFiles, edited } = release;
  const names = [...valuesFiles, 'the inline values'];
  const layers = layersOf(tree, release, request.helm?.values);
  for (const { path, value } of settings) {
    const last = layers.findLastIndex((layer) => valueAt(layer, path) !== undefined);
    if (last <= valuesFiles.lastIndexOf(edited) || valueAt(layers[last], path) === value) continue;
    throw new Refusal({
      reason: 'WriteHasNoEffect',
      cause: `${formatPath(path)} is also set in ${names[last]}, which overrides ${edited}.`,
      fix: `Write to ${names[last]}, or remove ${formatPath(path)} there.`,
    });
  }
}

async function provedPlan(
  tree: Tree,
  release: ChartRelease,
  request: FilesRequest,
  context: RenderContext,
): Promise<FilesPlan> {
  const { helm = {}, images, target } = request;
  const optionsIn = (files: Tree): HelmOptions => ({
    releaseName: helm.releaseName ?? target?.name,
    namespace: helm.namespace,
    values: layersOf(files, release, helm.values),
  });
  const chart = await loadChart({ folder: release.folder }, tree, context);
  const renderWritten = async (settings: readonly Setting[]): ReturnType<typeof renderChart> => {
    requireVisible(tree, release, request, settings);
    const { fork } = write(tree, release, settings);
    // An anchor can carry the edit to other values, so the edited file is what is rendered.
    return renderChart(chart, optionsIn(fork));
  };
  const { settings, warnings } = await planHelmValues(
    { ...helmSubject(chart, optionsIn(tree)), renderWritten },
    images,
    target,
  );
  const { files, edits } = write(tree, release, settings);
  return { files, edits, warnings, provedBy: 'helm' };
}

function unprovedPlan(tree: Tree, release: ChartRelease, request: FilesRequest, why: Refusal): FilesPlan {
  const defaults = readValues(tree, posix.join(release.folder, 'values.yaml')) ?? {};
  const values = mergeValues(defaults, ...layersOf(tree, release, request.helm?.values));
  const recipeFor = (wanted: WantedImage): Setting[] => {
    // A server that is down for a moment is no ground for a guess.
    const recipe =
      namedRecipe(values, wanted) ?? (why.retryAt === undefined ? guessSettings(values, wanted).flat() : []);
    if (recipe.length > 0) return recipe;
    const cause = `The chart ${release.folder} cannot be rendered to find the values for ${nameIn(wanted.image)}. ${why.problem.cause}`;
    const fix = `${why.problem.fix} Or name the values, with at.helm or --path.`;
    throw new Refusal({ reason: 'RenderUnavailable', cause, fix }, { retryAt: why.retryAt });
  };
  const settings = combine(
    values,
    request.images.map((wanted) => ({ wanted, recipe: recipeFor(wanted) })),
  );
  requireVisible(tree, release, request, settings);
  const { files, edits } = write(tree, release, settings);
  return { files, edits, warnings: files.length > 0 ? [unproved(why.problem)] : [] };
}

export async function planChart(
  tree: Tree,
  release: ChartRelease,
  request: FilesRequest,
  context: RenderContext,
): Promise<FilesPlan> {
  return provedPlan(tree, release, request, context).catch((error: unknown) => {
    if (refusedWith(error, 'RenderUnavailable')) return unprovedPlan(tree, release, request, error);
    throw error;
  });
}
