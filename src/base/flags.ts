import { type Command, Option } from 'commander';

/** For a flag that may be given many times. */
export function repeated(value: string, before: string[] = []): string[] {
  return [...before, value];
}

/** For a flag that may also hold a list with commas. */
export function commaSeparated(value: string, before: string[] = []): string[] {
  const items = value.split(',').map((item) => item.trim());
  return [...before, ...items.filter(Boolean)];
}

export function withOutputFlag(command: Command, formats = ['json']): Command {
  const output = new Option('-o, --output <format>', 'json prints one document, on failure too');
  return command.addOption(output.choices(formats));
}

/** The name under which the command line hands a flag over. */
export const camelCase = (flag: string): string =>
  flag.replace(/-(.)/g, (_all, letter: string) => letter.toUpperCase());
