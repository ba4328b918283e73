import { type Feature, reads, rule } from '../../runtime/feature.ts';
import { operatorRules } from './operator-rules.ts';

export const rolloutFeature = {
  rules: [
    rule('landfall.dev', ['imagerollouts', 'rolloutfreezes'], reads),
    rule('landfall.dev', ['imagerollouts/status'], ['update']),
    rule('apps', ['deployments', 'statefulsets', 'daemonsets'], [...reads, 'patch']),
    rule('batch', ['cronjobs'], [...reads, 'patch']),
    rule('batch', ['jobs'], reads),
    rule('apps', ['replicasets'], reads),
    rule('', ['pods'], [...reads, 'create', 'delete']),
    rule('', ['nodes', 'serviceaccounts'], reads),
    rule('', ['secrets'], ['get']),
    rule('', ['events'], ['list', 'create']),
    ...operatorRules,
    // To tell whether a live write would be undone.
    rule('argoproj.io', ['applications'], ['get', 'list']),
    rule('kustomize.toolkit.fluxcd.io', ['kustomizations'], ['get']),
    rule('helm.toolkit.fluxcd.io', ['helmreleases'], ['get']),
  ],
  addFlags: (command) =>
    command.option(
      '--max-concurrent-rollouts <count>',
      'how many rollouts may be under way at once (default: no limit)',
    ),
  kinds: async () => [
    (await import('../../model/api/rollout-kind.ts')).imageRolloutKind,
    (await import('../../model/api/freeze.ts')).rolloutFreezeKind,
  ],
  setUp: async (runtime, flags) => (await import('./start.ts')).addGates(runtime, flags.maxConcurrentRollouts),
  start: async (runtime) => (await import('./start.ts')).startRollouts(runtime),
} satisfies Feature<{ maxConcurrentRollouts?: string }>;
