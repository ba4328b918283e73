import { expect } from 'vitest';
import { realTest, test, until } from '../support/cluster.ts';
import { groupRollout, idleMember, imagesOf, member, partOfShop, pushAll, shop } from '../support/groups.ts';
import { deployment } from '../support/manifests.ts';
import { paste } from '../support/paste.ts';
import { run } from '../support/progressive.ts';

realTest('a command moves a group as one, and takes all of it back when one member crashes', async ({ site }) => {
  const [pushed] = await Promise.all([
    pushAll(site, 'api:1', 'web:1', 'api:2', 'web:2', 'api:3'),
    site.push(site.image('web:3'), 'bad', { script: 'exit 1' }),
  ]);
  const [api, web] = [site.image('api:1'), site.image('web:1')];
  // Its image does not exist, so the verdict would show it if this member were judged.
  const other = member('cache', site.image('cache:none'), { pod: { nodeSelector: { none: 'such' } } });
  await site.create(other, idleMember('report', api, 'CronJob'), deployment('outside', api, { replicas: 0 }));
  await Promise.all([site.run(member('api', api)), site.run(member('web', web))]);

  const two = [site.image('api:2'), site.image('web:2')];
  const moved = await run(site, 'rollout', ...shop, '-c', 'app', ...two);
  expect(moved).toMatchObject({ code: 0, phase: 'Verified' });
  expect(moved.attempt.changes.map(({ source }) => source)).toEqual([
    'cronjob/report:app',
    'deployment/api:app',
    'deployment/web:app',
  ]);
  const [apiTwo, webTwo] = [pushed['api:2'].pinned, pushed['web:2'].pinned];
  const expected = [apiTwo, webTwo, site.image('cache:none'), api];
  expect(await imagesOf(site, 'api', 'web', 'cache', 'outside')).toEqual(expected);
  expect([await site.versions('api'), await site.versions('web')]).toEqual([['api:2'], ['web:2']]);
  expect(await run(site, 'wait', ...shop, '--kind', 'deploy', ...two)).toMatchObject({ code: 0, phase: 'Verified' });

  const failed = await run(site, 'rollout', ...shop, site.image('api:3'), site.image('web:3'), '--on-failure=rollback');
  expect(failed).toMatchObject({ code: 1, phase: 'RolledBack', reason: 'CrashLooping' });
  expect(await imagesOf(site, 'api', 'web', 'cache', 'outside')).toEqual(expected);
  expect(await site.imageOf('report', 'CronJob')).toBe(apiTwo);
  expect([await site.versions('api'), await site.versions('web')]).toEqual([['api:2'], ['web:2']]);
});

test('a patch that admission refuses leaves every member as it was', async ({ site }) => {
  await pushAll(site, 'api:1', 'api:2', 'api:3');
  const old = site.image('api:1');
  await site.create(idleMember('api', old), idleMember('worker', old));
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: site.namespace }];
  const resourceRules = [
    { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['deployments'] },
  ];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': site.namespace } };
  // The worker's version 2 is always refused, and version 3 only when it is really written.
  const has = (tag: string) => `object.spec.template.spec.containers[0].image.contains('api:${tag}')`;
  const expression = `object.metadata.name != 'worker' || !(${has('2')} || (${has('3')} && !request.dryRun))`;
  await site.create(
    {
      ...{ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata },
      spec: {
        matchConstraints: { resourceRules, namespaceSelector },
        validations: [{ expression, message: 'Not this one.' }],
      },
    },
    {
      ...{ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata },
      spec: { policyName: site.namespace, validationActions: ['Deny'] },
    },
  );
  const tryImage = ['set', 'image', 'deploy/worker', `app=${site.image('api:2')}`, '--dry-run=server'];
  await until('the policy', () =>
    site.kubectl(...tryImage).then(
      () => false,
      (error) => /Not this one/.test(error.message),
    ),
  );
  const generation = async () => (await site.get('Deployment', 'api')).metadata.generation;

  const tried = await run(site, 'rollout', ...shop, site.image('api:2'));
  expect(tried).toMatchObject({
    code: 4,
    reason: 'WriteRejected',
    cause: expect.stringMatching(/^deployment\/worker: .*Not this one/),
  });
  expect(await generation()).toBe(1);

  const sent = await run(site, 'rollout', ...shop, site.image('api:3'));
  expect(sent).toMatchObject({
    code: 4,
    cause: expect.stringMatching(/^deployment\/worker: .* deployment\/api was put back\.$/),
  });
  expect([await generation(), await imagesOf(site, 'api', 'worker')]).toEqual([3, [old, old]]);
});

test('a target that cannot be a group is refused, by the CRD and by the command', async ({ site }) => {
  const selector = { matchLabels: partOfShop };
  const images = { api: site.image('api:1') };
  for (const [target, message] of [
    [{ kind: 'Deployment', name: 'api', selector }, 'exactly one of name and selector'],
    [{ kind: 'Deployment' }, 'exactly one of name and selector'],
    [{ name: 'api' }, 'name needs kind'],
    [{ selector: {} }, 'selector must not be empty'],
    [{ selector: { matchLabels: {}, matchExpressions: [] } }, 'selector must not be empty'],
  ])
    await expect(site.create(groupRollout('shop', images, { target }))).rejects.toThrow(message);
  await site.create(groupRollout('shop', images), deployment('api', images.api, { replicas: 0 }));
  const relabel = { spec: { target: { selector: { matchLabels: { 'part-of': 'other' } } } } };
  await expect(site.patch('ImageRollout', 'shop', relabel)).rejects.toThrow('target is immutable');
  expect(await site.kubectl('get', 'imagerollouts')).toMatch(/TARGET.*\nshop +\{"part-of":"shop"\}/);

  const empty = await run(site, 'rollout', ...shop, images.api);
  expect(empty).toMatchObject({
    code: 4,
    reason: 'TargetNotFound',
    cause: expect.stringContaining('target.selector, part-of=shop'),
  });
  expect((await paste(site, empty.fix, 'kubectl')).text).toContain('app=api');
});
