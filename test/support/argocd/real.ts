import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { freePort, until } from '../../../sandbox/exec.ts';
import { pathWithTools } from '../../../sandbox/tools/install.ts';
import { startPeerApart } from '../own-network.ts';
import { startPeer } from '../peers.ts';
import { plugin } from './files.ts';

const labels = { 'app.kubernetes.io/part-of': 'argocd' };
const kinds = ['Deployment', 'ReplicaSet', 'StatefulSet', 'Job', 'CronJob', 'Pod', 'ConfigMap', 'Application'];

function settings(namespaces: string) {
  const inclusions = JSON.stringify([{ apiGroups: ['*'], clusters: ['*'], kinds }]);
  const object = (kind: string, name: string, fields) => ({
    apiVersion: 'v1',
    kind,
    metadata: { name, labels },
    ...fields,
  });
  return [
    object('ConfigMap', 'argocd-cm', { data: { 'resource.inclusions': inclusions } }),
    object('Secret', 'argocd-secret', { stringData: { 'server.secretkey': 'unused' } }),
    object('Secret', 'in-cluster', {
      metadata: { name: 'in-cluster', labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
      stringData: { name: 'in-cluster', server: 'https://kubernetes.default.svc', namespaces, config: '{}' },
    }),
  ];
}

/** Runs Argo CD's own components as local processes, to deploy to these namespaces. */
export async function startRealArgoCd(site, binary: string, namespaces: string[]) {
  const folder = join(site.folder, 'argocd');
  mkdirSync(join(folder, 'plugins'), { recursive: true });
  const generate = { command: ['sh', '-c', plugin.script] };
  const manifest = { kind: 'ConfigManagementPlugin', metadata: { name: plugin.name }, spec: { generate } };
  writeFileSync(join(folder, 'plugin.yaml'), JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', ...manifest }));
  await site.create(...settings(namespaces.join(',')));
  // It runs `argocd` and `git-verify-wrapper.sh` by name.
  const env = {
    ...{ PATH: `${dirname(binary)}:${pathWithTools()}`, HOME: folder, TMPDIR: folder, ARGOCD_GPG_ENABLED: 'false' },
    ...{ ARGOCD_FAKE_IN_CLUSTER: 'true', ARGOCD_PLUGINSOCKFILEPATH: join(folder, 'plugins') },
    ARGOCD_ASK_PASS_SOCK: join(folder, 'ask-pass.sock'),
    KUBECONFIG: await site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], {
      everywhere: namespaces.length > 1,
    }),
  };
  const start = (name: string, command: string, args: string[]) =>
    startPeer(site, name, command, args, { ...env, ARGOCD_BINARY_NAME: name });
  const [redis, repo, repoMetrics, webhook] = await Promise.all(Array.from({ length: 4 }, freePort));
  const at = (port: number) => `127.0.0.1:${port}`;
  start('redis', 'redis-server', ['--bind', '127.0.0.1', '--port', `${redis}`, '--save', '']);
  start('argocd-cmp-server', binary, ['--config-dir-path', folder]);
  start('argocd-repo-server', binary, [
    ...['--address', '127.0.0.1', '--port', `${repo}`, '--redis', at(redis), '--disable-tls', '--client-ca-path='],
    ...['--metrics-address', '127.0.0.1', '--metrics-port', `${repoMetrics}`],
  ]);
  await until('the repo server', async () => (await fetch(`http://${at(repoMetrics)}/healthz`)).ok);
  // This one can only serve its metrics on every address.
  const name = 'argocd-application-controller';
  const variables = Object.entries({ ...env, ARGOCD_BINARY_NAME: name }).map((variable) => variable.join('='));
  const flags = ['--repo-server', at(repo), '--repo-server-plaintext', '--redis', at(redis)];
  const ports = [site.sandbox.layout.ports.api, repo, redis];
  await startPeerApart(site, name, 'env', [...variables, binary, ...flags], ports);
  start('argocd-applicationset-controller', binary, [
    ...['--argocd-repo-server', at(repo), '--repo-server-plaintext', '--webhook-addr', at(webhook)],
    ...['--metrics-addr', '0', '--probe-addr', '0'],
  ]);
}
