import { pauseName } from '../base/names.ts';
import { type PolicyRule, reads, rule } from './feature.ts';

/** Needed in the controller's home alone: the namespace that holds its Lease, its pause switch and the widest freezes. */
export const homeRules: PolicyRule[] = [
  rule('coordination.k8s.io', ['leases'], ['get', 'create', 'update']),
  { ...rule('', ['configmaps'], reads), resourceNames: [pauseName] },
  rule('landfall.dev', ['rolloutfreezes'], reads),
];

/** Needed in Argo CD's own namespace alone: its projects, settings, and repository and cluster Secrets. */
export const argoCdHomeRules: PolicyRule[] = [
  rule('argoproj.io', ['appprojects'], reads),
  rule('', ['secrets'], ['list']),
  rule('', ['configmaps'], ['get']),
];

export const argoCdRules: PolicyRule[] = [
  rule('argoproj.io', ['applications'], [...reads, 'patch']),
  rule('argoproj.io', ['applicationsets'], reads),
  ...argoCdHomeRules,
];
