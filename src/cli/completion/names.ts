import { KubeApi } from '../../clients/kube/api.ts';
import { namespaces } from '../../clients/kube/builtin.ts';
import { loadConnection } from '../../clients/kube/kubeconfig.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { spellingsOf, workloadKinds } from '../../observe/workloads.ts';
import { flagIn } from './suggest.ts';

/** Names from the cluster and namespace that the words so far select. */
export async function namesOf(
  kind: 'namespaces' | 'targets' | 'rollouts',
  before: readonly string[],
  typed: string,
): Promise<string[]> {
  const flags = { kubeconfig: flagIn(before, '--kubeconfig'), context: flagIn(before, '--context') };
  const connection = await loadConnection(flags, { quiet: true });
  const api = new KubeApi(connection);
  const namespace = flagIn(before, '-n', '--namespace') ?? connection.namespace;
  const list = async (resource: Resource, prefix = ''): Promise<string[]> =>
    (await api.list(resource, { namespace })).items.map(({ metadata }) => prefix + metadata.name);
  if (kind !== 'targets') return list(kind === 'namespaces' ? namespaces : imageRollouts);
  const lists = workloadKinds.map((workloadKind) => {
    const spellings = spellingsOf(workloadKind);
    const spelling = spellings.find((name) => `${name}/`.startsWith(typed) || typed.startsWith(`${name}/`));
    return spelling ? list(workloadKind.resource as Resource, `${spelling}/`).catch(() => []) : [];
  });
  return (await Promise.all(lists)).flat();
}
