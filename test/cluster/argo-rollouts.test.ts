import { expect } from 'vitest';
import { rulesFor } from '../../src/controller/features.ts';
import { ArgoCd, kustomizeFiles } from '../support/argocd/index.ts';
import { realTest, until } from '../support/cluster.ts';
import { container, imageRollout } from '../support/manifests.ts';
import {
  analysis,
  argoRollout,
  byReference,
  rolloutKind,
  service,
  startArgoRollouts,
  versionsBehind,
} from '../support/operators/argo-rollouts.ts';
import { run, twoVersions, verdictsOf, withoutKinds } from '../support/progressive.ts';
import { because, failed } from '../support/rollouts.ts';

const canary = (...steps) => ({ canary: { steps: [{ setWeight: 50 }, ...steps] } });

realTest(
  'a timed pause outlasts the timeout, a manual one waits, and an abort stands until it is retried',
  async ({ site }) => {
    const [argo, { one, two }] = await Promise.all([startArgoRollouts(site), twoVersions(site)]);
    await argo.deploy(argoRollout('api', one.pinned, canary({ pause: { duration: '21s' } }, { pause: {} })));
    const target = { kind: 'Rollout', name: 'api' };
    await site.controller();
    await site.create(imageRollout('api', site.image('api:2'), { target, verify: { timeout: '20s' } }));

    const pausing = await site.statusOf('api', ({ cause }) => /pauses for 21s at step 2 of 3, until 20/.test(cause));
    expect(pausing.phase).toBe('Progressing');
    const waiting = await site.statusOf('api', ({ phase }) => phase !== 'Progressing');
    expect(waiting).toMatchObject({
      reason: 'ManualRollout',
      fix: `kubectl argo rollouts promote -n ${site.namespace} api`,
    });
    expect(await run(site, 'rollout', 'ro/api', two.pinned)).toMatchObject({ code: 5, reason: 'ManualRollout' });
    expect(await site.versions('api')).toEqual(['one', 'two']);

    await argo.abort('api');
    await site.statusOf('api', failed('as after an abort by hand'));
    await site.ready('api');
    for (const check of await Promise.all([run(site, 'check'), run(site, 'check', 'ro/api')]))
      expect(check).toMatchObject({
        code: 1,
        items: [{ kind: 'Rollout', verdict: 'Failing', cause: expect.stringContaining('aborted') }],
      });
    expect(await site.versions('api')).toEqual(['one']);

    await site.patch(rolloutKind, 'api', { spec: { strategy: canary({ pause: { duration: '1s' } }, { pause: {} }) } });
    await argo.retry('api');
    await site.statusOf('api', because('ManualRollout'));
    await argo.promote('api');
    await site.statusOf('api', 'Verified');
    expect(await site.versions('api')).toEqual(['two']);
  },
);

realTest(
  'a Deployment that a Rollout refers to is judged by the pods of the Rollout, whichever is named',
  async ({ site }) => {
    const [argo, { one, two }] = await Promise.all([startArgoRollouts(site), twoVersions(site)]);
    await argo.deploy(...byReference('api', one.pinned, canary({ analysis: analysis() })));
    argo.errors = 7;

    const aborted = await run(site, 'rollout', 'deploy/api', two.pinned, '--on-failure=rollback');
    expect(aborted).toMatchObject({ code: 1, phase: 'RolledBack', reason: 'RolloutStuck' });
    expect(aborted.cause).toMatch(/Metric "error-rate" assessed Failed.* The value of error-rate was 7/);
    expect([await site.imageOf('api'), await site.versions('api')]).toEqual([one.pinned, ['one']]);

    argo.errors = 0;
    expect(await run(site, 'rollout', 'rollout/api-ro', two.pinned)).toMatchObject({ code: 0, phase: 'Verified' });
    expect([await site.imageOf('api'), await site.versions('api')]).toEqual([two.pinned, ['two']]);
    expect(await verdictsOf(site)).toEqual(['Rollout api-ro Current']);

    const env = { KUBECONFIG: await site.account(withoutKinds(rulesFor({}), 'rollouts')) };
    const blind = await site.start(['rollout', 'deploy/api', two.pinned, '-o', 'json'], { env }).done;
    expect([blind.code, blind.json.phase, blind.json.reason]).toEqual([3, 'Unconfirmed', 'Forbidden']);
  },
);

realTest('blue-green is judged by the active pods, while the old ones linger', async ({ site }) => {
  const [argo, { one, two }] = await Promise.all([startArgoRollouts(site), twoVersions(site)]);
  const blueGreen = { activeService: 'api', autoPromotionEnabled: false, scaleDownDelaySeconds: 3600 };
  await argo.deploy(service('api'), argoRollout('api', one.pinned, { blueGreen }));

  expect(await run(site, 'rollout', 'ro/api', two.pinned)).toMatchObject({ code: 5, reason: 'ManualRollout' });
  expect(await versionsBehind(site, 'api')).toEqual(['one']);
  await argo.promote('api');
  expect(await run(site, 'wait', 'ro/api', two.pinned)).toMatchObject({ code: 0, phase: 'Verified' });
  expect([await versionsBehind(site, 'api'), await site.versions('api')]).toEqual([['two'], ['one', 'two']]);
  expect(await verdictsOf(site)).toEqual(['Rollout api Current']);
});

