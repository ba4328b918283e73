import { setTimeout as sleep } from 'node:timers/promises';
import { buildProgram } from '../program.ts';
import { suggest } from './suggest.ts';

const patienceMs = 3000;

/**
 * Answers a shell, or kubectl, in the form that kubectl asks of its plugins: a line for each candidate, with a tab
 * before its description, then `:0` to offer files or `:4` not to.
 */
export async function complete(args: string[]): Promise<number> {
  const [before, typed] = [args.slice(0, -1), args.at(-1) ?? ''];
  const suggestion = suggest(await buildProgram(before), before, typed);
  let lines: string[] = [];
  if (suggestion.kind === 'words') {
    lines = suggestion.words.map(({ word, description }) => (description ? `${word}\t${description}` : word));
  } else if (suggestion.kind !== 'files') {
    const { namesOf } = await import('./names.ts');
    // A prompt is no place for an error, or for a long wait.
    lines = await Promise.race([namesOf(suggestion.kind, before, typed).catch(() => []), sleep(patienceMs, [])]);
  }
  const directive = suggestion.kind === 'files' ? ':0' : ':4';
  process.stdout.write(`${[...lines.filter((line) => line.startsWith(typed)), directive].join('\n')}\n`);
  return 0;
}
