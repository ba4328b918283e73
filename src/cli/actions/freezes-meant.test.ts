import { expect, test } from 'vitest';
import { reachOf } from './freeze-spec.ts';
import { freezesMeant } from './freezes-meant.ts';

const now = Date.parse('2027-01-02T00:00:00Z');
const freeze = (name, spec = {}) => ({ metadata: { namespace: 'shop', name }, spec: { reason: 'Sale', ...spec } });
const payments = reachOf({ selector: 'tier=payments' });
const weekend = freeze('weekend', { ...payments, start: '2027-01-08T16:00:00Z' });
const [incident, whole] = [freeze('incident', payments), freeze('whole')];

test.each([
  ['the one in force, and not the one that is planned', [weekend, incident, whole], undefined, payments, [incident]],
  ['a planned one by its name', [weekend, incident], 'weekend', {}, [weekend]],
  ['nothing, where only another reach is planned', [weekend], undefined, {}, []],
])('unfreeze ends %s', (_what, all, name, reach, meant) => {
  expect(freezesMeant(all, name, reach, now)).toEqual(meant);
});

test('a planned freeze of that reach is named, and not said to be missing', () => {
  const problem = {
    cause: expect.stringMatching(/has weekend \(.*, from 2027-01-08T16:00:00Z\)/),
    fix: expect.stringMatching(/landfall unfreeze -n shop weekend$/),
  };
  expect(() => freezesMeant([whole, weekend], undefined, payments, now)).toThrow(
    expect.objectContaining({ problem: expect.objectContaining(problem) }),
  );
});
