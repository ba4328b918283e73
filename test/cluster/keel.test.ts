import { hostname } from 'node:os';
import { expect } from 'vitest';
import { realTest, test, until } from '../support/cluster.ts';
import { everySecond, generatedStatus, hasImage, keelKeys, startCompat, warningOn } from '../support/keel.ts';
import { container, deployment, workload } from '../support/manifests.ts';
import { memoryRegistry } from '../support/memory-registry.ts';

const annotated = (keys, more = {}) => ({ metadata: { annotations: keelKeys(keys) }, ...more });
const idle = { replicas: 0 };
const says = (text: string) => (status) => JSON.stringify(status).includes(text);
const written = (name: string, kind: string, target: string, image: string, more = {}) => ({
  apiVersion: 'landfall.dev/v1alpha1',
  kind: 'ImageRollout',
  metadata: { name },
  spec: { target: { kind, name: target }, images: [{ name: 'app', image, pin: false }], ...more },
});

realTest('a swap restarts nothing, and polls then move tags and content, but fight nobody', async ({ site }) => {
  const [api, web] = [site.image('api'), site.image('web')];
  const [, , first] = await Promise.all([
    site.push(`${api}:1.0.0`, 'one'),
    site.push(`${api}:2.0.0`, 'next'),
    site.push(`${web}:dev`, 'one'),
  ]);
  const before = await Promise.all([
    site.run(deployment('api', `${api}:1.0.0`, annotated({ policy: 'minor', ...everySecond }))),
    site.run(deployment('web', `${web}:dev`, annotated({ policy: 'force', 'match-tag': true, ...everySecond }))),
  ]);
  await startCompat(site);
  await Promise.all(['api-keel', 'web-keel'].map((name) => generatedStatus(site, name, 'Verified')));
  const uids = (lists) => lists.flat().map(({ metadata }) => metadata.uid);
  expect(uids([await site.pods('api'), await site.pods('web')])).toEqual(uids(before));

  const [, moved] = await Promise.all([site.push(`${api}:1.1.0`, 'two'), site.push(`${web}:dev`, 'two')]);
  await Promise.all([hasImage(site, 'api', `${api}:1.1.0`), hasImage(site, 'web', moved.pinned)]);
  await Promise.all(['api-keel', 'web-keel'].map((name) => site.statusOf(name, 'Verified')));
  expect([await site.versions('api'), await site.versions('web')]).toEqual([['two'], ['two']]);

  // An undone image is not written again, and the policy goes on from the one before.
  const undo = async (name: string) => {
    expect((await site.landfall('undo', `${name}-keel`)).code).toBe(0);
    await site.statusOf(`${name}-keel`, 'RolledBack');
    return [await site.imageOf(name), await site.versions(name)];
  };
  expect(await Promise.all(['api', 'web'].map(undo))).toEqual([
    [`${api}:1.0.0`, ['one']],
    [first.pinned, ['one']],
  ]);
  await site.push(`${api}:1.2.0`, 'three');
  await site.statusOf('api-keel', ({ phase, summary }) => phase === 'Verified' && summary.image.includes('1.2.0'));

  await site.kubectl('set', 'image', 'deployment/api', `app=${api}:1.0.0`);
  await site.statusOf('api-keel', ({ reason }) => ['WriteReverted', 'Overridden'].includes(reason));
  expect(await site.imageOf('api')).toBe(`${api}:1.0.0`);
  await site.kubectl('set', 'image', 'deployment/api', `app=${api}:2.0.0`);
  await site.statusOf('api-keel', ({ phase, summary }) => phase === 'Verified' && summary.image.includes('2.0.0'));
  expect(await site.versions('api')).toEqual(['next']);

  // The policy takes no new content under a version. The fix that is printed for that does.
  const rebuilt = await site.push(`${api}:2.0.0`, 'rebuilt');
  await site.statusOf('api-keel', says('set pin: true in ImageRollout api-keel'));
  const pin = [{ op: 'add', path: '/spec/images/0/pin', value: true }];
  await site.kubectl('patch', 'imagerollout', 'api-keel', '--type=json', '-p', JSON.stringify(pin));
  await hasImage(site, 'api', rebuilt.pinned);
});

