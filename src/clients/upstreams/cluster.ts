import { readFile } from 'node:fs/promises';
import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import type { UpstreamRef } from '../../model/api/release-spec.ts';
import { matchesAny } from '../../model/select/glob.ts';
import type { Cluster } from '../kube/cluster.ts';
import { unattended } from '../kube/exec-plugin.ts';
import { configuredConnection, connectionFromText } from '../kube/kubeconfig.ts';
import { type KubeconfigRef, kubeconfigIn, whyNoKubeconfig } from '../kube/kubeconfig-secret.ts';
import { type RemoteRequest, remoteCluster } from '../remote-clusters.ts';

/** Finds the way to the cluster that an entry of `spec.from` names. */

export interface UpstreamRequest extends RemoteRequest {
  /** The downstream's. */
  namespace: string;
  field: string;
}

const usualKeys = ['kubeconfig', 'value', 'value.yaml'] as const;

const notFound = (cause: string, fix: string): Refusal => new Refusal({ reason: 'UpstreamNotFound', cause, fix });

async function namedCluster(request: UpstreamRequest, name: string, watched: string): Promise<Cluster> {
  const { services, home, namespace, field } = request;
  const usable = (services.config.clusters ?? []).filter(({ namespaces }) => matchesAny(namespaces, namespace));
  const known = usable.find((cluster) => cluster.name === name);
  if (!known) {
    const hint = didYouMean(
      name,
      usable.map((cluster) => cluster.name),
    );
    const cause = `${field}.cluster is "${name}", and no such cluster is configured for namespace ${namespace}.${hint}`;
    const entry = `clusters: [{name: ${JSON.stringify(name)}, kubeconfig: FILE, namespaces: [${namespace}]}]`;
    throw notFound(cause, `Set kubeconfigSecretRef in its place, or have the administrator configure: ${entry}`);
  }
  const { kubeconfig } = known;
  const key = `upstream cluster ${name}`;
  // A mounted Secret is renewed in place, so the file is read again from time to time.
  const [connection, version] = await home.api.recent.get(key, minute, async () => {
    const loaded = await configuredConnection(known, `cluster ${name}`, services.actor === 'person' ? {} : unattended);
    const content = kubeconfig && (await readFile(kubeconfig, 'utf8'));
    return [loaded, fingerprint(content, 32)] as const;
  });
  return remoteCluster(request, `${key} ${watched}`, version, connection);
}

async function clusterInSecret(
  request: UpstreamRequest,
  { name, key }: { name: string; key?: string },
  watched: string,
): Promise<Cluster> {
  const { services, home, namespace, field } = request;
  const ref: KubeconfigRef = { namespace, name, keys: key ? [key] : usualKeys, field: `${field}.kubeconfigSecretRef` };
  const cached = await home.secrets.get({ namespace, name });
  const secret = kubeconfigIn(cached, ref) ? cached : await home.secrets.get({ namespace, name }, 'fresh');
  const content = kubeconfigIn(secret, ref);
  if (!content) throw new Refusal({ reason: 'UpstreamNotFound', ...whyNoKubeconfig(secret, ref) });
  const from = `Secret ${namespace}/${name}`;
  const connection = { ...(await connectionFromText(content, from)), guard: services.guard };
  return remoteCluster(request, `upstream ${from} ${key ?? ''} ${watched}`, fingerprint(content, 32), connection);
}

export async function upstreamCluster(request: UpstreamRequest, ref: UpstreamRef): Promise<Cluster> {
  // Each namespace has a client of its own, so that its watch ends when no rollout names it any more.
  const watched = ref.namespace ?? request.namespace;
  if (ref.cluster) return namedCluster(request, ref.cluster, watched);
  return ref.kubeconfigSecretRef ? clusterInSecret(request, ref.kubeconfigSecretRef, watched) : request.home;
}
