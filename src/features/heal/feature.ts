import { type Feature, reads, rule } from '../../runtime/feature.ts';

export const healFeature = {
  switch: { flag: 'enable', name: 'heal' } as const,
  rules: [
    rule('', ['pods'], [...reads, 'create', 'delete']),
    rule('', ['namespaces', 'serviceaccounts'], reads),
    rule('', ['secrets', 'replicationcontrollers'], ['get']),
    rule('', ['events'], ['list', 'create']),
    rule('apps', ['replicasets', 'deployments', 'statefulsets', 'daemonsets'], ['get']),
    rule('batch', ['jobs', 'cronjobs'], ['get']),
  ],
  start: async (runtime) => (await import('./start.ts')).startHealing(runtime),
} satisfies Feature;
