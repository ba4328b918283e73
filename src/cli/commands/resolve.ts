import { type Command, Option } from 'commander';
import { commaSeparated, repeated, withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

/** The flags that choose a tag. `rollout` and `wait` take them too. */
export function withSelectionFlags(command: Command): Command {
  const orders = ['semver', 'numeric', 'alphabetical', 'newest-build'];
  const steps = ['patch', 'minor', 'major'];
  return command
    .option('--semver <range>', 'choose the highest version in this range, such as ^1.4')
    .addOption(
      new Option('--bump <step>', 'choose the highest version within this step of the running tag').choices(steps),
    )
    .addOption(new Option('--order <order>', 'how tags are ranked (default: semver)').choices(orders))
    .option('--allow <pattern>', 'only tags in which this RE2 pattern is found')
    .option('--extract <template>', "rank by these groups of --allow, such as '$1'")
    .option('--ignore <glob>', 'tags that never win; may be repeated', repeated)
    .option('--flavour <suffix>', "the suffix to stay on, such as alpine, or none (default: the running tag's)")
    .option('--platform <os/arch>', 'choose only a tag that has these builds; may be repeated', commaSeparated)
    .option('--allow-downgrade', 'let a tag older than the running one win');
}

function withImageUpdaterFlags(command: Command): Command {
  const levels = ['trace', 'debug', 'info', 'warn', 'error'];
  const alias = (flags: string, native: string, what = `as --${native}`): Option =>
    new Option(flags, what).conflicts(native);
  return command
    .optionsGroup("The flags of Argo CD Image Updater's test command:")
    .addOption(alias('--update-strategy <name>', 'order', 'semver, newest-build, alphabetical or digest'))
    .addOption(alias('--semver-constraint <range>', 'semver', 'as --semver; under digest, the tag'))
    .addOption(alias('--allow-tags <match>', 'allow', 'regexp:PATTERN, or any'))
    .addOption(alias('--ignore-tags <glob>', 'ignore').argParser(repeated))
    .addOption(alias('--platforms <list>', 'platform').argParser(commaSeparated))
    .option('--credentials <source>', 'secret:NS/NAME#KEY, pullsecret:NS/NAME, env:VARIABLE or ext:/PATH')
    .option('--registries-conf-path <file>', 'a registries.conf')
    .option('--rate-limit <count>', 'requests a second')
    .addOption(new Option('--loglevel <level>', 'debug and trace print each request').choices(levels));
}

export const resolveCommand: CommandDefinition = {
  name: 'resolve',
  summary: 'Choose a tag, print its digest, and say why the others lost',
  examples: [
    'landfall resolve nginx:1.27',
    "landfall resolve registry.example.com/shop/api:1.4.0 --semver '^1.4'",
    'landfall resolve postgres:16.4-bookworm --bump minor',
    "landfall resolve registry.example.com/shop/api --order numeric --allow '^main-.*-([0-9]+)$' --extract '$1'",
  ],
  configure(command) {
    command.argument('<IMAGE>', 'its tag counts as the running one');
    withOutputFlag(withClusterFlags(withSelectionFlags(command), 'where to look for an ImageStream'), ['json', 'wide']);
    withImageUpdaterFlags(command);
  },
  load: async () => (await import('../actions/resolve.ts')).resolve,
};
