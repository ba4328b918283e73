import type { Path } from './json.ts';
import { invalidArgument } from './problem.ts';
import { oneLine } from './text.ts';

/** No value that is read nests deeper. */
const mostSteps = 100;
const step = /\[([0-9]+)\]|\["([^"]*)"\]|\['([^']*)'\]|(?:^\.?|\.)(?:"([^"]*)"|((?:\\.|[^.[\]\\"])+))/y;

/** Reads `a.b[0].c`. A key with dots in it is written `a["x.y"]`, `a."x.y"` or, as Helm does, `a.x\.y`. */
export function parsePath(text: string): Path {
  const path: (string | number)[] = [];
  step.lastIndex = 0;
  do {
    const match = step.exec(text);
    if (!match)
      throw invalidArgument(`"${oneLine(text, 200)}" is not a path.`, 'Write it like a.b[0].c, or a["key.with.dots"].');
    if (path.length === mostSteps)
      throw invalidArgument(`The path "${oneLine(text, 100)}" has more than ${mostSteps} steps.`, 'Shorten it.');
    const [, index, double, single, quoted, bare = ''] = match;
    path.push(index ? Number(index) : (double ?? single ?? quoted ?? bare.replace(/\\(.)/g, '$1')));
  } while (step.lastIndex < text.length);
  return path;
}

export function formatPath(path: Path): string {
  return path
    .map((part, position) => {
      if (typeof part === 'number') return `[${part}]`;
      if (!/^[^.[\]\\"]+$/.test(part)) return part.includes('"') ? `['${part}']` : `["${part}"]`;
      return position === 0 ? part : `.${part}`;
    })
    .join('');
}

/** Whether a file's path is the folder, or lies in it. Both are from a root, which is `.`. */
export const isWithin = (path: string, folder: string): boolean =>
  folder === '.' || path === folder || path.startsWith(`${folder}/`);
