import { expect, test } from 'vitest';
import { crashing, pod, workloadOf } from '../../../test/support/objects.ts';
import { asJudged, failureFromEvents, jobProgress } from './job.ts';
import { assess } from './rollout.ts';
import { slotsOf } from './workload.ts';

const metadata = { ownerReferences: [{ kind: 'Job', name: 'report', controller: true }] };
const job = (status = {}, spec = {}) => ({ metadata: { name: 'report', namespace: 'shop' }, spec, status });
const failedJob = job({ conditions: [{ type: 'Failed', status: 'True', message: 'It gave up' }] });
const jobPod = (status = {}) => pod('report-a', 'app:2', { status, metadata });
const exited = (name, exitCode, more = {}) => ({ name, state: { terminated: { exitCode, ...more } } });
const failedPod = (containerStatuses, status = {}, meta = {}) => ({
  metadata: { name: 'report-a', ...meta },
  spec: {
    containers: [{ name: 'app' }, { name: 'other' }],
    initContainers: [{ name: 'proxy', restartPolicy: 'Always' }],
  },
  status: { phase: 'Failed', containerStatuses, ...status },
});

function assessed(object, pods) {
  const live = pods.filter(({ status }) => status.phase !== 'Failed');
  const workload = workloadOf('report', 'app:2', live, { jobs: [], unfinished: jobProgress(object, pods) });
  const facts = {
    workload,
    slot: slotsOf(workload.template.spec)[0],
    sightings: [],
    change: { from: 'app:1', to: 'app:2' },
  };
  const { obstacle, isOwnFault } = assess({ containers: [facts], unfed: [], surroundings: new Map() });
  return { reason: obstacle.problem.reason, isOwnFault, isTimed: !obstacle.hasNoDeadline };
}

const waiting = (reason, message = '') => ({ ready: false, state: { waiting: { reason, message } } });

test.each([
  { when: 'runs', pods: [jobPod()], reason: 'JobRunning' },
  { when: 'is never Ready', pods: [jobPod({ ready: false })], reason: 'JobRunning' },
  { when: 'restarts its container', pods: [jobPod(crashing)], reason: 'JobRunning' },
  { when: 'waits to replace a failed pod', pods: [failedPod([exited('app', 1)])], reason: 'JobRunning' },
  { when: 'has made no pod', pods: [], reason: 'RollingOut' },
  { when: 'has a pod that does not start', pods: [jobPod(waiting('ContainerCreating'))], reason: 'RollingOut' },
  { when: 'cannot pull', pods: [jobPod(waiting('ErrImagePull', 'manifest unknown'))], reason: 'TagNotFound' },
])('a Job that $when is $reason', ({ pods, reason }) => {
  expect(assessed(job(), pods)).toMatchObject({ reason, isTimed: reason !== 'JobRunning' });
});

test.each([
  { when: 'the changed container failed', last: failedPod([exited('app', 1)]), isOwnFault: true },
  { when: 'another container failed', last: failedPod([exited('app', 0), exited('other', 1)]), isOwnFault: false },
  {
    when: 'another container failed first',
    last: failedPod([exited('app', 1, { finishedAt: '2' }), exited('other', 1, { finishedAt: '1' })]),
    isOwnFault: false,
  },
  {
    when: 'its sidecar was killed after it',
    last: failedPod([exited('proxy', 143), exited('app', 1, { finishedAt: '2' })]),
    isOwnFault: true,
  },
  { when: 'its pod was evicted', last: failedPod([exited('app', 137)], { reason: 'Evicted' }), isOwnFault: false },
  {
    when: 'its pod was deleted',
    last: failedPod([exited('app', 137)], {}, { deletionTimestamp: '1' }),
    isOwnFault: false,
  },
  {
    when: 'its node lost it',
    last: failedPod([exited('app', 137, { reason: 'ContainerStatusUnknown' })]),
    isOwnFault: false,
  },
])('where $when, going back helps a failed Job: $isOwnFault', ({ last, isOwnFault }) => {
  expect(assessed(failedJob, [last]).isOwnFault).toBe(isOwnFault);
});

test.each([
  {
    events: ['Scheduled', 'Started', 'Started*2', 'SuccessfulDelete', 'Killing'],
    says: 'app kept exiting',
    container: 'app',
  },
  { events: ['Scheduled', 'Started*2', 'Killing'], says: 'evicted or deleted' },
  { events: ['Scheduled', 'Started*2', 'Preempted'], says: 'Preempted' },
  { events: ['FailedScheduling', 'SuccessfulDelete'], says: 'FailedScheduling' },
  { events: ['FailedScheduling', 'Scheduled', 'FailedMount', 'SuccessfulDelete'], says: 'FailedMount' },
  { events: ['FailedScheduling', 'Scheduled', 'Started', 'SuccessfulDelete', 'Killing'], says: 'none shows why' },
  { events: [], says: 'none shows why' },
])('the Events $events say "$says"', ({ events, says, container }) => {
  const given = events
    .map((text) => text.split('*'))
    .map(([reason, count = 1]) => ({
      reason,
      count: Number(count),
      involvedObject: { fieldPath: 'spec.containers{app}' },
    }));
  const obstacle = failureFromEvents(jobProgress(failedJob, []), given);
  expect([obstacle.problem.cause, obstacle.container]).toEqual([expect.stringContaining(says), container]);
});

test.each([
  { containers: ['app'], failed: 1, reason: 'BackoffLimitExceeded', blamed: 'app' },
  { containers: ['app'], failed: 3, reason: 'BackoffLimitExceeded', blamed: undefined },
  { containers: ['app'], failed: 1, reason: 'DeadlineExceeded', blamed: undefined },
  { containers: ['app', 'other'], failed: 1, reason: 'BackoffLimitExceeded', blamed: undefined },
])(
  'with no pod or Event, $reason after $failed of 2 pods with $containers blames $blamed',
  ({ containers, failed, reason, blamed }) => {
    const template = { spec: { restartPolicy: 'OnFailure', containers: containers.map((name) => ({ name })) } };
    const object = job(
      { failed, conditions: [{ type: 'Failed', status: 'True', reason }] },
      { template, backoffLimit: 2 },
    );
    expect(failureFromEvents(jobProgress(object, []), []).container).toBe(blamed);
  },
);

test.each([
  { earlier: [], judge: ['ended'] },
  { earlier: ['oldest', 'deleted'], judge: ['ended'] },
  { earlier: ['ended'], judge: ['running'] },
  { earlier: ['of another template'], judge: ['running'] },
])('with $earlier set aside, a CronJob is judged by $judge', ({ earlier, judge }) => {
  const read = (uid) => ({ uid, evidence: { pods: [uid] } });
  const jobs = [{ uid: 'oldest' }, read('ended'), { uid: 'of another template' }, read('running')];
  expect(asJudged(workloadOf('report', 'app:2', [], { jobs }), earlier).pods).toEqual(judge);
});
