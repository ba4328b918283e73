import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { podShape } from './pod-shape.ts';
import { decodeObject, listShape, type Shape } from './protobuf.ts';

const seeded = { seed: 15, numRuns: 1000 };
const shape: Shape = {
  1: ['name', 'string'],
  2: ['exitCode', 'int'],
  3: ['ready', 'flag'],
  4: ['at', 'time'],
  5: ['labels', 'entry'],
  300: ['parts', { 1: ['image', 'string'] }, 'many'],
};

const text = fc.string({ unit: 'grapheme' });
const objects = fc.record({
  name: text,
  exitCode: fc.integer(),
  ready: fc.boolean(),
  at: fc.nat().map((seconds) => new Date(seconds * 1000).toISOString().replace('.000', '')),
  labels: fc.dictionary(fc.stringMatching(/^[a-z./-]+$/), text, { minKeys: 1 }),
  parts: fc.array(fc.record({ image: text }), { minLength: 1 }),
});

/** By a library that is not ours, with a field of each wire type that the shape does not name. */
function encoded({ name, exitCode, ready, at, labels, parts }): Buffer {
  const writer = new BinaryWriter().raw(Buffer.from('k8s\0'));
  const bytes = (field: number) => writer.tag(field, WireType.LengthDelimited);
  bytes(2).fork();
  bytes(1).string(name).tag(2, WireType.Varint).int32(exitCode).tag(3, WireType.Varint).bool(ready);
  bytes(20)
    .string(name)
    .tag(21, WireType.Varint)
    .int64(-1)
    .tag(22, WireType.Bit64)
    .double(1)
    .tag(23, WireType.Bit32)
    .float(1);
  bytes(4)
    .fork()
    .tag(1, WireType.Varint)
    .int64(Date.parse(at) / 1000)
    .join();
  for (const [key, value] of Object.entries(labels))
    bytes(5).fork().tag(1, WireType.LengthDelimited).string(key).tag(2, WireType.LengthDelimited).string(value).join();
  for (const { image } of parts) bytes(300).fork().tag(1, WireType.LengthDelimited).string(image).join();
  return Buffer.from(writer.join().finish());
}

/** Whether each field holds the type that the shape gives it, which the code that reads objects relies on. */
function fits(value, fields: Shape): boolean {
  const types = { int: 'number', count: 'number', flag: 'boolean', entry: 'object' };
  return Object.values(fields).every(([name, kind]) =>
    [name ? (value[name] ?? []) : value]
      .flat()
      .every((item) =>
        typeof kind === 'object'
          ? typeof item === 'object' && fits(item, kind)
          : typeof item === (types[kind] ?? 'string'),
      ),
  );
}

function expectFitOrRefusal(bytes: Buffer, fields: Shape) {
  let outcome: unknown;
  try {
    outcome = fits(decodeObject(bytes, fields), fields) ? 'fits' : 'misread';
  } catch (error) {
    outcome = String(error);
  }
  expect(outcome).toMatch(/^(fits|RangeError: its (protobuf is (cut short|malformed)|answer is not protobuf))$/);
}

test('what another encoder wrote is read back', () => {
  fc.assert(
    fc.property(objects, (object) => void expect(decodeObject(encoded(object), shape)).toEqual(object)),
    { ...seeded, numRuns: 200 },
  );
});

test('an object that is cut anywhere is refused', () => {
  fc.assert(
    fc.property(objects, fc.nat(), (object, at) => {
      const bytes = encoded(object);
      expect(() => decodeObject(bytes.subarray(0, 5 + (at % (bytes.length - 5))), shape)).toThrow('cut short');
    }),
    { ...seeded, numRuns: 200 },
  );
});

test('changed bytes give fields of the right types, or a plain error', () => {
  fc.assert(
    fc.property(objects, fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 }), (object, changes) => {
      const bytes = encoded(object);
      for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
      expectFitOrRefusal(bytes, shape);
    }),
    seeded,
  );
});

test('so does any tree of fields, read as a list of pods', () => {
  const field = fc.integer({ min: 1, max: 9 });
  const { message } = fc.letrec((tie) => ({
    message: fc.array(tie('field'), { maxLength: 4 }).map((fields) => Buffer.concat(fields)),
    field: fc.oneof(
      { maxDepth: 6 },
      fc.tuple(field, fc.maxSafeInteger()).map(([id, value]) => new BinaryWriter().tag(id, 0).int64(value).finish()),
      ...[1, 2, 3].map(() =>
        fc.tuple(field, tie('message')).map(([id, body]) => new BinaryWriter().tag(id, 2).bytes(body).finish()),
      ),
    ),
  }));
  const inside = (body) => new BinaryWriter().tag(2, 2).bytes(body).finish();
  fc.assert(
    fc.property(message, (pod) =>
      expectFitOrRefusal(Buffer.concat([Buffer.from('k8s\0'), inside(inside(pod))]), listShape(podShape)),
    ),
    { ...seeded, numRuns: 300 },
  );
});

test('a number without end is refused', () => {
  const bytes = Buffer.concat([Buffer.from('k8s\0\x12'), Buffer.alloc(200, 0x80), Buffer.from([1])]);
  expect(() => decodeObject(bytes, shape)).toThrow('malformed');
});
