import { expect, test } from 'vitest';
import { failedRelease, followedBranch, optOutOf } from '../api/flux.ts';
import { releaseObstacle } from './flux-conditions.ts';
import { deliveryThrough } from './flux-delivery.ts';
import { whyLeftAlone } from './flux-left-alone.ts';

const [old, current] = ['a', 'b'].map((digit) => `main@sha1:${digit.repeat(40)}`);

/** A condition is `Type=Status Reason message`. */
function object(kind: string, name: string, conditions: string[], { spec = {}, generation = 1, ...status } = {}) {
  const parsed = conditions.map((text) => {
    const [, type, value, reason, message] = /^(\w+)=(\w+) (\w+) ?(.*)$/.exec(text);
    return { type, status: value, reason, message, observedGeneration: 1 };
  });
  return { kind, metadata: { name, namespace: 'flux', generation }, spec, status: { ...status, conditions: parsed } };
}

const ready = ['Ready=True Succeeded'];
const failed = (message: string) => [`Ready=False UpgradeFailed ${message}`, `Released=False UpgradeFailed ${message}`];
const stalled = 'Stalled=True RetriesExceeded';
const rolledBack = (failure: string) => ['Ready=False RollbackSucceeded', 'Remediated=True RollbackSucceeded', failure];
const timedOut = 'Released=False UpgradeFailed timeout waiting for: [Deployment/shop/api]';
const running = (action: string) => [
  'Ready=Unknown Progressing',
  `Reconciling=True Progressing Running '${action}' action`,
];

test.each([
  [undefined, 'is Ready', ready],
  [undefined, 'cannot fetch a newer chart', ['Ready=False SourceNotReady', 'Released=True UpgradeSucceeded']],
  [undefined, 'ignores a failed test', [...ready, 'TestSuccess=False TestFailed']],
  ['slow', 'is being upgraded', running('upgrade')],
  ['slow', 'is being tested', running('test')],
  ['slow', 'is being upgraded after a failure', [...running('upgrade'), timedOut]],
  ['stuck', 'is being rolled back', [...running('rollback'), timedOut]],
  ['stuck', 'was rolled back, with tries left', rolledBack(timedOut)],
  ['fatal', 'was rolled back for good', [...rolledBack(timedOut), stalled]],
  ['fatal', 'was rolled back for a test', [...rolledBack('TestSuccess=False TestFailed'), stalled]],
  [
    'fatal',
    'was rolled back for a hook',
    [...rolledBack('Released=False UpgradeFailed pre-upgrade hooks failed: job'), stalled],
  ],
  ['fatal', 'failed, and was left so', [...failed('context deadline exceeded'), stalled]],
])('the obstacle is %s where a release %s', (weight, _when, conditions) => {
  expect(releaseObstacle(object('HelmRelease', 'api', conditions))?.weight).toBe(weight);
});

test.each([
  [true, 'Released=False UpgradeFailed timeout waiting for: [Deployment/shop/api status: InProgress]'],
  [true, 'Released=False UpgradeFailed context deadline exceeded'],
  [true, 'Released=False UpgradeFailed pre-upgrade hooks failed: job migrate failed'],
  [true, 'TestSuccess=False TestFailed'],
  [false, 'Released=False UpgradeFailed timeout waiting for: [StatefulSet/shop/postgres status: InProgress]'],
  [false, 'Released=False UpgradeFailed timeout waiting for: [Service/shop/api status: InProgress]'],
  [false, 'Released=False UpgradeFailed timeout waiting for: [Deployment/other/api status: InProgress]'],
  [true, 'Released=False UpgradeFailed resource Deployment/shop/api not ready. status: InProgress'],
  [false, 'Released=False UpgradeFailed resource Service/shop/api not ready. status: InProgress, deadline exceeded'],
  [true, 'Released=False UpgradeFailed chart webhooks@1: timeout waiting for: [Deployment/shop/api status: Failed]'],
  [false, 'Released=False UpgradeFailed failed calling webhook "policy": context deadline exceeded'],
  [false, 'Released=False UpgradeFailed conversion webhook for Widget failed: context deadline exceeded'],
  [false, 'Released=False UpgradeFailed the policy webhook failed'],
  [false, 'Released=False UpgradeFailed spec.selector: field is immutable'],
])('that workload api may be at fault is %s after a rollback for %s', (isAtFault, failure) => {
  const { abort } = releaseObstacle(object('HelmRelease', 'shop', [...rolledBack(failure), stalled]), [
    { kind: 'Deployment', namespace: 'shop', name: 'api' },
  ]);
  expect(!abort.isBlameless).toBe(isAtFault);
});