test('each kind follows its keys, a bad key is reported, and opting out changes no workload', async ({ site }) => {
  using registry = await memoryRegistry();
  const { name } = registry;
  for (const tag of ['1.0.0', '1.0.1', '1.1.0', '2.0.0']) registry.push(tag);
  registry.push('3.0.0', 'three', 's390x');
  const old = `${name}:1.0.0`;
  const pod = {
    initContainers: [{ name: 'init', image: old }],
    containers: [container('app', old), container('proxy', old)],
  };
  const some = {
    policy: 'minor',
    trigger: 'poll',
    initContainers: true,
    monitorContainers: '^(app|init)$',
    notify: 'ops',
  };
  await site.create(
    workload('StatefulSet', 'db', old, annotated(some, { ...idle, pod })),
    workload('CronJob', 'db', old, {
      metadata: { labels: { 'keel.observer/policy': 'patch', 'keel.sh/trigger': 'poll' } },
    }),
    workload(
      'DaemonSet',
      'logs',
      old,
      annotated({ policy: 'all', trigger: 'poll' }, { pod: { nodeSelector: { no: 'node' } } }),
    ),
    deployment('api', old, annotated({ policy: 'major', trigger: 'poll', pollSchedule: '0 0 3 * * *' }, idle)),
    deployment('typo', old, annotated({ policy: 'minr', trigger: 'poll' }, idle)),
  );
  // With its name taken, Keel's rollout is missing for good, as it is for a moment when a workload is new.
  const both = { ...keelKeys({ policy: 'patch', approvals: 2 }), 'landfall.dev/follow': 'minor' };
  await site.create(
    deployment('both', old, { metadata: { annotations: both }, ...idle }),
    written('both-keel', 'Deployment', 'both', old, { dryRun: true }),
  );
  await startCompat(site, { enable: ['follow'] });
  await hasImage(site, 'db', `${name}:1.1.0`, 'StatefulSet');
  const { initContainers, containers } = (await site.get('StatefulSet', 'db')).spec.template.spec;
  expect([initContainers[0].image, containers[1].image]).toEqual([`${name}:1.1.0`, old]);
  await hasImage(site, 'db', `${name}:1.0.1`, 'CronJob');
  await hasImage(site, 'logs', `${name}:3.0.0`, 'DaemonSet');
  await hasImage(site, 'api', `${name}:2.0.0`);
  await warningOn(site, 'api', '3.0.0 has no build for linux/');
  await warningOn(site, 'db', 'no chat bots');
  await warningOn(site, 'typo', 'Did you mean minor?');
  expect((await generatedStatus(site, 'typo-keel', 'Blocked')).reason).toBe('InvalidSetting');
  await generatedStatus(site, 'both-deployment', says("has a policy of Keel's"));
  expect(await site.imageOf('both')).toBe(old);

  // A policy would take over from Keel's keys, and its dry run says so.
  const { stderr } = await site.landfall('init', '--follow', 'major');
  expect(stderr).toMatch(/cronjob\/db .* 1\.0\.1 .*WouldUpdate[\s\S]*For now, --compat keel moves Deployment api/);

  // A rollout that a person writes takes the generated one's place, until it goes.
  await site.create(written('db', 'CronJob', 'db', `${name}:1.0.1`));
  await warningOn(site, 'db', 'ImageRollout db moves CronJob db');
  await until('the generated one to go', async () => !(await site.get('ImageRollout', 'db-cronjob-keel')));
  await site.kubectl('delete', 'imagerollout', 'db');
  await until('it to come back', () => site.get('ImageRollout', 'db-cronjob-keel'));

  await site.patch('Deployment', 'api', annotated({ policy: 'never' }));
  await until('the rollout to go', async () => !(await site.get('ImageRollout', 'api-keel')));
  expect([await site.imageOf('api'), await site.imageOf('typo')]).toEqual([`${name}:2.0.0`, old]);
});

