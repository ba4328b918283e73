import { unique, uniqueBy } from '../../base/collections.ts';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { isTarget } from '../../model/edit/manifests.ts';
import type { Environment, FilesPlan, RenderedImage } from '../contract.ts';
import { environmentKey, kustomizationOf, pathOf, type Reader, readersOver } from '../environments/readers.ts';
import { resourcesOf, textAt } from '../environments/references.ts';
import type { RepositoryIndex } from '../environments/repository-index.ts';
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
import { areSiblings, narrowedFor } from './own-deployer.ts';

/** Finds the environment that runs a rollout's target, where the rollout names a folder of several. */

interface Candidate {
  environment: Environment;
  /** What says which namespace and deployer it has. */
  evidence: Reader;
  /** The keys of the environments that it stands for. */
  standsFor: string[];
}

function foldersIn(index: RepositoryIndex, folder: string): string[] {
  const resources = resourcesOf(kustomizationOf(index, folder), folder);
  return resources.filter((path) => index.holds(path) && index.tree.kindOf(path) === 'folder');
}

/** A kustomization that others build on may be deployed too, or be the part of one list that has the target. */
function candidateBelowOthers(index: RepositoryIndex, reader: Reader): Candidate[] {
  const { environment } = reader;
  const { path } = environment;
  if (environment.valuesFiles) return [];
  const namespace = textAt(kustomizationOf(index, path), 'namespace') || undefined;
  const isOverlay = namespace !== undefined || foldersIn(index, path).length > 0;
  const includers = index.includersOf(path);
  const isDeployed = index.deployersOf(path).length > 0;
  // As where prod builds on staging.
  if (isOverlay && includers.some((other) => areSiblings(other, path)))
    return isDeployed ? [] : [{ environment, evidence: { ...reader, namespace }, standsFor: [] }];
  const above = readersOver(index, path);
  const keysOf = (readers: readonly Reader[]): string[] => readers.map((one) => environmentKey(one.environment));
  const [top, another] = above.filter(({ isTop }) => isTop);
  const isBase =
    includers.length > 1 || (!isOverlay && includers.some((other) => foldersIn(index, other).length === 1));
  if (top?.changesNothing && !another && !isBase && (top.namespace ?? namespace) === (namespace ?? top.namespace))
    return [{ environment, evidence: { ...top, namespace: top.namespace ?? namespace }, standsFor: keysOf(above) }];
  if (isDeployed || !namespace) return [];
  const gathering = above.filter((one) => (one.namespace ?? namespace) === namespace && !one.environment.deployer);
  return [{ environment, evidence: { ...reader, namespace }, standsFor: keysOf(gathering) }];
}

/** The smallest of each: one app, and not the list that gathers it. */
function candidatesAmong({ scope: { index }, target }: PlanRequest, readers: readonly Reader[]): Environment[] {
  const all = readers.flatMap((reader): Candidate[] =>
    reader.isTop
      ? [{ environment: reader.environment, evidence: reader, standsFor: [] }]
      : candidateBelowOthers(index, reader),
  );
  const covered = new Set(all.flatMap(({ standsFor }) => standsFor));
  const smallest = all.filter(({ environment }) => !covered.has(environmentKey(environment)));
  const fitting = narrowedFor(
    target,
    smallest.map(({ evidence }) => evidence),
  );
  return uniqueBy(
    smallest.flatMap(({ environment, evidence }) => (fitting.includes(evidence) ? environment : [])),
    environmentKey,
  );
}

function severalEnvironments(paths: readonly string[]): Refusal {
  const cause = `The image is in ${listed(unique(paths), 5)}, and nothing says which of them is deployed here.`;
  const fix =
    "Name the one that is, with --git-path or git.path. Name a chart's values file with --git-values or git.helm.valuesFiles.";
  return invalidArgument(cause, fix);
}

/** Nothing where none of the environments uses the images. `rivals` are plain manifests that hold the target too. */
export async function planAmong(
  request: PlanRequest,
  readers: readonly Reader[],
  rivals: readonly string[],
): Promise<FilesPlan | undefined> {
  const { images, target } = request;
  const readings = await Promise.all(
    candidatesAmong(request, readers).map(async (environment) => ({
      environment,
      read: await orRefusal(readFor(request, environment)),
    })),
  );
  const usesIn = (read: Reading | Refusal): RenderedImage[] =>
    read instanceof Refusal ? [] : images.flatMap((wanted) => aimedAt(read.rendered, wanted));
  // Helm is given no namespace here, and says default.
  const isHere = ({ object: { namespace } }: RenderedImage, { valuesFiles }: Environment): boolean =>
    !namespace || !target?.namespace || namespace === target.namespace || valuesFiles !== undefined;
  const withTarget = readings.filter(({ read }) => usesIn(read).some(({ object }) => isTarget(object, target)));
  // A chart may name its objects after a release that only the cluster knows, and an operator's pods are in no file.
  const mayHaveTarget = ({ environment, read }: (typeof readings)[number]): boolean =>
    read instanceof Refusal ||
    (usesIn(read).some((use) => isHere(use, environment)) &&
      (withTarget.length + rivals.length === 0 || environment.valuesFiles !== undefined));
  const found = unique([...withTarget, ...readings.filter(mayHaveTarget)]);
  const [first] = found;
  if (!first) return undefined;
  if (found.length + rivals.length > 1)
    throw severalEnvironments([...found.map(({ environment }) => pathOf(environment)), ...rivals]);
  const { environment, read } = first;
  if (environment.valuesFiles) return checkChartPlan(request, environment, await planChartFor(request, environment));
  if (!(read instanceof Refusal)) return planRead(read);
  const isKustomization = kustomizationIn(request.tree, environment.path) && !environment.deployer;
  if (refusedWith(read, 'RenderUnavailable') && isKustomization)
    return planWithoutBuild(request, environment.path, read);
  throw read;
}
