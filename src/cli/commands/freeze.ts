import { type Command, Option } from 'commander';
import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

const actions = (): Promise<typeof import('../actions/freeze.ts')> => import('../actions/freeze.ts');

function withReachFlags(command: Command): Command {
  return withOutputFlag(withClusterFlags(command))
    .option('-l, --selector <labels>', 'only rollouts that have these labels, or whose target or workloads have')
    .option('-A, --all-namespaces', "every namespace, from the controller's")
    .option('--namespaces <names>', "these namespaces, such as shop,prod-*, from the controller's", commaSeparated);
}

/** For a command that writes by itself. */
export function withHotfixFlags(command: Command): Command {
  const home = new Option('--controller-namespace <name>', 'where the freezes of several namespaces are kept');
  return command
    .option('--hotfix', 'pass the freezes that allow it')
    .option('--reason <text>', 'with --hotfix: why, for the record')
    .addOption(home.env('LANDFALL_CONTROLLER_NAMESPACE').default('landfall'));
}

export const freezeCommands: CommandDefinition[] = [
  {
    name: 'freeze',
    summary: 'Hold the rollouts of a namespace, or those with some labels, for a time',
    examples: [
      'landfall freeze -n shop --for 2h --reason "Incident 42"',
      "landfall freeze -n shop -l tier=payments --start 'friday 16:00' --until 'monday 9am' --reason Weekend",
      'landfall freeze -A --until 2027-01-04 --no-hotfixes --reason "Year end"',
    ],
    configure(command) {
      withReachFlags(command)
        .option('--reason <text>', 'why; shown by each rollout that is held')
        .option(
          '--until <time>',
          "when it ends: 18:00, 'monday 9am', 2027-01-04 or RFC 3339; local unless it has a zone",
        )
        .option('--for <duration>', 'how long it lasts, such as 2h or 3d (default: until it is ended)')
        .option('--start <time>', 'when it begins (default: now)')
        .option('--no-hotfixes', 'let no hotfix through')
        .option('--name <name>', 'of the RolloutFreeze (default: one for each reach and start)');
    },
    load: async () => (await actions()).freeze,
  },
  {
    name: 'unfreeze',
    summary: 'End a freeze',
    examples: [
      'landfall unfreeze -n shop',
      'landfall unfreeze -n shop -l tier=payments',
      'landfall unfreeze -n shop year-end',
    ],
    configure(command) {
      withReachFlags(command).argument(
        '[FREEZE]',
        'its name; default: those in force with just the reach of the flags',
      );
    },
    load: async () => (await actions()).unfreeze,
  },
];
