import { expect } from 'vitest';
import { sleepScript } from '../../sandbox/images/push.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { registryProxy } from '../support/servers.ts';

const verified = (digest) => (status) => status.phase === 'Verified' && status.images[0].lastVerified.digest === digest;
const condition = (status, type) => status.conditions.find((candidate) => candidate.type === type);
const reasonsOfEvents = async (site) =>
  (await site.list('Event'))
    .filter(({ involvedObject }) => involvedObject.kind === 'ImageRollout')
    .map(({ reason }) => reason);

realTest('the controller follows a push unaided, with one Event for each change', async ({ site }) => {
  const image = site.image('api:dev', 'bearer');
  await site.push(image, 'one');
  await site.create(pullSecret('login', site.sandbox.registries.bearer));
  await site.run(deployment('api', image, { replicas: 2, pod: { imagePullSecrets: [{ name: 'login' }] } }));
  await site.controller();
  await site.create(imageRollout('api', image));
  await site.kubectl('wait', '--for=condition=Ready', 'imagerollout/api', '--timeout=180s');

  const next = await site.push(image, 'two');
  const status = await site.statusOf('api', verified(next.digest));
  expect(await site.versions('api')).toEqual(['two', 'two']);
  expect(status.images[0]).toMatchObject({ lookupLogin: 'Secret login', pullLogin: 'Secret login', podCount: 2 });
  expect(await site.kubectl('get', 'ir')).toMatch(
    /TARGET +IMAGE +PODS +PHASE.*\napi +api +api:dev@\w{8} +2\/2 +Verified/,
  );
  expect((await site.landfall('status')).stdout).toMatch(/api +deployment\/api .* Verified/);
  expect((await site.landfall('status', 'api')).stdout).toMatch(/pods pull with +Secret login[\s\S]*History/);
  await until('the Event', async () => (await reasonsOfEvents(site)).length >= 2);
  expect(await reasonsOfEvents(site)).toEqual(['Verified', 'Verified']);
});

test('rollouts share one look at a tag; a restart and an idle poll write nothing; a failed poll changes only Resolved', async ({
  site,
}) => {
  const proxy = await registryProxy(site);
  const image = proxy.image('api:dev');
  await site.push(image, 'one');
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  await site.create(...names.flatMap((name) => [deployment(name, image, { replicas: 0 }), imageRollout(name, image)]));
  const first = await site.controller();
  for (const name of names)
    await site.statusOf(name, (status) => status.phase === 'NoPods' && condition(status, 'Running').status === 'True');
  const versions = async () => (await site.list('ImageRollout')).map(({ metadata }) => metadata.resourceVersion);
  const before = await versions();

  await first.stop();
  await (await site.controller()).says('rollouts caught up');
  proxy.requests.length = 0;
  const since = Date.now();
  await until('three polls', () => proxy.requests.length >= 3);
  expect(new Set(proxy.requests.map(({ method }) => method))).toEqual(new Set(['HEAD']));
  // Each poll waits at least the interval after the last, however slow the machine is.
  expect(proxy.requests.length).toBeLessThanOrEqual((Date.now() - since) / 1000 + 1);
  expect(await versions()).toEqual(before);

  proxy.fault = (_request, response) => response.writeHead(503).end();
  const status = await site.statusOf('a', (next) => condition(next, 'Resolved').status === 'False');
  expect([status.phase, condition(status, 'Ready').status, condition(status, 'Resolved').reason]).toEqual([
    'NoPods',
    'True',
    'RegistryUnreachable',
  ]);
});

realTest('a newer image takes over from one that never becomes Ready', async ({ site }) => {
  const image = site.image('api:dev');
  await site.push(image, 'ready');
  await site.run(deployment('api', image));
  const stuck = await site.push(image, 'unready', { script: sleepScript });
  await site.create(imageRollout('api', image));
  await site.controller();
  await site.statusOf('api', ({ attempt }) => attempt?.writtenAt);
  expect(await site.imageOf('api')).toBe(stuck.pinned);

  const next = await site.push(image, 'mended');
  const { history } = await site.statusOf('api', verified(next.digest));
  expect(history).toMatchObject([{ reason: 'Superseded' }]);
  expect(await site.versions('api')).toEqual(['mended']);
});

test.for([
  { writes: 'api:old', phase: 'Failed', reason: 'WriteReverted' },
  { writes: 'api:hotfix', phase: 'Waiting', reason: 'Overridden' },
])('another writer who sets $writes is named and not fought: $reason', async ({ writes, phase, reason }, { site }) => {
  const [image, theirs] = [site.image('api:dev'), site.image(writes)];
  await site.push(image, 'one');
  await site.create(
    deployment('api', site.image('api:old'), { replicas: 0 }),
    imageRollout('api', image),
    deployment('canary', image, { replicas: 0 }),
    imageRollout('canary', image),
  );
  await site.controller();
  await site.statusOf('api', 'NoPods');
  await site.kubectl('set', 'image', 'deploy/api', `app=${theirs}`);
  expect(await site.statusOf('api', phase)).toMatchObject({ reason, cause: expect.stringContaining('kubectl-set') });

  const next = await site.push(image, 'two');
  await until('the push to be acted on elsewhere', async () => (await site.imageOf('canary')) === next.pinned);
  expect(await site.imageOf('api')).toBe(theirs);

  await site.kubectl('annotate', 'ir/api', 'landfall.dev/resume=1');
  await site.statusOf('api', 'NoPods');
  expect(await site.imageOf('api')).toBe(next.pinned);
});

test('the older of two rollouts owns a target, a missing target is waited for, and deletion harms nothing', async ({
  site,
}) => {
  const [first, second] = await Promise.all(['api:1', 'api:2'].map((name) => site.push(site.image(name), name)));
  await site.create(
    imageRollout('api', site.image('api:1')),
    imageRollout('later', site.image('api:2'), { target: { kind: 'deploy', name: 'api' } }),
  );
  await site.controller();
  expect((await site.statusOf('api', 'Blocked')).reason).toBe('TargetNotFound');

  await site.create(deployment('api', site.image('api:0'), { replicas: 0 }));
  await site.statusOf('api', 'NoPods');
  await site.statusOf('later', ({ reason }) => reason === 'TargetConflict');
  expect(await site.imageOf('api')).toBe(first.pinned);

  await site.kubectl('delete', 'ir/api');
  await site.statusOf('later', 'NoPods');
  await site.kubectl('delete', 'ir/later');
  expect(await site.imageOf('api')).toBe(second.pinned);
});

test('the API server explains every field, and refuses a new target or a bad duration', async ({ site }) => {
  expect(
    await until('the schema to be published', () => site.kubectl('explain', 'imagerollout.spec.verify.soak')),
  ).toContain('must stay Ready');
  await site.create(imageRollout('api', site.image('api:1')));
  await expect(site.patch('ImageRollout', 'api', { spec: { target: { name: 'other' } } })).rejects.toThrow(
    'target is immutable',
  );
  await expect(site.patch('ImageRollout', 'api', { spec: { interval: 'soon' } })).rejects.toThrow('spec.interval');
});
