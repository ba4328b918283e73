import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chooseByAge, mostSeen, noteSeen, ripeAt } from './age.ts';

const minAgeMs = 60_000;
const version = (digest, image = `api:dev@${digest}`) => ({ image, tag: 'dev', digest });

/** Each look is `[second, digest]`. Gives what is written at each, as the gate would allow it. */
function writesOver(looks, { written = version('old'), rejected = [], imageOf = (_digest) => undefined } = {}) {
  const writes = [];
  let seen = [];
  for (const [second, digest, by = 'entry'] of looks) {
    const facts = { now: second * 1000, minAgeMs, written, rejected };
    seen = noteSeen(seen, version(digest, imageOf(digest)), by, facts);
    expect(seen.length).toBeLessThanOrEqual(mostSeen);
    const chosen = chooseByAge(seen, facts);
    if (!chosen || ripeAt(chosen, minAgeMs) > facts.now) continue;
    written = chosen;
    writes.push([second, chosen.digest]);
  }
  return writes;
}

test.each([
  { when: 'it is just too young', looks: '0 a, 59 a', writes: '' },
  { when: 'it is old enough', looks: '0 a, 60 a, 200 a', writes: '60 a' },
  { when: 'the tag moves on meanwhile', looks: '0 a, 30 b, 60 b, 90 b', writes: '60 a, 90 b' },
  { when: 'two have ripened since the last look', looks: '0 a, 30 b, 100 c', writes: '100 b' },
  { when: 'the tag goes back to what is written', looks: '0 a, 30 old, 100 old', writes: '' },
  { when: 'the tag goes back to an earlier digest', looks: '0 a, 10 b, 20 a, 100 a', writes: '100 a' },
  { when: 'a withdrawn digest returns', looks: '0 a, 30 old, 70 a, 129 a, 130 a', writes: '130 a' },
  { when: 'the spec names another image', looks: '0 a, 30 b other, 70 b other', writes: '' },
  { when: 'the ripe one was rolled back', looks: '0 a, 30 b, 60 b, 90 b', rejected: ['a'], writes: '90 b' },
  { when: 'nothing is pinned', looks: '0 a, 30 b, 60 b, 90 b', imageOf: () => 'api:dev', writes: '90 b' },
])('writes "$writes" when $when', ({ looks, writes, ...options }) => {
  const parsed = looks.split(', ').map((look) => look.split(' '));
  const made = writesOver(parsed, options).map((write) => write.join(' '));
  expect(made.join(', ')).toBe(writes);
});

test('however busy a tag is, no digest is written early or out of order, and the writes go on', () => {
  const pauses = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 300, maxLength: 300 });
  const property = fc.property(pauses, (gaps) => {
    let clock = 0;
    const times = gaps.map((gap) => (clock += gap));
    const writes = writesOver(times.map((second) => [second, String(second)]));
    for (const [at, [second, digest]] of writes.entries()) {
      expect(second - Number(digest)).toBeGreaterThanOrEqual(60);
      expect(Number(digest)).toBeGreaterThan(Number(writes[at - 1]?.[1] ?? 0));
    }
    const moments = [times[0] + 30, ...writes.map(([second]) => second), clock];
    expect(Math.max(...moments.slice(1).map((moment, at) => moment - moments[at]))).toBeLessThan(40);
  });
  fc.assert(property, { seed: 1, numRuns: 4 });
});
