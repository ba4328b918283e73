import fc from 'fast-check';
import { expect, test } from 'vitest';
import { vectorCases } from '../../../test/support/shared-data.ts';
import {
  formatReference,
  joinReference,
  parseReference,
  sameImage,
  splitReference,
  tryParseReference,
} from './reference.ts';

const vectors = vectorCases('references');
const digest = `sha256:${'a'.repeat(64)}`;
const seeded = { seed: 4, numRuns: 300 };

test.skipIf(!vectors)("reads each of Distribution's own cases as Distribution does", () => {
  expect(vectors.length).toBeGreaterThan(100);
  for (const { input, valid, registry, repository, tag, digest } of vectors) {
    const expected = valid ? { registry, repository, tag: tag ?? undefined, digest: digest ?? undefined } : undefined;
    expect(tryParseReference(input), input).toEqual(expected);
  }
});

test.each([
  ['depot:5000/shop-web', 'depot:5000/shop-web', 'depot:5000/shop-web:7'],
  ['depot:5000/shop-web:6', 'depot:5000/shop-web:6', 'depot:5000/shop-web:7'],
  [`[::1]:5000/web@${digest}`, `[::1]:5000/web@${digest}`, '[::1]:5000/web:7'],
  ['localhost:5000', 'docker.io/library/localhost:5000', 'localhost:7'],
  ['index.docker.io/db', 'docker.io/library/db', 'index.docker.io/db:7'],
])('%s means %s, and with a new tag is written %s', (text, meaning, written) => {
  expect(formatReference(parseReference(text))).toBe(meaning);
  expect(joinReference({ name: splitReference(text).name, tag: '7' })).toBe(written);
});

test.each([
  ['https://example.com/api', 'URL scheme'],
  ['example.com/API', 'lowercase'],
  ['api:1.0+build', 'a tag is'],
  ['api@sha256:abc', 'its digest'],
  ['a'.repeat(64), 'image ID'],
])('says what is wrong with %s', (text, words) => {
  expect(() => parseReference(text)).toThrow(words);
});

const parts = fc.record({
  registry: fc.stringMatching(/^([a-z0-9]{1,8}\.[a-z]{2,5}|localhost|\[[a-f0-9]{1,4}::1\])(:[0-9]{1,5})?$/),
  repository: fc.stringMatching(/^[a-z0-9]{1,6}((\.|_|__|-{1,3}|\/)[a-z0-9]{1,6}){0,4}$/),
  tag: fc.option(fc.stringMatching(/^\w[\w.-]{0,127}$/), { nil: undefined }),
  digest: fc.option(fc.stringMatching(/^sha256:[a-f0-9]{64}$/), { nil: undefined }),
});

test('any well-formed parts come back from their text', () => {
  fc.assert(
    fc.property(parts, (reference) => void expect(parseReference(formatReference(reference))).toEqual(reference)),
    seeded,
  );
});

test('any text is refused with a reason, or has one normal form and keeps its spelling', () => {
  const pieces = fc.constantFrom(
    'a',
    'b1',
    'B',
    '.',
    ':',
    '/',
    '/',
    '@',
    '-',
    '_',
    '5000',
    'docker.io',
    'localhost',
    digest,
    ' ',
    '\n',
  );
  const property = fc.property(fc.array(pieces, { maxLength: 6 }), (list) => {
    const text = list.join('');
    const reference = tryParseReference(text);
    if (!reference) return void expect(() => parseReference(text)).toThrow('is not an image reference');
    expect(joinReference(splitReference(text))).toBe(text);
    expect(parseReference(formatReference(reference))).toEqual(reference);
    expect(sameImage(text, formatReference(reference))).toBe(true);
  });
  fc.assert(property, { ...seeded, numRuns: 1500 });
});
