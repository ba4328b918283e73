import { type Command, Option } from 'commander';
import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { type Feature, reads, rule } from '../../runtime/feature.ts';
import { argoCdRules } from '../../runtime/rights.ts';
import { updaterGroup, updaterOptions } from './options.ts';
import type { UpdaterFlags } from './settings.ts';

const shown = ['dry-run', 'once', 'interval', 'registries-conf-path', 'argocd-namespace'];
const own = ['selector', 'require-use-annotations', 'image-updater-namespace', 'output'];

/** The flags of `--compat image-updater`. Most of Image Updater's own are left out of the help; its page lists them. */
function addUpdaterFlags(command: Command): void {
  command
    .optionsGroup('With --compat image-updater, which also takes the other flags of its run command:')
    .option('-l, --selector <labels>', 'only Applications with these labels')
    .option('--require-use-annotations', 'read annotations only where an ImageUpdater says useAnnotations')
    .option('--image-updater-namespace <name>', "where its ConfigMap is (default: Argo CD's namespace)");
  withOutputFlag(command);
  for (const { flag, description, isSwitch } of updaterOptions) {
    const option = new Option(`--${flag} ${isSwitch ? '[true|false]' : '<value>'}`, description);
    if (flag === 'match-application-name') option.argParser(commaSeparated);
    command.addOption(option.hideHelp(!shown.includes(flag)));
  }
}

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
  flagsNeedingSwitch: [...own, ...updaterOptions.map(({ flag }) => flag)],
  foreignCrds: async () => (await import('./resource.ts')).imageUpdaterCrds(),
  importers: async () => (await import('./importer.ts')).imageUpdaterImporters,
  configure: async (launch) => (await import('./start-up.ts')).adaptToImageUpdater(launch),
  // No rollout may act on settings that have changed while no controller ran.
  async setUp(runtime, { imageUpdater }) {
    if (imageUpdater) await (await import('./controller/serve.ts')).serveImageUpdater(runtime, imageUpdater);
  },
} satisfies Feature<UpdaterFlags>;
