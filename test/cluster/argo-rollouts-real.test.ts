import { expect } from 'vitest';
import { stringify } from 'yaml';
import { sandbox, test, until } from '../support/cluster.ts';
import { Origin } from '../support/git.ts';
import { imageRollout } from '../support/manifests.ts';
import {
  analysis,
  argoRollout,
  byReference,
  realArgoRollouts,
  rolloutKind,
  service,
  startArgoRollouts,
  versionsBehind,
} from '../support/operators/argo-rollouts.ts';
import { run, twoVersions, verdictsOf } from '../support/progressive.ts';

/** What the stand-in cannot do. */
const peerTest = test.skipIf(!realArgoRollouts || !sandbox.layout.realNodes);

const canary = (steps, more = {}) => ({ canary: { steps: [{ setWeight: 50 }, ...steps], ...more } });
const start = (site) => Promise.all([startArgoRollouts(site), twoVersions(site)]);
const rollBack = '--on-failure=rollback';

peerTest(
  'a routed canary waits out a long analysis and an experiment, and its old pods do not count',
  async ({ site }) => {
    const [argo, { one, two }] = await start(site);
    await argo.template('long', { count: 7, interval: '5s' });
    const backend = { service: { name: 'stable', port: { number: 80 } } };
    const rules = [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }];
    const ingress = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata: { name: 'api' }, spec: { rules } };
    const experiment = { duration: '5s', templates: [{ name: 'new', specRef: 'canary' }] };
    const strategy = canary([{ analysis: analysis('long') }, { experiment }], {
      ...{ stableService: 'stable', canaryService: 'canary', scaleDownDelaySeconds: 3600 },
      trafficRouting: { nginx: { stableIngress: 'api' } },
    });
    await argo.deploy(
      service('stable', 'api'),
      service('canary', 'api'),
      ingress,
      argoRollout('api', one.pinned, strategy),
    );
    await site.controller();
    await site.create(
      imageRollout('api', two.pinned, { target: { kind: 'Rollout', name: 'api' }, verify: { timeout: '25s' } }),
    );

    await site.statusOf('api', ({ cause }) => /step 2 of 3 for AnalysisRun .* error-rate for at least 30s/.test(cause));
    await site.statusOf('api', ({ cause }) => /an experiment of 5s at step 3/.test(cause));
    expect((await site.statusOf('api', ({ phase }) => phase !== 'Progressing')).phase).toBe('Verified');
    expect(await versionsBehind(site, 'stable')).toEqual(['two']);
    expect(await site.versions('api')).toContain('one');
    expect(await verdictsOf(site, 'ro/api')).toEqual(['Rollout api Current']);
  },
);

peerTest(
  'an analysis in the background aborts a pause, and a bare tag is put back with no promotion',
  async ({ site }) => {
    const [argo, { two }] = await start(site);
    await argo.template('watch', { interval: '2s' });
    await argo.deploy(
      argoRollout('api', site.image('api:1'), canary([{ pause: { duration: '1h' } }], { analysis: analysis('watch') })),
    );

    const command = site.start(['rollout', 'ro/api', two.pinned, rollBack, '-o', 'json']);
    await command.says('pauses for 1h');
    argo.errors = 7;
    const { code, json } = await command.done;
    expect([code, json.phase, json.cause]).toEqual([1, 'RolledBack', expect.stringContaining('error-rate')]);
    expect(new Set(await site.versions('api'))).toEqual(new Set(['one']));
  },
);

peerTest('an inconclusive analysis waits for a person', async ({ site }) => {
  const [argo, { one, two }] = await start(site);
  await argo.template('unsure', { failureCondition: 'result > 100' });
  await argo.deploy(argoRollout('api', one.pinned, canary([{ analysis: analysis('unsure') }])));
  argo.errors = 7;
  const held = await run(site, 'rollout', 'ro/api', two.pinned, rollBack);
  expect(held).toMatchObject({ code: 5, cause: expect.stringContaining('inconclusive') });
  expect(await site.versions('api')).toEqual(['one', 'two']);
});

peerTest.for(['prePromotionAnalysis', 'postPromotionAnalysis'])('blue-green follows its %s', async (when, { site }) => {
  const [argo, { one, two }] = await start(site);
  const blueGreen = { activeService: 'api', previewService: 'preview', autoPromotionSeconds: 3, [when]: analysis() };
  await argo.deploy(service('api'), service('preview', 'api'), argoRollout('api', one.pinned, { blueGreen }));
  argo.errors = 7;
  const aborted = await run(site, 'rollout', 'ro/api', two.pinned, rollBack);
  expect(aborted).toMatchObject({ code: 1, phase: 'RolledBack', cause: expect.stringContaining('error-rate was 7') });
  expect(await versionsBehind(site, 'api')).toEqual(['one']);

  argo.errors = 0;
  const three = await site.push(site.image('api:3'), 'three');
  const command = site.start(['rollout', 'ro/api', three.pinned, rollBack]);
  await command.says('pauses for 3s before it switches');
  expect([(await command.done).code, await versionsBehind(site, 'api')]).toEqual([0, ['three']]);
});

