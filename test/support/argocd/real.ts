import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { freePort, until } from '../../../sandbox/exec.ts';
import { pathWithTools } from '../../../sandbox/tools/install.ts';
import { plugin } from './files.ts';

const labels = { 'app.kubernetes.io/part-of': 'argocd' };
const kinds = ['Deployment', 'ReplicaSet', 'StatefulSet', 'Job', 'CronJob', 'Pod', 'ConfigMap', 'Application'];

function settings({ namespace }) {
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
      stringData: { name: 'in-cluster', server: 'https://kubernetes.default.svc', namespaces: namespace, config: '{}' },
    }),
  ];
}

/** Runs Argo CD's own components as local processes, with rights in the site's namespace and nowhere else. */
export async function startRealArgoCd(site, binary: string) {
  const folder = join(site.folder, 'argocd');
  mkdirSync(join(folder, 'plugins'), { recursive: true });
  const generate = { command: ['sh', '-c', plugin.script] };
  const manifest = { kind: 'ConfigManagementPlugin', metadata: { name: plugin.name }, spec: { generate } };
  writeFileSync(join(folder, 'plugin.yaml'), JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', ...manifest }));
  await site.create(...settings(site));
  // It runs `argocd` and `git-verify-wrapper.sh` by name.
  const env = {
    ...{ PATH: `${dirname(binary)}:${pathWithTools()}`, HOME: folder, TMPDIR: folder, ARGOCD_GPG_ENABLED: 'false' },
    ...{ ARGOCD_FAKE_IN_CLUSTER: 'true', ARGOCD_PLUGINSOCKFILEPATH: join(folder, 'plugins') },
    ARGOCD_ASK_PASS_SOCK: join(folder, 'ask-pass.sock'),
    KUBECONFIG: await site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]),
  };
  const start = (name: string, command: string, args: string[]) => {
    const log = openSync(join(process.env.LANDFALL_ARGOCD_LOGS ?? folder, `${site.namespace}-${name}.log`), 'a');
    const child = spawn(command, args, {
      cwd: folder,
      env: { ...env, ARGOCD_BINARY_NAME: name },
      stdio: ['ignore', log, log],
    });
    const ended = once(child, 'exit');
    site.onClose(() => child.kill('SIGKILL') && ended);
  };
  const [redis, repo, repoMetrics, metrics, webhook] = await Promise.all(Array.from({ length: 5 }, freePort));
  const at = (port: number) => `127.0.0.1:${port}`;
  start('redis', 'redis-server', ['--bind', '127.0.0.1', '--port', `${redis}`, '--save', '']);
  start('argocd-cmp-server', binary, ['--config-dir-path', folder]);
  start('argocd-repo-server', binary, [
    ...['--address', '127.0.0.1', '--port', `${repo}`, '--redis', at(redis), '--disable-tls', '--client-ca-path='],
    ...['--metrics-address', '127.0.0.1', '--metrics-port', `${repoMetrics}`],
  ]);
  await until('the repo server', async () => (await fetch(`http://${at(repoMetrics)}/healthz`)).ok);
  start('argocd-application-controller', binary, [
    ...['--repo-server', at(repo), '--repo-server-plaintext', '--redis', at(redis), '--metrics-port', `${metrics}`],
  ]);
  start('argocd-applicationset-controller', binary, [
    ...['--argocd-repo-server', at(repo), '--repo-server-plaintext', '--webhook-addr', at(webhook)],
    ...['--metrics-addr', '0', '--probe-addr', '0'],
  ]);
}
