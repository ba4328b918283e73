import { expect } from 'vitest';
import { pushIndex } from '../../sandbox/images/push.ts';
import { realTest, test } from '../support/cluster.ts';
import { deployment, imageRollout, workload } from '../support/manifests.ts';

const rollout = async (site, ...args) => (await site.landfall('rollout', ...args, '-o', 'json')).json;

/** Its programs are this machine's, so it runs as it would under emulation. */
const pushForeign = (site, tag: string, version = tag, architecture = 's390x') =>
  site.push(site.image(`api:${tag}`), version, { architecture });

realTest(
  'Ready pods of another architecture outweigh the platform check, for an image of their kind',
  async ({ site }) => {
    await pushForeign(site, '1.0.0');
    await site.run(deployment('api', site.image('api:1.0.0')));
    await pushForeign(site, '1.1.0');
    await pushForeign(site, 'other', 'other', 'riscv64');
    await pushIndex(site.image('api:index'), [await pushForeign(site, 'child')]);

    for (const tag of ['other', 'index'])
      expect(await rollout(site, 'deploy/api', site.image(`api:${tag}`))).toMatchObject({
        phase: 'Blocked',
        reason: 'PlatformMissing',
      });
    expect(await rollout(site, 'deploy/api', '--semver', '^1', '--pre-pull', 'running')).toMatchObject({
      phase: 'Verified',
      warnings: [{ reason: 'PlatformMissing', cause: expect.stringContaining('run such an image already') }],
    });
    expect(await site.versions('api')).toEqual(['1.1.0']);
  },
);

realTest(
  'a tag that has moved to another architecture is no evidence of itself, and the check can be waived',
  async ({ site }) => {
    await site.push(site.image('api:dev'), 'native');
    await site.run(deployment('api', site.image('api:dev')));
    await pushForeign(site, 'dev', 'foreign');
    await site.controller();
    await site.create(imageRollout('api', site.image('api:dev')));
    expect(await site.statusOf('api', 'Blocked')).toMatchObject({
      reason: 'PlatformMissing',
      fix: expect.stringContaining('preflight.waive'),
    });
    expect(await site.versions('api')).toEqual(['native']);

    await site.patch('ImageRollout', 'api', { spec: { preflight: { waive: ['Platform'] } } });
    expect(await site.statusOf('api', 'Verified')).toMatchObject({
      attempt: { waived: ['Platform'] },
      warnings: [{ cause: expect.stringContaining('The check Platform is waived.') }],
    });
    expect(await site.versions('api')).toEqual(['foreign']);

    await site.patch('ImageRollout', 'api', { spec: { preflight: null } });
    const { attempt, history } = await site.statusOf('api', 'Verified');
    expect([attempt.waived, history[0].waived]).toEqual([undefined, ['Platform']]);
  },
);

test('a paused Deployment takes the image once that check is waived, and no other waiver does that', async ({
  site,
}) => {
  const { pinned } = await site.push(site.image('api:2'), 'two');
  await site.create(deployment('api', site.image('api:1'), { replicas: 0, paused: true }));
  const attempt = (checks) => rollout(site, 'deploy/api', site.image('api:2'), '--waive', checks, '--no-wait');
  expect(await attempt('platform,pull,rewrite,owner')).toMatchObject({ phase: 'Blocked', reason: 'TargetPaused' });
  expect(await attempt('Paused')).toMatchObject({ attempt: { waived: ['Paused'] } });
  expect(await site.imageOf('api')).toBe(pinned);
});

test("on Windows, only the build for the node's own release counts", async ({ site }) => {
  const [name, image] = [`${site.namespace}-windows`, site.image('api:stable')];
  const nodeInfo = { operatingSystem: 'windows', architecture: 'amd64', kernelVersion: '10.0.20348.2700' };
  const taints = [{ key: 'test', effect: 'NoSchedule' }];
  await site.create({ apiVersion: 'v1', kind: 'Node', metadata: { name }, spec: { taints }, status: { nodeInfo } });
  const build = (windows: string, version: string) =>
    site.push(site.image('api'), version, { windows, architecture: 'amd64', bare: true });
  const push = async (older: string, own: string) =>
    pushIndex(image, [await build('10.0.17763.6293', older), await build('10.0.20348.2700', own)]);
  const { digest } = await push('one', 'one');
  await site.create(workload('Pod', 'api', image, { pod: { nodeName: name, terminationGracePeriodSeconds: 0 } }));
  const container = { name: 'app', image, imageID: `${site.image('api')}@${digest}`, ready: true, restartCount: 0 };
  const containerStatuses = [{ ...container, state: { running: {} } }];
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }], containerStatuses };
  await site.patch('Pod', 'api', { status }, 'status');
  const verdict = async () => (await site.landfall('check', '-o', 'json')).json.items[0].verdict;

  await push('two', 'one');
  expect(await verdict()).toBe('Current');
  await push('one', 'two');
  expect(await verdict()).toBe('Stale');

  await site.create(deployment('web', image, { replicas: 0, pod: { nodeName: name } }));
  await pushIndex(image, [await build('10.0.17763.6293', 'three')]);
  expect(await rollout(site, 'deploy/web')).toMatchObject({
    reason: 'PlatformMissing',
    cause: expect.stringMatching(/built for windows\/amd64:10.0.17763, but .* windows\/amd64:10.0.20348/),
  });
});

realTest(
  'an image of another architecture that has run is rolled back to, and one at zero replicas is followed',
  async ({ site }) => {
    const good = await pushForeign(site, '1');
    const { pinned } = await site.push(site.image('api:2'), 'bad', { architecture: 's390x', script: 'exit 1' });
    await site.run(deployment('api', good.pinned, { strategy: { type: 'Recreate' } }));
    await site.create(deployment('idle', good.pinned, { replicas: 0 }));
    expect(await rollout(site, 'deploy/idle', pinned)).toMatchObject({
      phase: 'NoPods',
      warnings: [{ reason: 'PlatformMissing' }],
    });
    expect((await rollout(site, 'deploy/api', pinned, '--on-failure', 'rollback')).phase).toBe('RolledBack');
    expect(await site.versions('api')).toEqual(['1']);
  },
);
