import { posix } from 'node:path';
import { getOrCreate, uniqueBy } from '../../base/collections.ts';
import { tried } from '../../base/problem.ts';
import { isOverrideFile } from '../../model/edit/argocd-source.ts';
import { isFluxRelease } from '../../model/edit/kinds.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { hasVariable } from '../../model/edit/wanted.ts';
import type { Environment } from '../contract.ts';
import {
  chartHolding,
  distinctReaders,
  environmentKey,
  kustomizationOf,
  pathOf,
  type Reader,
  valuesFilesOf,
} from './readers.ts';
import {
  appliesUnchanged,
  namespaceSetBy,
  onlyGathers,
  readsSubfolders,
  revisionsOf,
  settingsFingerprint,
  textAt,
} from './references.ts';
import {
  type DeclaredObject,
  documentsIn,
  isChart,
  isKustomizationFile,
  type RepositoryIndex,
  upwardsFrom,
} from './repository-index.ts';
import { isSettings, nearestOf } from './scope.ts';

/** Which environments of a repository read a file, as far as their references tell. A render has the last word. */

interface Route extends Pick<Reader, 'changesNothing' | 'namespace'> {
  /** The step before. */
  from?: string;
}

/** A deployer that kustomizations patch is one environment for each of them. */
export function environmentsOf(index: RepositoryIndex, { file, object }: DeclaredObject): Environment[] {
  const seen = new Set<string>();
  const patchers = (path: string, changesNothing: boolean): string[] => {
    const above = index.includersOf(path).filter((folder) => !seen.has(folder) && seen.add(folder));
    if (index.includersOf(path).length === 0) return [changesNothing ? file : path];
    return above.flatMap((folder) => patchers(folder, changesNothing && onlyGathers(kustomizationOf(index, folder))));
  };
  // Each that gathers it may also bring the ConfigMap that it reads.
  const readsSettings = /"(substitute|values)From"/.test(JSON.stringify(object.spec ?? {}));
  const environments = patchers(file, !readsSettings || index.includersOf(file).length === 0).map((path) => ({
    path,
    deployer: { ...nameOf(object), file },
  }));
  return uniqueBy(environments, environmentKey);
}

