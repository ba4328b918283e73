import { isRecord, type Path, valueAt } from '../../base/json.ts';
import type { KubeObject, ManagedFields } from '../../model/api/objects.ts';
import { defineResource } from '../kube/builtin.ts';
import { trimBookkeeping } from '../kube/trim.ts';

/** The parts of Argo CD's resources that Landfall reads. */

export interface NamedValue {
  name: string;
  value?: string;
  forceString?: boolean;
}

export interface AppHelmSource {
  releaseName?: string;
  namespace?: string;
  kubeVersion?: string;
  apiVersions?: string[];
  valueFiles?: string[];
  ignoreMissingValueFiles?: boolean;
  skipSchemaValidation?: boolean;
  values?: string;
  valuesObject?: Record<string, unknown>;
  parameters?: NamedValue[];
  fileParameters?: { name: string; path: string }[];
}

export interface AppKustomizeSource {
  images?: string[];
  namePrefix?: string;
  nameSuffix?: string;
  namespace?: string;
  components?: string[];
  patches?: Record<string, unknown>[];
}

export interface AppSource {
  repoURL: string;
  targetRevision?: string;
  path?: string;
  chart?: string;
  ref?: string;
  helm?: AppHelmSource;
  kustomize?: AppKustomizeSource;
  plugin?: { name?: string; env?: NamedValue[] };
  directory?: { recurse?: boolean; include?: string; exclude?: string };
}

export interface WithSources {
  source?: AppSource;
  sources?: AppSource[];
}

export interface Destination {
  server?: string;
  name?: string;
  namespace?: string;
}

export interface ManagedResource {
  group?: string;
  version?: string;
  kind: string;
  namespace?: string;
  name: string;
  status?: string;
  requiresPruning?: boolean;
}

export interface WithRevisions {
  revision?: string;
  revisions?: string[];
}

export interface SourceHydrator {
  drySource: AppSource;
  syncSource?: { targetBranch?: string };
  /** A branch from which someone else brings the manifests to the one that is synced. */
  hydrateTo?: { targetBranch?: string };
}

interface Hydration {
  phase?: string;
  message?: string;
  drySHA?: string;
  hydratedSHA?: string;
  sourceHydrator?: SourceHydrator;
}

export interface Application extends KubeObject {
  /** Who last changed the sources. Worked out from `managedFields` when the object is trimmed. */
  sourceManager?: string;
  operation?: unknown;
  spec: WithSources & {
    project?: string;
    destination?: Destination;
    sourceHydrator?: SourceHydrator;
    syncPolicy?: { automated?: { enabled?: boolean; selfHeal?: boolean } };
  };
  status?: {
    controllerNamespace?: string;
    sourceType?: string;
    sourceTypes?: string[];
    conditions?: { type: string; message?: string }[];
    resources?: ManagedResource[];
    summary?: { images?: string[] };
    sourceHydrator?: { currentOperation?: Hydration; lastSuccessfulOperation?: Hydration };
    sync?: WithRevisions & { status?: string; comparedTo?: WithSources };
    operationState?: { phase?: string; message?: string; syncResult?: WithRevisions & WithSources };
  };
}

export interface ApplicationSet extends KubeObject {
  spec: {
    template?: { spec?: WithSources };
    syncPolicy?: { applicationsSync?: string };
    ignoreApplicationDifferences?: { name?: string; jsonPointers?: string[]; jqPathExpressions?: string[] }[];
  };
}

export interface AppProject extends KubeObject {
  /** Worked out from the cluster Secrets, for `permitOnlyProjectScopedClusters`. */
  onlyServers?: (string | undefined)[];
  spec: {
    sourceRepos?: string[];
    sourceNamespaces?: string[];
    destinations?: Destination[];
    permitOnlyProjectScopedClusters?: boolean;
  };
}

/** A removal leaves no trace, so only a manager that owns a list of overrides is named. */
function sourceManagerOf(entries: readonly ManagedFields[] = []): string | undefined {
  const setsOverrides = ({ fieldsV1 }: ManagedFields): boolean =>
    /"f:(sources|parameters|images|env)"/.test(JSON.stringify(valueAt(fieldsV1, ['f:spec']) ?? ''));
  return entries
    .filter(setsOverrides)
    .sort((a, b) => (a.time ?? '').localeCompare(b.time ?? ''))
    .at(-1)?.manager;
}

