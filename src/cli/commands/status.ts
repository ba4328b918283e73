import { withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags, withListFlags } from '../define.ts';

export const statusCommand: CommandDefinition = {
  name: 'status',
  summary: 'Show ImageRollouts, problems first',
  examples: ['landfall status -A', 'landfall status -n shop api', 'landfall status -n shop deploy/api'],
  configure(command) {
    withOutputFlag(withListFlags(withClusterFlags(command))).argument(
      '[NAME]',
      'one rollout in full, by its name or as KIND/NAME of its target',
    );
  },
  load: async () => (await import('../actions/status.ts')).status,
};
