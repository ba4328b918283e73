import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { freePort, until } from '../../../sandbox/exec.ts';
import { installRealCrds, startPeer } from '../peers.ts';
import { serve } from '../servers.ts';

const apiVersion = 'notification.toolkit.fluxcd.io/v1beta3';

/** With one Alert for the image kinds. Its `generic` provider passes each event on to `url`. */
async function startRealController(site, folder: string, url: string) {
  await installRealCrds(site.sandbox, folder);
  const eventSources = ['ImageRepository', 'ImagePolicy', 'ImageUpdateAutomation'].map((kind) => ({ kind, name: '*' }));
  await site.create(
    { apiVersion, kind: 'Provider', metadata: { name: 'chat' }, spec: { type: 'generic', address: url } },
    { apiVersion, kind: 'Alert', metadata: { name: 'images' }, spec: { providerRef: { name: 'chat' }, eventSources } },
  );
  const KUBECONFIG = await site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], { everywhere: true });
  const address = `127.0.0.1:${await freePort()}`;
  const listeners = [`--events-addr=${address}`, '--receiverAddr=127.0.0.1:0', '--metrics-addr=0', '--health-addr=0'];
  const program = 'notification-controller';
  startPeer(site, program, join(folder, program), [...listeners, '--watch-all-namespaces=false'], {
    KUBECONFIG,
    RUNTIME_NAMESPACE: site.namespace,
  });
  await until(program, () => fetch(`http://${address}`));
  return `http://${address}`;
}

/** Collects the events for Flux's Alerts, through the real controller where `LANDFALL_FLUX_ALERTS` names its folder. */
export async function startAlerts(site) {
  const received = [];
  const server = await serve(async (request, response) => {
    received.push(await json(request));
    response.writeHead(202).end();
  });
  site.onClose(server.close);
  const real = process.env.LANDFALL_FLUX_ALERTS;
  return {
    address: real ? await startRealController(site, real, server.url) : server.url,
    saying: (text: string) =>
      until(`an alert of "${text}"`, () => received.find(({ message }) => message.includes(text))),
  };
}
