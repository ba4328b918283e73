import { type Feature, reads, rule } from '../../runtime/feature.ts';

const manages = [...reads, 'create', 'patch', 'delete'];

export const appsFeature = {
  switch: { flag: 'enable', name: 'apps' } as const,
  rules: [
    rule('landfall.dev', ['managedapps', 'managedappclasses'], reads),
    rule('landfall.dev', ['managedapps/status'], ['update']),
    rule('apps', ['deployments', 'statefulsets', 'daemonsets'], manages),
    rule('', ['services'], manages),
    rule('', ['serviceaccounts'], [...reads, 'create', 'patch']),
    rule('networking.k8s.io', ['ingresses'], manages),
    rule('route.openshift.io', ['routes'], manages),
    rule('route.openshift.io', ['routes/custom-host'], ['create', 'update']),
  ],
  kinds: async () => (await import('../../model/api/managed-app.ts')).managedAppKinds,
  start: async (runtime) => (await import('./reconcile.ts')).startApps(runtime),
} satisfies Feature;
