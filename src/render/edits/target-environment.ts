import { posix } from 'node:path';
import { unique, uniqueBy } from '../../base/collections.ts';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { listed } from '../../base/text.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { isTarget } from '../../model/edit/manifests.ts';
import type { Environment, FilesPlan, RenderedImage } from '../contract.ts';
import { type Candidate, candidatesAmong } from '../environments/candidates.ts';
import { readersOf } from '../environments/find-readers.ts';
import { environmentKey, isValuesFileName, pathOf, type Reader } from '../environments/readers.ts';
import { documentsIn, isChart, upwardsFrom } from '../environments/repository-index.ts';
import { aimedAt } from '../proof.ts';
import {
  checkChartPlan,
  type PlanRequest,
  planChartFor,
  planRead,
  planWithoutBuild,
  type Reading,
  readFor,
} from './one-environment.ts';
import { narrowedFor } from './own-deployer.ts';

/** Finds the environment that runs a rollout's target, where the rollout names a folder of several. */

interface EnvironmentRead {
  environment: Environment;
  read: Reading | Refusal;
}

function readEach(request: PlanRequest, candidates: readonly Candidate[]): Promise<EnvironmentRead[]> {
  const environments = uniqueBy(
    candidates.map(({ environment }) => environment),
    environmentKey,
  );
  return Promise.all(
    environments.map(async (environment) => ({ environment, read: await orRefusal(readFor(request, environment)) })),
  );
}

const usesIn = ({ images }: PlanRequest, { read }: EnvironmentRead): RenderedImage[] =>
  read instanceof Refusal ? [] : images.flatMap((wanted) => aimedAt(read.rendered, wanted));

const holdsTarget = (request: PlanRequest, one: EnvironmentRead): boolean =>
  usesIn(request, one).some(({ object }) => isTarget(object, request.target));

/** A chart may name its objects after a release that only the cluster knows, and an operator's pods are in no file. */
function mayHoldTarget(request: PlanRequest, one: EnvironmentRead): boolean {
  const { target } = request;
  const mayBecomeTarget = ({ object: { kind, namespace }, release }: RenderedImage): boolean =>
    (kind !== target?.kind || release !== undefined) &&
    (!namespace || !target?.namespace || namespace === target.namespace);
  // Helm is given no namespace here, and says default.
  return usesIn(request, one).some((use) => isBareChart(one) || mayBecomeTarget(use));
}

const isBareChart = ({ environment }: EnvironmentRead): boolean => environment.valuesFiles !== undefined;

/** Those that run the target, or may. */
async function runningTarget(
  request: PlanRequest,
  readers: readonly Reader[],
  hasRivals: boolean,
): Promise<EnvironmentRead[]> {
  const { scope, target } = request;
  const candidates = candidatesAmong(scope.index, readers);
  const fitting = narrowedFor(
    target,
    candidates.map(({ deployedAs }) => deployedAs),
  );
  const all = await readEach(
    request,
    candidates.filter(({ deployedAs }) => fitting.includes(deployedAs)),
  );
  const holding = all.filter((one) => holdsTarget(request, one));
  const isLabelled = ({ object, deployedBy = [] }: RenderedImage): boolean =>
    isTarget(object, target) && deployedBy.some((one) => target?.deployers?.some((named) => isTarget(one, named)));
  // A chart by itself is no rival of what installs it through the target's own deployer.
  const hasOwnDeployer = holding.some((one) => usesIn(request, one).some(isLabelled));
  const isRival = (one: EnvironmentRead): boolean =>
    one.read instanceof Refusal ||
    (mayHoldTarget(request, one) && (isBareChart(one) || (holding.length === 0 && !hasRivals)));
  const found = unique([...holding, ...all.filter(isRival)]).filter(
    (one) => !hasOwnDeployer || !isBareChart(one) || usesIn(request, one).some(isLabelled),
  );
  if (holding.length > 0 && !holding.every(isBareChart)) return found;
  // The namespace on the way may be only a default, or that of the deployers and not of what they deploy.
  const others = await readEach(
    request,
    candidates.filter(({ deployedAs }) => !fitting.includes(deployedAs)),
  );
  const isStated = ({ object }: RenderedImage): boolean => object.namespace !== undefined && isTarget(object, target);
  const deploying = others.filter(
    (one) =>
      !isBareChart(one) && usesIn(request, one).some((use) => isStated(use) && (isLabelled(use) || found.length === 0)),
  );
  return deploying.length > 0 ? deploying : found;
}

