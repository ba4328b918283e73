import { readFileSync } from 'node:fs';
import { buildProgram } from '../../../src/cli/program.ts';
import { switchNames } from '../../../src/controller/features.ts';
import type { Passage } from './passages.ts';
import { isNearly, mayBeAnothersFlag } from './whose.ts';

/** Holds commands and flags to the real program. */

const program = await buildProgram();
const commands = new Map(program.commands.map((command) => [command.name(), command]));
const optionOf = (command, flag: string) =>
  command
    .createHelp()
    .visibleOptions(command)
    .concat(command.options)
    .find(({ long, short }) => [long, short].includes(flag));
const everyFlag = new Set([program, ...commands.values()].flatMap(({ options }) => options.map(({ long }) => long)));
everyFlag.add('--help');

const [, namespace] = /^ {2}namespace: (.*)/m.exec(readFileSync('deploy/landfall.yaml', 'utf8'));

/** Up to where the shell, or the sentence, goes on to something else. */
const rest = String.raw`((?: +(?:'[^']*'|"[^"]*"|\.\.?(?= )|(?![|&;#>])[^\s'"\x60)]*[^\s'"\x60),.:;]))*)`;
/** Not where it is the name of a namespace, a release or a folder. */
const call = new RegExp(
  String.raw`(?<![\w/.=@-]|(?:-n|--namespace|--tag|install|template|upgrade|name:) )landfall(?= )${rest}`,
  'g',
);
const bareCall = new RegExp(`^(?=(?:${[...commands.keys()].join('|')}) )`);

function valueMistakes(flag: string, option, value = ''): string[] {
  const known = ['--enable', '--compat'].includes(flag) ? switchNames(flag.slice(2)) : option?.argChoices;
  const given = known && /^[a-z][a-z,-]*$/.test(value) ? value.split(',') : [];
  return given.filter((one) => !known.includes(one)).map((one) => `${flag} does not take ${one}`);
}

function callMistakes(line: string): string[] {
  const words = line.match(/'[^']*'|"[^"]*"|\S+/g) ?? [];
  const name = words.find((word, at) => /^[a-z][a-z-]*$/.test(word) && !words[at - 1]?.startsWith('-'));
  if (name === undefined || name === 'help' || /^[^a-z-]/.test(words[0])) return [];
  const command = commands.get(name);
  if (!command) return [`there is no command ${name}`];
  return words.flatMap((word, at) => {
    const [, flag, joined] = /^\[?(--[a-z][\w-]*|-[a-zA-Z])=?(.*)/.exec(word) ?? [];
    if (!flag) return [];
    const option = optionOf(command, flag);
    if (!option) return `${name} has no ${flag}`;
    return option.required ? valueMistakes(flag, option, joined || words[at + 1]) : [];
  });
}

export const helpPassages: Passage[] = [...commands].flatMap(([name, command]) =>
  [
    command.description(),
    ...[...command.options, ...command.registeredArguments].map(({ description }) => description),
  ].map((text) => ({ file: `${name} --help`, form: 'sentence', text, context: text })),
);

/** The command for which a passage speaks, where there is one. */
function speaksFor({ file }: Passage) {
  // The planner's fixes are what set-image prints.
  if (/^src\/(render|model\/edit)\//.test(file)) return commands.get('set-image');
  return commands.get(/^(?:src\/cli\/actions\/)?([a-z-]+)(?:\.ts| --help)$/.exec(file)?.[1]);
}

/** The text says whose it is, as in "a controller with --enable". A --git- flag says so by its name. */
function isAttributed(flag: string, text: string): boolean {
  const [, name] = new RegExp(`([a-z-]+)(?:'s| with)? ${flag}`).exec(text) ?? [];
  const isNamedCommands = commands.has(name) && optionOf(commands.get(name), flag);
  return flag.startsWith('--git') || isNamedCommands;
}

/** Flags that stand in no command line. */
function loneFlagMistakes(passage: Passage, text: string): string[] {
  const isLone = passage.form === 'sentence' || (passage.form === 'span' && text.startsWith('--'));
  const flags = isLone ? [...text.matchAll(/(?<![\w-])(--[a-z][a-z0-9-]*[a-z0-9])(?![\w…-])(?:[ =](\S+))?/g)] : [];
  const own = speaksFor(passage);
  return flags.flatMap(([, flag, value]) => {
    if (!everyFlag.has(flag))
      return mayBeAnothersFlag(flag, passage) && !isNearly(flag, everyFlag) ? [] : `no command has ${flag}`;
    if (own && !optionOf(own, flag) && !isAttributed(flag, text)) return `${own.name()} has no ${flag}`;
    return passage.form === 'span' ? valueMistakes(flag, undefined, value) : [];
  });
}

function namespaceMistakes(text: string): string[] {
  const named = text.match(/(?<=(?:-n|-namespace|namespace:)[ =]|landfall\.(?=[\w-]+\.svc))landfall[\w-]*/g) ?? [];
  return named.filter((name) => name !== namespace).map((name) => `the namespace is ${namespace}, not ${name}`);
}

export function commandMistakes(passage: Passage): string[] {
  const text = passage.form === 'span' ? passage.text.replace(bareCall, 'landfall ') : passage.text;
  if (passage.form === 'yaml') return namespaceMistakes(text);
  return [
    ...[...text.matchAll(call)].flatMap(([, line]) => callMistakes(line)),
    ...loneFlagMistakes(passage, text.replace(call, '')),
    ...namespaceMistakes(text),
  ];
}
