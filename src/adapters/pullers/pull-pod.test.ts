import { expect, test } from 'vitest';
import { isAbandoned } from './leftovers.ts';
import { refusedPod } from './problems.ts';
import { outcomeOf, pullPod, refit, smallestFit } from './pull-pod.ts';

const task = {
  namespace: 'shop',
  node: 'n1',
  image: 'registry.test/api:1',
  policy: 'Always',
  as: {},
  timeoutMs: 60_000,
};
const waiting = (reason: string, message = '') => ({
  containerStatuses: [{ name: 'pull', state: { waiting: { reason, message } } }],
});

test.each([
  { status: {}, outcome: ['pulling'] },
  { status: waiting('ContainerCreating'), outcome: ['pulling'] },
  { status: { phase: 'Failed', containerStatuses: [{ name: 'pull', imageID: 'sha256:a' }] }, outcome: ['pulled'] },
  { status: { containerStatuses: [{ name: 'injected', imageID: 'sha256:a' }] }, outcome: ['pulling'] },
  { status: waiting('CreateContainerError', 'stat /dev/null/landfall: not a directory'), outcome: ['pulled'] },
  { status: waiting('ImagePullBackOff', 'Back-off: 401 Unauthorized'), outcome: ['failed', 'PullSecretMissing'] },
  { status: waiting('ErrImagePull', 'something new'), outcome: ['failed', 'PrePullFailed'] },
  { status: waiting('ErrImagePull', 'write /var/lib/x: no space left on device'), outcome: ['untried', 'NodeFull'] },
  {
    status: waiting('ErrImagePull', 'rpc error: code = Unavailable desc = error reading from server: EOF'),
    outcome: ['untried', 'RuntimeUnavailable'],
  },
  { status: { phase: 'Failed', reason: 'OutOfpods', message: 'no room' }, outcome: ['untried', 'NodeFull'] },
  { status: { phase: 'Failed', reason: 'NodeAffinity' }, outcome: ['untried', 'PullerRefused'] },
])('a pod with $status is $outcome', ({ status, outcome: [state, reason] }) => {
  const outcome = outcomeOf({ spec: {}, status }, task);
  expect([outcome.state, outcome.problem?.reason]).toEqual([state, reason]);
  if (reason) for (const name of [task.node, task.image]) expect(outcome.problem.cause).toContain(name);
});

test.each([
  {
    refusal: 'minimum cpu usage per Container is 100m, but request is 0',
    fit: { resources: { cpu: '100m', memory: '0' } },
  },
  { refusal: 'memory max limit to request ratio per Container is 2', fit: { resources: { memory: '16Mi' } } },
  {
    refusal: 'runAsUser: Invalid value: 65534: must be in the ranges: [1000680000, 1000689999]',
    fit: { runAsUser: 1000680000 },
  },
])('the pod is made to fit "$refusal", once', ({ refusal, fit }) => {
  const next = refit(smallestFit, refusal);
  expect([next, refit(next, refusal)]).toMatchObject([fit, undefined]);
});

test('the pod has no token, and a sandbox label cannot bring a sidecar back', () => {
  const { metadata, spec } = pullPod('p', { ...task, sandbox: { labels: { 'sidecar.istio.io/inject': 'true' } } });
  expect([metadata.labels['sidecar.istio.io/inject'], spec.automountServiceAccountToken]).toEqual(['false', false]);
});

test.each([
  { minutes: 5, isLeft: false },
  { minutes: 12, isLeft: true },
  { minutes: 5, finishedAt: new Date(0).toISOString(), isLeft: true },
])(
  'after $minutes of its 10 minutes, ended $finishedAt, a pod is abandoned: $isLeft',
  ({ minutes, finishedAt, isLeft }) => {
    const status = { containerStatuses: [{ state: { terminated: { finishedAt } } }] };
    const pod = {
      metadata: { creationTimestamp: new Date(0).toISOString() },
      spec: { activeDeadlineSeconds: 600 },
      status,
    };
    expect(isAbandoned(pod, minutes * 60_000)).toBe(isLeft);
  },
);

test.each([
  ['namespaces "shop" not found', 'get namespaces'],
  ['pods "p" is forbidden: serviceaccount "ghost" not found', 'get serviceaccounts'],
  ['pods "p" is forbidden: exceeded quota: small', 'describe resourcequota'],
  ['admission webhook denied the request', 'landfall.dev/puller'],
])('the fix for %s names %s', (cause, fix) => {
  expect(refusedPod(task, 'p', { reason: 'WriteRejected', cause, fix: '' }).problem.fix).toContain(fix);
});
