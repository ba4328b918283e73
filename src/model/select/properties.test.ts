import fc from 'fast-check';
import { expect, test } from 'vitest';
import { flavourOf, readTag } from '../image/tag-shape.ts';
import { rankTags } from './rank.ts';
import { rankTop } from './top.ts';

/** Tags are put together from parts, so that what each one means is known without reading it. */
const small = fc.integer({ min: 0, max: 2 });
const parts = fc.record({
  prefix: fc.constantFrom('', '', '', 'v', 'ee-', 'api-v'),
  numbers: fc.tuple(small, small, fc.constantFrom(0, 9, 10)),
  prerelease: fc.constantFrom('', '', '', '-rc.1', 'beta2'),
  flavour: fc.constantFrom('', '', '-alpine', '-alpine3.20', '-debian-12', '-jre'),
  counter: fc.constantFrom('', '', '-r', '-ls', '-build.'),
  revision: fc.constantFrom(1, 9, 10),
});
const spell = ({ prefix, numbers, prerelease, flavour, counter, revision }) =>
  `${prefix}${numbers.join('.')}${prerelease}${flavour}${counter && counter + revision}`;
const age = ({ numbers: [major, minor, patch], prerelease }) =>
  ((major * 100 + minor) * 100 + patch) * 10 + ['beta2', '-rc.1', ''].indexOf(prerelease);

const selection = fc.record(
  { semver: fc.constantFrom('*', '*-0', '^1', '<2', '~1.1.0-0'), bump: fc.constantFrom('patch', 'minor', 'major') },
  { requiredKeys: [] },
);
const listing = fc.uniqueArray(parts, { minLength: 40, maxLength: 120, size: 'max', selector: spell });

function forEachChoice(check) {
  const property = fc.property(parts, listing, selection, (running, others, rules) => {
    const byTag = new Map([running, ...others].map((one) => [spell(one), one]));
    const tags = [...byTag.keys()];
    const { candidates } = rankTags(tags, rules, spell(running));
    check({ running, rules, tags, candidates, meanings: candidates.map((tag) => byTag.get(tag)) });
  });
  fc.assert(property, { seed: 13, numRuns: 150 });
}

test('the order of the listing never decides, nor does reading only its top', () => {
  forEachChoice(({ running, rules, tags, candidates }) => {
    expect(rankTags(tags.toReversed(), rules, spell(running)).candidates).toEqual(candidates);
    expect(rankTop(tags.toSorted(), rules, spell(running), 2).candidates.slice(0, 2)).toEqual(candidates.slice(0, 2));
  });
});

test('no candidate is older than the running tag', () => {
  forEachChoice(({ running, meanings }) => {
    for (const candidate of meanings) {
      expect(age(candidate)).toBeGreaterThanOrEqual(age(running));
      if (age(candidate) !== age(running) || !running.counter) continue;
      expect([candidate.counter, candidate.revision >= running.revision]).toEqual([running.counter, true]);
    }
  });
});

test('no candidate has another flavour or prefix', () => {
  forEachChoice(({ running, meanings }) => {
    const kind = ({ prefix, flavour }) => [prefix.replace(/v$/, ''), flavour];
    for (const candidate of meanings) expect(kind(candidate)).toEqual(kind(running));
  });
});

test('no candidate is further away than the bump allows', () => {
  forEachChoice(({ running, rules, meanings }) => {
    const kept = ['major', 'minor', 'patch'].indexOf(rules.bump ?? 'major');
    for (const { numbers } of meanings) expect(numbers.slice(0, kept)).toEqual(running.numbers.slice(0, kept));
  });
});

test('any text that a registry may list is ranked or explained', () => {
  const word = fc.constantFrom(...'0 1 10 v u T Z r rc g 1a77c3d 20240131 alpine dev - - . . _'.split(' '));
  const tag = fc.array(word, { minLength: 1, maxLength: 9 }).map((words) => words.join(''));
  const order = fc.constantFrom('semver', 'numeric', 'alphabetical');
  const property = fc.property(fc.uniqueArray(tag, { minLength: 1, maxLength: 40 }), order, (tags, order) => {
    const { candidates, older, skipped } = rankTags(tags, { order }, tags[0]);
    expect(candidates.length + older.length + skipped.length).toBe(tags.length);
    expect(rankTop(tags, { order }, tags[0], 2).candidates[0]).toBe(candidates[0]);
  });
  fc.assert(property, { seed: 13, numRuns: 400 });
});

// A registry's tags have 128 characters at most. At these sizes, work that grew with the square would outlast the test.
test.each(['1', '1.', '1-', 'a1-', 'a-', '1a77c3d-', 'jdk-1-', 'rc.', '_1', 'a', '1.1a'])(
  'a hostile tag that repeats %s is read to its end',
  (piece) => {
    const text = piece.repeat(200_000 / piece.length);
    for (const tag of [`${text}x`, `1.0-${text}x`, `x-${text}-1.0`]) {
      readTag(tag);
      flavourOf(tag);
    }
  },
);

test('a hostile listing is not compared tag with tag', () => {
  const tags = Array.from({ length: 10_000 }, (_, at) => [
    `${at}.1`,
    `1.${at}.0-x${at}y`,
    `1.2.${at}-1${at}00000`,
  ]).flat();
  expect(rankTop(tags, { semver: '^1.0.0-0' }, '1.0.0', 50).candidates[0]).toBe('1.9999.0-x9999y');
});
