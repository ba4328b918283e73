import { expect, test } from 'vitest';
import { podOf, template, verdictOf } from '../../../test/support/progressive-objects.ts';
import { rolloutWorkload } from './argo-rollout.ts';
import { assess } from './rollout.ts';
import { slotsOf } from './workload.ts';

const now = Date.parse('2026-01-01T00:10:00Z');
const pod = (hash: string, image = `api:${hash}`) =>
  podOf(`api-${hash}`, image, { 'rollouts-pod-template-hash': hash });
const steps = (...more) => ({ strategy: { canary: { steps: [{ setWeight: 50 }, ...more] } } });
const blueGreen = (more = {}) => ({ strategy: { blueGreen: more } });
const routed = { strategy: { canary: { trafficRouting: { nginx: {} } } } };
const paused = (reason: string, startTime = '2026-01-01T00:09:00Z') => ({
  phase: 'Paused',
  pauseConditions: [{ reason, startTime }],
});
const condition = (reason: string, message = '', type = 'Progressing', status = 'False') => ({
  conditions: [{ type, status, reason, message }],
});
const aborted = (why = '') => ({
  abort: true,
  ...condition('RolloutAborted', `Rollout aborted update to revision 2${why}`),
});
const promoted = { stableRS: 'new', phase: 'Healthy' };
const running = { name: 'run', status: 'Running' };

function workloadOf({ spec = steps(), status = {}, pods = [pod('old'), pod('new')], ...more }) {
  const usual = {
    observedGeneration: '2',
    phase: 'Progressing',
    stableRS: 'old',
    currentPodHash: 'new',
    currentStepIndex: 1,
  };
  const rollout = {
    metadata: { name: 'api', namespace: 'shop', generation: 2 },
    spec,
    status: { ...usual, ...status },
  };
  return rolloutWorkload({ rollout, template: template('api:new'), pods, now, ...more });
}

test.each([
  [
    'a timed pause',
    { spec: steps({ pause: { duration: '1h' } }), status: paused('CanaryPauseStep') },
    'planned',
    'pauses for 1h at step 2 of 2, until 2026-01-01T01:09:00Z',
  ],
  [
    'a pause in bare seconds',
    { spec: steps({ pause: { duration: 90 } }), status: paused('CanaryPauseStep') },
    'planned',
    'for 1m30s',
  ],
  [
    'a pause that is overdue',
    { spec: steps({ pause: { duration: '5' } }), status: paused('CanaryPauseStep') },
    'slow',
    'overdue',
  ],
  [
    'a pause with no duration',
    { spec: steps({ pause: {} }), status: paused('CanaryPauseStep') },
    'held',
    'until someone promotes',
  ],
  ['a pause that has been promoted', { spec: steps({ pause: {} }) }, 'slow', 'old pods still serve'],
  [
    'an analysis with every pod new',
    {
      spec: steps({ analysis: {} }),
      status: { canary: { currentStepAnalysisRunStatus: running } },
      pods: [pod('new')],
    },
    'planned',
    'AnalysisRun run',
  ],
  [
    'an analysis in the background',
    { status: { canary: { currentBackgroundAnalysisRunStatus: running } } },
    'slow',
    'rolling out',
  ],
  [
    'an inconclusive analysis',
    { spec: steps({ pause: { duration: 9 } }), status: paused('InconclusiveAnalysisRun') },
    'held',
    'inconclusive',
  ],
  [
    'a pause with no replicas, after which the old revision would come back',
    { spec: { ...steps({ pause: {} }), replicas: 0 }, status: paused('CanaryPauseStep'), pods: [] },
    'held',
    'until someone promotes',
  ],
  ['an experiment with no end', { spec: steps({ experiment: { analyses: [{}] } }) }, 'held', 'has no end'],
  [
    'an experiment that its analysis ends',
    { spec: steps({ experiment: { analyses: [{ requiredForCompletion: true }] } }) },
    'planned',
    'runs an experiment',
  ],
  ['an experiment', { spec: steps({ experiment: { duration: '20m' } }) }, 'planned', 'experiment of 20m'],
  [
    'a preview that is promoted by hand',
    { spec: blueGreen({ autoPromotionEnabled: false, autoPromotionSeconds: 9 }), status: paused('BlueGreenPause') },
    'held',
    'active Service',
  ],
  [
    'a preview that is promoted in time',
    { spec: blueGreen({ autoPromotionSeconds: 600 }), status: paused('BlueGreenPause') },
    'planned',
    'for 10m',
  ],
  [
    'an analysis after the switch',
    { spec: blueGreen(), status: { blueGreen: { activeSelector: 'new', postPromotionAnalysisRunStatus: running } } },
    'planned',
    'AnalysisRun run',
  ],
  [
    'a Service that is not switched',
    { spec: blueGreen(), status: { ...promoted, blueGreen: { activeSelector: 'old' } } },
    'slow',
    'old pods still serve',
  ],
  [
    'old pods that still get traffic',
    { spec: routed, status: { ...promoted, canary: { weights: { canary: { weight: 10, podTemplateHash: 'old' } } } } },
    'slow',
    'old pods still serve',
  ],
  ['old pods of a plain canary', { status: promoted }, 'slow', 'old pods still serve'],
  [
    'an abort by an analysis',
    { status: aborted(': Metric "errors" assessed Failed') },
    'fatal',
    'aborted: Metric "errors"',
  ],
  ['an abort by hand', { status: aborted() }, 'fatal', 'Rollout api was aborted.'],
  ['an abort of the spec before', { status: { ...aborted(), observedGeneration: '1' } }, 'slow', 'has not seen'],
  [
    'an abort of the Deployment before',
    { status: { ...aborted(), workloadObservedGeneration: '6' }, referredGeneration: 7 },
    'slow',
    'has not seen',
  ],
  [
    'an abort that has only its flag left',
    { status: { abort: true, ...condition('NewReplicaSetCreated') } },
    'slow',
    'rolling out',
  ],
  [
    'an abort that has only its condition left',
    { status: { ...aborted(), abort: false, phase: 'Degraded' } },
    'slow',
    'rolling out',
  ],
  [
    'a new generation with the old hash',
    { spec: steps({ pause: {} }), status: paused('CanaryPauseStep'), pods: [pod('old'), pod('new', 'api:between')] },
    'slow',
    'has not seen',
  ],
  ['no status', { status: { observedGeneration: undefined }, pods: [] }, 'slow', 'has not seen'],
  ['a deadline with no abort', { status: condition('ProgressDeadlineExceeded') }, 'stuck', 'progress deadline'],
  [
    'a quota',
    { status: condition('FailedCreate', 'exceeded quota', 'ReplicaFailure', 'True') },
    'stuck',
    'exceeded quota',
  ],
  [
    'an invalid spec',
    { status: condition('InvalidSpec', 'no Service', 'InvalidSpec', 'True') },
    'failing',
    'no Service',
  ],
  ['spec.paused', { spec: { ...steps(), paused: true } }, 'held', 'is paused'],
])('%s is an obstacle', (_when, facts, weight, says) => {
  const { unfinished } = workloadOf(facts);
  expect([unfinished.hasNoDeadline ? 'planned' : unfinished.weight, unfinished.problem.cause]).toEqual([
    weight,
    expect.stringContaining(says),
  ]);
});

