import { join } from 'node:path';
import { freePort } from '../../../sandbox/exec.ts';
import { installRealCrds, startPeer } from '../peers.ts';
import { kinds } from './objects.ts';

/** With no controller left to remove them, they would keep the namespace. */
async function dropFinalizers(site) {
  for (const kind of [...Object.values(kinds), 'source.toolkit.fluxcd.io/v1/HelmChart'])
    for (const { metadata } of await site.list(kind))
      await site.patch(kind, metadata.name, { metadata: { finalizers: null } });
}

/** Runs Flux's own three controllers. They watch the site's namespace alone, and listen on loopback. */
export async function startRealFlux(site, folder: string) {
  await installRealCrds(site.sandbox, folder);
  site.onClose(() => dropFinalizers(site));
  const KUBECONFIG = await site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], { everywhere: true });
  const storage = `127.0.0.1:${await freePort()}`;
  const start = (name: string, ...args: string[]) => {
    const flags = ['--watch-all-namespaces=false', '--metrics-addr=0', '--health-addr=0', ...args];
    startPeer(site, name, join(folder, name), flags, { KUBECONFIG, RUNTIME_NAMESPACE: site.namespace });
  };
  const path = join(site.folder, 'source-controller');
  start('source-controller', `--storage-path=${path}`, `--storage-addr=${storage}`, `--storage-adv-addr=${storage}`);
  start('kustomize-controller', '--no-remote-bases');
  start('helm-controller');
}
