import { Option } from 'commander';
import { withImageUpdaterFlags } from '../../compat/image-updater/flags.ts';
import { type CommandDefinition, commaSeparated, withClusterFlags, withOutputFlag } from '../define.ts';
import { withAgentFlags } from './pull.ts';

export const crdsCommand: CommandDefinition = {
  name: 'crds',
  summary: "Print Landfall's CRDs",
  examples: ['landfall crds | kubectl apply --server-side -f -'],
  configure(command) {
    withOutputFlag(command, ['json', 'yaml']).option(
      '--compat <tools>',
      "add these tools' CRDs: kruise, image-updater",
      commaSeparated,
    );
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
      .option('--max-concurrent-rollouts <count>', 'how many rollouts may be under way at once (default: no limit)')
      .option('--lease-namespace <name>', "where its Lease and its pause switch are (default: -n, else the context's)")
      .option('--lease-duration <duration>', 'how long a silent leader is waited for (default: 15s)')
      .option('--no-leader-elect', 'take no Lease; only for a single replica')
      .option('--metrics-address <address>', 'serve /metrics, /healthz and /readyz at HOST:PORT or :PORT')
      .option('--ui-address <address>', 'serve the dashboard, read-only and with no login, at HOST:PORT or :PORT')
      .option('--ui-host <names>', 'names that it may be reached by, besides localhost and addresses', commaSeparated)
      .addOption(
        new Option('--log-level <level>', 'the least level to log')
          .choices(['debug', 'info', 'warn', 'error'])
          .default('info'),
      );
    withAgentFlags(command);
    withImageUpdaterFlags(command);
  },
  load: async () => (await import('../actions/controller.ts')).controller,
};
