import { expect } from 'vitest';
import { realTest, test, until } from '../support/cluster.ts';
import { container, deployment, workload } from '../support/manifests.ts';

realTest(
  'a moved tag ends with the new content in every container, and a second run writes nothing',
  async ({ site }) => {
    const image = site.image('api:dev');
    await site.push(image, 'old');
    await site.run(deployment('api', image, { replicas: 2 }));
    const next = await site.push(image, 'new');

    const first = await site.landfall('rollout', 'deploy/api');
    expect(first.stdout).toMatch(/^Verified: All 2 pods run /);
    expect(first.code).toBe(0);
    expect(await site.versions('api')).toEqual(['new', 'new']);
    expect(await site.imageOf('api')).toBe(next.pinned);

    const { generation } = (await site.get('Deployment', 'api')).metadata;
    const second = await site.landfall('rollout', 'deploy/api', '-o', 'json');
    expect(second.json).toMatchObject({ phase: 'Verified', images: [{ wanted: { tag: 'dev', digest: next.digest } }] });
    expect(second.json.attempt.writtenAt).toBeUndefined();
    expect((await site.get('Deployment', 'api')).metadata.generation).toBe(generation);
  },
);

realTest('an init container, a sidecar and a container move in one write', async ({ site }) => {
  const [old, next, other] = ['api:1.0.0', 'api:1.1.0', 'other:1'].map((name) => site.image(name));
  await Promise.all([site.push(old, '1.0.0'), site.push(other, 'other')]);
  const { pinned } = await site.push(next, '1.1.0');
  const initContainers = [
    { name: 'migrate', image: old, command: ['cat', '/version'] },
    container('proxy', old, { restartPolicy: 'Always' }),
  ];
  await site.run(
    deployment('api', old, { pod: { initContainers, containers: [container('app', old), container('other', other)] } }),
  );

  expect((await site.landfall('rollout', 'deployment/api', next)).code).toBe(0);
  const { metadata, spec } = await site.get('Deployment', 'api');
  expect(metadata.generation).toBe(2);
  expect([...spec.template.spec.initContainers, ...spec.template.spec.containers].map(({ image }) => image)).toEqual([
    pinned,
    pinned,
    pinned,
    other,
  ]);
  const [pod] = await site.pods('api');
  expect(await site.kubectl('logs', pod.metadata.name, '-c', 'migrate')).toBe('1.1.0\n');
  expect([await site.versions('api'), await site.versions('api', 'proxy')]).toEqual([['1.1.0'], ['1.1.0']]);
});

realTest.for([{ kind: 'StatefulSet', options: { replicas: 2 } }, { kind: 'DaemonSet' }])(
  'a $kind moves to the highest version in range',
  async ({ kind, options }, { site }) => {
    for (const tag of ['1.0.0', '1.2.0', '1.10.0', '2.0.0']) await site.push(site.image(`db:${tag}`), tag);
    await site.run(workload(kind, 'db', site.image('db:1.0.0'), options), 2);
    expect((await site.landfall('rollout', `${kind.toLowerCase()}/db`, '--semver', '^1')).code).toBe(0);
    expect(await site.versions('db')).toEqual(['1.10.0', '1.10.0']);
  },
);

test('a CronJob has no pods until a Job runs, and is then judged by it', async ({ site }) => {
  const image = site.image('report:dev');
  await site.push(image, 'old', { script: 'exit 0' });
  await site.create(workload('CronJob', 'report', image));
  await site.kubectl('create', 'job', 'before', '--from=cronjob/report');
  const good = await site.push(image, 'new', { script: 'exit 0' });
  expect((await site.landfall('rollout', 'cj/report', '-o', 'json')).json.phase).toBe('NoPods');
  expect(await site.imageOf('report', 'CronJob')).toBe(good.pinned);

  await site.kubectl('create', 'job', 'good', '--from=cronjob/report');
  expect((await site.landfall('wait', 'cj/report', image, '-o', 'json')).json.phase).toBe('Verified');

  await site.push(image, 'bad', { script: 'exit 3' });
  await site.landfall('rollout', 'cj/report');
  await site.kubectl('create', 'job', 'bad', '--from=cronjob/report');
  const { code, json } = await site.landfall('wait', 'cj/report', image, '-o', 'json');
  expect([code, json.reason, json.cause]).toEqual([1, 'CrashLooping', expect.stringContaining('Job bad failed')]);
});

realTest('an image that exits after 2 s is never Verified, and is rolled back when asked', async ({ site }) => {
  const image = site.image('api:dev');
  const good = await site.push(image, 'good');
  await site.run(deployment('api', image, { main: { readinessProbe: undefined } }));
  const bad = await site.push(image, 'bad', { script: 'sleep 2; exit 1' });

  const { code, json } = await site.landfall('rollout', 'deploy/api', '--on-failure=rollback', '-o', 'json');
  expect(json).toMatchObject({
    phase: 'RolledBack',
    reason: 'CrashLooping',
    history: [{ phase: 'Failed' }],
    images: [{ rejected: [bad.digest] }],
  });
  expect(code).toBe(1);
  expect(await site.imageOf('api')).toBe(good.pinned);
  expect(await site.versions('api')).toEqual(['good']);
});

realTest('wait follows a rollout that someone else makes, and writes nothing', async ({ site }) => {
  const [old, next] = [site.image('api:1'), site.image('api:2')];
  await Promise.all([site.push(old, 'one'), site.push(next, 'two')]);
  await site.run(deployment('api', old));
  const early = await site.landfall('wait', 'deploy/api', next, '--timeout', '1s', '-o', 'json');
  expect([early.code, early.json.reason]).toEqual([3, 'NotSynced']);

  const waiting = site.start(['wait', 'deploy/api', next]);
  await waiting.says('still has');
  await site.kubectl('set', 'image', 'deploy/api', `app=${next}`);
  expect((await waiting.done).code).toBe(0);
  expect([await site.versions('api'), await site.imageOf('api')]).toEqual([['two'], next]);
});

test('a dry run plans and changes nothing; --no-wait and Ctrl-C say what was written', async ({ site }) => {
  const [old, next, third] = ['api:1', 'api:2', 'api:3'].map((name) => site.image(name));
  const [, pushed] = await Promise.all([old, next, third].map((image) => site.push(image, image)));
  await site.run(deployment('api', old));

  const dry = await site.landfall('rollout', 'deploy/api', next, '--dry-run');
  expect([dry.code, dry.stdout]).toEqual([0, expect.stringMatching(/^Planned: .*\n.*api:1 -> .*api:2@sha256/)]);
  expect(await site.imageOf('api')).toBe(old);

  const unwatched = await site.landfall('rollout', 'deploy/api', next, '--no-wait', '-o', 'json');
  expect([unwatched.code, unwatched.json.phase]).toEqual([3, 'Progressing']);
  expect(await site.imageOf('api')).toBe(pushed.pinned);

  const running = site.start(['rollout', 'deploy/api', third, '--no-pin', '--soak', '1h']);
  await until('the write', async () => (await site.imageOf('api')) === third);
  const { code, stdout } = await running.stop('SIGINT');
  expect([code, stdout]).toEqual([3, expect.stringContaining(`${third} was written, and has not been verified`)]);
});
