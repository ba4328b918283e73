import { posix } from 'node:path';
import { valueAt } from '../base/json.ts';
import { isWithin } from '../base/path.ts';
import { invalidArgument, type Problem, tried } from '../base/problem.ts';
import { didYouMean } from '../base/text.ts';
import { isOverrideFile } from '../model/edit/argocd-source.ts';
import { readYaml } from '../model/edit/document.ts';
import { isFluxRelease, isObject } from '../model/edit/kinds.ts';
import { kustomizationIn, kustomizationNames } from '../model/edit/kustomization.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { WantedImage } from '../model/edit/wanted.ts';
import { isDigest } from '../model/image/reference.ts';
import { type ChartRelease, planChart } from './chart-plan.ts';
import type { FilesPlan, FilesRequest, RenderContext } from './contract.ts';
import { planFolder } from './edits/folder-plan.ts';
import { checkChartPlan, planKustomization } from './edits/one-environment.ts';
import { onlyGathers, resourcesOf } from './environments/references.ts';
import { documentsIn } from './environments/repository-index.ts';
import { scopeOf } from './environments/scope.ts';
import { buildKustomization } from './kustomize.ts';
import { namingMissingPrograms } from './missing-programs.ts';
import { unproved } from './proof.ts';

function requirePresent(tree: Tree, path: string): void {
  if (tree.kindOf(path)) return;
  const siblings = tree.list(posix.dirname(path)).filter((other) => other !== path);
  throw invalidArgument(`There is no file or folder ${path}.${didYouMean(path, siblings)}`, 'Correct the path.');
}

/** What a request's paths mean, each from the tree's root. */
interface Places {
  path: string;
  folder: string;
  /** The file to edit, where the request settles it. */
  file?: string;
  valuesFiles: string[];
  chart?: string;
  isKustomized: boolean;
}

function placesOf(tree: Tree, request: FilesRequest): Places {
  const path = tree.resolve(request.path) || '.';
  requirePresent(tree, path);
  const isFile = tree.kindOf(path) === 'file';
  const folder = isFile ? posix.dirname(path) : path;
  const located = (name: string): string => tree.resolve(name.startsWith('/') ? name : `${folder}/${name}`) || '.';
  const valuesFiles = (request.helm?.valuesFiles ?? []).map(located);
  const named = request.file ? located(request.file) : isFile ? path : valuesFiles.at(-1);
  const file = named && tree.kindOf(named) === 'folder' ? (kustomizationIn(tree, named) ?? named) : named;
  const given = request.helm?.chart;
  const candidate = given ? located(`/${given}`) : folder;
  const chart = tree.kindOf(`${candidate}/Chart.yaml`) === 'file' ? candidate : undefined;
  if (given && !chart) throw invalidArgument(`${given} holds no Chart.yaml.`, "Name the chart's folder.");
  const isKustomized = isFile
    ? kustomizationNames.includes(posix.basename(path))
    : !chart && !!kustomizationIn(tree, folder);
  return { path, folder, file, valuesFiles, chart, isKustomized };
}

/** Nothing, where the file to edit holds no values of the chart. */
function releaseOf(tree: Tree, chart: string, { folder, file, valuesFiles: given }: Places): ChartRelease | undefined {
  const [own, near] = [tree.resolve(`${chart}/values.yaml`), tree.resolve(`${folder}/values.yaml`)];
  const edited = file ?? (tree.kindOf(near) ? near : [chart, '.'].includes(folder) ? own : undefined);
  if (!edited) throw invalidArgument(`${folder} has no values.yaml for the chart ${chart}.`, 'Name the file to edit.');
  if (/^(charts|templates)\/|^Chart\.yaml$/.test(posix.relative(chart, edited)))
    throw invalidArgument(`${edited} is not a values file of the chart ${chart}.`, "Name one, or a subchart's folder.");
  const objects = readYaml(tree, edited).filter(isObject);
  // One that takes more than its own values is rendered as Flux would.
  const isSimple = (release: unknown): boolean =>
    !['valuesFrom', 'postRenderers'].some((key) => valueAt(release, ['spec', key]));
  const isFlux = objects.filter(isFluxRelease).length === 1 && objects.every(isSimple);
  if (isOverrideFile(edited) || (objects.length > 0 && !isFlux && edited !== own)) return undefined;
  const valuesFiles = given.includes(edited) ? given : edited === own ? [own, ...given] : [...given, edited];
  return { folder: chart, valuesFiles, edited };
}

