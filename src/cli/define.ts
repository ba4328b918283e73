import { type Command, Option } from 'commander';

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

export interface ClusterOptions {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  context?: string;
  kubeconfig?: string;
  config?: string;
}

export interface OutputOptions {
  output?: 'json' | 'wide';
}

export function withClusterFlags(command: Command, namespaceHelp = "default: the context's namespace"): Command {
  return command
    .addOption(new Option('--config <file>', "the administrator's configuration").env('LANDFALL_CONFIG'))
    .option('-n, --namespace <name>', namespaceHelp)
    .option('--context <name>', 'the kubeconfig context')
    .option('--kubeconfig <file>', 'default: $KUBECONFIG, else ~/.kube/config');
}

export function withListFlags(command: Command): Command {
  return command
    .option('-A, --all-namespaces', 'every namespace')
    .option('-l, --selector <labels>', 'only objects with these labels');
}
