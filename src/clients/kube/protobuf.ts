// Reads the fields that a shape names from Kubernetes' protobuf, and steps over the rest. Schema libraries decode or
// copy every field, which is the cost that this exists to avoid.

export const protobufType = 'application/vnd.kubernetes.protobuf';

/** `text` and `count` leave out an empty value, as the JSON form does; `string` and `int` keep it. */
type FieldType = 'string' | 'text' | 'int' | 'count' | 'flag' | 'time' | 'entry' | Shape;

/** By field number. A message with an empty name puts its fields into its parent. */
export type Shape = { readonly [number: number]: readonly [name: string, kind: FieldType, repeats?: 'many'] };

type DecodedMessage = Record<string, unknown>;

const timeShape: Shape = { 1: ['seconds', 'int'] };
const entryShape: Shape = { 1: ['key', 'string'], 2: ['value', 'string'] };
const magic = 'k8s\0';

const cutShort = (): RangeError => new RangeError('its protobuf is cut short');
const malformed = (): RangeError => new RangeError('its protobuf is malformed');
const isNumber = (type: FieldType): boolean => type === 'int' || type === 'count' || type === 'flag';

class MessageReader {
  #at: number;

  constructor(
    private readonly bytes: Buffer,
    start: number,
  ) {
    this.#at = start;
  }

  message(shape: Shape, end: number, fields: DecodedMessage = {}): DecodedMessage {
    while (this.#at < end) {
      const tag = this.#varint();
      const field = shape[tag >>> 3];
      const wireType = tag & 7;
      if (wireType === 0) {
        const number = this.#varint();
        if (this.#at > end) throw cutShort();
        if (field && !isNumber(field[1])) throw malformed();
        if (field && (number !== 0 || field[1] !== 'count'))
          fields[field[0]] = field[1] === 'flag' ? number !== 0 : number;
        continue;
      }
      if (field ? wireType !== 2 || isNumber(field[1]) : wireType !== 2 && wireType !== 1 && wireType !== 5)
        throw malformed();
      const length = wireType === 2 ? this.#varint() : wireType === 1 ? 8 : 4;
      const next = this.#at + length;
      if (length < 0 || next > end) throw cutShort();
      if (field) this.#take(fields, field, next);
      this.#at = next;
    }
    return fields;
  }

  #take(fields: DecodedMessage, [name, kind, repeats]: Shape[number], end: number): void {
    if (kind === 'entry') {
      const { key = '', value = '' } = this.message(entryShape, end);
      fields[name] ??= {};
      (fields[name] as DecodedMessage)[String(key)] = value;
      return;
    }
    const value = this.#value(kind, end, name ? undefined : fields);
    if (!name || value === undefined) return;
    if (!repeats) fields[name] = value;
    else if (fields[name]) (fields[name] as unknown[]).push(value);
    else fields[name] = [value];
  }

  #value(kind: FieldType, end: number, parent?: DecodedMessage): unknown {
    if (typeof kind === 'object') return this.message(kind, end, parent);
    if (this.#at === end) return kind === 'string' ? '' : undefined;
    if (kind !== 'time') return this.bytes.toString('utf8', this.#at, end);
    const time = new Date(Number(this.message(timeShape, end).seconds ?? 0) * 1000);
    if (Number.isNaN(time.getTime())) throw malformed();
    return time.toISOString().replace('.000', '');
  }

  /** A negative number takes all ten bytes, and only 32-bit fields here can hold one. */
  #varint(): number {
    let value = 0;
    let low = 0;
    for (let shift = 0; shift < 70; shift += 7) {
      const byte = this.bytes[this.#at++];
      if (byte === undefined) throw cutShort();
      if (byte < 0x80 && shift === 0) return byte;
      if (shift < 32) low |= (byte & 0x7f) << shift;
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return shift === 63 ? low : value;
    }
    throw malformed();
  }
}

/** Gives an answer's object in the form that its JSON has. Throws a `RangeError` for anything else. */
export function decodeObject(bytes: Buffer, shape: Shape): unknown {
  if (bytes.toString('latin1', 0, magic.length) !== magic) throw new RangeError('its answer is not protobuf');
  return new MessageReader(bytes, magic.length).message({ 2: ['', shape] }, bytes.length);
}

export const statusShape: Shape = { 3: ['message', 'text'], 4: ['reason', 'text'] };

export function listShape(item: Shape): Shape {
  return { 1: ['metadata', { 2: ['resourceVersion', 'string'], 3: ['continue', 'text'] }], 2: ['items', item, 'many'] };
}
