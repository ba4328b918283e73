import { expect } from 'vitest';
import { sandbox, test } from '../support/cluster.ts';
import { deployment, imageRollout, workload } from '../support/manifests.ts';
import { realFlagger, startFlagger } from '../support/operators/flagger.ts';
import { run, twoVersions, verdictsOf } from '../support/progressive.ts';
import { failed } from '../support/rollouts.ts';

/** What the stand-in cannot do. */
const peerTest = test.skipIf(!realFlagger || !sandbox.layout.realNodes);

const start = (site) => Promise.all([startFlagger(site), twoVersions(site)]);
const rollBack = '--on-failure=rollback';

peerTest(
  'a failed metric stands until the revision is tried again, and then outlasts the timeout',
  async ({ site }) => {
    const [flagger, { one, two }] = await start(site);
    const metrics = [{ name: 'errors', query: 'errors', interval: '1m', thresholdRange: { max: 1 } }];
    await flagger.deploy(deployment('api', one.pinned), { analysis: { metrics } });
    flagger.errors = 7;
    await site.controller();
    await site.create(
      imageRollout('api', two.pinned, { target: { kind: 'Canary', name: 'api' }, verify: { timeout: '25s' } }),
    );

    await site.statusOf('api', failed('errors 7.00 > 1'));
    const { code, items } = await run(site, 'check');
    expect([code, items]).toMatchObject([
      1,
      [{ name: 'api', verdict: 'Failing', cause: expect.stringContaining('errors 7.00') }],
    ]);
    expect(await site.versions('api-primary')).toEqual(['one']);

    flagger.errors = 0;
    await site.kubectl(...items[0].fix.split('kubectl ')[1].split(' '));
    await site.statusOf('api', ({ cause }) => /iteration 1 of 2/.test(cause));
    expect((await site.statusOf('api', ({ phase }) => phase !== 'Progressing')).phase).toBe('Verified');
    expect(await site.versions('api-primary')).toEqual(['two']);
  },
);

peerTest('a DaemonSet is followed to its primary', async ({ site }) => {
  const [flagger, { one, two }] = await start(site);
  await flagger.deploy(workload('DaemonSet', 'api', one.pinned), { analysis: { iterations: 1 } });
  expect(await verdictsOf(site)).toEqual(['DaemonSet api Current']);
  expect(await run(site, 'rollout', 'ds/api', two.pinned)).toMatchObject({ code: 0, phase: 'Verified' });
  expect(new Set(await site.versions('api-primary'))).toEqual(new Set(['two']));
});

peerTest('with skipAnalysis, a crash is rolled back and a good image is promoted', async ({ site }) => {
  const [flagger, { two }] = await start(site);
  const crashing = await site.push(site.image('api:3'), 'bad', { script: 'exit 1' });
  await flagger.deploy(deployment('api', site.image('api:1')), { skipAnalysis: true });
  await site.ready('api-primary');

  expect(await run(site, 'rollout', 'deploy/api', crashing.pinned, rollBack)).toMatchObject({
    code: 1,
    phase: 'RolledBack',
    reason: 'CrashLooping',
  });
  expect([await site.imageOf('api'), new Set(await site.versions('api-primary'))]).toEqual([
    site.image('api:1'),
    new Set(['one']),
  ]);
  expect(await run(site, 'rollout', 'canary/api', two.pinned)).toMatchObject({ code: 0, phase: 'Verified' });
  expect(await site.versions('api-primary')).toEqual(['two']);
});

peerTest('a Canary that fails at its deadline says what kept the pods from being Ready', async ({ site }) => {
  const [flagger, { one }] = await start(site);
  const deaf = await site.push(site.image('api:3'), 'deaf', { script: 'sleep 3600' });
  await flagger.deploy(deployment('api', one.pinned, { progressDeadlineSeconds: 25 }), { progressDeadlineSeconds: 25 });
  const status = await run(site, 'rollout', 'deploy/api', deaf.pinned, rollBack);
  expect(status).toMatchObject({
    phase: 'RolledBack',
    cause: expect.stringMatching(/not ready.*Readiness probe failed/),
  });
  expect([await site.imageOf('api'), await site.versions('api-primary')]).toEqual([one.pinned, ['one']]);
});
