import { expect, test } from 'vitest';
import { firstFew } from '../../runtime/registry-metrics.ts';
import { faultLabels, phaseLabels, podsByVerdict, secondsToRunning } from './tally.ts';

test.each([
  [{}, { phase: 'Progressing', reason: 'Progressing' }],
  [{ phase: 'Verified' }, { phase: 'Verified', reason: 'Verified' }],
  [
    { phase: 'Blocked', reason: 'PullDenied' },
    { phase: 'Blocked', reason: 'PullDenied' },
  ],
  [
    { phase: 'x1', reason: 'secret-name' },
    { phase: 'Other', reason: 'Other' },
  ],
])('%j is labelled %j', (status, labels) => {
  expect(phaseLabels(status)).toEqual(labels);
});

test('tenants cannot add label values without end', () => {
  expect(['a', 'b', 'c', 'a', 'd'].map(firstFew(2))).toEqual(['a', 'b', 'other', 'a', 'other']);
});

test('only a false Running or Resolved is a fault', () => {
  const conditions = [
    { type: 'Ready', status: 'False', reason: 'TooYoung' },
    { type: 'Running', status: 'Unknown', reason: 'NotObserved' },
    { type: 'Resolved', status: 'False', reason: 'RateLimited' },
  ];
  expect(faultLabels({ conditions })).toEqual([{ condition: 'Resolved', reason: 'RateLimited' }]);
});

test('pods beyond those that a status lists are counted', () => {
  const pods = [{ verdict: 'Failing' }, ...Array(29).fill({ verdict: 'Stale' })];
  const images = [
    { pods, podCount: 100, currentCount: 40 },
    { pods: [{ verdict: 'Current' }], podCount: 1, currentCount: 1 },
    {},
  ];
  expect(Object.fromEntries(podsByVerdict(images))).toEqual({
    Current: 41,
    Stale: 59,
    Failing: 1,
    Progressing: 0,
    Unconfirmed: 0,
  });
});

const times = { startedAt: '2026-01-01T00:00:00Z', finishedAt: '2026-01-01T00:01:30Z' };
const written = { ...times, writtenAt: '2026-01-01T00:01:00Z' };

test.each([
  { when: 'a write was verified', phase: 'Verified', attempt: written, seconds: 90 },
  { when: 'nothing had to be written', phase: 'Verified', attempt: times, seconds: undefined },
  { when: 'it failed', phase: 'Failed', attempt: written, seconds: undefined },
  { when: 'it was an undo', phase: 'Verified', attempt: { ...written, restores: {} }, seconds: undefined },
])('push-to-running is $seconds when $when', ({ phase, attempt, seconds }) => {
  expect(secondsToRunning({ phase, attempt })).toBe(seconds);
});
