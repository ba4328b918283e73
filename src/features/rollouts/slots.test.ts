import { expect, test } from 'vitest';
import { holdsSlot, Slots } from './slots.ts';

const rollout = (name, status) => ({ metadata: { namespace: 'shop', name }, status });
const written = { phase: 'Progressing', attempt: { stage: 'verify', writtenAt: 'now' } };
const queued = (startedAt, conditions = []) => ({
  phase: 'Waiting',
  reason: 'Queued',
  attempt: { startedAt },
  conditions,
});

test.each([
  ['pre-pulls', { phase: 'Progressing', attempt: { stage: 'pre-pull' } }, true],
  ['writes', { phase: 'Progressing', attempt: { stage: 'write', writing: true } }, true],
  ['waits for a migration', { phase: 'Progressing', attempt: { stage: 'before', state: 'runningBefore' } }, false],
  ['verifies its write', written, true],
  ['verifies what it found in place', { phase: 'Progressing', attempt: { stage: 'verify' } }, false],
  ['waits for a merge', { ...written, phase: 'Waiting' }, false],
  ['has failed', { ...written, phase: 'Failed' }, false],
])('whether one that %s holds a slot', (_what, status, holds) => {
  expect(holdsSlot(status)).toBe(holds);
});

test('an admission counts before its status is stored, and once after', () => {
  const slots = new Slots(2);
  expect(['shop/a', 'shop/b', 'shop/c'].map((key) => slots.admit(key))).toEqual([true, true, false]);
  slots.update(undefined, rollout('a', written));
  slots.release('shop/b');
  expect(['shop/c', 'shop/d', 'shop/a'].map((key) => slots.admit(key))).toEqual([true, false, true]);
});

test('a pass that asks twice is admitted twice', () => {
  const slots = new Slots(1);
  expect(['shop/a', 'shop/a', 'shop/b'].map((key) => slots.admit(key))).toEqual([true, true, false]);
});

test('a freed slot goes to the longest waiting that can use it, and not to a newcomer', () => {
  const slots = new Slots(1);
  const all = [
    rollout('busy', written),
    rollout('late', queued('3')),
    rollout('early', queued('2')),
    rollout('unresolved', queued('1', [{ type: 'Resolved', status: 'False' }])),
  ];
  for (const one of all) slots.update(undefined, one);
  expect(slots.next()).toEqual([]);
  expect([slots.update(all[0], undefined), slots.next()]).toEqual([true, ['shop/early']]);
  expect(['shop/new', 'shop/late', 'shop/early'].map((key) => slots.admit(key))).toEqual([false, false, true]);
});
