/** An answer that would take too much memory or time to parse, whatever its length. */
export class TooDense extends Error {
  constructor(
    limit: number,
    readonly what: 'values' | 'fields, lists and objects',
  ) {
    super(`the answer has more than ${limit} JSON ${what}`);
  }
}

export interface SieveOptions {
  /** The members of all its lists and objects. */
  mostValues: number;
  /** Empties the objects inside the document, and drops what follows it. */
  isShallow?: boolean;
}

/** Lists, objects and fields cost far more to parse than the members of a list. */
const mostStructures = 100_000;

const [quote, backslash, comma, colon, space] = Buffer.from('"\\,: ');
const [openList, closeList, openObject, closeObject] = Buffer.from('[]{}');

/**
 * Measures JSON as it arrives, since `JSON.parse` can be neither bounded nor interrupted: 8 MiB of `[[],[],…]` would
 * become 100 MB. It does not validate, and lets through whatever starts as no list or object.
 */
export class JsonSieve {
  #state: 'before' | 'between' | 'string' | 'escape' | 'after' | 'no JSON' = 'before';
  #depth = 0;
  #isSkipping = false;
  #values = 0;
  #structures = 0;

  constructor(private readonly options: SieveOptions) {}

  /** Gives the bytes to keep. */
  sift(chunk: Buffer): Buffer {
    const kept = this.options.isShallow ? Buffer.allocUnsafe(chunk.length) : undefined;
    let length = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (this.#keeps(byte) && kept) kept[length++] = byte;
    }
    const { mostValues } = this.options;
    if (this.#structures > mostStructures) throw new TooDense(mostStructures, 'fields, lists and objects');
    if (this.#values > mostValues) throw new TooDense(mostValues, 'values');
    if (!kept || length === chunk.length) return chunk;
    // A copy, as a part of a buffer would keep all of it alive.
    return Buffer.from(kept.subarray(0, length));
  }

  #keeps(byte: number): boolean {
    switch (this.#state) {
      case 'string':
        if (byte === quote) this.#state = 'between';
        else if (byte === backslash) this.#state = 'escape';
        return !this.#isSkipping;
      case 'escape':
        this.#state = 'string';
        return !this.#isSkipping;
      case 'between':
        return this.#keepsOutsideString(byte);
      case 'before':
        if (byte <= (space as number)) return true;
        this.#state = byte === openList || byte === openObject ? 'between' : 'no JSON';
        return this.#keeps(byte);
      default:
        return this.#state === 'no JSON';
    }
  }

  #keepsOutsideString(byte: number): boolean {
    const opens = byte === openList || byte === openObject;
    if (opens) this.#depth++;
    else if (byte === quote) this.#state = 'string';
    else if (byte === closeList || byte === closeObject) {
      if (--this.#depth <= 1) this.#isSkipping = false;
      if (this.#depth === 0) this.#state = 'after';
    }
    if (this.#isSkipping) return false;
    if (byte === comma) this.#values++;
    else if (opens || byte === colon) this.#structures++;
    if (this.options.isShallow && byte === openObject && this.#depth === 2) this.#isSkipping = true;
    return true;
  }
}
