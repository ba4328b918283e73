import { expect } from 'vitest';
import { realTest, until } from '../support/cluster.ts';
import { Crashes } from '../support/crashes.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { jobLog, pushRelease } from '../support/releases.ts';
import { because, reached } from '../support/rollouts.ts';
import { serve } from '../support/servers.ts';

const migrate = { name: 'migrate', job: { fromCronJob: 'migrate' } };

async function shop(site) {
  const log = await jobLog(site);
  const { pinned } = await pushRelease(site, site.image('api:dev'), 'one');
  await site.create(log.cronJob('migrate', site.image('api:never')), log.cronJob('smoke', site.image('api:never')));
  await site.run(deployment('api', pinned));
  return { log, push: (version, options = {}) => pushRelease(site, site.image('api:dev'), version, options) };
}

realTest(
  'a migration runs once wherever the controller is killed, and then nothing rolls back by itself',
  async ({ site }) => {
    const { log, push } = await shop(site);
    const checks = [{ name: 'smoke', job: { fromCronJob: 'smoke' } }];
    await site.create(
      imageRollout('api', site.image('api:dev'), { before: [migrate], verify: { onFailure: 'RollBack', checks } }),
    );
    const crashes = new Crashes(site);
    await crashes.start(['jobs']);
    await site.statusOf('api', 'Verified');

    crashes.arm((point) => /jobs|saving before|PATCH deployments/.test(point));
    const two = await push('two', { smoke: 'echo checkout is broken; exit 7' });
    const status = await site.statusOf('api', reached('Failed', two.digest));
    expect(crashes.killedAt).toEqual(
      expect.arrayContaining(['after POST jobs', 'before PATCH jobs', 'after PATCH jobs', 'after PATCH deployments']),
    );
    expect(log.runs()).toEqual(['smoke one', 'migrate two', 'smoke two']);
    expect(status.cause).toMatch(
      /^It is not rolled back, as Job api-migrate-\w+ is not reversible.*exited with code 7.*checkout is broken/,
    );
    expect(await site.versions('api')).toEqual(['two']);
  },
);

realTest('the command runs the same Jobs, and tries a failed one again only when it is run again', async ({ site }) => {
  const { log, push } = await shop(site);
  const rollout = (...flags) => site.landfall('rollout', 'deploy/api', '--before', 'migrate', ...flags);
  await push('two', { migrate: 'echo column exists; exit 3' });
  const generation = async () => (await site.get('Deployment', 'api')).metadata.generation;
  const before = await generation();
  for (const blocked of [await rollout(), await rollout()]) {
    expect(blocked.stdout).toMatch(/Blocked \(BeforeFailed\).*exited with code 3.*column exists/);
    expect(blocked.code).toBe(4);
  }
  expect((await rollout('--check-job', 'smok')).stderr).toMatch(
    /spec.verify.checks\[0\].job.fromCronJob.*Did you mean smoke/,
  );
  expect(await generation()).toBe(before);

  await push('three', { migrate: 'sleep 2', smoke: 'exit 1' });
  const flags = ['--reversible', '--check-job', 'smoke', '--on-failure', 'rollback'];
  const killed = site.start(['rollout', 'deploy/api', '--before', 'migrate', ...flags]);
  await until('the migration', () => log.runs().includes('migrate three'));
  await killed.stop('SIGKILL');
  expect((await rollout(...flags)).stdout).toMatch(/RolledBack \(CheckFailed\): Check smoke failed/);
  expect(log.runs()).toEqual(['migrate two', 'migrate two', 'migrate three', 'smoke three']);
  expect(await site.versions('api')).toEqual(['one']);
});

realTest(
  'no migration runs for content that runs already, or from a template that would miss the release',
  async ({ site }) => {
    const { log, push } = await shop(site);
    const rollout = (cronJob) => site.landfall('rollout', 'deploy/api', '--before', cronJob);
    await site.kubectl('set', 'image', 'deploy/api', `app=${site.image('api:dev')}`);
    await site.kubectl('rollout', 'status', 'deploy/api');
    expect((await rollout('migrate')).code).toBe(0);
    expect([log.runs(), await site.imageOf('api')]).toEqual([[], expect.stringContaining('@sha256:')]);

    await push('two', { migrate: 'echo no such table; exit 3' });
    const withProxy = log.cronJob('proxied', site.image('api'), 'migrate');
    const { containers } = withProxy.spec.jobTemplate.spec.template.spec;
    containers.push({ name: 'proxy', image: site.image('api') });
    await site.create(withProxy, log.cronJob('copied', site.image('staging/api:1')));
    const refused = await rollout('copied');
    expect(refused.stdout + refused.stderr).toMatch(/spec.before\[0\].job.fromCronJob .* no image of this release/);
    expect((await rollout('proxied')).stdout).toMatch(/BeforeFailed.*code 3, and proxy keeps running.*no such table/);

    // Nor is anything written that its check could not judge.
    await site.kubectl('create', 'quota', 'no-jobs', '--hard=count/jobs.batch=0');
    await until('the quota', async () => (await site.get('ResourceQuota', 'no-jobs')).status.used);
    const unchecked = await site.landfall('rollout', 'deploy/api', '--check-job', 'smoke');
    expect(unchecked.stdout + unchecked.stderr).toContain('exceeded quota: no-jobs');
    expect([log.runs(), await site.versions('api')]).toEqual([['migrate two'], ['one']]);
  },
);

realTest('a check with no answer is neither rolled back nor proved, and passes once it has one', async ({ site }) => {
  const { push } = await shop(site);
  let isUp = true;
  const server = await serve((request, response) =>
    isUp ? response.end(request.headers.authorization) : response.destroy(),
  );
  site.onClose(server.close);
  const http = {
    url: `${server.url}/healthz?key=hidden`,
    contains: 'Bearer open sesame',
    secretRef: { name: 'health' },
  };
  await site.create(
    imageRollout('api', site.image('api:dev'), {
      verify: { onFailure: 'RollBack', checks: [{ name: 'health', http }] },
    }),
  );
  await site.controller();
  const refused = await site.statusOf('api', 'Blocked');
  expect(refused.cause).toBe('spec.verify.checks[0].http.secretRef names Secret health, which does not exist.');
  await site.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'health' },
    stringData: { token: 'open sesame\n' },
  });
  await site.patch('ImageRollout', 'api', { spec: { interval: '2s' } });
  await site.statusOf('api', 'Verified');

  isUp = false;
  const two = await push('two');
  const open = await site.statusOf('api', because('CheckInconclusive'));
  expect([open.phase, open.proofs.length, await site.versions('api')]).toEqual(['Unconfirmed', 1, ['two']]);
  expect(open.cause).not.toContain('hidden');
  isUp = true;
  expect((await site.statusOf('api', 'Verified')).proofs[0].images[0].digest).toBe(two.digest);
});
