import { second } from '../../base/duration.ts';
import { ifAvailable, ifEverAvailable, type Problem } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { defineResource, deployments } from '../../clients/kube/builtin.ts';
import { serves } from '../../clients/kube/discovery.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { repeat } from '../../runtime/repeat.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { reconcileJob, reconcileList } from './jobs.ts';
import { type KruiseKinds, kruiseKinds, kruiseVersions } from './kinds.ts';
import { kruiseWebhook } from './names.ts';
import { NodeImages } from './nodes.ts';

/** Kruise may be installed or removed while the controller runs. */
const lookEveryMs = 15 * second;

const webhooks = defineResource('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', {
  namespaced: false,
});

/** Names what shows that Kruise runs. A fault of the API server is thrown, and never taken for its absence. */
async function signOfKruise(api: KubeApi, namespace: string | undefined): Promise<string | undefined> {
  const webhook = await ifEverAvailable(api.get(webhooks, { name: kruiseWebhook }));
  if (webhook) return `MutatingWebhookConfiguration ${kruiseWebhook}`;
  const fieldSelector = 'metadata.name=kruise-controller-manager';
  for (const scope of namespace ? [namespace, 'kruise-system'] : [undefined]) {
    const listing = await ifAvailable(api.list(deployments, { namespace: scope, fieldSelector }));
    const { metadata } = listing?.items.find(({ spec }) => spec.replicas !== 0) ?? {};
    if (metadata) return `Deployment ${metadata.namespace}/${metadata.name}`;
  }
  return undefined;
}

/** Kruise's kinds in a version that the cluster serves, or why Landfall must leave them alone. */
async function kindsToServe(api: KubeApi, namespace: string | undefined): Promise<KruiseKinds | Problem> {
  const sign = await signOfKruise(api, namespace);
  if (sign) {
    return {
      reason: 'KruiseInstalled',
      cause: `OpenKruise serves its own jobs here (${sign}), so Landfall leaves them alone.`,
      fix: landfall.importKruiseJobs(),
    };
  }
  for (const kinds of kruiseVersions.map(kruiseKinds)) {
    const answers = await Promise.all(Object.values(kinds).map((resource) => serves(api, resource)));
    if (answers.every(Boolean)) return kinds;
  }
  const fix = landfall.installCrds('kruise');
  return { reason: 'NotInstalled', cause: "The cluster does not serve OpenKruise's pull jobs.", fix };
}

async function serve(runtime: Runtime, kinds: KruiseKinds, nodeImages: NodeImages, isOn: () => boolean): Promise<void> {
  const whileOn: Runtime['reconcile'] = (resource, reconciler) =>
    runtime.reconcile(resource, async (object, cluster) =>
      isOn() ? reconciler(object, cluster) : Date.now() + lookEveryMs,
    );
  // Listed first, so that a fault leaves no loop half started.
  await Promise.all(Object.values(kinds).map((resource) => runtime.cache.informer(resource, runtime.namespace)));
  await nodeImages.start(kinds, whileOn);
  await whileOn(kinds.jobs, (job, cluster) => reconcileJob(kinds, job, cluster));
  await whileOn(kinds.lists, (list, cluster) => reconcileList(kinds, list, cluster));
}

export async function startKruise(runtime: Runtime): Promise<void> {
  const { log } = runtime.services;
  const nodeImages = new NodeImages(runtime);
  let [state, hasStarted] = ['', false];
  await repeat(runtime, { pauseMs: lookEveryMs, failure: 'kruise compatibility could not be checked' }, async () => {
    const found = await kindsToServe(runtime.api, runtime.namespace);
    if (runtime.state === 'stopping') return;
    const [before, now] = [state, 'reason' in found ? found.reason : 'on'];
    state = now;
    if (before !== now && 'reason' in found) log.warn({ ...found }, 'kruise compatibility is off');
    else if (before !== now) log.info({}, 'kruise compatibility is on');
    if (!hasStarted && 'jobs' in found) await serve(runtime, found, nodeImages, () => state === 'on');
    hasStarted ||= 'jobs' in found;
  });
}
