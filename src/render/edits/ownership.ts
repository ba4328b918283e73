import { posix } from 'node:path';
import { getOrCreate } from '../../base/collections.ts';
import { isRecord } from '../../base/json.ts';
import { isWithin } from '../../base/path.ts';
import { isFluxKustomization } from '../../model/edit/kinds.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { statedIn } from '../../model/edit/stated.ts';
import { Tree } from '../../model/edit/tree.ts';
import type { Environment } from '../contract.ts';
import { readersOf, readersOver } from '../environments/find-readers.ts';
import { chartHolding, environmentKey, kustomizationOf, type Reader } from '../environments/readers.ts';
import { pathsInDeployer, resourcesOf } from '../environments/references.ts';
import { documentsIn, isKustomizationFile, type RepositoryIndex } from '../environments/repository-index.ts';
import { kustomizationOverlay, type Overlay } from './overrides.ts';

/** Notes which files a render reads. */
export class WatchedTree extends Tree {
  constructor(
    tree: Tree,
    readonly filesRead = new Set<string>(),
  ) {
    super(tree);
  }

  override fork(): Tree {
    return new WatchedTree(this, this.filesRead);
  }

  override read(path: string): Buffer | undefined {
    this.filesRead.add(this.resolve(path));
    return super.read(path);
  }
}

const byEnvironment = (readers: readonly Reader[]): Map<string, Reader> =>
  new Map(readers.map((reader) => [environmentKey(reader.environment), reader]));

/** Which of the files that an environment is made from are its own to edit. */
export class EnvironmentFiles {
  readonly all: string[];
  readonly #others = new Map<string, Reader[]>();
  readonly #isRead: Set<string>;
  #above: Map<string, Reader> | undefined;
  #resources: Set<string> | undefined;

  constructor(
    protected readonly index: RepositoryIndex,
    readonly environment: Environment,
    filesRead: Iterable<string>,
  ) {
    this.all = [...filesRead].filter((file) => index.tree.kindOf(file) === 'file');
    this.#isRead = new Set(this.all);
  }

  /** The folder or file that holds what it deploys. */
  get folder(): string {
    const { path, deployer } = this.environment;
    const declared =
      deployer && this.index.deployersIn(deployer.file).find(({ object }) => nameOf(object).name === deployer.name);
    const [named] = declared && declared.object.kind !== 'HelmRelease' ? pathsInDeployer(declared.object) : [];
    return named && this.index.holds(named) ? named : path;
  }

  /** It is the environment itself, or one of its bases. */
  isPart({ environment: other }: Reader): boolean {
    if (environmentKey(other) === environmentKey(this.environment)) return true;
    if (other.deployer && !this.environment.deployer && other.path === this.environment.path) return true;
    if (other.deployer) return other.deployer.file === this.environment.valuesFiles?.at(-1);
    const { path, valuesFiles } = other;
    if (valuesFiles)
      return this.#isRead.has(posix.join(path, 'Chart.yaml')) && valuesFiles.every((file) => this.#isRead.has(file));
    return this.reads(path);
  }

  reads(path: string): boolean {
    return this.#isRead.has(kustomizationIn(this.index.tree, path) ?? path);
  }

  /** If a reader takes in the whole environment, how it does that. */
  above({ environment: other }: Reader): Reader | undefined {
    const { path, valuesFiles, deployer } = this.environment;
    const isFile = this.index.tree.kindOf(path) === 'file';
    const last = deployer?.file ?? valuesFiles?.at(-1) ?? (isFile ? path : undefined);
    this.#above ??= byEnvironment(last ? readersOf(this.index, last) : readersOver(this.index, path));
    const isSibling = deployer && other.deployer?.file === deployer.file;
    return isSibling ? undefined : this.#above.get(environmentKey(other));
  }

  protected aboveFolder({ environment: other }: Reader, folder: string): Reader | undefined {
    this.#above ??= byEnvironment(readersOver(this.index, folder));
    return this.#above.get(environmentKey(other));
  }

  #otherReadersOf(file: string): Reader[] {
    const isOther = (reader: Reader): boolean => !this.isPart(reader) && !this.above(reader);
    return getOrCreate(this.#others, file, () => readersOf(this.index, file).filter(isOther));
  }

  /** The files and folders that its kustomizations take as resources, and not as patches or settings. */
  #findResources(): string[] {
    return this.all.filter(isKustomizationFile).flatMap((file) => {
      const [kustomization] = documentsIn(this.index.tree, file);
      return resourcesOf(kustomization, posix.dirname(file));
    });
  }

  isResource(file: string): boolean {
    this.#resources ??= new Set(this.#findResources());
    return this.#resources.has(file);
  }

  /** A chart's own files, and a base outside the folder, are there to be shared even while nothing else uses them. */
  isOwn(file: string): boolean {
    const { folder, environment } = this;
    if (chartHolding(this.index, file) || this.index.tree.submoduleOf(file)) return false;
    if (file === environment.deployer?.file) return true;
    return !this.#isOfOutsideBase(file, folder) && this.#otherReadersOf(file).length === 0;
  }

  /** A Component, a patch or a resource belongs to the kustomizations that name it. */
  #isOfOutsideBase(file: string, folder: string, depth = 0): boolean {
    const { index, environment } = this;
    if (isWithin(file, folder) || depth > 10) return false;
    const path = isKustomizationFile(file) ? posix.dirname(file) : file;
    if (path !== file && kustomizationOf(index, path)?.kind !== 'Component') return path !== environment.path;
    const owners = index.includersOf(path).flatMap((owner) => kustomizationIn(index.tree, owner) ?? []);
    return owners.some((owner) => this.#isRead.has(owner) && this.#isOfOutsideBase(owner, folder, depth + 1));
  }

  /** Where entries and patches can be added, the nearest to the manifests first. */
  overlays(tree: Tree, mayEdit: (file: string) => boolean): Overlay[] {
    const { deployer } = this.environment;
    const file = kustomizationIn(tree, this.folder);
    const own = file && mayEdit(file) ? [kustomizationOverlay(tree, file)] : [];
    const declared = deployer && mayEdit(deployer.file) ? statedIn(tree, deployer.file).documents : [];
    const specs = declared.flatMap(({ value, ...place }) =>
      isFluxKustomization(value) && nameOf(value).name === deployer?.name && isRecord(value.spec)
        ? { ...place, path: [...place.path, 'spec'], value: value.spec }
        : [],
    );
    return [...own, ...specs];
  }
}
