import { expect } from 'vitest';
import { rulesFor } from '../../src/controller/features.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { sandbox, test, until } from '../support/cluster.ts';
import { rolloutFreeze } from '../support/freezes.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { startInShell } from '../support/paste.ts';
import { startReplica } from '../support/replicas.ts';
import { because } from '../support/rollouts.ts';
import { Site } from '../support/site.ts';

const holds = (site, name, image) =>
  until(`${name} to hold ${image}`, async () => (await site.imageOf(name)) === image);
const labelled = (object, labels) => ({ ...object, metadata: { ...object.metadata, labels } });
const idle = (site, name, labels = {}) => labelled(deployment(name, site.image('api:old'), { replicas: 0 }), labels);
const following = (site, name, spec = {}) => imageRollout(name, site.image('api:dev'), spec);
const as = (user) => ['--as', user, '--as-group', 'system:masters'];
const record = ({ requests = [] }) => requests.map(({ event, by }) => `${event} ${by}`).reverse();
const eventsOf = async (site) => (await site.list('Event')).map(({ reason, message }) => `${reason}: ${message}`);
const isAnyFreeze = ({ resources }) => resources.includes('rolloutfreezes');

test('a freeze holds what it selects, lets one exact hotfix through, and names who asked', async ({ site }) => {
  const first = await site.push(site.image('api:dev'), 'one');
  const group = { target: { selector: { matchLabels: { app: 'member' } } } };
  await site.create(
    ...[idle(site, 'api', { tier: 'pay' }), following(site, 'api', { gates: { approval: 'Manual' } })],
    ...[idle(site, 'own'), labelled(following(site, 'own'), { tier: 'pay' })],
    ...[idle(site, 'free', { tier: 'test' }), following(site, 'free')],
    ...[idle(site, 'one', { app: 'member' }), idle(site, 'two', { app: 'member', tier: 'pay' })],
    following(site, 'group', group),
  );
  const frozen = await site.landfall('freeze', '-l', 'tier=pay', '--for', '2h', '--reason', 'Sale', ...as('ann'));
  expect(frozen.stdout).toMatch(/holds the rollouts with tier in \(pay\) in namespace .* \(in 2h\)/);
  const { output } = await site.controller({ args: ['--metrics-address', '127.0.0.1:0'] });
  await holds(site, 'free', first.pinned);
  for (const name of ['own', 'group']) await site.statusOf(name, because('Frozen'));
  await site.statusOf('api', because('AwaitingApproval'));
  const { port } = JSON.parse(output.stderr.split('\n').find((line) => line.includes('serving health')));
  expect(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).toContain('\nlandfall_freezes 1\n');
  expect((await site.landfall('status')).stdout).toMatch(
    /Waiting \(frozen\) +AwaitingApproval[\s\S]*asked by ann: Sale\. It covers api, group and own\./,
  );

  const approved = await site.landfall('approve', 'api', ...as('bob'));
  expect(approved.stdout).toMatch(/Nothing is written during the freeze\. RolloutFreeze .* asked by ann: Sale\./);
  await site.statusOf('api', because('Frozen'));
  for (const name of ['api', 'own', 'one', 'two']) expect(await site.imageOf(name)).toBe(site.image('api:old'));

  await site.landfall('approve', 'own', '--hotfix', '--reason', 'Bug 7', ...as('cy'));
  await holds(site, 'own', first.pinned);
  const second = await site.push(site.image('api:dev'), 'two');
  await site.statusOf('own', because('Frozen'));
  expect(await site.imageOf('own')).toBe(first.pinned);

  const missed = await site.landfall('unfreeze');
  expect([missed.code, (await site.list('RolloutFreeze')).length]).toEqual([2, 1]);
  await site.landfall('unfreeze', '-l', 'tier=pay', ...as('dee'));
  for (const name of ['own', 'one', 'two']) await holds(site, name, second.pinned);
  const status = await site.statusOf('own', 'NoPods');
  expect([record(status), status.restrictions]).toEqual([['freeze ann', 'hotfix cy', 'unfreeze dee'], undefined]);
  expect((await site.landfall('status', 'own')).stdout).toMatch(/Requests[\s\S]*hotfix +cy +\S+api:dev\S+ +Bug 7/);
  await until('the Events', async () => {
    const events = (await eventsOf(site)).join('\n');
    for (const text of ['Freeze, asked by ann: Sale.', 'asked by cy: Bug 7.', 'Unfreeze, asked by dee.'])
      expect(events).toContain(text);
    return true;
  });
});

