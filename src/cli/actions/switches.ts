import { unique } from '../../base/collections.ts';
import { leaseLabel } from '../../base/names.ts';
import { ifAvailable, invalidArgument } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { leases } from '../../clients/kube/builtin.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { whoAmI } from '../../clients/kube/who-am-i.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { endedByAnnotation } from '../../model/api/requesters.ts';

/** What the commands for the pause and for freezes share. */

export async function hasController(api: KubeApi, namespace: string): Promise<boolean> {
  return (await api.list(leases, { namespace, labelSelector: leaseLabel })).items.length > 0;
}

/** The namespaces with a controller's Lease, if the user may look for them. */
export async function controllerNamespaces(api: KubeApi): Promise<string[]> {
  const { items = [] } = (await ifAvailable(api.list(leases, { labelSelector: leaseLabel }))) ?? {};
  return unique(items.flatMap(({ metadata }) => metadata.namespace ?? []));
}

export function requireReason(given: string | undefined, what: string): string {
  const reason = oneLine(given ?? '', Number.POSITIVE_INFINITY);
  if (!reason) throw invalidArgument(`${what} needs a --reason.`, 'Say why, like --reason "Incident 42".');
  if (reason.length > 500) throw invalidArgument('--reason is longer than 500 characters.', 'Shorten it.');
  return reason;
}

/** A deletion names nobody, so the name is first put on the object, where the controller's watch sees it. */
export async function removeInOwnName(api: KubeApi, resource: Resource, { metadata }: KubeObject): Promise<void> {
  const sign = (by: string | null): Promise<unknown> => {
    const body = { metadata: { uid: metadata.uid, annotations: { [endedByAnnotation]: by } } };
    return ifAvailable(api.patch(resource, metadata, body, { type: 'merge' }));
  };
  await sign(await whoAmI(api));
  await api.delete(resource, metadata).catch(async (error: unknown) => {
    // Whoever does delete it must not do so under this name.
    await sign(null);
    throw error;
  });
}
