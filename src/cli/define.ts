import { type Command, Option } from 'commander';
import { type ClusterFlags, kubectlFlags } from '../base/cluster-flags.ts';
import { repeated } from '../base/flags.ts';

/** Takes the arguments and flags that its command declares, and resolves with the exit code. */
export type CommandAction = (args: never, flags: never) => Promise<number>;

/** A command's surface. It imports nothing heavy, so that `--help` is quick. */
export interface CommandDefinition {
  name: string;
  summary: string;
  description?: string;
  examples: string[];
  configure(command: Command): void;
  /** For flags that the features declare, which only this command should pay to load. */
  addFeatureFlags?(command: Command): Promise<void>;
  load(): Promise<CommandAction>;
}

export interface ClusterOptions extends ClusterFlags {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  config?: string;
}

export interface OutputOptions {
  output?: 'json' | 'wide';
}

export function withClusterFlags(command: Command, namespaceHelp = "default: the context's namespace"): Command {
  for (const flags of kubectlFlags) {
    const option = new Option(flags).hideHelp();
    command.addOption(option.long === '--as-group' ? option.argParser(repeated) : option);
  }
  return command
    .addOption(new Option('--config <file>', "the administrator's configuration").env('LANDFALL_CONFIG'))
    .option('-n, --namespace <name>', namespaceHelp)
    .option('--context <name>', "the kubeconfig context; kubectl's --as, --server, --token and the like work too")
    .option('--kubeconfig <file>', 'default: $KUBECONFIG, else ~/.kube/config');
}

export function withListFlags(command: Command): Command {
  return command
    .option('-A, --all-namespaces', 'every namespace')
    .option('-l, --selector <labels>', 'only objects with these labels');
}
