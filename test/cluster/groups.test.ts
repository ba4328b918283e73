import { expect } from 'vitest';
import { applyPatches } from '../../src/adapters/writers/patches.ts';
import { Refusal } from '../../src/base/problem.ts';
import { deployments } from '../../src/clients/kube/builtin.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { groupRollout, idleMember, imagesOf, inShop, member, partOfShop, pushAll, shop } from '../support/groups.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { argoRollout, byReference, rolloutKind, startArgoRollouts } from '../support/operators/argo-rollouts.ts';
import { paste } from '../support/paste.ts';
import { run, verdictsOf } from '../support/progressive.ts';
import { because } from '../support/rollouts.ts';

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

test('a write outlasts what controllers change, and is taken back for what another writer does', async ({ site }) => {
  const [old, next, hotfix] = ['api:1', 'api:2', 'api:hotfix'].map((name) => site.image(name));
  const names = ['a', 'b', 'c'];
  await site.create(...names.map((name) => idleMember(name, old)));
  const imageAs = (image: string) => ({ spec: { template: { spec: { containers: [{ name: 'app', image }] } } } });
  const setImage = (name: string, image: string) => site.kubectl('set', 'image', `deploy/${name}`, `app=${image}`);
  /** `meanwhile` runs before each patch, and is given its position. */
  async function write(image: string, meanwhile) {
    const objects = await Promise.all(
      names.map((name) => site.api.get(deployments, { namespace: site.namespace, name })),
    );
    const patches = objects.map((object) => ({
      resource: deployments,
      object,
      type: 'strategic',
      body: imageAs(image),
    }));
    let asked = 0;
    const error = await applyPatches(site.api, patches, async () => meanwhile(asked++)).catch((thrown) => thrown);
    return { error, asked, images: await imagesOf(site, ...names) };
  }

  const touch = (asked) => site.patch('Deployment', names[asked], { status: { collisionCount: asked + 1 } }, 'status');
  expect(await write(next, touch)).toEqual({ error: undefined, asked: 3, images: [next, next, next] });

  const suspended = new Refusal({ reason: 'Suspended', cause: 'It is suspended.', fix: 'Resume it.' });
  const withheld = await write(old, (asked) => (asked === 2 ? Promise.reject(suspended) : undefined));
  expect(withheld.error).toBe(suspended);
  expect(withheld.images).toEqual([next, next, next]);

  const overtaken = await write(old, (asked) => asked === 2 && setImage('c', hotfix));
  expect([overtaken.error.status, overtaken.images]).toEqual([409, [next, next, hotfix]]);

  const stuck = await write(old, (asked) => asked === 2 && setImage('b', hotfix).then(() => Promise.reject(suspended)));
  expect(stuck.error).toMatchObject({
    retryAt: 0,
    message: expect.stringContaining('deployment/b may have the new image'),
  });
  expect(stuck.images).toEqual([next, hotfix, hotfix]);
});

test('members join and leave, and no two rollouts write one object', async ({ site }) => {
  const pushed = await pushAll(site, 'api:1', 'api:2', 'api:3', 'cache:2');
  const [old, two, three] = [site.image('api:1'), pushed['api:2'].pinned, pushed['api:3'].pinned];
  await site.create(
    idleMember('api', old),
    idleMember('cache', site.image('cache:1')),
    deployment('late', old, { replicas: 0 }),
  );
  // Rollouts of the same second rank by their names.
  await site.create(
    groupRollout('a-shop', { api: two }),
    imageRollout('api', three),
    imageRollout('cache', pushed['cache:2'].pinned),
    groupRollout('rival', { api: three }, { target: { selector: { matchLabels: { app: 'api' } } } }),
  );
  await site.controller();
  await Promise.all(['a-shop', 'cache'].map((name) => site.statusOf(name, 'NoPods')));
  for (const name of ['api', 'rival'])
    expect((await site.statusOf(name, because('TargetConflict'))).cause).toContain(
      'a-shop already owns deployment/api',
    );
  expect(await imagesOf(site, 'api', 'cache', 'late')).toEqual([two, pushed['cache:2'].pinned, old]);
  expect((await site.get('Deployment', 'api')).metadata.generation).toBe(2);
  expect((await site.landfall('suspend', 'shop')).stderr).toContain('Did you mean a-shop?');

  await site.kubectl('label', 'deploy/late', 'part-of=shop');
  await until('the new member to be written', async () => (await site.imageOf('late')) === two);
  await site.kubectl('label', 'deploy/api', 'part-of-');
  await site.statusOf('api', 'NoPods');
  const { attempt } = await site.statusOf(
    'a-shop',
    ({ phase, attempt }) => phase === 'NoPods' && attempt.changes.length === 1,
  );
  expect([attempt.changes[0].source, await imagesOf(site, 'api', 'late')]).toEqual([
    'deployment/late:app',
    [three, two],
  ]);
  expect((await site.statusOf('rival', ({ cause }) => !cause.includes('a-shop'))).cause).toContain(
    'ImageRollout api already',
  );
});

test("a Rollout is a member, with the Deployment that it refers to, and Flagger's copy is none", async ({ site }) => {
  const [pushed] = await Promise.all([pushAll(site, 'api:1', 'api:2'), startArgoRollouts(site)]);
  const [old, next] = [site.image('api:1'), pushed['api:2'].pinned];
  const idle = (object) => ({ ...object, spec: { ...object.spec, replicas: 0 } });
  const [both, unlabelled] = ['both', 'unlabelled'].map((name) => byReference(name, old, { canary: {} }).map(idle));
  const canary = { apiVersion: 'flagger.app/v1beta1', kind: 'Canary', name: 'api', uid: 'gone', controller: true };
  const copy = idleMember('api-primary', old);
  await site.create(
    ...both.map(inShop),
    unlabelled[0],
    inShop(unlabelled[1]),
    inShop(idle(argoRollout('own', old, { canary: {} }))),
  );
  // The garbage collector must not take it for an orphan while the test runs.
  await site.create({
    ...copy,
    metadata: { ...copy.metadata, ownerReferences: [{ ...canary, apiVersion: 'flagger.app/v0' }] },
  });

  const { code, attempt } = await run(site, 'rollout', ...shop, next);
  const sources = attempt.changes.map(({ source }) => source);
  expect([code, sources]).toEqual([0, ['deployment/both:app', 'deployment/unlabelled:app', 'rollout/own:app']]);
  expect(await imagesOf(site, 'both', 'unlabelled', 'api-primary')).toEqual([next, next, old]);
  expect(await site.imageOf('own', rolloutKind)).toBe(next);
  const checked = ['Rollout both-ro NoPods', 'Rollout own NoPods', 'Rollout unlabelled-ro NoPods'];
  expect(await verdictsOf(site, ...shop, '--kind', 'rollout')).toEqual(checked);
  expect(await verdictsOf(site, ...shop)).toEqual(expect.arrayContaining(checked));
});
