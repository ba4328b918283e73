import { expect, test } from 'vitest';
import { hour, isoTime, minute, parseDuration } from '../../base/duration.ts';
import { ended, isLasting, provedMs, renewalSlackMs, renewed } from './proofs.ts';

/** Each renewal of a proof that began at 0, as a controller makes them, up to this age. */
function renewalsUpTo(ageMs: number) {
  const all = [renewed({ images: [], since: isoTime(0) }, 0)];
  const nextAt = () => Date.parse(all.at(-1).renewBy) - renewalSlackMs;
  while (nextAt() <= ageMs) all.push(renewed(all.at(-1), nextAt()));
  return all;
}

test.each(['30s', '1m', '5m', '15m', '30m', '1h', '2h', '12h', '24h', '72h', '168h'])(
  'a proof shows %s at that very moment, and not before',
  (text) => {
    const age = parseDuration(text);
    const proved = (now: number) => provedMs(renewalsUpTo(now).at(-1), now);
    expect([proved(age - 1) < age, proved(age)]).toEqual([true, age]);
  },
);

test('after two days, a proof costs one write a day', () => {
  expect(renewalsUpTo(32 * 24 * hour).length - renewalsUpTo(48 * hour).length).toBe(30);
});

test('a proof does not grow while nobody renews it, and then ends where it was last seen', () => {
  const proof = renewalsUpTo(5 * minute).at(-1);
  expect([provedMs(proof, 10.5 * minute), isLasting(proof, 10.5 * minute)]).toEqual([5 * minute, true]);
  expect([isLasting(proof, 12 * minute), ended(proof, 12 * minute).until]).toEqual([false, isoTime(5 * minute)]);
});
