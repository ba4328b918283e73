import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeApi } from '../../src/clients/kube/api.ts';
import { until } from '../exec.ts';
import { toolPath } from '../tools/install.ts';
import { files, gatewayAddress, type Layout } from './layout.ts';
import type { Parts } from './parts.ts';

const flags = (values: Record<string, string | number | boolean>): string[] =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** Inside, the API server has the port that pods expect. */
export const insideApiPort = ({ isolated, ports }: Layout): number => (isolated ? 443 : ports.api);

export async function apiIsReady(api: KubeApi): Promise<void> {
  await until('the API server', async () => (await api.open({ verb: 'get', method: 'GET', path: '/readyz' })).resume());
}

export async function startControlPlane(layout: Layout, parts: Parts, api: KubeApi): Promise<void> {
  const { folder, ports, isolated, token } = layout;
  const { cert, key, kubeconfig } = files(folder);
  const [client, peer] = [`http://127.0.0.1:${ports.etcd}`, `http://127.0.0.1:${ports.etcdPeer}`];
  writeFileSync(join(folder, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
  parts.run('etcd', [
    toolPath('etcd'),
    ...flags({ 'data-dir': join(folder, 'etcd'), 'listen-client-urls': client, 'advertise-client-urls': client }),
    ...flags({ 'listen-peer-urls': peer, 'initial-advertise-peer-urls': peer, 'initial-cluster': `default=${peer}` }),
    ...flags({ 'unsafe-no-fsync': true }),
  ]);
  parts.run('apiserver', [
    toolPath('kube-apiserver'),
    ...flags({
      'etcd-servers': client,
      'advertise-address': gatewayAddress,
      'bind-address': isolated ? '0.0.0.0' : '127.0.0.1',
      'secure-port': insideApiPort(layout),
      'tls-cert-file': cert,
      'tls-private-key-file': key,
      'token-auth-file': join(folder, 'tokens.csv'),
      'authorization-mode': 'Node,RBAC',
      'service-cluster-ip-range': '10.214.0.0/16',
      'allow-privileged': true,
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': key,
      'service-account-signing-key-file': key,
      'kubelet-preferred-address-types': 'InternalIP',
      'feature-gates': 'ImageVolume=true',
    }),
  ]);
  await apiIsReady(api);
  const common = { kubeconfig, 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 200, 'kube-api-burst': 400 };
  parts.run('controller-manager', [
    toolPath('kube-controller-manager'),
    ...flags({
      ...common,
      'service-account-private-key-file': key,
      'root-ca-file': cert,
      'flex-volume-plugin-dir': join(folder, 'flex'),
    }),
  ]);
  parts.run('scheduler', [toolPath('kube-scheduler'), ...flags(common)]);
}