/** A Flux Kustomization's are those of the GitRepository of that name which lies nearest to it. */
function revisionsFor(index: RepositoryIndex, { file, object }: DeclaredObject): string[] {
  const [kind = '', name = ''] = ['kind', 'name'].map((key) => textAt(object, 'spec', 'sourceRef', key));
  if (kind !== 'GitRepository') return revisionsOf(object);
  const refs = nearestOf(index.filesDeclaring(kind, name), file)
    .flatMap((one) => documentsIn(index.tree, one, [kind]))
    .filter((source) => source.kind === kind && nameOf(source).name === name)
    .map((source) => ['commit', 'name', 'semver', 'tag', 'branch'].map((key) => textAt(source, 'spec', 'ref', key)))
    .map((fields) => fields.find(Boolean)?.replace(/^refs\/heads\//, '') ?? '');
  return refs.some((ref) => ref === '' || hasVariable(ref)) ? [] : refs;
}

class Search {
  readonly readers: Reader[] = [];
  readonly #seen = new Set<string>();
  readonly #takenIn = new Map<string, string[]>();

  constructor(private readonly index: RepositoryIndex) {}

  /** One list for each environment, which grows as further ways to it are found. */
  #takenInBy(environment: Environment, path?: string): string[] {
    const paths = getOrCreate(this.#takenIn, environmentKey(environment), () => []);
    if (path !== undefined && !paths.includes(path)) paths.push(path);
    return paths;
  }

  addDeployers(
    deployers: readonly DeclaredObject[],
    route: Route,
    isMeant = (_environment: Environment) => true,
  ): void {
    for (const declared of deployers) {
      const namespace = namespaceSetBy(declared.object) ?? route.namespace;
      for (const environment of environmentsOf(this.index, declared).filter(isMeant)) {
        const changesNothing =
          route.changesNothing && environment.path === declared.file && appliesUnchanged(declared.object);
        this.readers.push({
          environment,
          isTop: true,
          changesNothing,
          namespace,
          appliedAs: settingsFingerprint(declared.object),
          takesIn: this.#takenInBy(environment, route.from),
          revisions:
            environment.path === declared.file ? revisionsFor(this.index, declared) : revisionsOf(declared.object),
        });
      }
    }
  }

  /** A deployer that names a folder with no kustomization applies all that is under it, if it looks that deep. */
  #deployersOver(path: string): DeclaredObject[] {
    const { index } = this;
    const above = path === '.' ? [] : upwardsFrom(posix.dirname(path));
    const edge = above.findIndex((folder) => kustomizationIn(index.tree, folder) || isChart(index.tree, folder));
    const own = index.tree.kindOf(path) === 'file' ? posix.dirname(path) : undefined;
    const fromAbove = (edge < 0 ? above : above.slice(0, edge)).flatMap((folder) =>
      index.deployersOf(folder).filter(({ object }) => folder === own || readsSubfolders(object)),
    );
    return [...index.deployersOf(path), ...fromAbove];
  }

  /** Adds all that builds on a file or folder. Says whether anything does. */
  addAbove(path: string, route: Route): boolean {
    const [deployers, includers] = [this.#deployersOver(path), this.index.includersOf(path)];
    if (this.#seen.has(`above ${path}`)) return deployers.length + includers.length > 0;
    this.#seen.add(`above ${path}`);
    for (const declared of deployers) {
      // A HelmRelease that others gather is a part of each of them.
      const isGathered = isFluxRelease(declared.object) && this.addAbove(declared.file, { changesNothing: false });
      if (!isGathered) this.addDeployers([declared], { ...route, from: path });
    }
    for (const folder of includers) {
      const kustomization = kustomizationOf(this.index, folder);
      const namespace = textAt(kustomization, 'namespace') || route.namespace;
      this.addFolder(folder, {
        changesNothing: route.changesNothing && onlyGathers(kustomization),
        namespace,
        from: path,
      });
    }
    return deployers.length + includers.length > 0;
  }

  addFolder(folder: string, { from, ...route }: Route): void {
    const { index } = this;
    const takesIn = this.#takenInBy({ path: folder }, from);
    if (this.#seen.has(folder)) return;
    this.#seen.add(folder);
    if (!isChart(index.tree, folder)) {
      const isTop = !this.addAbove(folder, route);
      if (kustomizationOf(index, folder)?.kind !== 'Component')
        this.readers.push({ environment: { path: folder }, isTop, takesIn, ...route });
      return;
    }
    const changed = { changesNothing: false };
    const isTop = !this.addAbove(folder, changed);
    this.readers.push({ environment: { path: folder, valuesFiles: [] }, isTop, ...changed });
    for (const file of valuesFilesOf(index, folder))
      this.readers.push({
        environment: { path: folder, valuesFiles: [file] },
        isTop: index.deployersOf(file).length === 0,
        ...changed,
      });
    // A subchart, or a chart that a kustomization inflates, is found by where it lies.
    const home = posix.dirname(folder);
    const owners = [...index.includersOf(home), ...(posix.basename(home) === 'charts' ? [posix.dirname(home)] : [])];
    for (const owner of owners)
      if (isChart(index.tree, owner) || kustomizationOf(index, owner)?.helmCharts) this.addFolder(owner, changed);
  }
}

/** The environments that build on a kustomization or a chart, without itself. */
export function readersOver(index: RepositoryIndex, folder: string): Reader[] {
  const search = new Search(index);
  search.addFolder(folder, { changesNothing: true });
  return distinctReaders(search.readers).filter(
    ({ environment }) => pathOf(environment) !== folder || environment.deployer,
  );
}

export function readersOf(index: RepositoryIndex, file: string): Reader[] {
  const { tree } = index;
  const search = new Search(index);
  const folder = posix.dirname(file);
  const changed = { changesNothing: false };
  const owner = isKustomizationFile(file) ? folder : chartHolding(index, file);
  if (owner) {
    search.addFolder(owner, { changesNothing: true });
    return distinctReaders(search.readers);
  }
  if (isOverrideFile(file)) {
    const reads = ({ object }: DeclaredObject): boolean =>
      file.endsWith('.argocd-source.yaml') ||
      new RegExp(`[-_]${nameOf(object).name.replace(/\W/g, '.')}\\.yaml$`).test(file);
    search.addDeployers(
      index
        .deployersOf(folder)
        .filter(({ object }) => object.kind === 'Application')
        .filter(reads),
      changed,
    );
    return distinctReaders(search.readers);
  }
  const isNamed = search.addAbove(file, { changesNothing: true });
  search.addDeployers(
    index.deployersIn(file).filter(({ object }) => object.kind !== 'HelmRelease' || !isNamed),
    changed,
  );
  for (const object of documentsIn(tree, file, ['ConfigMap', 'Secret'])) {
    const { kind, name } = nameOf(object);
    if (!isSettings(kind) || !name) continue;
    const isNearest = ({ path }: Environment): boolean =>
      nearestOf(index.filesDeclaring(kind, name), path).includes(file);
    search.addDeployers(index.deployersMentioning(name), changed, isNearest);
  }
  const chart = upwardsFrom(folder).find((above) => isChart(tree, above));
  // One values file may be a link to another.
  for (const one of chart ? valuesFilesOf(index, chart) : [])
    if (chart && tried(() => tree.resolve(one)) === file)
      search.readers.push({
        environment: { path: chart, valuesFiles: [one] },
        isTop: one !== file || !isNamed,
        ...changed,
      });
  // A transformer names its files in a configuration of its own.
  const nearest = isNamed || chart ? undefined : upwardsFrom(folder).find((above) => kustomizationIn(tree, above));
  if (nearest && kustomizationOf(index, nearest)?.transformers) search.addFolder(nearest, changed);
  return distinctReaders(search.readers);
}
