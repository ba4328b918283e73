import { basename, join } from 'node:path';
import { fluxCommands } from '../../../sandbox/flux.ts';
import { installRealCrds, startPeer } from '../peers.ts';
import { kinds } from './objects.ts';

/** With no controller left to remove them, they would keep the namespace. */
async function dropFinalizers(site) {
  for (const kind of [...Object.values(kinds), 'source.toolkit.fluxcd.io/v1/HelmChart'])
    for (const { metadata } of await site.list(kind))
      await site.patch(kind, metadata.name, { metadata: { finalizers: null } });
}

/** Runs Flux's own three controllers. */
export async function startRealFlux(site, folder: string) {
  await installRealCrds(site.sandbox, folder);
  site.onClose(() => dropFinalizers(site));
  const KUBECONFIG = await site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], { everywhere: true });
  for (const [program, ...args] of await fluxCommands(folder, join(site.folder, 'source-controller')))
    startPeer(site, basename(program), program, args, { KUBECONFIG, RUNTIME_NAMESPACE: site.namespace });
}
