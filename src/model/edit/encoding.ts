import { isAscii, isUtf8 } from 'node:buffer';

export interface Decoded {
  /** Without a byte order mark. */
  text: string;
  /** Gives the very same bytes for the same text. */
  encode(text: string): Buffer;
}

/** Reads UTF-8 or UTF-16. Anything else is taken byte for byte, so that a Latin-1 comment survives an edit. */
export function decode(content: Buffer): Decoded {
  if (isAscii(content) && !content.includes(0x0d))
    return { text: content.toString(), encode: (text) => Buffer.from(text) };
  const start = content.subarray(0, 3).toString('hex');
  const wide = /^(fffe|feff)/.test(start) && content.length % 2 === 0;
  const mark = content.subarray(0, wide ? 2 : start === 'efbbbf' ? 3 : 0);
  const body = content.subarray(mark.length);
  const encoding = wide ? 'utf16le' : isUtf8(body) ? 'utf8' : 'latin1';
  const ordered = (bytes: Buffer): Buffer => (wide && start.startsWith('feff') ? Buffer.from(bytes).swap16() : bytes);
  const read = ordered(body).toString(encoding);
  // Go takes a lone CR for a line end, and the parser here does not.
  const eol = read.includes('\r') && !read.includes('\n') ? '\r' : '\n';
  return {
    text: eol === '\n' ? read : read.replaceAll(eol, '\n'),
    encode: (text) => Buffer.concat([mark, ordered(Buffer.from(text.replaceAll('\n', eol), encoding))]),
  };
}
