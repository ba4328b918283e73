import { withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

export const promoteCommand: CommandDefinition = {
  name: 'promote',
  summary: "Let an ImageRollout take its upstream's proved images now, past verifiedFor and approval",
  examples: ['landfall promote -n prod shop', 'landfall promote -n prod shop --force --reason "Staging is down"'],
  configure(command) {
    withOutputFlag(withClusterFlags(command))
      .argument('<NAME>', 'the rollout of the later stage')
      .option('--force', 'take what the upstream has written, though it has no proof of it; needs --reason')
      .option('--reason <text>', 'why, for the record');
  },
  load: async () => (await import('../actions/promote.ts')).promote,
};
