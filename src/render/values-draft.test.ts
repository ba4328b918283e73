import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withValue } from '../base/json.ts';
import { ValuesDraft } from './values-draft.ts';

test('a draft gives what copies give, and leaves its input as it was', () => {
  const path = fc.array(fc.constantFrom<string | number>('a', 'b', '__proto__', 0, 2), { minLength: 1, maxLength: 3 });
  const property = fc.property(fc.array(path), (paths) => {
    const given = { a: { b: [1] }, b: [{ a: 1 }] };
    const draft = new ValuesDraft(given);
    for (const [at, one] of paths.entries()) draft.set(one, at, 'values');
    const copied = paths.reduce<unknown>((all, one, at) => withValue(all, one, at), given);
    expect(JSON.stringify(draft.values)).toBe(JSON.stringify(copied));
    expect(given).toEqual({ a: { b: [1] }, b: [{ a: 1 }] });
  });
  fc.assert(property, { seed: 1 });
});
