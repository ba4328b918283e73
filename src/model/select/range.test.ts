import fc from 'fast-check';
import { expect, test } from 'vitest';
import { vectorCases } from '../../../test/support/shared-data.ts';
import { Refusal } from '../../base/problem.ts';
import { satisfies } from './range.ts';

const vectors = vectorCases('semver-constraints');
const seeded = { seed: 4, numRuns: 300 };

test.skipIf(!vectors)("judges each of Masterminds' own cases as Masterminds does", () => {
  expect(vectors.length).toBeGreaterThan(100);
  for (const { constraint, version, satisfies: expected } of vectors) {
    expect(satisfies(version, constraint), `${version} in ${constraint}`).toBe(expected);
  }
});

test.each([
  ['>=1.2, <2', ['1.2', 'v1.9.9'], ['2', '1.1.9', '1.5.0-rc1']],
  ['!=1.2.x', ['1.3.0'], ['1.2.5']],
  ['=>1.2 =<1.4', ['1.4.9'], ['1.5.0']],
  ['^1.2.0-0', ['1.5.0-rc1'], ['2.0.0-rc1']],
  ['>=1.0.0-0 <2', ['2.0.0-rc1'], ['2.0.0']],
  ['*-0', ['0.1.0-a', '7'], ['latest', 'V1.2.3', '1.2.3.4', '1.2.3-01']],
  ['1.2 - 1.4', ['1.4.9'], ['1.5.0']],
  ['>1.2', ['1.3.0'], ['1.2.9']],
  ['^0.0.3', ['0.0.3'], ['0.0.4']],
  ['^*', ['0.0.0'], ['0.0.1']],
  ['>=2024.0.0', ['2025.03.1'], ['2023.12.1']],
  ['>9007199254740992', ['9007199254740993'], ['9007199254740992']],
])('%s admits %j and not %j', (range, inside, outside) => {
  expect([...inside, ...outside].filter((version) => satisfies(version, range))).toEqual(inside);
});

test.each(['', 'latest', '1.x ||', '>=1.2,', '1.2.3.4', '>>1', '1 '.repeat(600)])('"%.20s" is no range', (range) => {
  expect(() => satisfies('1.0.0', range)).toThrow('is not a version range');
});

const number = fc.integer({ min: 0, max: 3 });
const triple = fc.tuple(number, number, number);
const comparator = fc
  .tuple(
    fc.constantFrom('', '=', '!=', '>', '<', '>=', '<=', '~', '^'),
    fc.array(number, { minLength: 1, maxLength: 3 }),
  )
  .map(([operator, numbers]) => operator + numbers.join('.'));

test('each operator agrees with plain arithmetic', () => {
  const size = ([major, minor, patch]) => major * 100 + minor * 10 + patch;
  const property = fc.property(triple, triple, (version, bound) => {
    const [v, b, [major, minor]] = [size(version), size(bound), bound];
    const caretEnd = major ? size([major + 1, 0, 0]) : minor ? size([0, minor + 1, 0]) : b + 1;
    const expected = {
      ...{ '=': v === b, '!=': v !== b, '>': v > b, '<': v < b, '>=': v >= b, '<=': v <= b },
      '^': v >= b && v < caretEnd,
      '~': v >= b && (b === 0 || v < size([major, minor + 1, 0])),
    };
    for (const [operator, holds] of Object.entries(expected)) {
      expect(satisfies(version.join('.'), operator + bound.join('.')), operator).toBe(holds);
    }
  });
  fc.assert(property, seeded);
});

test('a comma or a space means and, || means or, and no prerelease gets in unasked', () => {
  const property = fc.property(triple, comparator, comparator, (numbers, a, b) => {
    const version = numbers.join('.');
    const [first, second] = [satisfies(version, a), satisfies(version, b)];
    expect(satisfies(version, `${a}, ${b}`)).toBe(first && second);
    expect(satisfies(version, ` ${a}  ${b} `)).toBe(first && second);
    expect(satisfies(version, `${a} || ${b}`)).toBe(first || second);
    expect(satisfies(`${version}-rc.1`, `${a} || ${b}`)).toBe(false);
  });
  fc.assert(property, seeded);
});

test('any text is a range, or is refused with a reason', () => {
  const text = fc.string({ unit: fc.constantFrom(...'0123.x*-+v<>=!~^|, a'), maxLength: 14 });
  const property = fc.property(text, (range) => {
    try {
      return typeof satisfies('1.2.3', range) === 'boolean';
    } catch (error) {
      return error instanceof Refusal && error.problem.reason === 'InvalidArgument';
    }
  });
  fc.assert(property, { ...seeded, numRuns: 1500 });
});
