import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';

/** Every field that the image service needs here is a string or a message, so two functions cover them all. */
type Fields = Record<number, string | Uint8Array | Uint8Array[] | undefined>;

export function encode(fields: Fields): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, values = []] of Object.entries(fields)) {
    for (const value of Array.isArray(values) ? values : [values])
      writer.tag(Number(number), WireType.LengthDelimited).bytes(Buffer.from(value));
  }
  return writer.finish();
}

/** The values of one string or message field, which may be repeated. */
export function decode(message: Uint8Array, wanted: number): Buffer[] {
  const reader = new BinaryReader(message);
  const values: Buffer[] = [];
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    if (number === wanted && type === WireType.LengthDelimited) values.push(Buffer.from(reader.bytes()));
    else reader.skip(type, number);
  }
  return values;
}

/** A map is a repeated message of key and value. */
export function mapEntries(map: Record<string, string> = {}): Uint8Array[] {
  return Object.entries(map).map(([key, value]) => encode({ 1: key, 2: value }));
}

/** A gRPC message follows a flag for compression and its length. */
export function frame(message: Uint8Array): Buffer {
  const head = Buffer.alloc(5);
  head.writeUInt32BE(message.length, 1);
  return Buffer.concat([head, message]);
}

export const unframe = (body: Buffer): Buffer => body.subarray(5);
