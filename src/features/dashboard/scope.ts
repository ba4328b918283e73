import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { requireNamespace } from '../../check/check.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { directCluster } from '../../clients/kube/cluster.ts';

/** Also shows, before a port is opened, that the cluster answers and that its pods may be read. */
export async function chooseScope(
  api: KubeApi,
  flags: { namespace?: string; allNamespaces?: boolean },
  ofContext: string,
): Promise<string | undefined> {
  const probe = (namespace?: string): Promise<unknown> =>
    api.list(pods, { namespace, fieldSelector: 'metadata.name=landfall-probe' });
  if (flags.allNamespaces || !flags.namespace) {
    const answer = await orRefusal(probe());
    if (!(answer instanceof Refusal)) return undefined;
    if (flags.allNamespaces || !refusedWith(answer, 'Forbidden')) throw answer;
  }
  await Promise.all([probe(ofContext), requireNamespace(directCluster(api), ofContext)]);
  return ofContext;
}
