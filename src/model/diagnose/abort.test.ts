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

const at = (seconds: number) => new Date(Date.UTC(2026, 0, 1, 0, 0, seconds)).toISOString().replace('.000', '');
const ofContainer =
  (type: string, message: string) =>
  (uid: string, from: number, to = from) => ({
    ...{ type, message, firstTimestamp: at(from), lastTimestamp: at(to) },
    involvedObject: { name: 'api-0', uid, fieldPath: 'spec.containers{app}' },
  });
const [probe, stop] = [
  ofContainer('Warning', 'Readiness probe failed'),
  ofContainer('Normal', 'Stopping container app'),
];
const unscheduled = { type: 'Warning', message: 'no node', involvedObject: { name: 'api-0', uid: 'pending' } };

test.each([
  [true, 'the old pod of that name has stopped', [stop('old', 1)]],
  [true, 'the old pod failed its probe as it stopped', [stop('old', 1), probe('old', 2, 200)]],
  [true, 'the old pod had been failing before', [probe('old', -60, 290)]],
  [true, 'a pod of the rollback fails its probe', [probe('restored', 305, 600)]],
  [true, 'another new pod failed a few probes as it started', [probe('new', 5, 15)]],
  [false, 'another new pod kept failing its probe', [probe('new', 5, 290), stop('new', 302)]],
])('that a pod which cannot be scheduled spares the image is %s where %s', (isBlameless, _when, events) => {
  const aborted = { ...obstacle, abort: { ...obstacle.abort, at: at(300) } };
  expect(withPodEvents(aborted, [unscheduled, ...events]).abort.isBlameless).toBe(isBlameless);
});

test.each([
  [true, 15],
  [false, 290],
])("where only a pod's end times the wait, that it spares the image is %s for probes until %i s", (expected, until) => {
  const events = [unscheduled, probe('new', 5, until), stop('new', 300)];
  expect(withPodEvents({ ...obstacle, abort: { podsOf: 'api' } }, events).abort.isBlameless).toBe(expected);
});

test.each([
  [true, 15],
  [false, 290],
])("that a whole release's deadline stays unattributed is %s for probes until %i s", (expected, until) => {
  const aborted = { ...obstacle, abort: { ...obstacle.abort, at: at(300), isUnattributed: true } };
  expect(withPodEvents(aborted, [probe('new', 5, until)]).abort.isUnattributed).toBe(expected);
});
