import { expect } from 'vitest';
import { rulesFor } from '../../src/controller/features.ts';
import { realTest } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { canaryKind, startFlagger } from '../support/operators/flagger.ts';
import { paste } from '../support/paste.ts';
import { run, twoVersions, verdictsOf, withoutKinds } from '../support/progressive.ts';
import { because } from '../support/rollouts.ts';

realTest('a Canary is followed through its gate to the primary, which may not be written itself', async ({ site }) => {
  const [flagger, { one, two }] = await Promise.all([startFlagger(site), twoVersions(site)]);
  await flagger.deploy(deployment('api', one.pinned), { webhooks: ['confirm-promotion'], analysis: { iterations: 1 } });
  flagger.refusing.add('confirm-promotion');
  expect(await verdictsOf(site)).toEqual(['Deployment api Current']);

  const refused = await run(site, 'rollout', 'deploy/api-primary', two.pinned);
  expect(refused).toMatchObject({ code: 4, reason: 'OwnedByOperator' });
  const gated = await paste(site, refused.fix);
  expect([gated.code, gated.text]).toEqual([5, expect.stringContaining('confirm-promotion-hook')]);
  expect([await site.versions('api'), await site.versions('api-primary')]).toEqual([['two'], ['one']]);

  flagger.refusing.clear();
  expect(await run(site, 'wait', 'deploy/api', two.pinned)).toMatchObject({ code: 0, phase: 'Verified' });
  expect(await site.versions('api-primary')).toEqual(['two']);

  const env = { KUBECONFIG: await site.account(withoutKinds(rulesFor({}), 'canaries')) };
  const blind = await site.start(['rollout', 'deploy/api', two.pinned, '-o', 'json'], { env }).done;
  expect([blind.code, blind.json.phase, blind.json.reason]).toEqual([3, 'Unconfirmed', 'Forbidden']);

  await site.patch(canaryKind, 'api', { spec: { suspend: true } });
  expect(await run(site, 'rollout', 'canary/api', one.pinned)).toMatchObject({ code: 4, reason: 'TargetPaused' });
  expect(await site.imageOf('api')).toBe(two.pinned);
});

realTest(
  'a failed Canary is rolled back with its reason, and its lingering phase fails no later image',
  async ({ site }) => {
    const [flagger, { two }] = await Promise.all([startFlagger(site), twoVersions(site), site.controller()]);
    const stable = site.image('api:1');
    await flagger.deploy(deployment('api', stable), { webhooks: ['confirm-rollout', 'rollout'] });
    flagger.refusing.add('rollout');
    await site.create(imageRollout('api', two.pinned, { verify: { onFailure: 'RollBack' } }));

    const { cause } = await site.statusOf('api', 'RolledBack');
    expect(cause).toMatch(/Canary api failed.*external check rollout-hook failed/);
    expect([await site.imageOf('api'), await site.versions('api-primary')]).toEqual([stable, ['one']]);
    expect((await site.get(canaryKind, 'api')).status.phase).toBe('Failed');
    expect(await verdictsOf(site, 'canary/api')).toEqual(['Deployment api Current']);

    flagger.refusing.add('confirm-rollout');
    const three = await site.push(site.image('api:3'), 'three');
    await site.patch('ImageRollout', 'api', { spec: { images: [{ name: 'app', image: three.pinned }] } });
    await site.statusOf('api', because('ManualRollout'));
    expect(await site.imageOf('api')).toBe(three.pinned);
  },
);
