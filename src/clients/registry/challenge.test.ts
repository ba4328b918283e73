import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseChallenges } from './challenge.ts';

const read = (header: string) =>
  parseChallenges(header).map(({ scheme, parameters }) => [scheme, Object.fromEntries(parameters)]);

test.each([
  [
    'Bearer realm="https://a/token",scope="repository:x:pull,push"',
    [['bearer', { realm: 'https://a/token', scope: 'repository:x:pull,push' }]],
  ],
  ['BASIC Realm = "Say \\"who\\""', [['basic', { realm: 'Say "who"' }]]],
  [
    'Negotiate, Bearer realm=https://a/t?x=1, service=b',
    [
      ['negotiate', {}],
      ['bearer', { realm: 'https://a/t?x=1', service: 'b' }],
    ],
  ],
  ['', []],
])('reads %s', (header, challenges) => {
  expect(read(header)).toEqual(challenges);
});

test('any challenges come back from their header, however it is spaced and whatever the values hold', () => {
  const name = fc.stringMatching(/^[a-z][a-z_]{0,8}$/);
  const challenges = fc.array(fc.tuple(name, fc.dictionary(name, fc.string(), { maxKeys: 4, noNullPrototype: true })), {
    maxLength: 3,
  });
  const property = fc.property(challenges, fc.constantFrom(',', ', ', ' ,\t'), (given, comma) => {
    const quoted = ([key, value]) => `${key.toUpperCase()}="${value.replace(/["\\]/g, '\\$&')}"`;
    const header = given.map(
      ([scheme, parameters]) => `${scheme} ${Object.entries(parameters).map(quoted).join(comma)}`,
    );
    expect(read(header.join(comma))).toEqual(given);
  });
  fc.assert(property, { seed: 4, numRuns: 200 });
});

test('text that follows a challenge cannot change it, short of naming the same parameter', () => {
  const noise = fc.string({ unit: fc.constantFrom(...'ab=",\\ '), maxLength: 30 });
  const property = fc.property(
    noise,
    (rest) => parseChallenges(`Bearer realm="r", ${rest}`)[0].parameters.get('realm') === 'r',
  );
  fc.assert(property, { seed: 4, numRuns: 1000 });
});
