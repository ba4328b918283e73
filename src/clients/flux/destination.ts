import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { type FluxDeployer, fluxTitle } from '../../model/api/flux.ts';
import type { Cluster } from '../kube/cluster.ts';
import { connectionFromText } from '../kube/kubeconfig.ts';
import { type KubeconfigRef, kubeconfigIn, whyNoKubeconfig } from '../kube/kubeconfig-secret.ts';
import { type RemoteRequest, remoteCluster } from '../remote-clusters.ts';

/** The cluster that a deployer's objects are in. */
export async function destinationOf(request: RemoteRequest, deployer: FluxDeployer): Promise<Cluster> {
  const { home, services } = request;
  const { metadata, spec } = deployer;
  if (!spec.kubeConfig) return home;
  const { name, key } = spec.kubeConfig.secretRef ?? {};
  const elsewhere = `${fluxTitle(deployer)} deploys to another cluster, and`;
  if (!name) {
    const cause = `${elsewhere} names no Secret with a kubeconfig.`;
    const fix = 'Name the workload in that cluster, with --context, --git-repository and --git-path.';
    throw new Refusal({ reason: 'ClusterUnreachable', cause, fix });
  }
  const named = { namespace: metadata.namespace ?? '', name };
  const ref: KubeconfigRef = {
    ...named,
    keys: key ? [key] : ['value', 'value.yaml'],
    field: 'spec.kubeConfig.secretRef',
  };
  const secret = await home.secrets.get(named);
  const content = kubeconfigIn(secret, ref);
  if (!content) {
    const { cause, fix } = whyNoKubeconfig(secret, ref);
    throw new Refusal({ reason: 'ClusterUnreachable', cause: `${elsewhere} its ${cause}`, fix });
  }
  const from = `Secret ${metadata.namespace}/${name}`;
  const connection = { ...(await connectionFromText(content, from)), guard: services.guard };
  return remoteCluster(request, `${from} ${key ?? ''}`, fingerprint(content, 32), connection);
}
