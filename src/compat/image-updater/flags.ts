import { type Command, Option } from 'commander';
import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { updaterOptions } from './options.ts';

const shown = ['dry-run', 'once', 'interval', 'registries-conf-path', 'argocd-namespace'];
const own = ['selector', 'require-use-annotations', 'image-updater-namespace', 'output'];

/** The flags of `--compat image-updater`. Most of Image Updater's own are left out of the help; its page lists them. */
export function addUpdaterFlags(command: Command): void {
  command
    .optionsGroup('With --compat image-updater, which also takes the other flags of its run command:')
    .option('-l, --selector <labels>', 'only Applications with these labels')
    .option('--require-use-annotations', 'read annotations only where an ImageUpdater says useAnnotations')
    .option('--image-updater-namespace <name>', "where its ConfigMap is (default: Argo CD's namespace)");
  withOutputFlag(command);
  for (const { flag, description, isSwitch } of updaterOptions) {
    const option = new Option(`--${flag} ${isSwitch ? '[true|false]' : '<value>'}`, description);
    if (flag === 'match-application-name') option.argParser(commaSeparated);
    command.addOption(option.hideHelp(!shown.includes(flag)));
  }
}

export const updaterFlagNames = [...own, ...updaterOptions.map(({ flag }) => flag)];
