import { join } from 'node:path';
import { until } from '../../../sandbox/exec.ts';
import { startPeerApart } from '../own-network.ts';
import { installRealCrds } from '../peers.ts';
import { serve } from '../servers.ts';
import { apiVersion, canaryKind, reconcileCanary } from './flagger-stand-in.ts';
import { looseCrd, startStandIn } from './stand-in.ts';

export { canaryKind };

/** The folder of the real `flagger` and its CRDs, if there is one. */
export const realFlagger = process.env.LANDFALL_FLAGGER;

async function startController(site, hooks) {
  if (!realFlagger) {
    await startStandIn(site, [looseCrd('flagger.app', 'Canary', { plural: 'canaries', versions: ['v1beta1'] })], {
      [canaryKind]: (canary) => reconcileCanary(site, canary),
    });
    return;
  }
  await installRealCrds(site.sandbox, realFlagger);
  const scope = ['-kubeconfig', site.sandbox.kubeconfig, '-namespace', site.namespace];
  const args = [...scope, '-mesh-provider', 'kubernetes', '-metrics-server', hooks.url, '-control-loop-interval', '1s'];
  await startPeerApart(site, 'flagger', join(realFlagger, 'flagger'), args, [
    site.sandbox.layout.ports.api,
    hooks.port,
  ]);
}

/** Flagger for the site's namespace. A webhook fails while its type is in `refusing`, and every query gives `errors`. */
export async function startFlagger(site) {
  const hooks = await serve(({ url }, response) => {
    if (!url.startsWith('/api/v1/query'))
      return response.writeHead(flagger.refusing.has(url.slice(1)) ? 500 : 200).end('too many errors');
    const value = [0, url.includes('vector') ? '1' : String(flagger.errors)];
    response.end(
      JSON.stringify({ status: 'success', data: { resultType: 'vector', result: [{ metric: {}, value }] } }),
    );
  });
  site.onClose(hooks.close);
  const flagger = {
    refusing: new Set<string>(),
    errors: 0,
    reaches(name: string, phase: string) {
      return until(
        `${name} to be ${phase}`,
        async () => {
          const { status } = await site.get(canaryKind, name);
          if (status?.phase === phase) return status;
          throw new Error(JSON.stringify(status));
        },
        180_000,
      );
    },
    /** Creates the workload and a Canary of its name, and waits until only the primary has pods. */
    async deploy(workload, { webhooks = ['rollout'], analysis = {}, ...more } = {}) {
      const { name } = workload.metadata;
      const spec = {
        ...{
          provider: 'kubernetes',
          targetRef: { apiVersion: 'apps/v1', kind: workload.kind, name },
          service: { port: 8080 },
        },
        analysis: {
          ...{ interval: '10s', threshold: 1, iterations: 2, ...analysis },
          webhooks: webhooks.map((type) => ({ name: `${type}-hook`, type, url: `${hooks.url}/${type}` })),
        },
        ...more,
      };
      await site.create(workload, { apiVersion, kind: 'Canary', metadata: { name }, spec });
      await flagger.reaches(name, 'Initialized');
      await site.ready(name, 0);
    },
  };
  await startController(site, hooks);
  return flagger;
}
