import { expect, test } from 'vitest';
import { withArgoWarnings, withFlaggerWarnings, withPodEvents } from './abort.ts';

const obstacle = {
  weight: 'fatal',
  problem: { cause: 'It failed.' },
  abort: { podsOf: 'api', since: '2026-01-01T00:00:00Z' },
};
const [halt, threshold] = [
  'Halt api.shop advancement errors 7.00 > 1',
  'Rolling back api.shop failed checks threshold reached 2',
];
const notReady = 'canary deployment api.shop not ready: waiting for rollout to finish';

test.each([
  { messages: [notReady, halt, threshold], says: halt, abort: { isByDeadline: false } },
  { messages: [threshold], says: threshold, abort: { isByDeadline: false } },
  {
    messages: [halt, 'Rolling back api.shop manual webhook invoked'],
    says: 'manual webhook',
    abort: { isBlameless: false },
  },
  { messages: [halt, notReady], says: notReady, abort: { isByDeadline: true, isBlameless: false } },
  { messages: ['api-primary.shop not ready: waiting'], says: 'api-primary', abort: { isBlameless: true } },
])('Flagger gave up because of "$says"', ({ messages, says, abort }) => {
  const warnings = [...messages, 'Canary failed! Scaling down api.shop'].map((message) => ({ message }));
  expect(withFlaggerWarnings(obstacle, warnings)).toMatchObject({
    abort,
    problem: { cause: expect.stringContaining(says) },
  });
});

test('the warnings about an earlier revision explain nothing', () => {
  expect(withFlaggerWarnings(obstacle, [{ message: halt, lastTimestamp: '2025-12-31T23:59:00Z' }])).toBe(obstacle);
});

test.each([
  { set: 'api', lastTimestamp: '2026-01-01T00:09:59Z', isByDeadline: true },
  { set: 'api', lastTimestamp: '2026-01-01T00:05:00Z', isByDeadline: undefined },
  { set: 'another', lastTimestamp: '2026-01-01T00:09:59Z', isByDeadline: undefined },
])(
  'an abort at 00:10 is by the deadline of $set at $lastTimestamp: $isByDeadline',
  ({ set, lastTimestamp, isByDeadline }) => {
    const aborted = { ...obstacle, abort: { podsOf: 'api', at: '2026-01-01T00:10:00Z' } };
    const warning = { message: `ReplicaSet "${set}" has timed out progressing.`, lastTimestamp };
    expect(withArgoWarnings(aborted, [warning]).abort.isByDeadline).toBe(isByDeadline);
  },
);

const event = (type: string, message: string, fieldPath = undefined, name = 'api-5d8f7c9b4-x2k4p') => ({
  type,
  message,
  involvedObject: { name, fieldPath },
});
const [noRoom, started] = [event('Warning', 'no node'), event('Normal', 'Started', 'spec.containers{app}')];

test.each([
  { when: 'it was never scheduled', events: [noRoom], isBlameless: true },
  { when: 'it is of a StatefulSet', events: [event('Warning', 'no node', undefined, 'api-0')], isBlameless: true },
  { when: 'it was never made', events: [event('Warning', 'quota', undefined, 'api-5d8f7c9b4')], isBlameless: true },
  { when: 'it was scheduled late', events: [noRoom, started], isBlameless: undefined },
  { when: 'its probe failed', events: [noRoom, event('Warning', 'probe', 'spec.containers{app}')], isBlameless: false },
  {
    when: 'the pod is of another workload',
    events: [event('Warning', 'no node', undefined, 'api-gateway-5d8f7c9b4')],
    isBlameless: undefined,
  },
])('a deadline spares the image when $when: $isBlameless', ({ events, isBlameless }) => {
  expect(withPodEvents(obstacle, events).abort.isBlameless).toBe(isBlameless);
});
