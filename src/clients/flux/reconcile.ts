import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable } from '../../base/problem.ts';
import type { FluxDeployer, FluxSource } from '../../model/api/flux.ts';
import { reconcileAnnotation, settingsOf } from '../../model/api/flux.ts';
import { isTrue } from '../../model/api/objects.ts';
import type { Named } from '../kube/api.ts';
import { configMaps } from '../kube/builtin.ts';
import type { Cluster } from '../kube/cluster.ts';
import { unlessStatus } from '../kube/errors.ts';
import type { Resource } from '../kube/resource.ts';
import { sourceResource } from './chain.ts';
import { deployerKinds } from './kinds.ts';

/** Asks Flux to reconcile now, as `flux reconcile` does. */

function annotate(
  { api }: Cluster,
  resource: Resource,
  { namespace, name }: Named,
  request: string,
  resourceVersion?: string,
): Promise<unknown> {
  const body = { metadata: { resourceVersion, annotations: { [reconcileAnnotation]: request } } };
  return api.patch(resource, { namespace, name }, body, { type: 'merge' });
}

/** A source is asked once for a commit, by all the rollouts that share it. */
export async function requestFetch(cluster: Cluster, source: FluxSource, commit: string): Promise<void> {
  const { metadata, spec } = source;
  const request = `landfall-${commit}`;
  const resource = await sourceResource(cluster, source.kind);
  if (!resource || spec.suspend || metadata.annotations?.[reconcileAnnotation] === request) return;
  const ask = (): Promise<unknown> => unlessStatus(annotate(cluster, resource, metadata, request), 403);
  await cluster.api.recent.get(`Flux fetch ${metadata.uid} ${request}`, minute, ask);
}

/**
 * The same for each rollout and after a restart, so a deployer is asked once for a revision, and its status shows
 * when it has answered. Another Kustomization may bring its ConfigMaps later, which makes for a new request.
 */
export async function requestName({ api }: Cluster, deployer: FluxDeployer, revision = ''): Promise<string> {
  const { namespace } = deployer.metadata;
  const names = settingsOf(deployer).filter(({ kind }) => kind === 'ConfigMap');
  const found = await Promise.all(names.map(({ name }) => ifAvailable(api.get(configMaps, { namespace, name }))));
  return `landfall-${fingerprint([revision, deployer.metadata.generation, found.map((one) => one?.data)])}`;
}

/** Until they are Ready, a request would only be turned down. */
async function hasReadyDependencies(
  { read }: Cluster,
  { kind, metadata, spec }: FluxDeployer,
  revision?: string,
): Promise<boolean> {
  for (const { name, namespace = metadata.namespace } of spec.dependsOn ?? []) {
    const other = await ifAvailable(read.get(deployerKinds[kind], { namespace, name }));
    const sharesSource = kind === 'Kustomization' && other?.spec.sourceRef?.name === spec.sourceRef?.name;
    if (other && !isTrue(other.status?.conditions, 'Ready')) return false;
    if (sharesSource && other?.status?.lastAppliedRevision !== revision) return false;
  }
  return true;
}

/** One process asks only once, so that it cannot vie with another that sees other settings. */
export async function requestApply(
  cluster: Cluster,
  deployer: FluxDeployer,
  request: string,
  revision?: string,
): Promise<void> {
  const { metadata, kind } = deployer;
  if (metadata.annotations?.[reconcileAnnotation] === request) return;
  if (!(await hasReadyDependencies(cluster, deployer, revision))) return;
  // It may have begun since it was read. The patch then fails, and a later look decides again.
  const ask = (): Promise<unknown> =>
    unlessStatus(annotate(cluster, deployerKinds[kind], metadata, request, metadata.resourceVersion), 403);
  await ifAvailable(cluster.api.recent.get(`Flux apply ${metadata.uid} ${request}`, minute, ask));
}
