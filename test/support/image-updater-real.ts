import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startPeer } from './peers.ts';

/** The folder of a real Image Updater 0.x, if one is given. */
export const realUpdater = process.env.LANDFALL_IMAGE_UPDATER;

const rule = (group: string, resources: string[], verbs: string[]) => ({ apiGroups: [group], resources, verbs });

/** One pass over the site's Applications. It insists on listing those of all namespaces, and may change only these. */
export async function runRealUpdater(site) {
  const { namespace, sandbox, folder } = site;
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  const kubeconfig = await site.account([rule('argoproj.io', ['applications'], ['list'])], { everywhere: true });
  const rules = [
    rule('argoproj.io', ['applications'], ['update']),
    rule('', ['secrets', 'configmaps'], ['get', 'list', 'watch']),
  ];
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'updater' } };
  const subjects = [{ kind: 'Group', name: `system:serviceaccounts:${namespace}` }];
  await site.create(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-cm', labels } },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'argocd-secret', labels },
      stringData: { 'server.secretkey': '-' },
    },
    { ...rbac, kind: 'Role', rules },
    { ...rbac, kind: 'RoleBinding', roleRef: { kind: 'Role', name: 'updater' }, subjects },
  );
  await site.kubectl('label', 'applications.argoproj.io', '--all', `updater=${namespace}`);
  const host = sandbox.registries.open;
  const registries = join(folder, 'registries.conf');
  // As the default too, so that no name leads to Docker Hub.
  const registry = { name: 'sandbox', api_url: `http://${host}`, prefix: host, default: true };
  writeFileSync(registries, JSON.stringify({ registries: [registry] }));
  const args = [
    ...['run', '--once', '--warmup-cache=false', '--metrics-port=0', '--disable-kube-events'],
    ...[`--kubeconfig=${kubeconfig}`, `--argocd-namespace=${namespace}`, `--registries-conf-path=${registries}`],
    `--match-application-label=updater=${namespace}`,
  ];
  const env = { ARGOCD_ASK_PASS_SOCK: join(folder, 'ask-pass.sock'), GIT_CONFIG_NOSYSTEM: '1' };
  const [code] = await once(
    startPeer(site, 'image-updater', join(realUpdater, 'argocd-image-updater'), args, env),
    'exit',
  );
  if (code !== 0) throw new Error(`Image Updater exited with ${code}.`);
}
