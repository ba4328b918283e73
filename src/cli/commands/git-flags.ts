import { type Command, Option } from 'commander';
import { repeated } from '../../base/flags.ts';

export function withGitFlags(command: Command): Command {
  return command
    .option('--git-repository <url>', 'commit to this repository, with your own Git login, and follow it to the pods')
    .option('--git-branch <name>', "the branch that is deployed (default: the repository's)")
    .option('--git-path <path>', 'the manifests, chart or kustomization that is deployed (default: the root)')
    .option('--git-file <file>', 'the file to edit, from that path')
    .option('--git-chart <path>', "the chart's folder, where the path holds only its values")
    .option('--git-release <name>', 'the name of the Helm release')
    .option('--git-values <file>', 'a values file that the chart is deployed with; the last is edited', repeated)
    .option('--git-message <template>', 'the commit message')
    .option('--git', "for an Argo CD Application: commit to its own source's repository")
    .option('--pull-request', 'open a pull request, or update the open one, in place of a push')
    .addOption(
      new Option('--git-provider <name>', 'the forge, where its host does not show it').choices([
        'github',
        'gitlab',
        'gitea',
      ]),
    )
    .option('--git-api-url <url>', "the forge's API, where its host does not show it");
}
