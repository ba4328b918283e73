import { distance } from 'fastest-levenshtein';

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** `a, b and c`, or `a, b, c and 4 more`, so that a message stays short at any size. */
export function listed(names: readonly string[], most = 3): string {
  if (names.length > most + 1) return `${names.slice(0, most).join(', ')} and ${names.length - most} more`;
  return names.length < 2 ? names.join('') : `${names.slice(0, -1).join(', ')} and ${names.at(-1)}`;
}

/** Makes foreign text fit for a terminal or a status: one line, no control characters, bounded. */
export function oneLine(text: string, most = 500): string {
  const line = text.replace(/[\p{Cc}\s]+/gu, ' ').trim();
  return line.length > most ? `${line.slice(0, most - 1)}…` : line;
}

export function sentence(text: string, most?: number): string {
  const line = oneLine(text, most);
  return /[.!?…]$/.test(line) ? line : `${line.replace(/:$/, '')}.`;
}

/** ` Did you mean x?` for a near miss, else nothing. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const [nearest] = known
    .filter(({ length }) => Math.abs(length - typed.length) <= 3 && length < 1000)
    .map((name) => ({ name, edits: distance(typed.toLowerCase(), name.toLowerCase()) }))
    .filter(({ edits }) => edits <= Math.min(3, Math.max(1, Math.floor(typed.length / 3) + 1)) && edits < typed.length)
    .sort((a, b) => a.edits - b.edits);
  return nearest ? ` Did you mean ${nearest.name}?` : '';
}

/** PowerShell saves UTF-16 when output is redirected. */
export function decodeText(content: Buffer | string): string {
  if (typeof content === 'string') return content;
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[content.subarray(0, 2).toString('hex')];
  return new TextDecoder(encoding).decode(content);
}

/** Text that is not well encoded stays as it is. */
export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