test('an upgrade that another request cut short is named as failed, spares the image, and can be tried again', () => {
  const conditions = [
    'Ready=False HealthCheckCanceled triggered',
    'Released=False UpgradeFailed context canceled',
    stalled,
  ];
  expect(releaseObstacle(object('HelmRelease', 'api', conditions))).toMatchObject({
    abort: { isBlameless: true },
    problem: {
      cause: expect.stringMatching(/UpgradeFailed: context canceled\. Then HealthCheckCanceled/),
      fix: expect.stringMatching(/^flux reconcile helmrelease .* --reset$/),
    },
  });
});

test("a failure under an earlier spec is not yet the present one's", () => {
  expect(
    releaseObstacle(object('HelmRelease', 'api', [...rolledBack(timedOut), stalled], { generation: 2 })).weight,
  ).toBe('stuck');
});

const applied = { lastAppliedRevision: current, lastAttemptedRevision: current };
const attempted = { lastAppliedRevision: old, lastAttemptedRevision: current };
const behind = { lastAppliedRevision: old, lastAttemptedRevision: old };
const suspended = { spec: { suspend: true } };

function delivery({
  source = [ready],
  root = [ready, applied],
  apps = [ready, applied],
  release = [ready],
  needsRequest = false,
}) {
  const fetched = object('GitRepository', 'fleet', source[0], { artifact: { revision: current }, ...source[1] });
  const step = { request: 'now', needsRequest: false, carriesWrite: true };
  const steps = [
    { ...step, source: fetched, deployer: object('Kustomization', 'root', ...root), carriesWrite: false },
    { ...step, source: fetched, deployer: object('Kustomization', 'apps', ...apps) },
    { ...step, deployer: object('HelmRelease', 'api', ...release), needsRequest },
  ];
  return deliveryThrough(steps, steps[1]);
}

const gaveUp = [...failed('no such value'), stalled];

test.each([
  ['all is applied', {}, undefined, undefined],
  ['the Kustomization has not begun', { apps: [ready, behind] }, 'slow', /apps has not reconciled/],
  ['it is suspended', { apps: [ready, { ...behind, ...suspended }] }, 'held', /apps is suspended/],
  [
    'it cannot build the commit',
    { apps: [['Ready=False BuildFailed no file'], attempted] },
    'failing',
    /BuildFailed: no file/,
  ],
  [
    'it could not build the commit before',
    { apps: [['Ready=False BuildFailed no file'], behind] },
    'stuck',
    /BuildFailed/,
  ],
  [
    'it will try the apply again',
    { apps: [['Ready=False ReconciliationFailed denied'], attempted] },
    'stuck',
    /denied/,
  ],
  [
    'it waits for another',
    { apps: [['Ready=False DependencyNotReady infra'], behind] },
    'stuck',
    /DependencyNotReady: infra/,
  ],
  [
    'it has applied, and something is unhealthy',
    { apps: [['Ready=False HealthCheckFailed'], attempted] },
    undefined,
    undefined,
  ],
  ['the release has a new spec', { release: [ready, { generation: 2 }] }, 'slow', /api has not reconciled/],
  ['the release has failed', { release: [gaveUp] }, 'failing', /no such value/],
  ['the release failed before the commit', { apps: [ready, behind], release: [gaveUp] }, 'slow', /apps has not/],
  [
    'the release failed before its ConfigMap changed',
    { release: [gaveUp], needsRequest: true },
    'stuck',
    /no such value/,
  ],
  [
    'it failed after that',
    { release: [gaveUp, { lastHandledReconcileAt: 'now' }], needsRequest: true },
    'failing',
    /no such/,
  ],
  [
    'only what applies the Kustomization is suspended',
    { root: [ready, { ...behind, ...suspended }] },
    'stuck',
    /root is/,
  ],
])('once the source has the commit, and %s', (_when, given, weight, cause) => {
  const { afterFetch } = delivery(given);
  expect([afterFetch?.weight, afterFetch?.problem.cause]).toEqual([weight, cause && expect.stringMatching(cause)]);
});

test('a Kustomization with variables is asked again, and is waited for only once it has been', () => {
  const deployer = object('Kustomization', 'apps', ready, applied);
  const step = { deployer, request: 'now', needsRequest: true, carriesWrite: true };
  expect(deliveryThrough([step], step)).toMatchObject({ toAsk: step, afterFetch: undefined });
  deployer.metadata.annotations = { 'reconcile.fluxcd.io/requestedAt': 'now' };
  expect(deliveryThrough([step], step).afterFetch.weight).toBe('slow');
});

const waitsForAnother = ['Ready=False DependencyNotReady', 'Reconciling=True Progressing'];

