import { Command, CommanderError } from 'commander';
import { type ClusterFlags, kubectlFlags } from '../base/cluster-flags.ts';
import { invalidArgument, problemOf, type Reason, Refusal } from '../base/problem.ts';
import { shell } from '../base/shell.ts';
import { version } from '../base/version.ts';
import * as landfall from '../model/commands/landfall.ts';
import { checkCommand } from './commands/check.ts';
import { completionCommand } from './commands/completion.ts';
import { controllerCommand, crdsCommand } from './commands/controller.ts';
import { freezeCommands } from './commands/freeze.ts';
import { healCommand } from './commands/heal.ts';
import { importCommand } from './commands/import.ts';
import { initCommand } from './commands/init.ts';
import { licensesCommand } from './commands/licenses.ts';
import { promoteCommand } from './commands/promote.ts';
import { agentCommand, pullCommand } from './commands/pull.ts';
import { resolveCommand } from './commands/resolve.ts';
import { rolloutCommand, waitCommand } from './commands/rollout.ts';
import { setImageCommand } from './commands/set-image.ts';
import { statusCommand } from './commands/status.ts';
import { steeringCommands } from './commands/steer.ts';
import { uiCommand } from './commands/ui.ts';
import type { CommandDefinition } from './define.ts';
import { printJson, problemLines } from './views/print.ts';

const commands: CommandDefinition[] = [
  checkCommand,
  initCommand,
  rolloutCommand,
  waitCommand,
  resolveCommand,
  setImageCommand,
  pullCommand,
  statusCommand,
  promoteCommand,
  ...steeringCommands,
  ...freezeCommands,
  uiCommand,
  healCommand,
  importCommand,
  crdsCommand,
  controllerCommand,
  agentCommand,
  completionCommand,
  licensesCommand,
];

/** Given the words of a call, it leaves out the features' flags of commands that they do not name. */
export async function buildProgram(words?: string[]): Promise<Command> {
  const program = new Command('landfall')
    .description('The image you asked for is the one that runs, or Landfall tells you exactly why not.')
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => undefined });
  for (const { name, summary, description, examples, configure, addFeatureFlags, load } of commands) {
    const command = program
      .command(name)
      .summary(summary)
      .description(description ?? summary);
    configure(command);
    if (!words || words.includes(name)) await addFeatureFlags?.(command);
    command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
    command.action(async () => {
      process.exitCode = await (await load())(command.processedArgs as never, command.opts() as never);
    });
  }
  return program;
}

const valueFlags = [
  ...['-n', '-l', '-o', '--namespace', '--selector', '--output', '--context', '--kubeconfig'],
  ...kubectlFlags.flatMap((flags) => flags.split(/,? /).slice(0, -1)),
];

/** kubectl takes flags before the command, and people type them there. */
function commandFirst(args: string[]): string[] {
  const position = args.findIndex((arg, index) => !arg.startsWith('-') && !valueFlags.includes(args[index - 1] ?? ''));
  return position > 0 ? [args[position] ?? '', ...args.toSpliced(position, 1)] : args;
}

/** kubectl's switches also take `=true` and `=false`. */
function plainSwitches(args: string[]): string[] {
  return args.flatMap((arg) => {
    const [, flag = '', value] = /^(--[a-z-]+)=(true|false)$/.exec(arg) ?? [];
    if (!kubectlFlags.includes(flag)) return arg;
    return value === 'true' ? flag : [];
  });
}

const wrongCallCode = 2;
const wrongCalls: Reason[] = ['InvalidArgument', 'InvalidReference', 'UnknownKind', 'ClusterUnreachable'];

/** Says why a command could not do its job, and gives its exit code. */
function reportFailure(error: unknown, json: boolean): number {
  const problem = problemOf(error);
  if (json) printJson(problem);
  process.stderr.write(`${problemLines(problem, process.stderr).join('\n')}\n`);
  if (process.env.LANDFALL_DEBUG && !(error instanceof Refusal)) console.error(error);
  return wrongCalls.includes(problem.reason) ? wrongCallCode : 1;
}

/** A fix names no cluster, so pasting it would act on the current context's. No login can grant itself a right. */
function remindOfCluster({ kubeconfig, context, cluster, server }: ClusterFlags): void {
  const given = Object.entries({ kubeconfig, context, cluster, server: server?.replace(/[^/]*@/, '') });
  const words = given.flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  if (words.length === 0) return;
  const grants = 'A fix that grants a right is run by someone who may grant it.';
  process.stderr.write(`${grants} ${shell`To run any other in the same cluster, add: ${words}`}\n`);
}

/** Resolves with the exit code. */
export async function run(args: string[]): Promise<number> {
  const wantsJson = /(^| )(-o[ =]?|--output[ =])json( |$)/.test(args.join(' '));
  let flags: ClusterFlags = {};
  const code = await runCommand(args, wantsJson, (given) => {
    flags = given;
  });
  if (code !== 0 && code !== wrongCallCode && !wantsJson) remindOfCluster(flags);
  return code;
}

async function runCommand(args: string[], wantsJson: boolean, onFlags: (flags: ClusterFlags) => void): Promise<number> {
  try {
    const program = await buildProgram(args);
    program.hook('preAction', (_program, command) => onFlags(command.opts()));
    await program.parseAsync(commandFirst(plainSwitches(args)), { from: 'user' });
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (!(error instanceof CommanderError)) return reportFailure(error, wantsJson);
    if (error.exitCode === 0 || error.code === 'commander.help') return error.exitCode === 0 ? 0 : 2;
    const message = error.message
      .replace(/^error: (.)/, (_all, first: string) => first.toUpperCase())
      .replace(/\n\((.*)\)$/, '. $1');
    const [name] = commandFirst(args);
    const topic = commands.some((command) => command.name === name) ? name : undefined;
    const cause = /[.?]$/.test(message) ? message : `${message}.`;
    return reportFailure(invalidArgument(cause, landfall.help(topic)), wantsJson);
  }
}