/** Drops the history, health and times, so that Argo CD's routine comparisons hold little memory. */
function trimApplication({ metadata, spec, operation, status = {} }: Application): Application {
  const { controllerNamespace, sourceType, sourceTypes, conditions, resources, summary, sync, sourceHydrator } = status;
  const { phase, message, syncResult } = status.operationState ?? {};
  const { revision, revisions, source, sources } = syncResult ?? {};
  return {
    metadata: trimBookkeeping({ metadata }).metadata,
    sourceManager: sourceManagerOf(metadata.managedFields),
    spec,
    operation,
    status: {
      ...{ controllerNamespace, sourceType, sourceTypes, conditions, summary, sync, sourceHydrator },
      resources: resources?.filter(({ group, kind }) => group || kind === 'Pod'),
      operationState: { phase, message, syncResult: syncResult && { revision, revisions, source, sources } },
    },
  };
}

const apiVersion = 'argoproj.io/v1alpha1';

export const applications = defineResource<Application>(apiVersion, 'Application', { trim: trimApplication });
export const applicationSets = defineResource<ApplicationSet>(apiVersion, 'ApplicationSet');
export const appProjects = defineResource<AppProject>(apiVersion, 'AppProject');

export const refreshAnnotation = 'argocd.argoproj.io/refresh';
/** A refresh alone does not make the hydrator read its dry source again. */
export const hydrateAnnotation = 'argocd.argoproj.io/hydrate';

/** Argo CD ignores `source` once `sources` has an entry. */
export function sourcesIn({ source, sources }: WithSources = {}): AppSource[] {
  if (sources?.length) return sources;
  return source?.repoURL ? [source] : [];
}

export function sourcesOf({ spec }: Application): AppSource[] {
  return spec.sourceHydrator ? [spec.sourceHydrator.drySource] : sourcesIn(spec);
}

export function sourcePath({ spec }: Application, index: number): Path {
  if (spec.sourceHydrator) return ['spec', 'sourceHydrator', 'drySource'];
  return spec.sources?.length ? ['spec', 'sources', index] : ['spec', 'source'];
}

export function revisionsIn({ revision, revisions }: WithRevisions = {}): string[] {
  if (revisions?.length) return revisions;
  return revision ? [revision] : [];
}

/** The commit or chart version that Argo CD last compared, if that was for the source as it is now. */
export function comparedRevision(app: Application, index: number): string | undefined {
  const { sync, sourceHydrator } = app.status ?? {};
  const hydrated = sourceHydrator?.lastSuccessfulOperation;
  const now = sourcesOf(app)[index];
  const [then, revision] = app.spec.sourceHydrator
    ? [hydrated?.sourceHydrator?.drySource, hydrated?.drySHA]
    : [sourcesIn(sync?.comparedTo)[index], revisionsIn(sync)[index]];
  const isSame = now?.repoURL === then?.repoURL && (now?.targetRevision ?? '') === (then?.targetRevision ?? '');
  return isSame ? revision : undefined;
}

/** The name in tracking IDs and override files. */
export function instanceName({ metadata }: Application, argoCdNamespace: string): string {
  return metadata.namespace === argoCdNamespace ? metadata.name : `${metadata.namespace}_${metadata.name}`;
}

export const titleOf = ({ metadata }: Application): string => `Application ${metadata.name}`;

/** Two spellings of one repository give the same text. */
export function normalUrl(url: string): string {
  return url
    .trim()
    .toLowerCase()
    .replace(/^(?:ssh:\/\/)?([\w.-]+@[^:/]+)[:/](?!\d+\/)/, '$1/')
    .replace(/^(oci|ssh):\/\//, '')
    .replace(/(\.git|(?<!\/))\/*$/, '');
}

/** Argo CD leaves out what is empty or false when it copies a source into the status. */
export function withoutEmpties(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutEmpties) : undefined;
  if (!isRecord(value)) return value || undefined;
  const entries = Object.entries(value).map(([key, item]) => [key, withoutEmpties(item)] as const);
  return entries.some(([, item]) => item !== undefined) ? Object.fromEntries(entries) : undefined;
}

export const isInGit = ({ chart, repoURL }: AppSource): boolean => !chart && !repoURL.startsWith('oci://');

/** Whether a `targetRevision` is a commit, a range or another kind of ref, which a new commit does not move. */
export const isNoBranch = (targetRevision = ''): boolean =>
  /^[0-9a-f]{40}$|^refs\/(?!heads\/)|[*^~<>]/.test(targetRevision);

/** The `ref` and the path in a value file such as `$values/prod/values.yaml`. */
export function refOf(valueFile: string): { ref: string; path: string } | undefined {
  const [, ref, path] = /^\$(?!ARGOCD_)([\w-]+)\/(.*)$/.exec(valueFile) ?? [];
  return ref && path ? { ref, path } : undefined;
}