/** An environment, and the deployers that lead to it from the top of its cluster, are one. */
function withoutOuter(request: PlanRequest, found: EnvironmentRead[]): EnvironmentRead[] {
  // Each deployer on the way is a step, and so is the folder that holds it.
  const depthOf = (one: EnvironmentRead): number =>
    2 * (usesIn(request, one)[0]?.deployedBy?.length ?? 0) + (one.environment.deployer ? 0 : 1);
  const [inner, ...others] = found.toSorted((a, b) => depthOf(a) - depthOf(b));
  if (!inner || !request.target?.deployers?.length) return found;
  const leadsToInner = (outer: EnvironmentRead): boolean =>
    !(outer.read instanceof Refusal) &&
    outer.read.files.reads(inner.environment.path) &&
    depthOf(outer) > depthOf(inner);
  return others.every(leadsToInner) ? [inner] : found;
}

/** Files that may give a chart other values, though nothing that can be followed says so. */
function unseenSettings({ scope: { index }, tree }: PlanRequest, { path, valuesFiles }: Environment): string[] {
  if (valuesFiles?.length !== 0) return [];
  const keys = Object.keys(documentsIn(tree, posix.join(path, 'values.yaml'))[0] ?? {});
  const isValuesFile = (file: string): boolean =>
    isValuesFileName(file) &&
    !upwardsFrom(posix.dirname(file)).some((folder) => isChart(tree, folder)) &&
    documentsIn(tree, file).some((values) => !values.kind && keys.some((key) => key in values)) &&
    readersOf(index, file).length === 0;
  const isApplicationSet = (file: string): boolean =>
    documentsIn(tree, file, ['ApplicationSet']).some(({ kind }) => kind === 'ApplicationSet');
  return [...index.files.filter(isValuesFile), ...index.mentioning([path]).filter(isApplicationSet)];
}

export function severalEnvironments(paths: readonly string[], doubt = ''): Refusal {
  const cause = `The image is in ${listed(unique(paths), 5)}, and nothing says which of them is deployed here.${doubt}`;
  const fix =
    "Name the one that is, with --git-path or git.path. Name a chart's values file with --git-values or git.helm.valuesFiles.";
  return invalidArgument(cause, fix);
}

function mayHaveOtherValues(chart: string, files: readonly string[]): Refusal {
  const cause = `The image is in the chart ${chart}. ${listed(files, 5)} may give it other values, and nothing says which are deployed here.`;
  const fix = `Name the chart and this environment's values file: ${shell`--git-path ${chart}`} --git-values /FILE, or git.path and git.helm.valuesFiles. To edit the chart's defaults, name the chart alone.`;
  return invalidArgument(cause, fix);
}

/** Nothing where none of the environments uses the images. `rivals` are plain manifests that hold the target too. */
export async function planAmong(
  request: PlanRequest,
  readers: readonly Reader[],
  rivals: readonly string[],
): Promise<FilesPlan | undefined> {
  const found = withoutOuter(request, await runningTarget(request, readers, rivals.length > 0));
  const [first] = found;
  if (!first) return undefined;
  if (found.length + rivals.length > 1) {
    const [doubt] = found.flatMap(({ environment, read }) =>
      read instanceof Refusal ? ` ${pathOf(environment)} cannot be rendered: ${read.problem.cause}` : [],
    );
    throw severalEnvironments([...found.map(({ environment }) => pathOf(environment)), ...rivals], doubt);
  }
  const { environment, read } = first;
  const unseen = unseenSettings(request, environment);
  if (unseen.length > 0) throw mayHaveOtherValues(environment.path, unseen);
  // A chart of Applications has no image of its own.
  const isParent = usesIn(request, first).some(({ deployedBy }) => deployedBy);
  if (environment.valuesFiles && !isParent)
    return checkChartPlan(request, environment, await planChartFor(request, environment));
  if (!(read instanceof Refusal)) return planRead(read);
  const isKustomization = kustomizationIn(request.tree, environment.path) && !environment.deployer;
  if (refusedWith(read, 'RenderUnavailable') && isKustomization)
    return planWithoutBuild(request, environment.path, read);
  throw read;
}
