import { type Feature, reads, rule } from '../../runtime/feature.ts';
import type { FluxFlags } from './context.ts';
import { fluxLeases, imageGroup } from './names.ts';

const plurals = ['imagerepositories', 'imagepolicies', 'imageupdateautomations'];

export const fluxImagesFeature = {
  switch: { flag: 'compat', name: 'flux' } as const,
  rules: [
    // The patch takes Flux's finalizer off.
    rule(imageGroup, plurals, [...reads, 'patch']),
    rule(
      imageGroup,
      plurals.map((plural) => `${plural}/status`),
      ['patch'],
    ),
    rule('source.toolkit.fluxcd.io', ['gitrepositories', 'helmrepositories', 'helmcharts', 'ocirepositories'], reads),
    // Values and variables, for a render.
    rule('', ['configmaps'], ['get']),
    rule('kustomize.toolkit.fluxcd.io', ['kustomizations'], reads),
    rule('helm.toolkit.fluxcd.io', ['helmreleases'], reads),
    rule('landfall.dev', ['imagerollouts'], ['create', 'update', 'delete']),
    // For `accessFrom`.
    rule('', ['namespaces'], ['get']),
    { ...rule('coordination.k8s.io', ['leases'], ['list']), resourceNames: fluxLeases },
  ],
  addFlags: (command) =>
    command
      .optionsGroup('With --compat flux:')
      .option('--flux-events-address <url>', "where Flux's notification-controller takes events, for its Alerts"),
  flagsNeedingSwitch: ['flux-events-address'],
  async configure(launch) {
    const address = launch.flags.fluxEventsAddress;
    if (address) (await import('./alerts.ts')).checkEventsAddress(address);
    return launch;
  },
  foreignCrds: async () => (await import('./crds.ts')).fluxImageCrds(),
  importTogether: async (input) => (await import('./importer.ts')).importFluxImages(input),
  setUp: async (runtime) => (await import('./start.ts')).holdFollowingBack(runtime),
  start: async (runtime, flags) => (await import('./start.ts')).startFluxImages(runtime, flags),
} satisfies Feature<FluxFlags>;
