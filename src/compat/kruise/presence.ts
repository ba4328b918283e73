import { ifAvailable, ifEverAvailable, type Problem } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { defineResource, deployments } from '../../clients/kube/builtin.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { type KruiseKinds, kruiseKinds, kruiseVersions } from './kinds.ts';
import { kruiseWebhook } from './names.ts';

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
export async function kindsToServe(api: KubeApi, namespace: string | undefined): Promise<KruiseKinds | Problem> {
  const sign = await signOfKruise(api, namespace);
  if (sign) {
    return {
      reason: 'KruiseInstalled',
      cause: `OpenKruise serves its own jobs here (${sign}), so Landfall leaves them alone.`,
      fix: 'kubectl get imagelistpulljob -o yaml | landfall import - | kubectl apply -f -',
    };
  }
  for (const kinds of kruiseVersions.map(kruiseKinds)) {
    const answers = await Promise.all(Object.values(kinds).map((resource) => serves(api, resource)));
    if (answers.every(Boolean)) return kinds;
  }
  const fix = 'landfall crds --compat kruise | kubectl apply --server-side -f -';
  return { reason: 'NotInstalled', cause: "The cluster does not serve OpenKruise's pull jobs.", fix };
}
