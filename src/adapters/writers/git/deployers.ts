import { ifAvailable } from '../../../base/problem.ts';
import { applications } from '../../../clients/argocd/application.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { labelledDeployers } from '../../../model/api/flux.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import type { ObjectName } from '../../../model/edit/wanted.ts';
import type { AppliedRevision } from '../../../ports/git.ts';

const trackedBy = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.['argocd.argoproj.io/tracking-id']?.split(':')[0];

/** The deployers that have marked an object as theirs. */
export function deployersOf(object: KubeObject | undefined): ObjectName[] {
  if (!object) return [];
  const name = trackedBy(object)?.split('_').at(-1);
  return [...labelledDeployers(object), ...(name ? [{ kind: 'Application', name }] : [])];
}

async function byArgoCd({ api }: Cluster, object: KubeObject): Promise<AppliedRevision | undefined> {
  const tracked = trackedBy(object);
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
  return (await byArgoCd(cluster, object)) ?? byKubectl(object, attempt) ?? byAnnotation(object);
}
