import { Option } from 'commander';
import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { logLevels } from '../../base/log.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

export const crdsCommand: CommandDefinition = {
  name: 'crds',
  summary: "Print Landfall's CRDs",
  examples: ['landfall crds | kubectl apply --server-side -f -'],
  configure: (command) => withOutputFlag(command, ['json', 'yaml']),
  async addFeatureFlags(command) {
    const tools = (await import('../../controller/features.ts')).switchNames('compat').join(', ');
    command.option('--compat <tools>', `add these tools' CRDs: ${tools}`, commaSeparated);
  },
  load: async () => (await import('../actions/crds.ts')).crds,
};

export const controllerCommand: CommandDefinition = {
  name: 'controller',
  summary: 'Run the controller, in a cluster or outside one',
  examples: [
    'landfall controller',
    'landfall controller -n shop --log-level debug',
    'landfall controller --compat image-updater --dry-run',
  ],
  configure(command) {
    withClusterFlags(command, 'serve this namespace alone; default: all')
      .option('--enable <features>', 'switch on features that are off by default', commaSeparated)
      .option('--compat <tools>', "serve these tools' resources", commaSeparated)
      .option('--lease-namespace <name>', "where its Lease and its pause switch are (default: -n, else the context's)")
      .option('--lease-duration <duration>', 'how long a silent leader is waited for (default: 15s)')
      .option('--no-leader-elect', 'take no Lease; only for a single replica')
      .addOption(new Option('--log-level <level>', 'the least level to log').choices(logLevels).default('info'));
  },
  async addFeatureFlags(command) {
    for (const feature of (await import('../../controller/features.ts')).features) feature.addFlags?.(command);
  },
  load: async () => (await import('../actions/controller.ts')).controller,
};
