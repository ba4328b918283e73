import { pauseName } from '../clients/kube/switches.ts';
import { type PolicyRule, reads, rule } from './feature.ts';
import type { Runtime } from './runtime.ts';

const pauseRule = { ...rule('', ['configmaps'], reads), resourceNames: [pauseName] };

/** Needed in the controller's home alone: the namespace that holds its Lease and its pause switch. */
export const homeRules: PolicyRule[] = [
  rule('coordination.k8s.io', ['leases'], ['get', 'create', 'update']),
  pauseRule,
];

export function homeOf({ flags, namespace, api }: Runtime): string {
  return typeof flags.leaseNamespace === 'string' ? flags.leaseNamespace : (namespace ?? api.connection.namespace);
}
