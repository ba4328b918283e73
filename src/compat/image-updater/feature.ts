import { type Feature, reads, rule } from '../../runtime/feature.ts';
import { argoCdRules } from '../../runtime/rights.ts';
import { addUpdaterFlags, updaterFlagNames } from './flags.ts';
import { updaterGroup } from './options.ts';
import type { UpdaterFlags } from './settings.ts';

export const imageUpdaterFeature = {
  switch: { flag: 'compat', name: 'image-updater' } as const,
  rules: [
    ...argoCdRules,
    rule(updaterGroup, ['imageupdaters'], [...reads, 'patch']),
    rule(updaterGroup, ['imageupdaters/status'], ['update']),
    rule('landfall.dev', ['imagerollouts'], ['create', 'update', 'delete']),
    { ...rule('', ['configmaps'], ['get']), resourceNames: ['argocd-image-updater-config'] },
  ],
  addFlags: addUpdaterFlags,
  flagsNeedingSwitch: updaterFlagNames,
  foreignCrds: async () => (await import('./resource.ts')).imageUpdaterCrds(),
  importers: async () => (await import('./importer.ts')).imageUpdaterImporters,
  configure: async (launch) => (await import('./start-up.ts')).adaptToImageUpdater(launch),
  // No rollout may act on settings that have changed while no controller ran.
  async setUp(runtime, { imageUpdater }) {
    if (imageUpdater) await (await import('./controller/serve.ts')).serveImageUpdater(runtime, imageUpdater);
  },
} satisfies Feature<UpdaterFlags>;
