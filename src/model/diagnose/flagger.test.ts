import { expect, test } from 'vitest';
import { podOf, template, verdictOf } from '../../../test/support/progressive-objects.ts';
import { canaryWorkload } from './flagger.ts';

/** Seconds after the target was edited. */
const at = (seconds: number) => new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString();
const side = (name: string, image: string, pods: number, more = {}) => ({
  ...{ kind: 'Deployment', namespace: 'shop', name, template: template(image), terminating: [], outdated: [] },
  pods: Array.from({ length: pods }, () => podOf(name, image)),
  ...more,
});
const rolling = { unfinished: { weight: 'slow', problem: { reason: 'RollingOut', cause: 'It is rolling out.' } } };
const hooks = (type: string, timeout = '1s') => ({
  analysis: { stepWeight: 10, maxWeight: 50, webhooks: [{ name: 'gate', type, timeout }] },
});
const failedAt = (seconds: number, more = {}) => ({
  phase: 'Failed',
  conditions: [{ reason: 'Failed', lastUpdateTime: at(seconds) }],
  ...more,
});
const copied = side('api-primary', 'api:new', 1);

function workloadOf({
  spec = {},
  status,
  seconds = 10,
  target = side('api', 'api:new', 0),
  primary = side('api-primary', 'api:old', 1),
}) {
  const canary = {
    metadata: { name: 'api', namespace: 'shop' },
    spec: { analysis: { iterations: 5 }, ...spec },
    status: { lastTransitionTime: at(5), ...status },
  };
  return canaryWorkload({ canary, target, primary, editedAt: at(0), now: Date.parse(at(seconds)) });
}

test.each([
  ['Initialized lingers', { status: { phase: 'Initialized' } }, 'planned', 'looks every 1m'],
  ['Succeeded lingers', { status: { phase: 'Succeeded' } }, 'planned', 'has not taken up'],
  ['Failed lingers', { status: failedAt(-100) }, 'planned', 'has not taken up'],
  ['Failed lingers, by a clock that is ahead', { status: failedAt(20) }, 'planned', 'has not taken up'],
  [
    'WaitingPromotion lingers',
    { status: { phase: 'WaitingPromotion', lastTransitionTime: at(-5) } },
    'planned',
    'has not taken up',
  ],
  ['Flagger does not run', { status: { phase: 'Succeeded' }, seconds: 600 }, 'slow', 'overdue'],
  [
    'the primary is not ready',
    { status: { phase: 'Succeeded' }, primary: side('api-primary', 'api:old', 1, rolling) },
    'slow',
    'begins no analysis',
  ],
  [
    'it counts iterations',
    { status: { phase: 'Progressing', iterations: 2, failedChecks: 1 } },
    'planned',
    'iteration 2 of 5, with 1 failed check. At least 4m',
  ],
  [
    'it shifts traffic',
    { spec: hooks('rollout'), status: { phase: 'Progressing', canaryWeight: 20 } },
    'planned',
    '20% of the traffic, of 50%. At least 4m',
  ],
  [
    'a load test takes long',
    { spec: hooks('rollout', '20m'), status: { phase: 'Progressing' }, seconds: 600 },
    'planned',
    'analyses',
  ],
  [
    'it skips the analysis',
    { spec: { skipAnalysis: true }, status: { phase: 'Progressing' } },
    'planned',
    'no analysis',
  ],
  [
    'the new pods start',
    { status: { phase: 'Progressing' }, target: side('api', 'api:new', 1, rolling) },
    'slow',
    'rolling out',
  ],
  [
    'a gate holds the start',
    { spec: hooks('confirm-rollout'), status: { phase: 'Waiting' } },
    'held',
    'confirm-rollout webhook gate',
  ],
  [
    'a gate holds the traffic',
    { spec: hooks('confirm-traffic-increase'), status: { phase: 'Progressing' }, seconds: 600 },
    'held',
    'more traffic',
  ],
  [
    'a gate holds the promotion',
    { spec: hooks('confirm-promotion'), status: { phase: 'WaitingPromotion' } },
    'held',
    'before it promotes',
  ],
  ['it promotes the revision before', { status: { phase: 'Promoting' } }, 'planned', 'an earlier revision'],
  ['it finishes', { status: { phase: 'Finalising' }, primary: copied }, 'planned', 'the new revision'],
  [
    'it succeeded before the primary rolled',
    { status: { phase: 'Succeeded' }, primary: { ...copied, ...rolling } },
    'slow',
    'rolling out',
  ],
  ['it is suspended', { spec: { suspend: true }, status: { phase: 'Progressing' } }, 'held', 'suspended'],
  ['it failed', { status: failedAt(120) }, 'fatal', 'deployment/api-primary keeps the earlier revision'],
  [
    'it stays Failed after an edit',
    { status: failedAt(-100, { lastTransitionTime: at(180) }), seconds: 190 },
    'failing',
    'no new analysis',
  ],
])('there is an obstacle when %s', (_when, facts, weight, says) => {
  const { unfinished } = workloadOf(facts);
  expect([unfinished.hasNoDeadline ? 'planned' : unfinished.weight, unfinished.problem.cause]).toEqual([
    weight,
    expect.stringContaining(says),
  ]);
});

test.each([
  ['it succeeded', { status: { phase: 'Succeeded' }, primary: copied }, 'Current'],
  ['a failed image was put back', { status: failedAt(120), primary: copied }, 'Current'],
  ['it failed', { status: failedAt(120) }, 'Failing'],
  ['it analyses', { status: { phase: 'Progressing' }, target: side('api', 'api:new', 1) }, 'Progressing'],
])('the target is judged by the primary too when %s', (_when, facts, verdict) => {
  expect(verdictOf(workloadOf(facts), 0).verdict).toBe(verdict);
});

test('a DaemonSet that Flagger has stopped is preflighted for the nodes that it will run on', () => {
  const spec = { ...template('api:new').spec, nodeSelector: { 'flagger.app/scale-to-zero': 'true', pool: 'a' } };
  const target = side('api', 'api:new', 0, { template: { spec } });
  expect(workloadOf({ status: {}, target }).template.spec.nodeSelector).toEqual({ pool: 'a' });
});
