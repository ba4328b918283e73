import { type Command, InvalidArgumentError, Option } from 'commander';
import { commaSeparated, repeated, withOutputFlag } from '../../base/flags.ts';
import { type PreflightCheck, preflightChecks } from '../../model/api/waivers.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';
import { withHotfixFlags } from './freeze.ts';
import { withSelectionFlags } from './resolve.ts';

const exitCodes =
  'Exits 0 Verified, NoPods or Planned; 1 Failed or RolledBack; 2 a wrong call; 3 Unconfirmed or Progressing; 4 Blocked; 5 Waiting.';

const forges = ['github', 'gitlab', 'gitea'];
const failureActions = ['hold', 'rollback', 'Hold', 'RollBack'];
const prePullModes = ['Auto', 'Running', 'Eligible', 'None'];

function prePullMode(value: string): string {
  const mode = prePullModes.find((known) => known.toLowerCase() === value.toLowerCase());
  if (!mode) throw new InvalidArgumentError('It takes auto, running, eligible or none.');
  return mode;
}

const checkNames = preflightChecks.map((check) => check.toLowerCase()).join(', ');

function checksToWaive(value: string, before: PreflightCheck[] = []): PreflightCheck[] {
  const checks = commaSeparated(value).map((name) => {
    const check = preflightChecks.find((known) => known.toLowerCase() === name.toLowerCase());
    if (!check) throw new InvalidArgumentError(`The checks are ${checkNames}.`);
    return check;
  });
  return [...before, ...checks];
}

function withGitFlags(command: Command): Command {
  return command
    .option('--git-repository <url>', 'commit to this repository, with your own Git login, and follow it to the pods')
    .option('--git-branch <name>', "the branch that is deployed (default: the repository's)")
    .option('--git-path <path>', 'the manifests, chart or kustomization that is deployed (default: the root)')
    .option('--git-file <file>', 'the file to edit, from that path')
    .option('--git-shared-with <paths>', 'other environments that may move with this one', commaSeparated)
    .option('--git-chart <path>', "the chart's folder, where the path holds only its values")
    .option('--git-release <name>', 'the name of the Helm release')
    .option('--git-values <file>', 'a values file that the chart is deployed with; the last is edited', repeated)
    .option('--git-message <template>', 'the commit message')
    .option(
      '--git-push-branch <name>',
      'push to this branch, or a review ref such as refs/for/main, and wait for the merge',
    )
    .option('--git-push-option <option>', 'an option for the Git server, such as ci.skip; may be repeated', repeated)
    .option('--git', 'commit to the repository that Flux or the Argo CD Application deploys from')
    .option('--pull-request', 'open a pull request, or update the open one, in place of a push')
    .addOption(new Option('--git-provider <name>', 'the forge, where its host does not show it').choices(forges))
    .option('--git-api-url <url>', "the forge's API, where its host does not show it");
}

function withSharedFlags(command: Command): Command {
  withOutputFlag(withClusterFlags(command))
    .option('-l, --selector <labels>', 'in place of KIND/NAME: all workloads with these labels, as one group')
    .option('--kind <kind>', 'with -l: only objects of this kind, such as deployment, helmrelease or application')
    .option('--component <name>', 'only this component of a custom resource, such as worker')
    .option('--path <path>', 'the field of a custom resource that holds the image, such as spec.image')
    .option('--tag-path <path>', 'the field that holds the tag, where --path holds only the repository');
  return withSelectionFlags(command)
    .option('-c, --container <names>', 'only these containers, whatever repository they use now', commaSeparated)
    .option('--replaces <repository>', 'move the users of this repository, or of REPOSITORY:TAG, to IMAGE')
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
    'landfall rollout hr/api registry.example.com/shop/api:1.5.0',
    'landfall rollout -l app.kubernetes.io/part-of=shop registry.example.com/shop/api:1.5.0 registry.example.com/shop/web:1.5.0 --before migrate',
    'landfall rollout -n prod deploy/api --from staging',
    'landfall rollout -f rollout.yaml',
  ],
  configure(command) {
    withSharedFlags(command)
      .option(
        '--pre-pull <nodes>',
        'warm nodes before the write: auto (where a pull is downtime; the default), running, eligible or none',
        prePullMode,
      )
      .argument('[KIND/NAME]', 'the target; left out with -l or -f')
      .argument('[IMAGE...]', 'IMAGE or CONTAINER=IMAGE; default: the tags that the target has')
      .option('-f, --filename <file>', 'an ImageRollout to run once; - is stdin')
      .option('--from <namespace>', 'take the digests that the same workload or group runs in this namespace')
      .option('--from-context <name>', "the kubeconfig context of that namespace (default: this side's)")
      .option('--same-tag', 'choose the best tag that every image has')
      .option('--before <cronjob>', 'run a Job from this suspended CronJob before the write; may be repeated', repeated)
      .option('--reversible', 'the earlier images still work after those Jobs, so a rollback may follow')
      .option(
        '--check-job <cronjob>',
        'run a Job from this suspended CronJob as a check of the new pods; may be repeated',
        repeated,
      )
      .option('--dry-run', 'resolve and preflight only: write nothing and make no pod')
      .option('--no-wait', 'stop after the write')
      .option('--no-pin', 'write the tag without its digest')
      .addOption(new Option('--on-failure <action>', 'when the new pods fail (default: hold)').choices(failureActions))
      .option('--waive <checks>', `preflight checks that only warn: ${checkNames}`, checksToWaive)
      .option('--force-live', 'write even where another tool owns the field; the same as --waive owner');
    withGitFlags(withHotfixFlags(command));
  },
  load: async () => (await import('../actions/rollout.ts')).rollout,
};

export const waitCommand: CommandDefinition = {
  name: 'wait',
  summary: 'Wait until images run, whoever deploys them',
  description: `Waits until the target's pods run these images, whoever deploys them. It only reads.\n${exitCodes}`,
  examples: [
    'landfall wait deploy/api registry.example.com/shop/api:1.5.0 --timeout 5m',
    'landfall wait -l app.kubernetes.io/part-of=shop registry.example.com/shop/api:1.5.0 registry.example.com/shop/web:1.5.0',
  ],
  configure(command) {
    withSharedFlags(command)
      .argument('[KIND/NAME]', 'the target; left out with -l')
      .argument('[IMAGE...]', 'IMAGE or CONTAINER=IMAGE; at least one');
  },
  load: async () => (await import('../actions/rollout.ts')).wait,
};
