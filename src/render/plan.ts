import { posix } from 'node:path';
import { invalidArgument } from '../base/problem.ts';
import { didYouMean, listed } from '../base/text.ts';
import { isOverrideFile } from '../model/edit/argocd-source.ts';
import { readYaml } from '../model/edit/document.ts';
import { kustomizationIn, kustomizationNames } from '../model/edit/kustomization.ts';
import { setInManifests } from '../model/edit/manifests.ts';
import type { Tree } from '../model/edit/tree.ts';
import { isFluxRelease, isObject } from '../model/edit/uses.ts';
import type { WantedImage } from '../model/edit/wanted.ts';
import { isDigest } from '../model/image/reference.ts';
import { type ChartRelease, planChart } from './chart-plan.ts';
import type { FilesPlan, FilesRequest, RenderContext } from './contract.ts';
import { planKustomization } from './kustomize-plan.ts';
import { unproved } from './proof.ts';

function requirePresent(tree: Tree, path: string): void {
  if (tree.kindOf(path)) return;
  const siblings = tree.list(posix.dirname(path)).filter((other) => other !== path);
  throw invalidArgument(`There is no file or folder ${path}.${didYouMean(path, siblings)}`, 'Correct the path.');
}

function planManifests(tree: Tree, path: string, { images, target }: FilesRequest): FilesPlan {
  requirePresent(tree, path);
  const fork = tree.fork();
  const { edits, guessed } = setInManifests(fork, path, images, target);
  const cause = `The values in ${listed(guessed)} were chosen by their names alone.`;
  const fix = 'Name the chart, with --chart, or for a rollout --git-chart or git.helm.chart.';
  const warnings = guessed.length > 0 ? [unproved({ cause, fix })] : [];
  return { files: fork.changes(), edits, warnings };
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
  const isFlux = objects.filter(isFluxRelease).length === 1;
  if (isOverrideFile(edited) || (objects.length > 0 && !isFlux && edited !== own)) return undefined;
  const valuesFiles = given.includes(edited) ? given : edited === own ? [own, ...given] : [...given, edited];
  return { folder: chart, valuesFiles, edited };
}

const isBareValue = ({ value, image }: WantedImage): boolean =>
  value !== undefined && (isDigest(image) || !/[:/]/.test(image.split('@')[0] ?? ''));

/** The edits that make a folder or file yield the images, proved by rendering where there is something to render. */
export async function planFiles(tree: Tree, request: FilesRequest, context: RenderContext = {}): Promise<FilesPlan> {
  const places = placesOf(tree, request);
  const { path, folder, file, chart } = places;
  const isKustomized = places.isKustomized && !isOverrideFile(file ?? '');
  const release = chart && !isKustomized ? releaseOf(tree, chart, places) : undefined;
  // A bare value is no image, so a render has nothing to look for.
  if (request.images.some(isBareValue))
    return planManifests(tree, file ?? release?.edited ?? kustomizationIn(tree, folder) ?? path, request);
  if (isKustomized) return planKustomization({ ...request, tree, folder, file }, context);
  return release ? planChart({ ...request, tree, release }, context) : planManifests(tree, file ?? path, request);
}
