/** Reads the part of Go's text/template that branch names and commit messages use. */

export class TemplateError extends Error {}

export type Operand =
  | { kind: 'literal'; value: string | number | boolean }
  /** `variable` is `.` for the cursor. */
  | { kind: 'path'; variable: string; fields: string[] }
  | { kind: 'function'; name: string }
  /** `fields` are those after its closing parenthesis. */
  | { kind: 'pipeline'; commands: Operand[][]; fields?: string[] };

export type TemplateNode =
  | { kind: 'text'; text: string }
  | { kind: 'break' | 'continue' }
  /** With `assigns`, the variable is one that has been declared. */
  | { kind: 'action'; declares: string[]; assigns?: boolean; value: Operand }
  | {
      kind: 'if' | 'with' | 'range';
      declares: string[];
      value: Operand;
      body: TemplateNode[];
      otherwise: TemplateNode[];
    };

type TextOrAction = string | string[];

const word =
  /\s*("(?:[^"\\\n]|\\.)*"|`[^`]*`|:?=|\)(?:\.[A-Za-z_]\w*)*|[|(,]|\$\w*(?:\.\w+)*|(?:\.[A-Za-z_]\w*)+|\.|-?[0-9]+|[A-Za-z_]\w*)/y;
const closing = /\s+-\}\}\s*|\s*\}\}/y;
const comment = /\/\*[\s\S]*?\*\//y;
const deepest = 20;

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

/** Texts, and the words of each action. */
function piecesOf(source: string): TextOrAction[] {
  const pieces: TextOrAction[] = [];
  let position = 0;
  for (let start = source.indexOf('{{'); start >= 0; start = source.indexOf('{{', position)) {
    const trims = /^-\s/.test(source.slice(start + 2, start + 4));
    pieces.push(trims ? source.slice(position, start).trimEnd() : source.slice(position, start));
    position = start + (trims ? 4 : 2);
    const remark = matchAt(comment, source, position);
    position += remark?.[0].length ?? 0;
    const words: string[] = [];
    let end = matchAt(closing, source, position);
    for (; !end; end = matchAt(closing, source, position)) {
      const found = remark ? null : matchAt(word, source, position);
      if (!found?.[1]) throw new TemplateError(`it cannot be read from "${source.slice(start, start + 30)}"`);
      words.push(found[1]);
      position += found[0].length;
    }
    position += end[0].length;
    if (!remark) pieces.push(words);
  }
  return [...pieces, source.slice(position)];
}

function operandOf(text: string): Operand {
  if (text.startsWith('`')) return { kind: 'literal', value: text.slice(1, -1) };
  if (/^(["0-9-]|true$|false$)/.test(text)) {
    try {
      return { kind: 'literal', value: JSON.parse(text) };
    } catch {
      throw new TemplateError(`the constant ${text} is not supported`);
    }
  }
  if (/^[A-Za-z_]/.test(text)) return { kind: 'function', name: text };
  if (!/^[.$]/.test(text)) throw new TemplateError(`"${text}" is out of place`);
  const [variable, ...fields] = text.split('.');
  return { kind: 'path', variable: variable || '.', fields: fields.filter(Boolean) };
}

function pipelineOf(words: string[], depth = 0): Operand {
  if (depth > deepest) throw new TemplateError('it is nested too deeply');
  const commands: Operand[][] = [[]];
  let next = words.shift();
  for (; next !== undefined && !next.startsWith(')'); next = words.shift()) {
    if (next === '|') commands.push([]);
    else commands.at(-1)?.push(next === '(' ? pipelineOf(words, depth + 1) : operandOf(next));
  }
  if ((next !== undefined) !== depth > 0) throw new TemplateError('its parentheses do not match');
  if (commands.some((command) => command.length === 0)) throw new TemplateError('an action lacks a value');
  return { kind: 'pipeline', commands, fields: next?.split('.').slice(1) };
}

function headOf(words: string[]): { declares: string[]; assigns: boolean; value: Operand } {
  const assigns = words[1] === '=';
  const declared = words.splice(0, assigns ? 2 : words.indexOf(':=') + 1).slice(0, -1);
  if (!/^(\$\w+(,\$\w+)?)?$/.test(declared.join('')))
    throw new TemplateError(`${declared.join(' ')} cannot be declared`);
  return { declares: declared.filter((name) => name !== ','), assigns, value: pipelineOf(words) };
}

function blockOf(kind: 'if' | 'with' | 'range', words: string[], pieces: TextOrAction[], depth: number): TemplateNode {
  const head = headOf(words);
  const { nodes: body, ending } = listOf(pieces, depth + 1);
  if (ending?.[0] === 'else' && (ending[1] === 'if' || ending[1] === 'with'))
    return { kind, ...head, body, otherwise: [blockOf(ending[1], ending.slice(2), pieces, depth + 1)] };
  const rest = ending?.join(' ') === 'else' ? listOf(pieces, depth + 1) : { nodes: [], ending };
  if (rest.ending?.join(' ') !== 'end') throw new TemplateError(`{{ ${kind} }} has no {{ end }}`);
  return { kind, ...head, body, otherwise: rest.nodes };
}

function listOf(pieces: TextOrAction[], depth: number): { nodes: TemplateNode[]; ending?: string[] } {
  if (depth > deepest) throw new TemplateError('it is nested too deeply');
  const nodes: TemplateNode[] = [];
  for (let piece = pieces.shift(); piece !== undefined; piece = pieces.shift()) {
    const [first] = piece;
    if (typeof piece === 'string') nodes.push({ kind: 'text', text: piece });
    else if (first === 'end' || first === 'else') return { nodes, ending: piece };
    else if (first === 'break' || first === 'continue') nodes.push({ kind: first });
    else if (first === 'if' || first === 'with' || first === 'range')
      nodes.push(blockOf(first, piece.slice(1), pieces, depth));
    else nodes.push({ kind: 'action', ...headOf(piece) });
  }
  return { nodes };
}

export function parseTemplate(source: string): TemplateNode[] {
  if (source.length > 16_384) throw new TemplateError('it is longer than 16 KiB');
  const { nodes, ending } = listOf(piecesOf(source), 0);
  if (ending) throw new TemplateError(`{{ ${ending[0]} }} closes nothing`);
  return nodes;
}
