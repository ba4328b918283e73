/** What can be written into a file. */
export type Literal = string | boolean | Literal[] | { [key: string]: Literal };

// Kubernetes tools read YAML 1.1 by Go's rules, and editors read 1.2: a text is bare only if it is text to both.
const keyword = /^(?:y|n|yes|no|on|off|true|false|null)$/i;
const numeric = /^(?:0[xob][0-9a-f]+|[0-9]*(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?|[0-9]+(?::[0-5]?[0-9])+(?:\.[0-9]*)?)$/i;
const date = /^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:$|t)/i;

export function canBeBare(text: string): boolean {
  if (!/^\w[\w./@:+=-]*$/.test(text) || text.endsWith(':')) return false;
  return !keyword.test(text) && !numeric.test(text.replaceAll('_', '')) && !date.test(text);
}

export function spellScalar(value: string | boolean, quoted = false): string {
  return typeof value === 'string' && !quoted && canBeBare(value) ? value : JSON.stringify(value);
}

/** On one line. With `quoted` it is JSON too. */
export function spellFlow(value: Literal, quoted: boolean): string {
  if (typeof value !== 'object') return spellScalar(value, quoted);
  if (Array.isArray(value)) return `[${value.map((item) => spellFlow(item, quoted)).join(', ')}]`;
  const pairs = Object.entries(value).map(([key, item]) => `${spellScalar(key, quoted)}: ${spellFlow(item, quoted)}`);
  return `{${pairs.join(', ')}}`;
}

export interface Layout {
  /** Spaces for each level of maps. */
  indent: number;
  /** Spaces between a key and the dashes of its list. */
  listIndent: number;
}

export const indented = (lines: string[], spaces: number): string[] => lines.map((line) => ' '.repeat(spaces) + line);

export function spellBlock(value: Literal, layout: Layout): string[] {
  if (typeof value !== 'object') return [spellScalar(value)];
  if (Array.isArray(value)) {
    return value.flatMap((item) => spellBlock(item, layout).map((line, row) => (row === 0 ? '- ' : '  ') + line));
  }
  return Object.entries(value).flatMap(([key, item]) => {
    if (typeof item === 'string' && item.includes('\n'))
      return [`${spellScalar(key)}: |-`, ...indented(item.split('\n'), layout.indent)];
    if (typeof item !== 'object') return [`${spellScalar(key)}: ${spellScalar(item)}`];
    const spaces = Array.isArray(item) ? layout.listIndent : layout.indent;
    return [`${spellScalar(key)}:`, ...indented(spellBlock(item, layout), spaces)];
  });
}

/** How a text indents, judged by its first nested map and list. */
export function layoutOf(text: string): Layout {
  const step = (child: string): number | undefined =>
    new RegExp(`^( *)\\w[^\\n#]{0,200}:\\r?\\n\\1(${child})`, 'm').exec(text)?.[2]?.search(/\S/);
  const indent = step(' +\\w') ?? 2;
  return { indent, listIndent: step(' *- ') ?? indent };
}
