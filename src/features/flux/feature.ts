import { type Feature, reads, rule } from '../../runtime/feature.ts';

/** Whoever may patch a Kustomization may deploy anything, so these rights are given only when asked for. */
export const fluxFeature = {
  switch: { flag: 'enable', name: 'flux' } as const,
  rules: [
    rule('kustomize.toolkit.fluxcd.io', ['kustomizations'], [...reads, 'patch']),
    rule('helm.toolkit.fluxcd.io', ['helmreleases'], [...reads, 'patch']),
    rule('source.toolkit.fluxcd.io', ['gitrepositories'], [...reads, 'patch']),
    rule('source.toolkit.fluxcd.io', ['helmrepositories', 'helmcharts', 'ocirepositories', 'buckets'], reads),
    // Values and variables.
    rule('', ['configmaps'], ['get']),
  ],
} satisfies Feature;
