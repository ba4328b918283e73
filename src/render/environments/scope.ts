import { isRecord } from '../../base/json.ts';
import { isWithin } from '../../base/path.ts';
import type { RouteReference } from '../../clients/flux/route.ts';
import { mentionsAny } from '../../model/edit/listing.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { textOf } from '../../model/edit/values.ts';
import { keywordsOf, type WantedImage } from '../../model/edit/wanted.ts';
import type { FilesRequest, RenderContext, Values } from '../contract.ts';
import { textAt } from './references.ts';
import { documentsIn, RepositoryIndex, upwardsFrom } from './repository-index.ts';

/** What the renders of one plan have in common. */
export interface RenderScope {
  context: RenderContext;
  index: RepositoryIndex;
  /** A folder that the user named as the chart of a release. */
  chart?: string;
  /** For a chart that is not rendered, the values that a rollout names stand in for it. */
  images: readonly WantedImage[];
  /** An environment may have hundreds of releases, so a remote chart is fetched only for one that may matter. */
  isWorthFetching(id: string, settings: unknown): boolean;
}

/** A deployer, and where it was found. */
export interface Deployment {
  tree: Tree;
  scope: RenderScope;
  object: Values;
  /** What is applied along with it. */
  peers: readonly Values[];
  /** The file or folder that they come from. */
  origin: string;
  /** What the cluster has of the objects that deployers refer to. */
  known?: readonly KnownObject[];
  /** Stands in for the files of a Flux Kustomization whose source is not this repository. */
  applied?: readonly Values[];
}

export interface KnownObject extends RouteReference {
  /** The file that it is applied from. */
  file?: string;
}

function isNamed({ object }: Deployment, kind: string, name: string, namespace?: string): (other: Values) => boolean {
  const wanted = namespace || nameOf(object).namespace;
  return (other) => {
    const has = nameOf(other);
    return has.kind === kind && has.name === name && (!wanted || !has.namespace || has.namespace === wanted);
  };
}

export function knownObject(deployment: Deployment, reference: unknown): KnownObject | undefined {
  const [kind = '', name = '', namespace] = ['kind', 'name', 'namespace'].map((key) => textAt(reference, key));
  return deployment.known?.find(({ object }) => isNamed(deployment, kind, name, namespace)(object));
}

/** An object that a deployer refers to: among its peers, else as the cluster has it, else in the nearest file. */
export function referredObject(
  deployment: Deployment,
  kind: string,
  name: string,
  namespace?: string,
): Values | undefined {
  const { tree, scope, peers, origin } = deployment;
  const isIt = isNamed(deployment, kind, name, namespace);
  const peer = peers.find(isIt);
  if (peer || !name) return peer;
  const known = knownObject(deployment, { kind, name, namespace });
  if (known) return (known.file ? documentsIn(tree, known.file).find(isIt) : undefined) ?? known.object;
  const declaring = scope.index
    .filesDeclaring(kind, name)
    .filter((file) => documentsIn(scope.index.tree, file).some(isIt));
  const [nearest, asNear] = nearestOf(declaring, origin);
  // Of two that lie equally near, either could be meant. Sources of one name are seldom different.
  return nearest && !(asNear && isSettings(kind)) ? documentsIn(tree, nearest).find(isIt) : undefined;
}

export const isSettings = (kind: unknown): boolean => kind === 'ConfigMap' || kind === 'Secret';

/** Those of the files that share the deepest folder with a path. */
export function nearestOf(files: readonly string[], path: string): string[] {
  const groups = upwardsFrom(path).map((folder) => files.filter((file) => isWithin(file, folder)));
  return groups.find(({ length }) => length > 0) ?? [];
}

/** The keys of a ConfigMap or a Secret. Nothing where they are encrypted. */
export function dataOf(object: Values | undefined): Record<string, string> | undefined {
  if (!object || object.sops) return undefined;
  const entriesOf = (map: unknown): [string, string][] =>
    Object.entries(isRecord(map) ? map : {}).map(([key, value]) => [
      key,
      typeof value === 'boolean' ? String(value) : textOf(value),
    ]);
  const data = entriesOf(object.data).map(([key, value]) => [
    key,
    object.kind === 'Secret' ? Buffer.from(value, 'base64').toString() : value,
  ]);
  return Object.fromEntries([...data, ...entriesOf(object.stringData)]);
}

/** Words of which a file or a release that matters to a request holds one. */
export function wordsOf({ images, target }: Pick<FilesRequest, 'images' | 'target'>): string[] {
  const named = target ? [target, ...(target.deployers ?? [])] : [];
  return [...images.flatMap(keywordsOf), ...named.map(({ name }) => name)];
}

export async function scopeOf(
  tree: Tree,
  { images, target, helm }: Pick<FilesRequest, 'images' | 'target' | 'helm'>,
  chart: string | undefined,
  context: RenderContext,
): Promise<RenderScope> {
  const words = wordsOf({ images, target });
  return {
    context,
    images,
    index: await RepositoryIndex.of(tree),
    chart: helm?.chart ? chart : undefined,
    isWorthFetching: (_id, settings) => mentionsAny(JSON.stringify(settings), words),
  };
}
