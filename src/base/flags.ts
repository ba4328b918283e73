import { type Command, Option } from 'commander';

/** For a flag that may be given many times. */
export function repeated(value: string, before: string[] = []): string[] {
  return [...before, value];
}

/** For a flag that may also hold a list with commas. */
export function commaSeparated(value: string, before: string[] = []): string[] {
  return [
    ...before,
    ...value
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean),
  ];
}

export function withOutputFlag(command: Command, formats = ['json']): Command {
  return command.addOption(
    new Option('-o, --output <format>', 'json prints one document, on failure too').choices(formats),
  );
}

/** The name under which the command line hands a flag over. */
export const camelCase = (flag: string): string =>
  flag.replace(/-(.)/g, (_all, letter: string) => letter.toUpperCase());
