import type { Environment } from '../contract.ts';
import { foldersIn, isOverlay, isUnderSibling } from './deployed.ts';
import { readersOver } from './find-readers.ts';
import { chartHolding, environmentKey, kustomizationOf, type Reader } from './readers.ts';
import { textAt } from './references.ts';
import type { RepositoryIndex } from './repository-index.ts';

/** The environments among which a rollout's own is looked for, as far as the references between files tell. */

export interface Candidate {
  environment: Environment;
  /** What says which namespace and deployer it has. */
  deployedAs: Reader;
  /** The keys of the lists that gather it, which are then no candidates. */
  supersedes: string[];
}

/** A kustomization that others build on may be deployed too, or be the part of one list that has the target. */
function candidateBelowOthers(index: RepositoryIndex, reader: Reader): Candidate[] {
  const { environment } = reader;
  const { path } = environment;
  if (environment.valuesFiles) return [];
  const namespace = textAt(kustomizationOf(index, path), 'namespace') || undefined;
  const includers = index.includersOf(path);
  const isDeployed = index.deployersOf(path).length > 0;
  if (isUnderSibling(index, path))
    return isDeployed ? [] : [{ environment, deployedAs: { ...reader, namespace }, supersedes: [] }];
  const above = readersOver(index, path);
  const keysOf = (readers: readonly Reader[]): string[] => readers.map((one) => environmentKey(one.environment));
  const [top, another] = above.filter(({ isTop }) => isTop);
  const isBase =
    includers.length > 1 ||
    (!isOverlay(index, path) && includers.some((other) => foldersIn(index, other).length === 1));
  if (top?.changesNothing && !another && !isBase && (top.namespace ?? namespace) === (namespace ?? top.namespace))
    return [{ environment, deployedAs: { ...top, namespace: top.namespace ?? namespace }, supersedes: keysOf(above) }];
  if (isDeployed || !namespace || includers.length > 1) return [];
  const gathering = above.filter((one) => (one.namespace ?? namespace) === namespace && !one.environment.deployer);
  return [{ environment, deployedAs: { ...reader, namespace }, supersedes: keysOf(gathering) }];
}

/** An Application in a chart's templates is whole only in the render of what installs that chart. */
function outsideTemplates(index: RepositoryIndex, reader: Reader): Reader[] {
  const { deployer } = reader.environment;
  const chart = deployer && chartHolding(index, deployer.file);
  return chart ? readersOver(index, chart).filter(({ environment }) => environment.deployer) : [reader];
}

/** The smallest of each: one app, and not the list that gathers it. */
export function candidatesAmong(index: RepositoryIndex, readers: readonly Reader[]): Candidate[] {
  const all = readers
    .flatMap((reader) => outsideTemplates(index, reader))
    .flatMap((reader): Candidate[] =>
      reader.isTop
        ? [{ environment: reader.environment, deployedAs: reader, supersedes: [] }]
        : candidateBelowOthers(index, reader),
    );
  const covered = new Set(all.flatMap(({ supersedes }) => supersedes));
  return all.filter(({ environment }) => !covered.has(environmentKey(environment)));
}
