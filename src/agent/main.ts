// `landfall agent` without the rest of the command line, as it runs on every node.
import { parseArgs } from 'node:util';
import { invalidArgument, messageOf, problemOf } from '../base/problem.ts';
import * as landfall from '../model/commands/landfall.ts';
import { type AgentFlags, agent } from './command.ts';

function readFlags(): AgentFlags {
  const names = ['node', 'cri-socket', 'host-root', 'max-pulls', 'log-level', 'context', 'kubeconfig'];
  try {
    const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
    const camelCase = (name: string): string => name.replace(/-(.)/, (_all, letter: string) => letter.toUpperCase());
    const given = Object.entries(values).map(([name, value]) => [camelCase(name), value]);
    return { node: process.env.NODE_NAME, ...Object.fromEntries(given) };
  } catch (error) {
    throw invalidArgument(`${messageOf(error)}.`, landfall.help('agent'));
  }
}

try {
  process.exit(await agent([], readFlags()));
} catch (error) {
  const { reason, cause, fix } = problemOf(error);
  process.stderr.write(`${reason}: ${cause}\n  fix: ${fix}\n`, () =>
    process.exit(reason === 'InvalidArgument' ? 2 : 1),
  );
}