test.each([
  ['apps', 'has not begun', { apps: [ready, behind] }],
  [undefined, 'is building', { apps: [['Ready=Unknown Progressing'], attempted] }],
  [undefined, 'has a new spec', { release: [ready, { generation: 2 }], needsRequest: true }],
  [undefined, 'is being upgraded', { release: [running('upgrade')], needsRequest: true }],
  [undefined, 'is about to be', { release: [[...ready, 'Reconciling=True Progressing']], needsRequest: true }],
  ['api', 'has a ConfigMap that may have changed', { release: [ready], needsRequest: true }],
  ['api', 'waits for another', { release: [waitsForAnother] }],
])('%s is asked to reconcile, where the next deployer %s', (name, _when, given) => {
  expect(delivery(given).toAsk?.deployer.metadata.name).toBe(name);
});

test.each([
  [{}, 'slow', /fleet still has commit bbbbbbbbbbbb/],
  [{ source: [ready, suspended] }, 'held', /fleet is suspended/],
  [{ source: [['Ready=False GitOperationFailed no login']] }, 'stuck', /GitOperationFailed: no login/],
  [{ release: [ready, suspended] }, 'held', /api is suspended/],
  [{ root: [ready, suspended], apps: [['Ready=False BuildFailed'], attempted] }, 'slow', /still has commit/],
])('while the source lacks the commit: %j', (given, weight, cause) => {
  expect(delivery(given).beforeFetch).toMatchObject({ weight, problem: { cause: expect.stringMatching(cause) } });
});

test.each([
  [undefined, 'master'],
  [{ branch: 'main' }, 'main'],
  [{ branch: 'main', tag: 'v1' }, undefined],
  [{ branch: 'main', semver: '*' }, undefined],
  [{ branch: 'main', commit: 'abc' }, undefined],
  [{ tag: 'v1', name: 'refs/heads/release/1' }, 'release/1'],
  [{ branch: 'main', name: 'refs/pull/1/head' }, undefined],
])('a GitRepository with the ref %j follows %s', (ref, branch) => {
  expect(followedBranch({ kind: 'GitRepository', spec: { ref } })).toBe(branch);
});

test.each([
  ['HelmRelease', {}, 'kubectl-set', {}, /kubectl-set has changed it/],
  ['HelmRelease', {}, 'helm-controller', {}, undefined],
  ['HelmRelease', { driftDetection: { mode: 'enabled' } }, 'kubectl-set', {}, undefined],
  ['Kustomization', {}, undefined, { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' }, /ssa: ifnotpresent/],
  ['Kustomization', { ignore: [{ paths: ['/spec/template/spec/containers/0/image'] }] }, undefined, {}, /spec.ignore/],
  ['Kustomization', { ignore: [{ paths: ['/spec/replicas'] }] }, undefined, {}, undefined],
])('why a %s with %j leaves an image of %s, with the annotations %j', (kind, spec, writtenBy, annotations, cause) => {
  const links = [
    { deployer: object('HelmRelease', 'other', ready) },
    { deployer: object(kind, 'apps', ready, { spec }) },
  ];
  const release = kind === 'HelmRelease' ? { namespace: 'flux', name: 'apps' } : undefined;
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
  const fluxOptOut = optOutOf({ metadata: { labels, annotations } });
  const found = whyLeftAlone(links, [
    { workload: { kind: 'Deployment', name: 'api', release }, writtenBy, fluxOptOut },
  ]);
  expect(found?.problem.cause).toEqual(cause && expect.stringMatching(cause));
});

const testFailed = ['Ready=False TestFailed', 'Released=True UpgradeSucceeded', 'TestSuccess=False TestFailed'];

test.each([
  [5, 'an upgrade failed', failed('timeout'), ['5 failed new', '4 deployed old']],
  [
    5,
    'a pruned release is among the first',
    rolledBack(timedOut),
    ['6 deployed old', '1 superseded old', '5 failed new'],
  ],
  [undefined, 'the history does not have the failure yet', failed('timeout'), ['4 deployed old']],
  [undefined, 'it has only an earlier failure', failed('timeout'), ['3 deployed old', '2 failed older']],
  [5, 'a rollback failed too, to another chart', failed('timeout'), ['6 failed new 0.9', '5 failed new']],
  [5, 'a test failed, and the chart alone had changed', testFailed, ['6 deployed new', '5 superseded new 1.0 tested']],
])('release %s is the one that failed, where %s', (version, _when, conditions, records) => {
  const history = records
    .map((record) => record.split(' '))
    .map(([one, status, configDigest, chartVersion = '1.0', tested]) => ({
      version: Number(one),
      status,
      configDigest,
      chartVersion,
      testHooks: tested && {},
    }));
  const release = object('HelmRelease', 'api', conditions, {
    history,
    lastAttemptedConfigDigest: 'new',
    lastAttemptedRevision: '1.0',
  });
  expect(failedRelease(release)?.version).toBe(version);
});
