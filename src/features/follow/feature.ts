import { type Feature, reads, rule } from '../../runtime/feature.ts';

export const followFeature = {
  switch: { flag: 'enable', name: 'follow' } as const,
  rules: [
    rule('landfall.dev', ['rolloutpolicies'], reads),
    rule('landfall.dev', ['rolloutpolicies/status'], ['update']),
    rule('landfall.dev', ['imagerollouts'], ['create', 'update', 'delete']),
    // To see their annotations. Writing through them needs --enable argocd or flux.
    rule('argoproj.io', ['applications'], reads),
    rule('kustomize.toolkit.fluxcd.io', ['kustomizations'], reads),
    rule('helm.toolkit.fluxcd.io', ['helmreleases'], reads),
  ],
  kinds: async () => [(await import('../../model/api/rollout-policy.ts')).rolloutPolicyKind],
  // Its gate must be there before any rollout acts on settings that changed while no controller ran.
  setUp: async (runtime) => (await import('./start.ts')).startFollowing(runtime),
} satisfies Feature;
