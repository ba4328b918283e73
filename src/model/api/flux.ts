import { type Condition, conditionOf, type KubeObject } from './objects.ts';

/** The parts of Flux's objects that Landfall reads. */

export const reconcileAnnotation = 'reconcile.fluxcd.io/requestedAt';

export interface FluxReference {
  kind: string;
  name: string;
  namespace?: string;
}

interface FluxStatus {
  conditions?: Condition[];
  lastHandledReconcileAt?: string;
}

/** A GitRepository, OCIRepository, Bucket, HelmRepository or HelmChart. */
export interface FluxSource extends KubeObject {
  kind: string;
  spec: {
    url?: string;
    ref?: { branch?: string; tag?: string; semver?: string; name?: string; commit?: string };
    secretRef?: { name: string };
    certSecretRef?: { name: string };
    insecure?: boolean;
    verify?: { mode?: string };
    suspend?: boolean;
    /** Of a HelmChart. */
    sourceRef?: FluxReference;
  };
  status?: FluxStatus & { artifact?: { revision?: string; metadata?: Record<string, string> } };
}

export interface DriftIgnoreRule {
  paths?: string[];
  target?: Partial<
    Record<'group' | 'version' | 'kind' | 'name' | 'namespace' | 'labelSelector' | 'annotationSelector', string>
  >;
}

export interface ReleaseRecord {
  name: string;
  namespace: string;
  version: number;
  status?: string;
  chartVersion?: string;
  configDigest?: string;
  lastDeployed?: string;
  testHooks?: object;
}

/** A Kustomization or a HelmRelease: each has the fields of its kind. */
export interface FluxDeployer extends KubeObject {
  kind: 'Kustomization' | 'HelmRelease';
  spec: {
    suspend?: boolean;
    targetNamespace?: string;
    kubeConfig?: { secretRef?: { name: string; key?: string } };
    dependsOn?: { name: string; namespace?: string }[];
    sourceRef?: FluxReference;
    path?: string;
    images?: unknown[];
    patches?: unknown[];
    postBuild?: { substitute?: Record<string, string>; substituteFrom?: FluxReference[] };
    ignore?: DriftIgnoreRule[];
    chart?: { spec?: { sourceRef?: FluxReference } };
    chartRef?: FluxReference;
    valuesFrom?: FluxReference[];
    driftDetection?: { mode?: string; ignore?: DriftIgnoreRule[] };
  };
  status?: FluxStatus & {
    inventory?: { entries?: { id: string; v: string }[] };
    lastAppliedRevision?: string;
    lastAppliedOriginRevision?: string;
    lastAttemptedRevision?: string;
    lastAttemptedConfigDigest?: string;
    storageNamespace?: string;
    /** A HelmRelease's releases. One that Helm has just pruned may be among the first. */
    history?: ReleaseRecord[];
  };
}

/** A deployer, and for a Kustomization the source that it applies, where that can be read. */
export interface FluxLink {
  deployer: FluxDeployer;
  source?: FluxSource;
}

export interface InventoryEntry {
  apiVersion: string;
  kind: string;
  name: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
}

const labelPrefixes = { Kustomization: 'kustomize.toolkit.fluxcd.io', HelmRelease: 'helm.toolkit.fluxcd.io' };

/** The labels that Flux puts on all that a deployer makes. */
export function labelsOf({ kind, metadata }: FluxDeployer): Record<string, string> {
  const prefix = labelPrefixes[kind];
  return { [`${prefix}/name`]: metadata.name, [`${prefix}/namespace`]: metadata.namespace ?? '' };
}

export type DeployerName = FluxReference & Pick<FluxDeployer, 'kind'>;

export const deployerName = ({ kind, metadata: { name, namespace } }: FluxDeployer): DeployerName => ({
  kind,
  name,
  namespace,
});

