import { type Feature, type PolicyRule, reads, rule } from '../../runtime/feature.ts';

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

export const argoCdFeatures: Feature[] = [
  // Whoever may patch an Application may deploy anything, so these rights are given only when asked for.
  { switch: { flag: 'enable', name: 'argocd' }, rules: argoCdRules, start: async () => undefined },
  {
    rules: [],
    async start({ services: { config }, namespace }) {
      config.argocd = { ...config.argocd, namespace: config.argocd?.namespace ?? namespace };
    },
  },
];
