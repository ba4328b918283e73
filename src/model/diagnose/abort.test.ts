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
  expect(withPodEvents(obstacle, events, []).abort.isBlameless).toBe(isBlameless);
});

const at = (seconds: number) => new Date(Date.UTC(2026, 0, 1, 0, 0, seconds)).toISOString().replace('.000', '');
const eventOf =
  (type: string, reason: string, fieldPath?: string) =>
  (uid: string, from: number, to = from) => ({
    ...{ type, reason, message: reason, firstTimestamp: at(from), lastTimestamp: at(to) },
    involvedObject: { name: 'api-0', uid, fieldPath },
  });
const app = 'spec.containers{app}';
const [pulled, stopped] = [eventOf('Normal', 'Pulled', app), eventOf('Normal', 'Killing', app)];
const [probe, crash] = [eventOf('Warning', 'Unhealthy', app), eventOf('Warning', 'BackOff', app)];
const [quota, dns] = [eventOf('Warning', 'FailedCreate'), eventOf('Warning', 'DNSConfigForming')];
const unscheduled = (seconds: number) => ({
  ...eventOf('Warning', 'FailedScheduling')('pending', 0),
  ...{ firstTimestamp: null, lastTimestamp: null, eventTime: at(seconds) },
});

test.each([
  [true, 'the old pod of that name has stopped', [unscheduled(3), stopped('old', 1)]],
  [true, 'the old pod failed its probe as it stopped', [unscheduled(3), stopped('old', 1), probe('old', 2, 20)]],
  [true, 'the old pod had been crashing before', [unscheduled(3), crash('old', -60, 290)]],
  [true, 'one new pod failed a probe, and the next had no room', [unscheduled(20), probe('new', 5, 15)]],
  [
    true,
    'one new pod failed a probe, and the next had no quota',
    [pulled('new', 2), probe('new', 5), quota('set', 9, 200)],
  ],
  [true, 'the pod has had no room since an earlier try', [unscheduled(-60)]],
  [false, 'one new pod crashed, and the next had no room', [unscheduled(3), crash('new', 5, 290)]],
  [
    false,
    'the quota only delayed the pod that failed its probe',
    [quota('set', 1), pulled('new', 9), probe('new', 10)],
  ],
  [false, 'it was an earlier revision that had no room', [unscheduled(-600), probe('new', 5, 25)]],
  [false, 'an old pod keeps warning of something harmless', [probe('new', 5, 25), dns('old', 30, 290)]],
])('that the image is spared is %s where %s', (isBlameless, _when, events) => {
  expect(withPodEvents(obstacle, events, []).abort.isBlameless).toBe(isBlameless);
});

test.each([
  [false, 'a new pod failed its probe, and an old one was never replaced', -600, [probe('new', 5, 25)]],
  [true, 'a new pod failed its probe, but replaced the old one', 305, [probe('new', 5, 303)]],
  [true, 'the upgrade never reached the workload', -600, []],
  [true, 'it never reached one that was crashing before', -600, [crash('old', -60, 290)]],
])("that a whole release's deadline stays unattributed is %s where %s", (expected, _when, createdAt, events) => {
  const aborted = { ...obstacle, abort: { ...obstacle.abort, isUnattributed: true } };
  const pods = [{ metadata: { creationTimestamp: at(createdAt) } }];
  expect(withPodEvents(aborted, events, pods).abort.isUnattributed).toBe(expected);
});
