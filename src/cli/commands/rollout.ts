import { type Command, Option } from 'commander';
import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';
import { withCustomFlags } from './custom-flags.ts';
import { withGitFlags } from './git-flags.ts';
import { withPrePullFlag } from './pull.ts';
import { withSelectionFlags } from './resolve.ts';

const exitCodes =
  'Exits 0 Verified, NoPods or Planned; 1 Failed or RolledBack; 2 a wrong call; 3 Unconfirmed or Progressing; 4 Blocked; 5 Waiting.';

function withSharedFlags(command: Command): Command {
  return withSelectionFlags(withCustomFlags(withOutputFlag(withClusterFlags(command))))
    .option('-c, --container <names>', 'only these containers, whatever repository they use now', commaSeparated)
    .option('--timeout <duration>', 'how long to wait (default: 10m)')
    .option('--soak <duration>', 'how long pods must stay Ready (default: 10s with no readiness probe, else 0)');
}

export const rolloutCommand: CommandDefinition = {
  name: 'rollout',
  summary: 'Move a workload to an image, and prove that its pods run it',
  description: `Resolves, preflights, writes and verifies, once. It needs nothing installed in the cluster.\n${exitCodes}`,
  examples: [
    'landfall rollout deploy/api',
    'landfall rollout deploy/api registry.example.com/shop/api:1.5.0 --on-failure=rollback',
    "landfall rollout sts/db registry.example.com/shop/db --semver '~8.1' --dry-run",
    'landfall rollout deploy/api --git-repository git@git.example.com:shop/deploy.git --git-path apps/api --pull-request',
    'landfall rollout -f rollout.yaml',
  ],
  configure(command) {
    withPrePullFlag(withSharedFlags(command))
      .argument('[KIND/NAME]', 'the target')
      .argument('[IMAGE...]', 'IMAGE or CONTAINER=IMAGE; default: the tags that the target has')
      .option('-f, --filename <file>', 'an ImageRollout to run once; - is stdin')
      .option('--dry-run', 'resolve and preflight only: write nothing and make no pod')
      .option('--no-wait', 'stop after the write')
      .option('--no-pin', 'write the tag without its digest')
      .addOption(
        new Option('--on-failure <action>', 'when the new pods fail (default: hold)').choices([
          'hold',
          'rollback',
          'Hold',
          'RollBack',
        ]),
      )
      .option('--force-live', 'write even where another tool owns the field');
    withGitFlags(command);
  },
  load: async () => (await import('../actions/rollout.ts')).rollout,
};

export const waitCommand: CommandDefinition = {
  name: 'wait',
  summary: 'Wait until images run, whoever deploys them',
  description: `Waits until the target's pods run these images, whoever deploys them. It only reads.\n${exitCodes}`,
  examples: ['landfall wait deploy/api registry.example.com/shop/api:1.5.0 --timeout 5m'],
  configure(command) {
    withSharedFlags(command).argument('<KIND/NAME>', 'the target').argument('<IMAGE...>', 'IMAGE or CONTAINER=IMAGE');
  },
  load: async () => (await import('../actions/rollout.ts')).wait,
};
