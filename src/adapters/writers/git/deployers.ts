import { ifAvailable } from '../../../base/problem.ts';
import { applications } from '../../../clients/argocd/application.ts';
import { defineResource } from '../../../clients/kube/builtin.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import type { AppliedRevision } from '../../../ports/git.ts';

interface FluxKustomization extends KubeObject {
  status?: { lastAppliedRevision?: string };
}

const kustomizations = defineResource<FluxKustomization>('kustomize.toolkit.fluxcd.io/v1', 'Kustomization');

async function byFlux({ api }: Cluster, { metadata }: KubeObject): Promise<AppliedRevision | undefined> {
  const [name, namespace] = ['name', 'namespace'].map((key) => metadata.labels?.[`kustomize.toolkit.fluxcd.io/${key}`]);
  if (!name) return undefined;
  const owner = await ifAvailable(api.get(kustomizations, { namespace, name }));
  // Such as main@sha1:0123….
  const revision = owner?.status?.lastAppliedRevision?.split(/[:/]/).at(-1);
  return owner && { by: `Flux Kustomization ${namespace}/${name}`, revision };
}

async function byArgoCd({ api }: Cluster, { metadata }: KubeObject): Promise<AppliedRevision | undefined> {
  const tracked = metadata.annotations?.['argocd.argoproj.io/tracking-id']?.split(':')[0];
  if (!tracked) return undefined;
  const [name = '', namespace = 'argocd'] = tracked.split('_').reverse();
  const sync = (await ifAvailable(api.get(applications, { namespace, name })))?.status?.sync;
  // While it is out of sync, the revision is only the one that it has compared.
  const revision = sync?.status === 'Synced' ? sync.revision : undefined;
  return sync && { by: `Argo CD Application ${tracked}`, revision };
}

/** `kubectl apply` leaves a copy of what it sent. */
function byKubectl({ metadata }: KubeObject, { changes = [] }: Attempt): AppliedRevision | undefined {
  const sent = metadata.annotations?.['kubectl.kubernetes.io/last-applied-configuration'];
  const holdsWrite = sent !== undefined && changes.every(({ to }) => sent.includes(JSON.stringify(to)));
  return holdsWrite ? { by: 'kubectl apply', holdsWrite } : undefined;
}

/** For a CI job, which leaves no other record. */
function byAnnotation({ metadata }: KubeObject): AppliedRevision | undefined {
  const revision = metadata.annotations?.['landfall.dev/applied-revision']?.trim();
  return revision ? { by: 'the job that sets landfall.dev/applied-revision', revision } : undefined;
}

/** What the object's deployer has left on it, or says of itself. The object must have been read whole. */
export async function appliedTo(
  cluster: Cluster,
  object: KubeObject,
  attempt: Attempt,
): Promise<AppliedRevision | undefined> {
  return (
    (await byFlux(cluster, object)) ??
    (await byArgoCd(cluster, object)) ??
    byKubectl(object, attempt) ??
    byAnnotation(object)
  );
}