test('a pushed tag goes out on its votes, through a standby and a restart', async ({ site }) => {
  using registry = await memoryRegistry();
  const { name } = registry;
  const [, second] = ['1.0.0', '1.1.0', '1.2.0', '1.9.0'].map((tag) => registry.push(tag));
  await site.create(
    deployment('api', `${name}:1.0.0`, annotated({ policy: 'minor' }, idle)),
    deployment('pay', `${name}:1.0.0`, annotated({ policy: 'minor', approvals: 2 }, idle)),
  );
  const leader = await startCompat(site, { address: '127.0.0.2:0' });
  const standby = await startCompat(site, { address: `127.0.0.3:${leader.port}`, says: 'standing by' });
  // Both replicas run on this machine. A pod with its name, which no node takes, gives the leader's address.
  const pod = hostname().toLowerCase();
  await site.create(workload('Pod', pod, 'unused', { pod: { schedulerName: 'none' } }));
  await site.patch('Pod', pod, { status: { podIP: '127.0.0.2', podIPs: [{ ip: '127.0.0.2' }] } }, 'status');

  // A tag that the registry lacks holds back no real one.
  expect([await standby.push(name, '1.99.0'), await standby.push(name, '1.1.0')]).toEqual([200, 200]);
  await hasImage(site, 'api', `${name}:1.1.0`);
  await site.statusOf('pay-keel', ({ reason }) => reason === 'AwaitingApproval');
  const identifier = `deployment/${site.namespace}/pay:1.1.0`;
  expect(await standby.approvals()).toMatchObject([{ identifier, digest: second.digest, votesRequired: 2 }]);
  expect((await standby.post('/v1/approvals', { identifier, voter: 'ann' }, {})).status).toBe(401);
  const vote = await site.landfall('approve', 'pay-keel');
  expect(vote.stdout).toMatch(/^Voted for .*:1\.1\.0@.* once it has all its votes/);
  await site.statusOf('pay-keel', says('has 1 of 2 votes'));
  const [{ voters }] = await standby.approvals();
  expect(await standby.vote(identifier, Object.keys(voters)[0])).toMatchObject({ votesReceived: 1 });

  await leader.controller.stop();
  await standby.controller.says('controller started');
  expect(await site.imageOf('pay')).toBe(`${name}:1.0.0`);
  expect(await standby.vote(identifier, 'ann')).toMatchObject({ votesReceived: 2 });
  await hasImage(site, 'pay', `${name}:1.1.0@${second.digest}`);

  expect(await standby.push(name, '1.2.0')).toBe(200);
  await site.statusOf('pay-keel', says('has 0 of 2 votes'));
  expect(await standby.vote(`deployment/${site.namespace}/pay:1.2.0`, 'ann', 'reject')).toMatchObject({
    rejected: true,
  });
  await site.statusOf('pay-keel', (status) => status.phase === 'NoPods' && says('was rejected')(status));
  await hasImage(site, 'api', `${name}:1.2.0`);
  expect(await site.imageOf('pay')).toBe(`${name}:1.1.0@${second.digest}`);
});

test('nothing is written while a Keel runs that may write there', async ({ site }) => {
  using registry = await memoryRegistry();
  const { name } = registry;
  for (const tag of ['1.0.0', '1.1.0']) registry.push(tag);
  const { namespace } = site;
  await site.account([{ apiGroups: ['apps'], resources: ['deployments'], verbs: ['update'] }]);
  const serviceAccountName = (await site.list('ServiceAccount')).find(({ metadata }) =>
    metadata.name.startsWith(namespace),
  ).metadata.name;
  // No node takes their pods, so the image is never asked for.
  const keel = (own: string, pod) =>
    deployment(own, `${registry.host}/keelhq/keel:0.20.0`, { pod: { schedulerName: 'none', ...pod } });
  await site.create(
    keel('keel', { serviceAccountName }),
    keel('powerless', {}),
    deployment('api', `${name}:1.0.0`, annotated({ policy: 'minor', ...everySecond }, idle)),
  );
  await startCompat(site);
  const { message } = await warningOn(site, 'api', 'Keel runs as Deployment keel');
  await generatedStatus(site, 'api-keel', ({ attempt }) => attempt?.edits?.[0].to === `${name}:1.1.0`);
  expect(await site.imageOf('api')).toBe(`${name}:1.0.0`);
  expect(message).toContain(`kubectl -n ${namespace} patch deployment keel`);
  await site.patch('Deployment', 'keel', { spec: idle });
  await hasImage(site, 'api', `${name}:1.1.0`);
});
