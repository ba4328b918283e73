import { styleText } from 'node:util';
import type { StoredProblem } from '../../model/api/fields.ts';
import { shortDigests } from '../../model/image/reference.ts';

type Style = 'red' | 'green' | 'yellow' | 'cyan' | 'bold' | 'dim';
export type Stream = { isTTY?: boolean };

export function paint(style: Style, text: string, stream: Stream = process.stdout): string {
  const wanted = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return wanted ? styleText(style, text, { validateStream: false } as never) : text;
}

const styles: Record<string, Style> = {
  ...{ Verified: 'green', Current: 'green', NoPods: 'green', Planned: 'green' },
  ...{ Failed: 'red', Failing: 'red', Stale: 'red', Blocked: 'red', RolledBack: 'red' },
  ...{ Unconfirmed: 'yellow', Waiting: 'yellow', Progressing: 'cyan' },
};

/** A phase or a verdict, in its colour. */
export function paintOutcome(outcome: string, stream: Stream = process.stdout, text = outcome): string {
  return paint(styles[outcome] ?? 'bold', text, stream);
}

/** Text from a cluster or a registry must not steer the terminal. */
export function plain(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, ' ');
}

export function problemLines({ reason, cause, fix }: Partial<StoredProblem>, stream: Stream): string[] {
  return [`${paint('red', reason ?? '', stream)}: ${plain(shortDigests(cause ?? ''))}`, `  fix: ${plain(fix ?? '')}`];
}

/** Indented lines under a heading, or nothing where there are none. */
export function section(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ['', paint('bold', heading), ...lines.map((line) => `  ${line}`)] : [];
}

export function printJson(document: unknown): void {
  process.stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** A command's result: the document with `-o json`, else lines for people. */
export function printResult({ output }: { output?: string }, document: unknown, lines: () => string[]): void {
  if (output === 'json') printJson(document);
  else printLines(lines());
}
