import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

export const initCommand: CommandDefinition = {
  name: 'init',
  summary: 'Print the policy that would put a namespace under Landfall',
  description:
    'Prints the RolloutPolicy that would put a namespace under Landfall, and on stderr a dry run of what would move.\nIt only reads, and needs nothing installed in the cluster.',
  examples: [
    'landfall init -n shop',
    "landfall init -n shop --follow patch --image 'registry.example.com/shop/*' > policy.yaml",
  ],
  configure(command) {
    withOutputFlag(withClusterFlags(command), ['json', 'yaml'])
      .option('-l, --selector <labels>', 'only objects with these labels')
      .option('--follow <step>', 'how far a version may move: digest, patch, minor, major or a range', 'minor')
      .option('--image <patterns>', 'only these repositories; * matches anything', commaSeparated);
  },
  load: async () => (await import('../actions/init.ts')).init,
};