realTest('an abort under an Application is rolled back in Git', async ({ site }) => {
  const [argo, cd, { one, two }] = await Promise.all([startArgoRollouts(site), ArgoCd.start(site), twoVersions(site)]);
  const { source, origin } = await cd.repository(
    kustomizeFiles('api', byReference('api', one.pinned, canary({ analysis: analysis() }))),
  );
  await cd.deploy(cd.application('api', source('api')));
  await argo.reaches('api-ro', 'Healthy');
  argo.errors = 7;

  const spec = { git: {}, verify: { onFailure: 'RollBack' } };
  const status = await cd.rollout('api', [{ name: 'api', image: two.pinned }], spec);
  expect(status).toMatchObject({ phase: 'RolledBack', cause: expect.stringContaining('error-rate') });
  expect([await site.imageOf('api'), await site.versions('api')]).toEqual([one.pinned, ['one']]);
  expect([origin.log().length, origin.git('show', 'main')]).toEqual([3, expect.stringMatching(`\n\\+.*${one.digest}`)]);
  expect(await verdictsOf(site, 'app/api')).toEqual(['Rollout api-ro Current']);
});

realTest(
  'a rollback goes to the stable revision as it is, also from a second try, and starts no canary',
  async ({ site }) => {
    const [argo, { two }] = await Promise.all([startArgoRollouts(site), twoVersions(site)]);
    const stable = site.image('api:1');
    const rollout = argoRollout('api', stable, canary({ pause: {} }));
    rollout.spec.template.spec.containers[0].readinessProbe = undefined;
    // With no probe it is Ready at once, and the Rollout pauses before it crashes.
    const [three] = await Promise.all([
      site.push(site.image('api:3'), 'three', { script: 'sleep 3; exit 1' }),
      argo.deploy(rollout),
    ]);
    const { stableRS } = await argo.reaches('api', 'Healthy');
    const expectStable = async () => {
      expect(await argo.reaches('api', 'Healthy')).toMatchObject({ stableRS, currentPodHash: stableRS });
      expect(await site.imageOf('api', rolloutKind)).toBe(stable);
    };

    expect(await run(site, 'rollout', 'ro/api', two.pinned, '--soak=1s')).toMatchObject({ code: 5 });
    const crashed = await run(site, 'rollout', 'ro/api', three.pinned, '--on-failure=rollback');
    expect(crashed).toMatchObject({ code: 1, phase: 'RolledBack', reason: 'CrashLooping' });
    await expectStable();

    await site.controller();
    const spec = { target: { kind: 'Rollout', name: 'api' }, verify: { onFailure: 'RollBack', soak: '1s' } };
    await site.create(imageRollout('api', two.pinned, spec));
    await site.statusOf('api', because('ManualRollout'));
    await argo.abort('api');
    await site.statusOf('api', 'RolledBack');
    await site.patch('ImageRollout', 'api', { spec: { verify: { soak: '2s' } } });
    await site.statusOf('api', ({ phase, observedGeneration }) => phase === 'RolledBack' && observedGeneration === 2);
    await expectStable();
  },
);

realTest('a rollback from a tag that has moved waits until the pin is promoted', async ({ site }) => {
  const tag = site.image('api:dev');
  const [argo, good] = await Promise.all([startArgoRollouts(site), site.push(tag, 'good')]);
  const rollout = argoRollout('api', tag, canary({ pause: {} }));
  rollout.spec.template.spec.containers[0].imagePullPolicy = 'Always';
  await argo.deploy(rollout);
  await site.push(tag, 'bad', { script: 'exit 1' });

  const waiting = await run(site, 'rollout', 'ro/api', '--on-failure=rollback');
  expect(waiting).toMatchObject({
    code: 5,
    cause: expect.stringMatching(/same content, but by a tag.*This is a rollback/),
  });
  expect(await site.imageOf('api', rolloutKind)).toBe(good.pinned);

  const { stableRS } = await argo.reaches('api', 'Paused');
  await site.kubectl('delete', 'pod', '-l', `rollouts-pod-template-hash=${stableRS}`);
  await until('the crash to show', async () => (await run(site, 'check')).items[0].reason === 'CrashLooping');
  await argo.promote('api');
  expect(await run(site, 'wait', 'ro/api', good.pinned)).toMatchObject({ code: 0, phase: 'Verified' });
  expect(await site.versions('api')).toEqual(['good']);
});

realTest('a new push is pinned, while another image of the rollout stays rejected', async ({ site }) => {
  const [api, web] = [site.image('api:1'), site.image('web:main')];
  const [argo, { two }] = await Promise.all([startArgoRollouts(site), twoVersions(site), site.push(web, 'old')]);
  const rollout = argoRollout('api', api, canary({ pause: {} }));
  rollout.spec.template.spec.containers.push(container('web', web));
  await Promise.all([argo.deploy(rollout), site.controller()]);
  const images = [
    { name: 'api', image: two.pinned, at: { containers: ['app'] } },
    { name: 'web', image: web },
  ];
  const spec = {
    target: { kind: 'Rollout', name: 'api' },
    images,
    independent: true,
    verify: { onFailure: 'RollBack' },
  };
  await site.create(imageRollout('api', two.pinned, spec));
  await site.statusOf('api', because('ManualRollout'));
  await argo.abort('api');
  await site.statusOf('api', 'RolledBack');
  const written = async () =>
    (await site.get(rolloutKind, 'api')).spec.template.spec.containers.map(({ image }) => image);
  expect(await written()).toEqual([api, web]);

  const pushed = await site.push(web, 'new');
  await site.statusOf('api', because('ManualRollout'));
  expect(await written()).toEqual([api, pushed.pinned]);
});