/** The deployers that an object's labels name. Operators copy labels, so that alone proves nothing. */
export function labelledDeployers({ metadata: { labels } }: KubeObject): DeployerName[] {
  return (['HelmRelease', 'Kustomization'] as const).flatMap((kind) => {
    const [name, namespace] = ['name', 'namespace'].map((key) => labels?.[`${labelPrefixes[kind]}/${key}`]);
    return name ? { kind, name, namespace } : [];
  });
}

/** A label or an annotation by which one object opts out of something, such as `reconcile`. In lower case. */
export function settingFor({ metadata }: KubeObject, kind: FluxDeployer['kind'], key: string): string[] {
  return [metadata.annotations, metadata.labels].flatMap(
    (map) => map?.[`${labelPrefixes[kind]}/${key}`]?.toLowerCase() ?? [],
  );
}

/** The label or annotation by which an object keeps its Kustomization from changing it. */
export function optOutOf(object: KubeObject): string | undefined {
  if (!labelledDeployers(object).some(({ kind }) => kind === 'Kustomization')) return undefined;
  const settings = ['reconcile', 'ssa'].flatMap((key) =>
    settingFor(object, 'Kustomization', key).map((value) => `${key}: ${value}`),
  );
  const found = settings.find((setting) => /^(reconcile: disabled|ssa: (ignore|ifnotpresent))$/.test(setting));
  return found && `${labelPrefixes.Kustomization}/${found}`;
}

/** Absent before the first apply, and for a HelmRelease before helm-controller 1.5. */
export function inventoryOf({ status }: FluxDeployer): InventoryEntry[] | undefined {
  return status?.inventory?.entries?.map(({ id, v: version }) => {
    // NAMESPACE_NAME_GROUP_KIND. Only the names of roles can hold an underscore.
    const [namespace = '', ...rest] = id.split('_');
    const [group, kind = ''] = rest.splice(-2);
    return { apiVersion: group ? `${group}/${version}` : version, kind, name: rest.join('_'), namespace };
  });
}

/** Whether a deployer's own record has the object. Nothing where it keeps none. */
export function isInInventory({ status }: FluxDeployer, { kind, name, namespace }: FluxReference): boolean | undefined {
  const [start, end] = [`${namespace ?? ''}_${name}_`, `_${kind}`];
  return status?.inventory?.entries?.some(({ id }) => id.startsWith(start) && id.endsWith(end));
}

/**
 * The release that a HelmRelease's failure is about. A rollback is a release too, and Flux writes its conditions before
 * its history, so the newest need not be that one.
 */
export function failedRelease({ status }: FluxDeployer): ReleaseRecord | undefined {
  const isOfTests = conditionOf(status?.conditions, 'Released')?.status !== 'False';
  return (status?.history ?? [])
    .filter(({ configDigest }) => configDigest === status?.lastAttemptedConfigDigest)
    .filter(({ chartVersion }) => chartVersion === status?.lastAttemptedRevision)
    .filter((record) => (isOfTests ? record.testHooks !== undefined : record.status === 'failed'))
    .sort((a, b) => b.version - a.version)[0];
}

/** The ConfigMaps and Secrets that it takes values or variables from. */
export const settingsOf = ({ spec }: FluxDeployer): FluxReference[] =>
  spec.valuesFrom ?? spec.postBuild?.substituteFrom ?? [];

/** The branch that a GitRepository follows. Nothing where it is held to a tag or a commit. */
export function followedBranch({ kind, spec: { ref = {} } }: Pick<FluxSource, 'kind' | 'spec'>): string | undefined {
  if (kind !== 'GitRepository' || ref.commit) return undefined;
  if (ref.name) return /^refs\/heads\/(.+)$/.exec(ref.name)?.[1];
  return ref.semver || ref.tag ? undefined : ref.branch || 'master';
}

/** The commit in a revision such as `main@sha1:0123…`, or in the older `main/0123…`. */
export const commitIn = (revision: string | undefined): string | undefined => revision?.split(/[:/]/).at(-1);

export function fluxTitle({ kind, metadata }: FluxDeployer | FluxSource): string {
  return `Flux ${kind} ${metadata.namespace}/${metadata.name}`;
}
