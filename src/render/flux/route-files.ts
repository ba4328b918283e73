import { valueAt } from '../../base/json.ts';
import type { FluxRoute } from '../../clients/flux/route.ts';
import { isFluxKustomization } from '../../model/edit/kinds.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import type { Environment } from '../contract.ts';
import { EnvironmentFiles } from '../edits/ownership.ts';
import type { Reader } from '../environments/readers.ts';
import { normalPath, settingsFingerprint, textAt } from '../environments/references.ts';
import type { RepositoryIndex } from '../environments/repository-index.ts';
import { knownObjects } from './route.ts';

export function folderOf({ kustomizations }: FluxRoute): string {
  const { object } = kustomizations.findLast(({ readsRepository }) => readsRepository) ?? {};
  return normalPath(textAt(object, 'spec', 'path'));
}

/** With the file that states the route's last Kustomization, if its render read one. A patch for it is not that. */
function environmentOf(index: RepositoryIndex, route: FluxRoute, filesRead: readonly string[]): Environment {
  const last = nameOf(route.kustomizations.at(-1)?.object);
  const declared = filesRead
    .flatMap((file) => index.deployersIn(file))
    .filter(({ object }) => isFluxKustomization(object) && nameOf(object).name === last.name);
  const { file } = declared.find(({ object }) => valueAt(object, ['spec', 'sourceRef'])) ?? {};
  return { path: folderOf(route), route, deployer: file ? { ...last, file } : undefined };
}

/** The files of a route. What the cluster says is deployed here settles which readers are other environments. */
export class RouteFiles extends EnvironmentFiles {
  readonly #settingsFiles: string[];

  constructor(
    index: RepositoryIndex,
    private readonly route: FluxRoute,
    filesRead: readonly string[],
    /** An edit of these was seen to move another environment. */
    private readonly shared: readonly string[] = [],
  ) {
    super(index, environmentOf(index, route, filesRead), filesRead);
    this.#settingsFiles = knownObjects(index, route).flatMap(({ file }) => file ?? []);
  }

  override get folder(): string {
    return this.environment.path;
  }

  #isOnRoute(name: string): boolean {
    return this.route.kustomizations.some(({ object }) => nameOf(object).name === name);
  }

  override isPart(reader: Reader): boolean {
    const { deployer, path, valuesFiles } = reader.environment;
    if (!deployer) return valuesFiles ? super.isPart(reader) : this.reads(path);
    const isRead = this.reads(deployer.file) && this.reads(path);
    if (deployer.kind !== 'Kustomization') return isRead && deployer.kind === 'HelmRelease';
    // The outermost may have been applied by hand, from a file that nothing reads.
    const outermost = this.route.kustomizations[0]?.object ?? {};
    const isOutermost = nameOf(outermost).name === deployer.name && reader.appliedAs === settingsFingerprint(outermost);
    return isOutermost || (isRead && this.#isOnRoute(deployer.name));
  }

  override above(reader: Reader): Reader | undefined {
    return this.aboveFolder(reader, this.folder);
  }

  override isOwn(file: string): boolean {
    return !this.shared.includes(file) && (this.#settingsFiles.includes(file) || super.isOwn(file));
  }
}