test("only the controller's namespace freezes others, and a freeze begins and ends by itself", async ({ site }) => {
  const home = await Site.open(sandbox);
  site.onClose(() => home.close());
  const first = await site.push(site.image('api:dev'), 'one');
  await site.create(idle(site, 'api'), following(site, 'api', { interval: '1h' }), idle(site, 'web'));
  await site.controller({ args: ['--lease-namespace', home.namespace] });
  await site.statusOf('api', 'NoPods');

  // The tenant's own freeze names the other namespace.
  const refused = await site.landfall('freeze', '-n', site.namespace, '-A', '--reason', 'Mine', '-o', 'json');
  expect(refused.json.reason).toBe('ControllerNotFound');
  await site.create(rolloutFreeze('mine', { namespaces: [home.namespace] }));
  await home.create(idle(site, 'api'));
  const unheld = await home.landfall('rollout', 'deploy/api', first.pinned);
  expect([await home.imageOf('api'), unheld.stderr]).toEqual([first.pinned, expect.stringContaining('does not hold')]);
  expect((await eventsOf(site)).join('\n')).toContain(`reaches no namespace but ${site.namespace}`);

  const start = new Date(Date.now() + 2000).toISOString();
  await home.create(rolloutFreeze('wide', { namespaces: [site.namespace], start, hotfixes: 'Deny' }));
  await site.statusOf('api', ({ restrictions }) => restrictions?.length === 1);
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(start));
  expect((await site.landfall('status', 'api')).stdout).toMatch(/NoPods \(frozen\)[\s\S]*unknown \(through test\)/);
  const second = await site.push(site.image('api:two'), 'two');
  await site.patch('ImageRollout', 'api', { spec: { images: [{ name: 'app', image: second.pinned }] } });
  await site.statusOf('api', because('Frozen'));
  const hotfix = ['--hotfix', '--reason', 'Bug 7', '-o', 'json'];
  expect((await site.landfall('approve', 'api', ...hotfix)).json.reason).toBe('Frozen');
  const once = ['rollout', 'deploy/web', second.pinned, '--controller-namespace', home.namespace];
  expect([(await site.landfall(...once, ...hotfix)).code, await site.imageOf('web')]).toEqual([
    5,
    site.image('api:old'),
  ]);

  const ends = new Date(Date.now() + 1500).toISOString();
  await home.patch('RolloutFreeze', 'wide', { spec: { until: ends } });
  await holds(site, 'api', second.pinned);
  const { attempt, requests } = await site.statusOf('api', 'NoPods');
  expect([attempt.writtenAt >= ends, requests[0].reason]).toEqual([true, 'Its time was up.']);
  await expect(home.create(rolloutFreeze('backwards', { start: ends, until: start }))).rejects.toThrow('after start');
  await expect(home.create(rolloutFreeze('leap', { until: '2027-02-30T00:00:00Z' }))).rejects.toThrow('spec.until');
});

test('a command respects a freeze that it can read, and says when it cannot', async ({ site }) => {
  const [first, second] = [await site.push(site.image('api:1'), 'one'), await site.push(site.image('api:2'), 'two')];
  await site.create(idle(site, 'api'), rolloutFreeze('year-end'));
  const rights = rulesFor({}).filter((one) => !isAnyFreeze(one));
  const [blind, seeing] = await Promise.all([
    site.account(rights),
    site.account([...rights, rule('landfall.dev', ['rolloutfreezes'], ['list'])]),
  ]);
  const rollout = (KUBECONFIG, ...args) => site.start(['rollout', 'deploy/api', ...args], { env: { KUBECONFIG } }).done;
  const held = await rollout(seeing, first.pinned, '-o', 'json');
  expect([held.code, held.json.reason, await site.imageOf('api')]).toEqual([5, 'Frozen', site.image('api:old')]);
  expect(held.stderr).toMatch(/Freezes in namespace landfall cannot be read.*--controller-namespace.*Grant the right/);
  const { json: tried } = await rollout(seeing, first.pinned, '--dry-run', '-o', 'json');
  expect([tried.phase, tried.warnings.map(({ reason }) => reason)]).toEqual([
    'Planned',
    expect.arrayContaining(['Frozen']),
  ]);

  await rollout(seeing, first.pinned, '--hotfix', '--reason', 'Bug 7');
  expect(await site.imageOf('api')).toBe(first.pinned);
  expect(await eventsOf(site)).toContainEqual(expect.stringMatching(/^HotfixRequested.*system:serviceaccount:.*Bug 7/));

  await site.create(idle(site, 'member', { app: 'member' }));
  await site.landfall('rollout', '-l', 'app=member', first.pinned, '--hotfix', '--reason', 'Bug 8');
  const ofGroup = (await site.list('Event')).find(({ message }) => message.includes('Bug 8'));
  expect(ofGroup.involvedObject).toMatchObject({ kind: 'Deployment', name: 'member' });

  expect((await rollout(blind, second.pinned)).stderr).toMatch(/Freezes in namespace \S+ cannot be read/);
  expect(await site.imageOf('api')).toBe(second.pinned);
});

test('a freeze is read afresh at the write, and a read that fails permits nothing', async ({ site }) => {
  const { pinned } = await site.push(site.image('api:dev'), 'one');
  await site.create(idle(site, 'api'));
  const faults = { areListsCut: false, cutLists: 0, isDue: true };
  const around = async ({ plural, body, method }, send) => {
    if (plural === 'imagerollouts' && body?.status?.attempt?.writing && faults.isDue) {
      faults.isDue = false;
      await site.create(rolloutFreeze('late'));
    }
    if (plural === 'rolloutfreezes' && method === 'GET' && faults.areListsCut) faults.cutLists++;
    else await send();
  };
  const replica = await startReplica(site, { around });
  await replica.process.says('controller started');
  await site.create(following(site, 'api'));
  await site.statusOf('api', because('Frozen'));
  expect([faults.isDue, await site.imageOf('api')]).toEqual([false, site.image('api:old')]);

  faults.areListsCut = true;
  await site.landfall('unfreeze', 'late');
  await site.statusOf('api', because('ClusterUnreachable'));
  expect([faults.cutLists > 0, await site.imageOf('api')]).toEqual([true, site.image('api:old')]);
  faults.areListsCut = false;
  await holds(site, 'api', pinned);
});

