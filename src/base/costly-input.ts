import { createGunzip } from 'node:zlib';
import { hold, spend } from './budget.ts';
import { parseJson } from './json.ts';

/** Readers of input in which a few bytes can stand for much memory. */

const isMark = new Uint8Array(128);
for (const mark of ':,[{?-') isMark[mark.charCodeAt(0)] = 1;

/** How many characters could each begin a value of YAML or JSON. It bounds the cost of a parse before it is made. */
export function marksIn(text: string): number {
  let marks = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    // A hyphen inside a word begins nothing.
    if (code < 128 && isMark[code] && (code !== 0x2d || !(text.charCodeAt(at + 1) > 0x20))) marks++;
  }
  return marks;
}

export function parseJsonWithinBudget(text: string, what: string): unknown {
  spend(text.length + 40 * marksIn(text), what);
  return parseJson(text);
}

/** The content piece by piece, so that the budget stops a bomb before it has gone off. */
export async function* gunzipWithinBudget(packed: Buffer, what: string): AsyncGenerator<Buffer> {
  for await (const chunk of createGunzip({ chunkSize: 2 ** 18 }).end(packed) as AsyncIterable<Buffer>) {
    hold(chunk.length, what);
    yield chunk;
  }
}
