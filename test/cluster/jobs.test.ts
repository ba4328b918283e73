import { expect } from 'vitest';
import { realTest, until } from '../support/cluster.ts';
import { imageRollout, workload } from '../support/manifests.ts';

const start = (site, name: string) => site.kubectl('create', 'job', name, '--from=cronjob/report');
const checked = async (site) => (await site.landfall('check', '-o', 'json')).json.items.map(({ verdict }) => verdict);

/** A CronJob that a controller has moved from a good image to one with this script. */
async function rolledOut(site, script: string, { pod = {}, job = {}, timeout = '10m' } = {}) {
  const [good, next] = await Promise.all([
    site.push(site.image('report:1'), 'one', { script: 'exit 0' }),
    site.push(site.image('report:2'), 'two', { script }),
  ]);
  const cronJob = workload('CronJob', 'report', good.pinned, { pod, main: { readinessProbe: undefined } });
  Object.assign(cronJob.spec.jobTemplate.spec, job);
  const spec = { target: { kind: 'CronJob', name: 'report' }, verify: { onFailure: 'RollBack', soak: '1s', timeout } };
  await site.create(cronJob);
  // A rollback needs an image that is known to have run.
  if (job.activeDeadlineSeconds === undefined) {
    await start(site, 'before');
    await site.kubectl('wait', '--for=condition=Complete', '--timeout=120s', 'job/before');
  }
  await site.create(imageRollout('report', site.image('report:2'), spec));
  await site.controller();
  await site.statusOf('report', 'NoPods');
  return { good: good.pinned, next: next.pinned, image: () => site.imageOf('report', 'CronJob') };
}

const ended = (site) => site.statusOf('report', ({ phase }) => ['Verified', 'Failed', 'RolledBack'].includes(phase));

realTest('a Job that fails late is neither Verified nor timed out meanwhile, and is rolled back', async ({ site }) => {
  const { good, image } = await rolledOut(site, 'sleep 20; exit 1', { timeout: '15s' });
  await start(site, 'first');
  await until('the pod to run', async () => (await site.pods('report'))[0]?.status.phase === 'Running');
  await site.statusOf('report', ({ reason }) => reason === 'JobRunning');
  expect(await checked(site)).toEqual(['Current']);
  expect(await ended(site)).toMatchObject({ phase: 'RolledBack', reason: 'CrashLooping' });
  expect(await image()).toBe(good);
});

realTest('a Job that has deleted its restarting pod is rolled back too', async ({ site }) => {
  const options = { pod: { restartPolicy: 'OnFailure' }, job: { backoffLimit: 1 } };
  const { good, image } = await rolledOut(site, 'sleep 1; exit 1', options);
  await start(site, 'first');
  expect(await ended(site)).toMatchObject({ phase: 'RolledBack', reason: 'CrashLooping' });
  expect(await image()).toBe(good);
});

realTest('a Job that succeeds on its second try is Verified, while the next one runs', async ({ site }) => {
  const script = 'test -e /tries/first || { echo > /tries/first; exit 1; }; sleep 3';
  const { next, image } = await rolledOut(site, script, {
    pod: { restartPolicy: 'OnFailure' },
    job: { backoffLimit: 3 },
  });
  const container = { name: 'app', volumeMounts: [{ name: 'tries', mountPath: '/tries' }] };
  const template = { spec: { containers: [container], volumes: [{ name: 'tries', emptyDir: {} }] } };
  await site.kubectl('patch', 'cj/report', '-p', JSON.stringify({ spec: { jobTemplate: { spec: { template } } } }));
  await start(site, 'first');
  const endless = JSON.parse(
    await site.kubectl('create', 'job', 'second', '--from=cronjob/report', '--dry-run=client', '-ojson'),
  );
  await site.create({ ...endless, spec: { ...endless.spec, completions: 1000 } });
  expect((await ended(site)).phase).toBe('Verified');
  expect([(await site.get('Job', 'first')).status.succeeded, await image()]).toEqual([1, next]);
});

realTest(
  'a Job that passes its deadline with no node is not rolled back, and does not judge a retry',
  async ({ site }) => {
    const options = { pod: { nodeSelector: { disk: 'none' } }, job: { activeDeadlineSeconds: 4 } };
    const { next, image } = await rolledOut(site, 'exit 0', options);
    await start(site, 'first');
    const cause = expect.stringMatching(/Job first failed: .*deadline.*node affinity\/selector/);
    expect(await ended(site)).toMatchObject({ phase: 'Failed', reason: 'JobFailed', cause });
    expect(await image()).toBe(next);

    await site.landfall('resume', '--retry', 'report');
    await site.statusOf('report', 'NoPods');
    expect([(await site.list('Job')).length, await image()]).toEqual([1, next]);
  },
);

realTest('a Job that a quota keeps from making a pod is Failed, and not rolled back', async ({ site }) => {
  const { next, image } = await rolledOut(site, 'exit 0', { job: { activeDeadlineSeconds: 3 } });
  await site.kubectl('create', 'quota', 'none', '--hard=pods=0');
  await start(site, 'first');
  expect(await ended(site)).toMatchObject({ phase: 'Failed', cause: expect.stringContaining('quota') });
  expect(await image()).toBe(next);
});

realTest('a Job whose pod is evicted is Failed, and not rolled back', async ({ site }) => {
  const { next, image } = await rolledOut(site, 'sleep 999');
  await start(site, 'first');
  const pod = await until('the pod to run', async () =>
    (await site.pods('report')).find(({ status }) => status.phase === 'Running'),
  );
  const { name, namespace } = pod.metadata;
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  await site.api.json({
    verb: 'create',
    method: 'POST',
    path: `/api/v1/namespaces/${namespace}/pods/${name}/eviction`,
    body,
  });
  expect(await ended(site)).toMatchObject({
    phase: 'Failed',
    reason: 'JobFailed',
    cause: expect.stringContaining('evicted'),
  });
  expect(await image()).toBe(next);
});

realTest('a Job of an earlier template with the same image is no evidence', async ({ site }) => {
  const { pinned } = await site.push(site.image('report:1'), 'one', { script: 'test "$SETTING"' });
  await site.create(workload('CronJob', 'report', pinned));
  await start(site, 'first');
  await site.kubectl('wait', '--for=condition=Failed', '--timeout=120s', 'job/first');
  const waited = async () => (await site.landfall('wait', 'cj/report', pinned, '-o', 'json')).json.phase;
  expect([await waited(), await checked(site)]).toEqual(['Failed', ['Failing']]);
  await site.kubectl('set', 'env', 'cj/report', 'SETTING=on');
  expect([await waited(), await checked(site)]).toEqual(['NoPods', ['NoPods']]);
  await start(site, 'second');
  expect([await waited(), await waited()]).toEqual(['Verified', 'Verified']);
});

realTest('a Job that still runs the image from before the write is named in a warning', async ({ site }) => {
  const [old] = await Promise.all([site.push(site.image('report:1'), 'one'), site.push(site.image('report:2'), 'two')]);
  await site.create(workload('CronJob', 'report', old.pinned, { main: { readinessProbe: undefined } }));
  await start(site, 'earlier');
  await until('the pod to run', async () => (await site.pods('report'))[0]?.status.phase === 'Running');
  const { json } = await site.landfall('rollout', 'cj/report', site.image('report:2'), '-o', 'json');
  expect(json).toMatchObject({ phase: 'NoPods', warnings: [{ reason: 'JobRunning' }] });
});
