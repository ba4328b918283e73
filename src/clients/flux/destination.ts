import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { type FluxDeployer, fluxTitle } from '../../model/api/flux.ts';
import type { Cluster } from '../kube/cluster.ts';
import { connectionFromText } from '../kube/kubeconfig.ts';
import { secretValue } from '../kube/secrets.ts';
import { type RemoteRequest, remoteCluster } from '../remote-clusters.ts';

/** The cluster that a deployer's objects are in. */
export async function destinationOf(request: RemoteRequest, deployer: FluxDeployer): Promise<Cluster> {
  const { home, services } = request;
  const { metadata, spec } = deployer;
  if (!spec.kubeConfig) return home;
  const { name, key } = spec.kubeConfig.secretRef ?? {};
  const secret = name ? await home.secrets.get({ namespace: metadata.namespace, name }) : undefined;
  const content =
    secret && (key ? [key] : ['value', 'value.yaml']).map((one) => secretValue(secret, one)).find(Boolean);
  if (!content) {
    const cause = `${fluxTitle(deployer)} deploys to another cluster, and ${name ? `Secret ${name} holds no kubeconfig` : 'names no Secret with a kubeconfig'}.`;
    const fix = 'Name the workload in that cluster, with --context, --git-repository and --git-path.';
    throw new Refusal({ reason: 'ClusterUnreachable', cause, fix });
  }
  const from = `Secret ${metadata.namespace}/${name}`;
  const connection = { ...(await connectionFromText(content, from)), guard: services.guard };
  return remoteCluster(request, `${from} ${key ?? ''}`, fingerprint(content, 32), connection);
}