test('a controller that may not read freezes goes on, and takes them up once it may', async ({ site }) => {
  const first = await site.push(site.image('api:dev'), 'one');
  await site.create(idle(site, 'api'), following(site, 'api'), rolloutFreeze('year-end'));
  const rights = rulesFor({}).map((one) => ({
    ...one,
    resources: one.resources.filter((name) => name !== 'rolloutfreezes'),
  }));
  const KUBECONFIG = await site.account(
    rights.filter(({ resources }) => resources.length > 0),
    { everywhere: true },
  );
  const controller = site.start(['controller', '-n', site.namespace], { env: { KUBECONFIG } });
  await controller.says('freezes cannot be read');
  await holds(site, 'api', first.pinned);

  const subjects = [{ kind: 'Group', name: `system:serviceaccounts:${site.namespace}` }];
  const head = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'freezes' } };
  await site.create(
    { ...head, kind: 'Role', rules: [rule('landfall.dev', ['rolloutfreezes'], reads)] },
    { ...head, kind: 'RoleBinding', roleRef: { kind: 'Role', name: 'freezes' }, subjects },
  );
  await until('the right', () => site.kubectl('--kubeconfig', KUBECONFIG, 'get', 'rolloutfreezes'));
  await site.push(site.image('api:dev'), 'two');
  await site.statusOf('api', because('Frozen'));
  expect(await site.imageOf('api')).toBe(first.pinned);
});

test('an undo passes a freeze, and each request is recorded under its own name, across a restart', async ({ site }) => {
  const first = await site.push(site.image('api:dev'), 'one');
  await site.create(deployment('api', first.pinned), following(site, 'api'));
  const controller = await site.controller();
  await site.statusOf('api', 'Verified');
  const second = await site.push(site.image('api:dev'), 'two');
  await site.statusOf('api', ({ images }) => images[0].lastVerified.digest === second.digest);
  await site.landfall('suspend', '--all', ...as('ann'));
  await site.statusOf('api', ({ restrictions }) => restrictions?.length === 1);
  await controller.stop();

  await site.landfall('freeze', '--reason', 'Sale', '--no-hotfixes', ...as('bob'));
  await site.landfall('suspend', 'api', ...as('cy'));
  expect((await site.landfall('resume', 'api', ...as('dee'))).stdout).toContain(
    'All rollouts are paused, asked by ann.',
  );
  await site.landfall('undo', 'api', '--reason', 'Slow', ...as('eve'));
  await site.controller();
  await holds(site, 'api', first.pinned);

  await site.kubectl('annotate', 'imagerollout', 'api', 'landfall.dev/suspend=true');
  await site.statusOf('api', ({ requests }) => requests[0].event === 'suspend');
  await site.kubectl('patch', 'rolloutfreeze', 'freeze', '--type=merge', '-p', '{"spec":{"reason":"Longer"}}');
  await site.statusOf('api', ({ requests }) => requests[0].reason === 'Longer');
  await site.landfall('resume', '--all', ...as('fay'));
  await site.statusOf('api', ({ restrictions }) => restrictions.length === 1);
  const { status } = (await site.landfall('status', 'api', '-o', 'json')).json;
  expect(record(status)).toEqual([
    ...['pause ann', 'freeze bob', 'suspend cy', 'resume dee', 'undo eve'],
    ...['suspend unknown', 'freeze unknown', 'unpause fay'],
  ]);
  expect(status.requests.slice(1, 4)).toMatchObject([
    { manager: 'kubectl-patch' },
    { manager: 'kubectl-annotate' },
    { reason: 'Slow', changes: [first.pinned] },
  ]);
});

test('a managed app is frozen by its labels, and its fix lets a hotfix through', async ({ site }) => {
  const { pinned } = await site.push(site.image('api:dev'), 'one');
  const app = {
    apiVersion: 'landfall.dev/v1alpha1',
    kind: 'ManagedApp',
    metadata: { name: 'api', labels: { a: 'b' } },
  };
  await site.create(rolloutFreeze('year-end', { selector: { matchLabels: { a: 'b' } } }));
  await site.create({ ...app, spec: { image: site.image('api:dev'), replicas: 0 } });
  await site.controller({ enable: ['apps'] });
  const { fix } = await site.statusOf('api', because('Frozen'), 'ManagedApp');
  expect(await site.get('Deployment', 'api')).toBeUndefined();
  expect((await startInShell(site, fix.split('For a hotfix: ')[1]).done).code).toBe(0);
  await holds(site, 'api', pinned);
});
