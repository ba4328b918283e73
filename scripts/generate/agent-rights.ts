import type { KubeObject } from '../../src/model/api/objects.ts';
import type { PolicyRule } from '../../src/runtime/feature.ts';

/** All that the agent may do. RBAC cannot say "its own node", so `agentPolicy` does. */
export const agentRules: PolicyRule[] = [
  { apiGroups: ['landfall.dev'], resources: ['nodeimagesets'], verbs: ['list', 'watch', 'create'] },
  { apiGroups: ['landfall.dev'], resources: ['nodeimagesets/status'], verbs: ['update'] },
  { apiGroups: [''], resources: ['nodes'], verbs: ['get'] },
];

const nodeClaim = 'authentication.kubernetes.io/node-name';

export interface PolicyNames {
  /** Of the policy and its binding. */
  name: string;
  namespace: string;
  serviceAccount: string;
}

/** Lets the agent's account write only for the node that its token was issued on. Needs Kubernetes 1.30. */
export function agentPolicy({ name, namespace, serviceAccount }: PolicyNames): (KubeObject & { spec: unknown })[] {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  const writes = {
    apiGroups: ['landfall.dev'],
    apiVersions: ['*'],
    operations: ['CREATE', 'UPDATE'],
    resources: ['nodeimagesets', 'nodeimagesets/status'],
  };
  const user = `system:serviceaccount:${namespace}:${serviceAccount}`;
  const extra = 'request.userInfo.extra';
  return [
    {
      ...head,
      kind: 'ValidatingAdmissionPolicy',
      spec: {
        failurePolicy: 'Fail',
        matchConstraints: { resourceRules: [writes] },
        matchConditions: [{ name: 'is-the-agent', expression: `request.userInfo.username == '${user}'` }],
        validations: [
          {
            expression: `has(${extra}) && '${nodeClaim}' in ${extra} && ${extra}['${nodeClaim}'][0] == object.metadata.name`,
            message: 'an agent may write only the NodeImageSet of its own node',
            reason: 'Forbidden',
          },
        ],
      },
    },
    { ...head, kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'] } },
  ];
}
