import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { Problem } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { decode } from '../../model/edit/encoding.ts';
import type { ChangedFile } from '../../model/edit/tree.ts';
import type { FileEdit } from '../../model/edit/wanted.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { paint, plain } from './print.ts';

export function editLines(edits: readonly FileEdit[]): string[] {
  const shown = (value: string): string => shortDigests(oneLine(value)) || '(none)';
  return edits.map(({ file, path, from, to }) => plain(`${file}: ${path}: ${shown(from)} -> ${shown(to)}`));
}

export function warningLines({ reason, cause, fix }: Problem): string[] {
  return [`${paint('yellow', 'warning', process.stderr)}: ${reason}: ${plain(cause)}`, `  fix: ${plain(fix)}`];
}

const textOf = (content: Buffer): string => (content[0] === 0xef ? content.toString() : decode(content).text);

/** A unified diff that `patch -p0` takes. */
export function diffOf(name: string, { before, content }: ChangedFile): string {
  const [old, text] = [before ? textOf(before) : '', textOf(content)];
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(before ? name : '/dev/null', name, old, text, undefined, undefined, options);
  if (!process.stdout.isTTY) return patch;
  return plain(patch).replace(/^([-+@]).*/gm, (line, mark) =>
    paint(mark === '-' ? 'red' : mark === '+' ? 'green' : 'cyan', line),
  );
}
