import { argoCdRules } from '../../features/argocd/feature.ts';
import { type Feature, reads, rule } from '../../runtime/feature.ts';
import type { UpdaterSettings } from './settings.ts';

const updaterGroup = 'argocd-image-updater.argoproj.io';

/** The command reads the settings before the controller starts, and hands them over among the flags. */
export const imageUpdaterFeature: Feature = {
  switch: { flag: 'compat', name: 'image-updater' },
  rules: [
    ...argoCdRules,
    rule(updaterGroup, ['imageupdaters'], [...reads, 'patch']),
    rule(updaterGroup, ['imageupdaters/status'], ['update']),
    rule('landfall.dev', ['imagerollouts'], ['create', 'update', 'delete']),
    { ...rule('', ['configmaps'], ['get']), resourceNames: ['argocd-image-updater-config'] },
  ],

  async start(runtime) {
    const { serveImageUpdater } = await import('./controller/serve.ts');
    await serveImageUpdater(runtime, runtime.flags.imageUpdater as UpdaterSettings);
  },
};
