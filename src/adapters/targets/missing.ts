import { ifAvailable, Refusal } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import type { Named } from '../../clients/kube/api.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { qualifiedName, type Resource } from '../../clients/kube/resource.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import * as kubectl from '../../model/commands/kubectl.ts';

export async function requireObject<T extends KubeObject>(
  cluster: Cluster,
  resource: Resource<T>,
  named: Named,
): Promise<T> {
  const object = await cluster.read.get(resource, named);
  if (object) return object;
  const { namespace, name } = named;
  const others = (await ifAvailable(cluster.read.list(resource, namespace))) ?? [];
  const names = others.map(({ metadata }) => metadata.name);
  const cause = `There is no ${resource.kind} ${name} in namespace ${namespace}.${didYouMean(name, names)}`;
  const fix = `See what is there: ${kubectl.get(namespace, qualifiedName(resource))}`;
  throw new Refusal({ reason: 'TargetNotFound', cause, fix });
}
