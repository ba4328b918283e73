import { existsSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { realTest, test, until } from '../support/cluster.ts';
import { Origin } from '../support/git.ts';
import { deployment, imageRollout } from '../support/manifests.ts';

realTest(
  'a command commits, follows the apply to failing pods, and rolls back with another commit',
  async ({ site }) => {
    const [good, bad] = [site.image('api:1'), site.image('api:2')];
    const [{ pinned }] = await Promise.all([site.push(good, 'good'), site.push(bad, 'bad', { script: 'exit 1' })]);
    const manifest = `\uFEFF# The API\n${stringify(deployment('api', pinned), { lineWidth: 0 })}`.replaceAll(
      '\n',
      '\r\n',
    );
    using origin = new Origin({ 'apps/api.yml': manifest });
    await site.apply(origin.read('apps/api.yml'));
    await site.ready('api');
    const args = ['rollout', 'deploy/api', bad, '--git-repository', origin.path, '--git-path', 'apps'];

    const planned = await site.landfall(...args, '--dry-run');
    expect([planned.code, origin.log().length]).toEqual([0, 1]);
    expect(planned.stdout).toContain('apps/api.yml spec.template.spec.containers[0].image: ');

    const command = site.start([...args, '--on-failure=rollback', '-o', 'json']);
    for (const commits of [2, 3]) {
      await until(`commit ${commits}`, () => origin.log().length === commits);
      await command.says('nothing shows that it was applied');
      await site.apply(origin.read('apps/api.yml'));
    }
    const { code, json } = await command.done;
    expect([code, json.phase, json.reason, json.attempt.commit]).toEqual([
      1,
      'RolledBack',
      'CrashLooping',
      origin.tip(),
    ]);
    expect(origin.git('log', '-1', '--format=%B')).toMatch(
      /^Roll back \S+ to api:1@\w+\n\nRolled back \(CrashLooping\)/,
    );
    expect(origin.read('apps/api.yml')).toBe(manifest);
    expect(await site.versions('api')).toEqual(['good']);
  },
);

realTest(
  'a move to another registry is rolled back by a commit, to the repository that it replaced',
  async ({ site }) => {
    const { digest, pinned } = await site.push(site.image('api:1'), 'good');
    const copy = await site.push(site.image('api:1', 'basic'), 'good');
    expect(copy.digest).toBe(digest);
    const manifest = stringify(deployment('api', pinned), { lineWidth: 0 });
    using origin = new Origin({ 'api.yaml': manifest });
    await site.apply(origin.read('api.yaml'));
    await site.ready('api');
    const move = [copy.pinned, '--replaces', site.image('api'), '--waive', 'pull'];
    const flags = ['--git-repository', origin.path, '--on-failure=rollback', '-o', 'json'];
    const command = site.start(['rollout', 'deploy/api', ...move, ...flags]);
    for (const commits of [2, 3]) {
      await until(`commit ${commits}`, () => origin.log().length === commits);
      await site.apply(origin.read('api.yaml'));
    }
    expect((await command.done).json.phase).toBe('RolledBack');
    expect([origin.read('api.yaml'), await site.imageOf('api')]).toEqual([manifest, pinned]);
  },
);

test("a command finds a chart's value, and edits no environment that it was not given", async ({ site }) => {
  const [old, next] = [site.image('api:1.9'), site.image('api:1.10')];
  await Promise.all([site.push(old, 'one'), site.push(next, 'two')]);
  const values = `image:\n    repository: ${site.image('api')}\n    tag: 1.9   # set by automation\n`;
  const image = '{{ .Values.image.repository }}:{{ .Values.image.tag }}';
  using origin = new Origin({
    'chart/Chart.yaml': 'apiVersion: v2\nname: api\nversion: 1.0.0\n',
    'chart/templates/api.yaml': stringify(deployment('{{ .Release.Name }}-api', image), { lineWidth: 0 }),
    ...{ 'prod/values.yaml': values, 'staging/values.yaml': values },
  });
  const metadata = { annotations: { 'meta.helm.sh/release-name': 'shop' } };
  await site.create(deployment('shop-api', old, { replicas: 0, metadata }));
  const run = (...flags: string[]) =>
    site.landfall(
      'rollout',
      'deploy/shop-api',
      next,
      '--no-pin',
      '--no-wait',
      '--git-repository',
      origin.path,
      ...flags,
    );

  const vague = await run();
  expect([vague.code, vague.stderr]).toEqual([2, expect.stringContaining('The image is in prod and staging')]);
  const { code, stdout } = await run('--git-path', 'prod', '--git-chart', 'chart');
  expect([code, stdout]).toEqual([3, expect.not.stringContaining('Warning')]);
  expect(origin.read('prod/values.yaml')).toBe(values.replace('1.9 ', '"1.10" '));
  expect([origin.read('staging/values.yaml'), origin.log().length, await site.imageOf('shop-api')]).toEqual([
    values,
    2,
    old,
  ]);
});

test('tells a write that is not applied yet from one that was applied and did not take', async ({ site }) => {
  const [old, next] = [site.image('api:1'), site.image('api:2')];
  await Promise.all([site.push(old, 'one'), site.push(next, 'two')]);
  const object = deployment('api', old, { replicas: 0 });
  using origin = new Origin({ 'api.yaml': stringify(object) });
  await site.create(object, imageRollout('api', next, { git: { repository: origin.path }, verify: { timeout: '2s' } }));
  const applied = (revision: string) =>
    site.patch('Deployment', 'api', { metadata: { annotations: { 'landfall.dev/applied-revision': revision } } });
  const before = origin.tip();
  await applied(before);
  await site.controller();
  const pending = await site.statusOf('api', ({ reason }) => reason === 'NotSynced');
  expect([pending.phase, pending.cause]).toEqual(['Progressing', expect.stringContaining(before.slice(0, 12))]);

  await applied(origin.commit({ 'README.md': 'Another change' }));
  expect((await site.statusOf('api', 'Failed')).reason).toBe('NotPropagated');
  expect(await site.imageOf('api')).toBe(old);
});

test('rollouts share their pushes, and a controller that is killed in one doubles no commit', async ({ site }) => {
  const image = site.image('api:dev');
  const names = Array.from({ length: 12 }, (_, index) => `app-${index}`);
  const first = await site.push(image, 'one');
  const objects = names.map((name) => deployment(name, first.pinned, { replicas: 0 }));
  // All in one file, so that each commit must build on the one before.
  using origin = new Origin({ 'all.yaml': objects.map((object) => stringify(object)).join('---\n') });
  const served = await origin.serve();
  await site.create(...objects, ...names.map((name) => imageRollout(name, image, { git: { repository: served.url } })));
  const env = { TMPDIR: site.folder };
  let controller = await site.controller({ env });
  const written = async ({ digest }, commits: number) => {
    const isWritten = ({ attempt, images }) => attempt.commit && images[0].written.digest === digest;
    for (const name of names) await site.statusOf(name, isWritten);
    expect(origin.read('all.yaml').split(digest)).toHaveLength(names.length + 1);
    expect(origin.log()).toHaveLength(commits);
  };
  for (const name of names) await site.statusOf(name, 'NoPods');
  await written(await site.push(image, 'two'), 13);
  expect(served.pushes()).toBeLessThanOrEqual(3);

  let commits = 13;
  // The server has the commits and has not moved the branch; then it has moved it and has not answered.
  for (const hook of ['pre-receive', 'post-receive']) {
    const [held, freed] = ['held', 'freed'].map((name) => `${origin.folder}/${hook}-${name}`);
    origin.hook(
      hook,
      `mkdir ${held} || exit 0; while [ -d ${held} ] && [ ! -e ${freed} ]; do sleep 0.1; done; rmdir ${held}`,
    );
    const pushed = await site.push(image, hook);
    await until('the push', () => existsSync(held));
    await controller.stop('SIGKILL');
    origin.commit({ [hook]: '' });
    commits += names.length + 1;
    controller = await site.controller({ env });
    await written(pushed, commits);
    writeFileSync(freed, '');
    await until('the first push to end', () => !existsSync(held));
    await written(pushed, commits);
  }
});
