import { type Feature, reads, rule } from '../../runtime/feature.ts';

export const imagePullFeature = {
  rules: [
    rule('landfall.dev', ['imagepulls'], [...reads, 'delete']),
    rule('landfall.dev', ['imagepulls/status'], ['update']),
    rule('', ['pods'], [...reads, 'create', 'delete']),
    rule('', ['nodes', 'serviceaccounts'], reads),
    rule('', ['secrets'], ['get']),
    rule('', ['events'], ['create']),
    rule('apps', ['deployments', 'statefulsets', 'daemonsets'], reads),
    rule('batch', ['cronjobs'], reads),
  ],
  kinds: async () => [(await import('../../model/api/image-pull.ts')).imagePullKind],
  setUp: async (runtime) => (await import('./start.ts')).sweepPullPods(runtime),
  start: async (runtime) => (await import('./start.ts')).startImagePulls(runtime),
} satisfies Feature;
