import { withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags, withListFlags } from '../define.ts';

export const healCommand: CommandDefinition = {
  name: 'heal',
  summary: 'Replace pods that were made before their pull secret came',
  description:
    "Replaces each pod that cannot pull because it missed its ServiceAccount's pull secret, once that secret is shown to work.\nNever a bare pod, a running one, or one marked landfall.dev/heal=false. Exits 1 if such a pod had to be left.",
  examples: ['landfall heal -n shop', 'landfall heal -A --dry-run', 'landfall heal deploy/api'],
  configure(command) {
    withOutputFlag(withListFlags(withClusterFlags(command)))
      .argument('[KIND/NAME]', "one pod, or one owner's pods; default: all")
      .option('--dry-run', 'say what would be replaced, and change nothing');
  },
  load: async () => (await import('../actions/heal.ts')).heal,
};
