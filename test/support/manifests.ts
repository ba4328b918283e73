import { dockerConfigFor, registryLogin } from '../../sandbox/cluster/layout.ts';
import { sleepScript } from '../../sandbox/images/push.ts';

/** A script that passes `probe` as it runs. Of several containers in a pod, the first to start listens. */
export const serving = (script = sleepScript) => `httpd -p 8080 2>/dev/null; ${script}`;

/**
 * Passes for a `serving` script, and spares a test the soak. An exec probe would start runc for each pod every
 * second, and so slow down every test beside it.
 */
export const probe = { tcpSocket: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 30 };

export const container = (name: string, image: string, more = {}) => ({ name, image, readinessProbe: probe, ...more });

/**
 * A workload with one container, `app`. `pod` is merged into its pod spec, `main` into that container, and the rest
 * into its spec.
 */
export function workload(
  kind: string,
  name: string,
  image: string,
  { pod = {}, main = {}, metadata = {}, ...spec } = {},
) {
  const labels = { app: name };
  const isBatch = kind === 'Job' || kind === 'CronJob';
  const podSpec = {
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    containers: [container('app', image, main)],
    ...(isBatch && { restartPolicy: 'Never' }),
    ...pod,
  };
  const template = { metadata: { labels }, spec: podSpec };
  const head = { kind, metadata: { name, labels, ...metadata } };
  if (kind === 'Pod') return { apiVersion: 'v1', ...head, spec: podSpec };
  if (kind === 'Job') return { apiVersion: 'batch/v1', ...head, spec: { template, backoffLimit: 0, ...spec } };
  if (kind !== 'CronJob')
    return { apiVersion: 'apps/v1', ...head, spec: { selector: { matchLabels: labels }, template, ...spec } };
  // The 30th of February never comes.
  return {
    apiVersion: 'batch/v1',
    ...head,
    spec: { schedule: '0 0 30 2 *', jobTemplate: { spec: { template, backoffLimit: 0 } }, ...spec },
  };
}

export const deployment = (name: string, image: string, options = {}) => workload('Deployment', name, image, options);

export function pullSecret(name: string, host: string, login = registryLogin) {
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name },
    type: 'kubernetes.io/dockerconfigjson',
    stringData: { '.dockerconfigjson': dockerConfigFor([host], login) },
  };
}

/** For the Deployment of the same name, unless `spec` names another target. */
export function imageRollout(name: string, image, spec = {}) {
  const images = [{ name: 'app', ...(typeof image === 'string' ? { image } : image) }];
  return {
    apiVersion: 'landfall.dev/v1alpha1',
    kind: 'ImageRollout',
    metadata: { name },
    spec: { target: { kind: 'Deployment', name }, images, interval: '1s', ...spec },
  };
}
