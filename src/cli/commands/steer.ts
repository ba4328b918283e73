import type { Command } from 'commander';
import { withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

const actions = (): Promise<typeof import('../actions/steer.ts')> => import('../actions/steer.ts');

const withFlags = (command: Command): Command => withOutputFlag(withClusterFlags(command));

export const steeringCommands: CommandDefinition[] = [
  {
    name: 'approve',
    summary: 'Approve the exact digest that an ImageRollout waits for',
    examples: [
      'landfall approve -n shop api',
      'landfall approve -n shop api 5c1f0e2a',
      'landfall approve -n shop api --hotfix --reason "Incident 42"',
    ],
    configure(command) {
      withFlags(command)
        .argument('<NAME>', 'the rollout')
        .argument('[DIGEST...]', 'whole, or its first digits; default: what waits now')
        .option('--hotfix', 'let those digests through a freeze too; needs --reason')
        .option('--reason <text>', 'why, for the record');
    },
    load: async () => (await actions()).approve,
  },
  {
    name: 'suspend',
    summary: 'Stop an ImageRollout, or all of them, from writing',
    examples: ['landfall suspend -n shop api', 'landfall suspend --all -n landfall --reason "Incident 42"'],
    configure(command) {
      withFlags(command)
        .argument('[NAME]', 'the rollout')
        .option('--all', 'pause every rollout of the controller that runs in this namespace')
        .option('--reason <text>', 'why, for the record; with --all, each rollout that is held shows it');
    },
    load: async () => (await actions()).suspend,
  },
  {
    name: 'resume',
    summary: 'Let an ImageRollout write again, after a suspension, an override or a failure',
    examples: [
      'landfall resume -n shop api',
      'landfall resume -n shop api --retry',
      'landfall resume --all -n landfall',
    ],
    configure(command) {
      withFlags(command)
        .argument('[NAME]', 'the rollout')
        .option('--retry', 'forget the digests that were rolled back or undone')
        .option('--all', 'end the pause of the controller that runs in this namespace')
        .option('--reason <text>', 'with a name: why, for the record');
    },
    load: async () => (await actions()).resume,
  },
  {
    name: 'undo',
    summary: 'Take an ImageRollout back to the image before, and keep the present one out',
    examples: ['landfall undo -n shop api'],
    configure(command) {
      withFlags(command)
        .argument('<NAME>', 'the rollout')
        .option('--resume', 'end a suspension too')
        .option('--reason <text>', 'why, for the record');
    },
    load: async () => (await actions()).undo,
  },
];