const isBareValue = ({ value, image }: WantedImage): boolean =>
  value !== undefined && (isDigest(image) || !/[:/]/.test(image.split('@')[0] ?? ''));

/** A rollout's values file is one that its deployer reads, so a new one is more likely a slip. */
function newFileWarnings(tree: Tree, { file, helm }: FilesRequest, edited: string): Problem[] {
  if (tree.kindOf(edited)) return [];
  const given = file ?? helm?.valuesFiles?.at(-1) ?? edited;
  if (tried(() => tree.kindOf(given)) === 'file')
    throw invalidArgument(
      `There is no ${edited}: ${given} is taken from the path.`,
      `Write /${given} for the one at the repository's root.`,
    );
  const cause = `${edited} does not exist yet, and is made.${didYouMean(edited, tree.list(posix.dirname(edited)))}`;
  return [{ reason: 'PathNotFound', cause, fix: 'Nothing, if the deployer reads that file. Else correct its name.' }];
}

/** A kustomization that only lists several of its own folders. A rollout is for one of those. */
function isListOfEnvironments(tree: Tree, folder: string): boolean {
  const [kustomization] = documentsIn(tree, kustomizationIn(tree, folder) ?? folder);
  const resources = resourcesOf(kustomization, folder);
  const own = resources.filter((path) => isWithin(path, folder) && tried(() => tree.kindOf(path)) === 'folder');
  return onlyGathers(kustomization) && !kustomization?.namespace && own.length > 1;
}

const bareValueUnproved = unproved({
  cause: 'A bare value is no image, so a render has nothing to look for.',
  fix: 'Give the whole image, to have the edit proved.',
});

async function planPath(tree: Tree, given: FilesRequest, context: RenderContext): Promise<FilesPlan> {
  const places = placesOf(tree, given);
  const { path, folder, file, chart } = places;
  const isKustomized = places.isKustomized && !isOverrideFile(file ?? '');
  const release = chart && !isKustomized ? releaseOf(tree, chart, places) : undefined;
  // Kustomize can be at work while the repository is read. Its output is kept, and a failure shows when it is asked for.
  if (isKustomized && !given.target) buildKustomization(tree, folder, {}, context).catch(() => undefined);
  const request = { ...given, tree, file, scope: await scopeOf(tree, given, chart, context) };
  if (given.images.some(isBareValue)) {
    const named = file ?? release?.edited ?? kustomizationIn(tree, folder) ?? path;
    requirePresent(tree, named);
    const plan = await planFolder(request, named);
    return release || isKustomized ? { ...plan, warnings: [...plan.warnings, bareValueUnproved] } : plan;
  }
  if (isKustomized && given.target && !file && isListOfEnvironments(tree, folder)) return planFolder(request, folder);
  if (isKustomized) {
    const isOwnKustomization = file === kustomizationIn(tree, folder);
    return planKustomization({ ...request, file: isOwnKustomization && !given.file ? undefined : file }, folder);
  }
  if (!release) {
    requirePresent(tree, file ?? path);
    return planFolder(request, file ?? path);
  }
  const notes = given.target ? newFileWarnings(tree, given, release.edited) : [];
  const planned = await planChart({ ...given, tree, release }, context);
  const plan = { ...planned, warnings: [...notes, ...planned.warnings] };
  const valuesFiles = release.valuesFiles.filter((one) => one !== posix.join(release.folder, 'values.yaml'));
  return checkChartPlan(request, { path: release.folder, valuesFiles }, plan);
}

/** The edits that make a folder or file yield the images, proved by rendering where there is something to render. */
export function planFiles(tree: Tree, given: FilesRequest, context: RenderContext = {}): Promise<FilesPlan> {
  return namingMissingPrograms(() => planPath(tree, given, context));
}