test.each([
  [
    'blue-green keeps its old pods',
    { spec: blueGreen(), status: { ...promoted, blueGreen: { activeSelector: 'new' } } },
    ['api-new'],
  ],
  ['a routed canary keeps its old pods', { spec: routed, status: promoted }, ['api-new']],
  [
    'the stable pods have the images already',
    { spec: steps({ pause: {} }), status: paused('CanaryPauseStep'), pods: [pod('old', 'api:new'), pod('new')] },
    ['api-new', 'api-old'],
  ],
  [
    'it is paused with nothing to do',
    { spec: { ...steps(), paused: true }, status: { ...promoted, phase: 'Paused' }, pods: [pod('new')] },
    ['api-new'],
  ],
  ['it has no replicas', { spec: { ...steps({ pause: {} }), replicas: 0 }, status: promoted, pods: [] }, []],
])('nothing is in the way when %s', (_when, facts, serving) => {
  const { unfinished, pods } = workloadOf(facts);
  expect([unfinished, pods.map(({ metadata }) => metadata.name)]).toEqual([undefined, serving]);
});

test('an analysis says what it measures, for how long, and which value failed', () => {
  const metrics = [{ name: 'errors', count: '4', interval: '5m', initialDelay: '1m' }];
  const metricResults = [{ name: 'errors', measurements: [{ phase: 'Failed', value: '[0.4]' }] }];
  const analysis = { metadata: { name: 'run' }, spec: { metrics }, status: { metricResults } };
  const causeAt = (status) => workloadOf({ status, analysis }).unfinished.problem.cause;
  expect(causeAt({ canary: { currentStepAnalysisRunStatus: running } })).toContain('measures errors for at least 16m');
  expect(causeAt(aborted(': it failed'))).toContain('The value of errors was [0.4].');
});

test('an abort fails the container that it kept from running, and no other', () => {
  const withProxy = (spec) => ({ ...spec, containers: [...spec.containers, { name: 'proxy', image: 'proxy:1' }] });
  const stable = { ...pod('old'), spec: withProxy(pod('old').spec) };
  const workload = workloadOf({
    status: aborted(),
    pods: [stable],
    template: { spec: withProxy(template('api:new').spec) },
  });
  expect(verdictOf(workload, 0)).toMatchObject({
    verdict: 'Failing',
    problem: { fix: expect.stringContaining('retry rollout') },
  });
  expect(verdictOf(workload, 1).verdict).toBe('Current');
});

test('nobody is asked to promote a pod that is not Ready', () => {
  const reasonWith = (status: string) => {
    const canary = { ...pod('new'), status: { phase: 'Running', conditions: [{ type: 'Ready', status }] } };
    const workload = workloadOf({
      spec: steps({ pause: {} }),
      status: paused('CanaryPauseStep'),
      pods: [pod('old'), canary],
    });
    const facts = { workload, slot: slotsOf(workload.template.spec)[0], change: { to: 'api:new' }, sightings: [] };
    return assess({ containers: [facts], unfed: [], surroundings: new Map() }).obstacle.problem.reason;
  };
  expect(['True', 'False'].map(reasonWith)).toEqual(['ManualRollout', 'RollingOut']);
});
