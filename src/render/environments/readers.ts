import { posix } from 'node:path';
import { spend } from '../../base/budget.ts';
import { uniqueBy } from '../../base/collections.ts';
import { isWithin } from '../../base/path.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { isHidden } from '../../model/edit/listing.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import type { Environment, Values } from '../contract.ts';
import { documentsIn, isChart, type RepositoryIndex, upwardsFrom } from './repository-index.ts';

/** An environment that reads some file or folder, and the way by which it does. */
export interface Reader {
  environment: Environment;
  /** Nothing else builds on it. */
  isTop: boolean;
  /** On the way to it, nothing could change an image or a name. */
  changesNothing: boolean;
  /** The namespace that is set on the way. */
  namespace?: string;
  /** Equal for deployers that apply the same files in the same way, as for two clusters. */
  appliedAs?: string;
  /** The files and folders, on the way to it, that it takes in directly. */
  takesIn?: string[];
  /** Those that a deployer is held to, if any. */
  revisions?: string[];
}

export const environmentKey = ({ path, valuesFiles = [], deployer }: Environment): string =>
  JSON.stringify([path, valuesFiles, deployer?.kind, deployer?.name, deployer?.namespace]);

export const distinctReaders = (readers: readonly Reader[]): Reader[] =>
  uniqueBy(readers, ({ environment }) => environmentKey(environment));

/** The path by which a user would name it. */
export const pathOf = ({ path, valuesFiles }: Environment): string => valuesFiles?.at(-1) ?? path;

export function titleOf(environment: Environment): string {
  const { deployer } = environment;
  return deployer ? `${deployer.kind} ${deployer.name} in ${environment.path}` : pathOf(environment);
}

/** A search of a folder passes over what is hidden in it. */
export function liesWithin({ environment }: Reader, path: string): boolean {
  const own = environment.deployer?.file ?? environment.path;
  return isWithin(own, path) && !posix.relative(`/${path}`, `/${own}`).split('/').some(isHidden);
}

/** Whether a reader is a deployer that names this very path. */
export function deploysDirectly(index: RepositoryIndex, { environment: { deployer } }: Reader, path: string): boolean {
  const deployers = index.deployersOf(path);
  spend(20 + 100 * deployers.length, 'The list of deployers');
  return deployers.some(({ file, object }) => file === deployer?.file && nameOf(object).name === deployer.name);
}

export function kustomizationOf({ tree }: RepositoryIndex, folder: string): Values | undefined {
  const file = kustomizationIn(tree, folder);
  return file ? documentsIn(tree, file)[0] : undefined;
}

export const isValuesFileName = (file: string): boolean =>
  /^(values([-._].+)?|.+[-._]values)\.ya?ml$/.test(posix.basename(file));

/** The files beside a chart that, by their names, each hold one environment's values. */
export function valuesFilesOf({ tree }: RepositoryIndex, chart: string): string[] {
  const beside = tree
    .list(chart)
    .filter((file) => isValuesFileName(file) && !/^values\.ya?ml$/.test(posix.basename(file)));
  const inFolder = tree.list(posix.join(chart, 'values')).filter((file) => /\.ya?ml$/.test(file));
  return [...beside, ...inFolder].filter(
    (file) => !/(?:^|[-._])(?:schema|example|sample|template)s?[-._]/.test(posix.basename(file)),
  );
}

/** The chart whose own file this is. A values file for one environment is not. */
export function chartHolding({ tree }: RepositoryIndex, file: string): string | undefined {
  const chart = upwardsFrom(posix.dirname(file)).find((folder) => isChart(tree, folder));
  return chart && /^(values\.yaml$|Chart\.yaml$|templates\/|charts\/)/.test(posix.relative(chart, file))
    ? chart
    : undefined;
}
