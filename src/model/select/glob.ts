import { invalidArgument } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';

type GlobToken = 'any run' | ((character: string) => boolean);

const piecePattern = /\*|\?|\[(\^?)((?:\\.|[^\]\\])+)\]|\\(.)|([^[\\])/sy;

function characterSet(members: string, negated: boolean): GlobToken {
  const ranges = [...members.matchAll(/\\?(.)(?:-\\?(.))?/gs)].map(([, low = '', high = low]) => ({ low, high }));
  return (character) => ranges.some(({ low, high }) => low <= character && character <= high) !== negated;
}

function piecesOf(glob: string): GlobToken[] {
  const pieces: GlobToken[] = [];
  for (piecePattern.lastIndex = 0; piecePattern.lastIndex < glob.length; ) {
    const [piece, negated, members, escaped, literal = escaped] = piecePattern.exec(glob) ?? [];
    if (piece === undefined) {
      throw invalidArgument(`"${oneLine(glob, 100)}" is not a glob.`, 'Close each [, or escape it with a backslash.');
    }
    if (members) pieces.push(characterSet(members, negated === '^'));
    else pieces.push(piece === '*' ? 'any run' : (character) => piece === '?' || character === literal);
  }
  return pieces;
}

/** `*`, `?`, `[a-z]`, `[^a]` and `\`, as in Go. Only the latest `*` is ever widened, so no glob can be slow. */
export function compileGlob(glob: string): (text: string) => boolean {
  const pieces = piecesOf(glob);
  return (text) => {
    let [next, star, resumeAt] = [0, -1, 0];
    for (let position = 0; position < text.length; ) {
      const piece = pieces[next];
      if (piece === 'any run') [star, resumeAt] = [next++, position];
      else if (piece?.(text.charAt(position))) [next, position] = [next + 1, position + 1];
      else if (star < 0) return false;
      else [next, position] = [star + 1, ++resumeAt];
    }
    return pieces.slice(next).every((piece) => piece === 'any run');
  };
}

export function matchesAny(globs: readonly string[], text: string): boolean {
  return globs.some((glob) => glob === '*' || glob === text || compileGlob(glob)(text));
}
