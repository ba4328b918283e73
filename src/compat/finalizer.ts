import type { KubeApi } from '../clients/kube/api.ts';
import type { Resource } from '../clients/kube/resource.ts';
import type { KubeObject } from '../model/api/objects.ts';

/** Takes off the finalizer of a tool that is gone, which would else hold the object for ever. */
export async function removeFinalizer(
  api: KubeApi,
  resource: Resource,
  { metadata }: KubeObject,
  name: string,
): Promise<undefined> {
  const { finalizers = [], resourceVersion } = metadata;
  if (!finalizers.includes(name)) return;
  const body = { metadata: { resourceVersion, finalizers: finalizers.filter((other) => other !== name) } };
  await api.patch(resource, metadata, body, { type: 'merge' });
}
