import { second } from '../../base/duration.ts';
import { sentence } from '../../base/text.ts';
import type { KubeObject, Pod } from '../../model/api/objects.ts';
import { isDiskFull, isPullFailure } from '../../model/diagnose/pull-error.ts';
import { pullSecretNames } from '../../model/diagnose/workload.ts';
import type { PullOutcome, PullTask } from '../../ports/puller.ts';
import { failedPull, untried } from './problems.ts';

export const pullerLabel = 'landfall.dev/puller';
export const isPuller = ({ metadata }: KubeObject): boolean => Boolean(metadata.labels?.[pullerLabel]);

/** What a namespace's admission may want otherwise. */
export interface AdmissionOverrides {
  resources: Record<string, string>;
  runAsUser: number;
}

/** Explicit zeros pass a ResourceQuota and fit on a full node. */
export const smallestFit: AdmissionOverrides = { resources: { cpu: '0', memory: '0' }, runAsUser: 65534 };

const noInjection = {
  labels: {
    'sidecar.istio.io/inject': 'false',
    'istio.io/dataplane-mode': 'none',
    'kuma.io/sidecar-injection': 'disabled',
    'admission.datadoghq.com/enabled': 'false',
  },
  annotations: {
    'linkerd.io/inject': 'disabled',
    'consul.hashicorp.com/connect-inject': 'false',
    'vault.hashicorp.com/agent-inject': 'false',
    'appmesh.k8s.aws/sidecarInjectorWebhook': 'disabled',
  },
};

/**
 * Changes the pod as a refusal asks, or gives `undefined` if it asks nothing that can be given. The refusal names
 * a LimitRange's minimums and OpenShift's range of users, so no right to read either is needed.
 */
export function refit(fit: AdmissionOverrides, refusal: string): AdmissionOverrides | undefined {
  const resources = { ...fit.resources };
  for (const [, name = ''] of refusal.matchAll(/(cpu|memory) max limit to request ratio/g)) {
    if (resources[name] === '0') resources[name] = name === 'cpu' ? '10m' : '16Mi';
  }
  for (const [, name = '', least = ''] of refusal.matchAll(/minimum (\S+) usage per \w+ is (\w+(?:\.\w+)?)/g)) {
    resources[name] = least;
  }
  const runAsUser = Number(/runAsUser: .*?must be in the ranges: \[([0-9]+)/.exec(refusal)?.[1] ?? fit.runAsUser);
  const next = { resources, runAsUser };
  return JSON.stringify(next) === JSON.stringify(fit) ? undefined : next;
}

/** A pod that makes the kubelet pull an image and runs none of it. Valid under the `restricted` level. */
export function pullPod(name: string, task: PullTask, fit = smallestFit): KubeObject & { spec: unknown } {
  const { namespace, node, image, policy, as, timeoutMs, sandbox, owner } = task;
  return {
    metadata: {
      name,
      namespace,
      labels: { ...sandbox?.labels, ...noInjection.labels, [pullerLabel]: 'true' },
      annotations: { ...sandbox?.annotations, ...noInjection.annotations },
      ownerReferences: owner && [owner],
    },
    spec: {
      nodeName: node,
      serviceAccountName: as.serviceAccountName,
      imagePullSecrets: as.imagePullSecrets,
      tolerations: as.tolerations,
      restartPolicy: 'Never',
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 0,
      activeDeadlineSeconds: Math.ceil(timeoutMs / second) + 30,
      securityContext: { runAsNonRoot: true, runAsUser: fit.runAsUser, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [
        {
          name: 'pull',
          image,
          imagePullPolicy: policy,
          // No image can hold this path, as /dev/null is no folder.
          command: ['/dev/null/landfall'],
          resources: { requests: fit.resources, limits: fit.resources },
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
        },
      ],
    },
  };
}

export function outcomeOf(pod: Pod, task: PullTask): PullOutcome {
  const { node, image } = task;
  const status = pod.status.containerStatuses?.find(({ name }) => name === 'pull');
  if (status?.imageID) return { state: 'pulled', imageId: status.imageID };
  const { reason, message = '' } = status?.state?.waiting ?? {};
  if (isPullFailure(reason) || isDiskFull(message)) return failedPull(task, message, pullSecretNames(pod.spec));
  // CRI-O looks for the command while it creates the container, which is after the pull and before there is an ID.
  if (reason === 'CreateContainerError' && message.includes('/dev/null/landfall'))
    return { state: 'pulled', imageId: '' };
  if (pod.status.phase !== 'Failed' && reason !== 'CreateContainerConfigError') return { state: 'pulling' };
  const why = pod.status.message ?? pod.status.reason ?? message;
  const isFull = /^(OutOf|Evicted)/.test(pod.status.reason ?? '');
  const cause = sentence(`Node ${node} did not run the pod that pulls ${image}: ${why}`);
  return untried(isFull ? 'NodeFull' : 'PullerRefused', node, cause);
}
