import { join } from 'node:path';
import { until } from '../../../sandbox/exec.ts';
import { deployment } from '../manifests.ts';
import { installRealCrds, startPeer } from '../peers.ts';
import { serve } from '../servers.ts';
import { apiVersion, reconcileRollout, rolloutKind } from './argo-rollouts-stand-in.ts';
import { looseCrd, startStandIn } from './stand-in.ts';

export { rolloutKind };

/** The folder of the real `rollouts-controller` and its CRDs, if there is one. */
export const realArgoRollouts = process.env.LANDFALL_ARGO_ROLLOUTS;

async function startController(site) {
  if (!realArgoRollouts) {
    const crds = ['Rollout', 'AnalysisTemplate', 'AnalysisRun'].map((kind) => looseCrd('argoproj.io', kind));
    await startStandIn(site, crds, { [rolloutKind]: (rollout) => reconcileRollout(site, rollout) });
    return;
  }
  await installRealCrds(site.sandbox, realArgoRollouts);
  const scope = ['--kubeconfig', site.sandbox.kubeconfig, '--namespace', site.namespace, '--namespaced'];
  // It would listen on every address. With no valid port it goes on without its servers.
  const quiet = ['--leader-elect=false', '--metricsPort=-1', '--healthzPort=-1'];
  startPeer(site, 'argo-rollouts', join(realArgoRollouts, 'rollouts-controller'), [...scope, ...quiet], {
    POD_NAMESPACE: site.namespace,
  });
}

export const service = (name: string, app = name) => ({
  ...{ apiVersion: 'v1', kind: 'Service', metadata: { name } },
  spec: { selector: { app }, ports: [{ port: 80, targetPort: 8080 }] },
});

/** A Rollout of one pod, as `deployment` would make it. */
export function argoRollout(name: string, image: string, strategy, options = {}) {
  return { ...deployment(name, image, { replicas: 1, strategy, ...options }), apiVersion, kind: 'Rollout' };
}

/** A Deployment with no pods, and a Rollout of another name that takes its template. */
export function byReference(name: string, image: string, strategy, { replicas = 0, scaleDown = undefined } = {}) {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name, scaleDown };
  const spec = { replicas: 1, selector: { matchLabels: { app: name } }, workloadRef, strategy };
  return [
    deployment(name, image, { replicas }),
    { apiVersion, kind: 'Rollout', metadata: { name: `${name}-ro` }, spec },
  ];
}

export const analysis = (templateName = 'errors') => ({ templates: [{ templateName }] });

/** Argo Rollouts for the site's namespace, with an AnalysisTemplate `errors` that passes while `errors` is under 1. */
export async function startArgoRollouts(site) {
  await startController(site);
  const metrics = await serve((_request, response) => response.end(JSON.stringify({ errors: argo.errors })));
  site.onClose(metrics.close);
  const setStatus = (name: string, status) => site.patch(rolloutKind, name, { status }, 'status');
  const argo = {
    errors: 0,
    template(name: string, more = {}) {
      const provider = { web: { url: metrics.url, jsonPath: '{$.errors}' } };
      const spec = { metrics: [{ name: 'error-rate', successCondition: 'result < 1', provider, ...more }] };
      return site.create({ apiVersion, kind: 'AnalysisTemplate', metadata: { name }, spec });
    },
    reaches(name: string, phase: string) {
      return until(`${name} to be ${phase}`, async () => {
        const { metadata, status } = await site.get(rolloutKind, name);
        if (status?.phase === phase && Number(status.observedGeneration) === metadata.generation) return status;
        throw new Error(JSON.stringify(status));
      });
    },
    /** Creates the objects, and waits until each Rollout among them is Healthy. */
    async deploy(...objects) {
      await site.create(...objects);
      for (const { kind, metadata } of objects) if (kind === 'Rollout') await argo.reaches(metadata.name, 'Healthy');
    },
    /** These three patch the status as `kubectl argo rollouts` does. */
    promote: (name: string) => setStatus(name, { pauseConditions: null }),
    abort: (name: string) => setStatus(name, { abort: true }),
    retry: (name: string) => setStatus(name, { abort: false }),
  };
  await argo.template('errors');
  return argo;
}

/** The versions behind a Service, read from inside the pods that it selects. */
export async function versionsBehind(site, name: string) {
  const selector = Object.entries((await site.get('Service', name)).spec.selector).map((label) => label.join('='));
  const pods = (await site.list('Pod', selector.join(','))).filter(({ metadata }) => !metadata.deletionTimestamp);
  const read = ({ metadata }) => site.kubectl('exec', metadata.name, '-c', 'app', '--', 'cat', '/version');
  return (await Promise.all(pods.map(read))).map((text) => text.trim()).sort();
}