peerTest('an abort at the deadline is rolled back only if the pods got as far as their image', async ({ site }) => {
  const [argo, { one, two }] = await start(site);
  const deaf = await site.push(site.image('api:3'), 'deaf', { script: 'sleep 3600' });
  await argo.deploy(argoRollout('api', one.pinned, canary([])));
  await site.patch(rolloutKind, 'api', { spec: { progressDeadlineSeconds: 20, progressDeadlineAbort: true } });
  expect(await run(site, 'rollout', 'ro/api', deaf.pinned, rollBack)).toMatchObject({
    phase: 'RolledBack',
    cause: expect.stringMatching(/progress deadline.*Readiness probe failed/),
  });

  await site.create({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'pods' },
    spec: { hard: { pods: '1' } },
  });
  await until('the quota', async () => (await site.get('ResourceQuota', 'pods')).status.used.pods === '1');
  const crowded = await run(site, 'rollout', 'ro/api', two.pinned, rollBack);
  expect(crowded).toMatchObject({ phase: 'Failed', cause: expect.stringMatching(/aborted.*exceeded quota/) });
  expect([await site.imageOf('api', rolloutKind), await site.versions('api')]).toEqual([two.pinned, ['one']]);
});

peerTest('a Rollout that is paused or invalid is not written', async ({ site }) => {
  const [argo, { one, two }] = await start(site);
  await argo.deploy(argoRollout('api', one.pinned, canary([])));
  await site.patch(rolloutKind, 'api', { spec: { paused: true } });
  await argo.reaches('api', 'Paused');
  expect(await run(site, 'rollout', 'ro/api', two.pinned)).toMatchObject({ code: 4, reason: 'TargetPaused' });
  await site.patch(rolloutKind, 'api', {
    spec: { paused: false, strategy: canary([{ analysis: analysis('absent') }]) },
  });
  await argo.reaches('api', 'Degraded');
  expect(await run(site, 'rollout', 'ro/api', two.pinned)).toMatchObject({
    code: 4,
    cause: expect.stringContaining('absent'),
  });
  expect([await site.imageOf('api', rolloutKind), await verdictsOf(site)]).toEqual([
    one.pinned,
    ['Rollout api Current'],
  ]);

  await site.patch(rolloutKind, 'api', { spec: { template: argoRollout('api', two.pinned, {}).spec.template } });
  await argo.reaches('api', 'Degraded');
  expect(await verdictsOf(site)).toEqual(['Rollout api Failing']);
  expect(await run(site, 'wait', 'ro/api', two.pinned)).toMatchObject({ code: 1, reason: 'RolloutStuck' });
});

peerTest.for(['never', 'onsuccess', 'progressively'])(
  'a workloadRef with scaleDown %s',
  async (scaleDown, { site }) => {
    const [argo, { one, two }] = await start(site);
    const crashing = await site.push(site.image('api:3'), 'bad', { script: 'exit 1' });
    const [deployment, rollout] = byReference('api', one.pinned, canary([]), { replicas: 1, scaleDown });
    await site.run(deployment);
    await argo.deploy(rollout);
    const pods = (await site.ready('api', scaleDown === 'never' ? 2 : 1)).length;

    const failed = await run(site, 'rollout', 'ro/api-ro', crashing.pinned, rollBack);
    expect(failed).toMatchObject({ code: 1, phase: 'RolledBack', reason: 'CrashLooping' });
    expect(await site.versions('api')).toEqual(Array(pods).fill('one'));
    expect(await run(site, 'rollout', 'deploy/api', two.pinned)).toMatchObject({ code: 0, phase: 'Verified' });
    expect(await site.versions('api')).toEqual(Array(pods).fill('two'));
  },
);

peerTest('naming the Rollout edits the file of the Deployment that it refers to', async ({ site }) => {
  const [argo, { one, two }] = await start(site);
  const [deployment, rollout] = byReference('api', one.pinned, canary([]));
  const text = (object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0 });
  using origin = new Origin({ 'apps/api.yaml': text(deployment), 'apps/rollout.yaml': text(rollout) });
  await argo.deploy(deployment, rollout);

  const command = site.start([
    'rollout',
    'ro/api-ro',
    two.pinned,
    '--git-repository',
    origin.path,
    '--git-path',
    'apps',
    '-o',
    'json',
  ]);
  await command.says('nothing shows that it was applied');
  await site.apply(origin.read('apps/api.yaml'));
  const { json } = await command.done;
  expect([json.phase, json.attempt.neighbours, await site.versions('api')]).toEqual(['Verified', undefined, ['two']]);
});

peerTest('a crash at full weight, which leaves no stable pod, goes back with no promotion', async ({ site }) => {
  const [argo] = await start(site);
  const late = await site.push(site.image('api:3'), 'three', { script: 'sleep 6; exit 1' });
  const rollout = argoRollout('api', site.image('api:1'), { canary: { steps: [{ setWeight: 100 }, { pause: {} }] } });
  rollout.spec.template.spec.containers[0].readinessProbe = undefined;
  await argo.deploy(rollout);
  expect(await run(site, 'rollout', 'ro/api', late.pinned, rollBack)).toMatchObject({ code: 1, phase: 'RolledBack' });
  expect([await site.imageOf('api', rolloutKind), await site.versions('api')]).toEqual([site.image('api:1'), ['one']]);
});
