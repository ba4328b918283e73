import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { until } from '../../sandbox/exec.ts';
import { Refusal } from '../../src/base/problem.ts';
import { createServices } from '../../src/clients/services.ts';
import { Origin } from '../support/git.ts';
import { problemFrom, rolloutTo, writeContext } from '../support/git-writer.ts';

const files = { 'api.txt': 'api:1', 'web.txt': 'web:1' };
const isPush = ({ url }) => url.endsWith('/git-receive-pack');

/** Rollouts of one controller, which share its clone. */
function crowd(destination, names: string[], options = {}) {
  const services = createServices({ actor: 'controller' });
  return names.map((name) => rolloutTo(destination, { name, services, ...options }));
}

describe.concurrent('pushing', () => {
  test.for(['sha1', 'sha256'])('commits one file, and nothing the second time, with %s ids', async (format) => {
    const others = { '.gitattributes': '* text eol=crlf\n', 'run.sh': { executable: 'a\nb\n' } };
    using origin = new Origin({ ...files, ...others, 'api.txt': { executable: 'api:1' } }, [
      `--object-format=${format}`,
    ]);
    const rollout = rolloutTo({ url: origin.path, branch: undefined });
    expect((await rollout.write('api:2')).commit).toBe(origin.tip());
    expect(origin.git('show', '--format=%an%n%B', '--raw', '--no-abbrev')).toMatch(
      /^Landfall\nUpdate shop\/api to api:2\n\napi.txt\n {2}from api:1\n {2}to {3}api:2\n+:100755 100755 \w+ \w+ M\tapi.txt\n$/,
    );
    expect((await rollout.plan('api:2')).edits).toEqual([]);
  });

  test('sends 40 rollouts that arrive together in one push, from one fetch, with a commit each', async () => {
    const names = Array.from({ length: 40 }, (_, index) => `app${index}`);
    using origin = new Origin(Object.fromEntries(names.map((name) => [`${name}.txt`, `${name}:1`])));
    const served = await origin.serve();
    const written = await Promise.all(crowd(served, names).map((rollout, index) => rollout.write(`app${index}:2`)));
    expect(served.pushes()).toBe(1);
    expect(served.requests.length).toBeLessThan(15);
    const history = origin.git('log', '--format=%H %s');
    for (const [index, { commit }] of written.entries())
      expect(history).toContain(`${commit} Update shop/app${index} to app${index}:2\n`);
    expect(origin.git('grep', '-c', ':2', 'main').trim().split('\n')).toHaveLength(40);
  });

  test('redoes a lost race on the new tip, and keeps the commit that won', async () => {
    using origin = new Origin(files);
    const served = await origin.serve();
    const rivals = ['web:3', 'web:2'];
    served.intercept = (request) => void (isPush(request) && rivals[0] && origin.commit({ 'web.txt': rivals.pop() }));
    await rolloutTo(served).write('api:2');
    expect(origin.log()).toEqual(['Update shop/api to api:2', ...Array(3).fill('By someone else')]);
    expect([origin.read('api.txt'), origin.read('web.txt'), served.pushes()]).toEqual(['api:2', 'web:3', 3]);
  });

  test.for([
    ['a value that has changed since the plan', (edits) => edits],
    ['a value that the plan had no need to edit', () => []],
  ])('leaves %s alone', async ([_what, planned]) => {
    using origin = new Origin(files);
    const { edits, apply } = await rolloutTo({ url: origin.path }).plan('api:2');
    origin.commit({ 'api.txt': 'api:hotfix' });
    const problem = await problemFrom(apply(writeContext({ attempt: { edits: planned(edits) } })));
    expect(problem).toMatchObject({ reason: 'WriteRejected', mayPass: true });
    expect(origin.read('api.txt')).toBe('api:hotfix');
  });

  test('makes no second commit when the answer to a push is lost', async () => {
    using origin = new Origin(files);
    const served = await origin.serve();
    served.intercept = (request, response) => {
      if (isPush(request)) response.end = () => response.destroy();
    };
    expect((await rolloutTo(served).write('api:2')).commit).toBe(origin.tip());
    expect(origin.log()).toHaveLength(2);
  });

  test("reports a protected branch in the server's words, after one push for all", async () => {
    using origin = new Origin(files);
    const served = await origin.serve();
    origin.hook(
      'pre-receive',
      'echo "You are not allowed to push code to protected branches on this project."; exit 1',
    );
    const writes = crowd(served, ['api', 'web']).map((rollout) => problemFrom(rollout.write('new:2')));
    for (const problem of await Promise.all(writes)) {
      expect(problem).toMatchObject({ reason: 'WriteRejected', mayPass: false });
      expect(problem.cause).toMatch(/refused the push to main: You are not allowed .*pre-receive hook declined/);
    }
    expect([origin.log().length, served.pushes()]).toEqual([1, 1]);
  });

  test('lets the others through when a hook refuses one commit of a push', async () => {
    using origin = new Origin(files);
    origin.hook('update', 'git log --format=%s $2..$3 | grep -q shop/web && echo "web is frozen" && exit 1; exit 0');
    const writes = crowd({ url: origin.path }, ['api', 'web', 'db']).map((one) => problemFrom(one.write('new:2')));
    expect((await Promise.all(writes)).map(({ reason }) => reason)).toEqual([
      'not refused',
      'WriteRejected',
      'not refused',
    ]);
    expect(origin.git('grep', '-l', 'new:2', 'main')).toBe('main:api.txt\nmain:db.txt\n');
  });

  test('refuses the second of two rollouts that want different images in one value', async () => {
    using origin = new Origin(files);
    const [api, web] = crowd({ url: origin.path }, ['api', 'web'], { file: 'api.txt' });
    const [first, second] = await Promise.all([api.plan('api:2'), web.plan('api:3')]);
    const [, problem] = await Promise.all([first.apply(writeContext()), problemFrom(second.apply(writeContext()))]);
    expect([problem.reason, origin.read('api.txt')]).toEqual(['TargetConflict', 'api:2']);
  });

  test('pushes nothing in a dry run, nor once it may no longer write', async () => {
    using origin = new Origin(files);
    const confirm = async () => {
      throw new Refusal({ reason: 'LeaseLost', cause: '', fix: '' });
    };
    const plan = await rolloutTo({ url: origin.path }).plan('api:2');
    await plan.rehearse();
    expect((await problemFrom(plan.apply(writeContext({ confirm })))).reason).toBe('LeaseLost');
    expect(origin.log()).toHaveLength(1);
  });

  test('leaves out of a shared push the rollout that was suspended while it waited', async () => {
    using origin = new Origin(files);
    const [api, web] = crowd({ url: origin.path }, ['api', 'web']);
    const [first, second] = await Promise.all([api.plan('new:2'), web.plan('new:2')]);
    const confirm = async () => {
      throw new Refusal({ reason: 'Suspended', cause: '', fix: '' });
    };
    const [problem] = await Promise.all([
      problemFrom(first.apply(writeContext({ confirm }))),
      second.apply(writeContext()),
    ]);
    expect([problem.reason, origin.git('grep', '-l', 'new:2', 'main')]).toEqual(['Suspended', 'main:web.txt\n']);
  });

  test('commits to a branch of its own, with the given message, author and sign-off', async () => {
    using origin = new Origin(files);
    const rollout = rolloutTo({
      ...{ url: origin.path, pushBranch: 'images/{{ .AppName }}', signOff: true },
      message: 'chore: {{ range .Images }}{{ .Name }} {{ .OldTag }} to {{ .NewTag }}{{ end }}',
      author: { name: 'Release bot', email: 'bot@example.com' },
    });
    const attempt = await rollout.write('api:2');
    expect(origin.git('log', '-1', '--format=%an: %B', 'images/api').trim()).toBe(
      'Release bot: chore: api 1 to 2\n\nSigned-off-by: Release bot <bot@example.com>',
    );
    expect(await rollout.follow(attempt)).toMatchObject({ reason: 'AwaitingMerge', weight: 'held' });
    expect(origin.read('api.txt')).toBe('api:1');
  });
});

test('refuses a destination that is not there, or that leads elsewhere', async () => {
  using origin = new Origin();
  const outside = `${origin.folder}/outside`;
  const links = { out: { link: origin.folder }, 'up.txt': { link: '../outside' }, sub: { submodule: 'a'.repeat(40) } };
  const tip = origin.commit({ ...files, ...links, 'apps/api/x': '' });
  const services = createServices({ actor: 'controller' });
  for (const [{ file, ...destination }, reason, cause] of [
    [{ branch: 'mian' }, 'BranchNotFound', /no branch mian\. It has main\./],
    [{ branch: '--force' }, 'InvalidArgument', /looks like an option/],
    [{ pushBranch: '+main' }, 'InvalidArgument', /not a branch name/],
    [{ url: '--mirror' }, 'InvalidArgument', /looks like an option/],
    [{ url: `${origin.path}x` }, 'GitDenied', /is no Git repository/],
    [{ path: 'apps/apo' }, 'PathNotFound', /has no apps\/apo.*apps\/api/],
    [{ path: 'apps/../..' }, 'SourceRefused', /leaves the repository/],
    [{ path: 'out' }, 'SourceRefused', /out is a symbolic link that leaves/],
    [{ file: 'out/outside' }, 'SourceRefused', /symbolic link/],
    [{ file: 'up.txt' }, 'SourceRefused', /symbolic link/],
    [{ file: '.git/config' }, 'SourceRefused', /\.git/],
    [{ file: 'sub/api.txt' }, 'InvalidArgument', /submodule sub/],
    [{ file: 'apps' }, 'FileInvalid', /cannot be a file/],
    [{ message: '{{ .Nope }}' }, 'InvalidArgument', /no field \.Nope/],
    [{ pullRequest: {} }, 'InvalidArgument', /not a repository on a forge/],
  ]) {
    const problem = await problemFrom(
      rolloutTo({ url: origin.path, ...destination }, { file, services }).write('api:2'),
    );
    expect(problem).toMatchObject({ reason, cause: expect.stringMatching(cause), mayPass: false });
  }
  expect([origin.tip(), existsSync(outside)]).toEqual([tip, false]);
});

describe.concurrent('following', () => {
  test('judges what a deployer has applied by its content, whatever the commit', async () => {
    using origin = new Origin(files);
    let revision = origin.tip();
    const rollout = rolloutTo({ url: origin.path }, { applied: async () => ({ by: 'Flux', revision }) });
    const attempt = await rollout.write('api:2');
    expect(await rollout.follow(attempt)).toMatchObject({ reason: 'NotSynced', weight: 'slow' });
    revision = origin.commit({ 'web.txt': 'web:2' });
    origin.commit({ 'web.txt': 'web:3' });
    expect(await rollout.follow(attempt)).toMatchObject({ reason: 'NotPropagated', commit: attempt.commit });
  });

  test.for([
    ['api:1', 'WriteReverted', 'fatal'],
    ['api:hotfix', 'Overridden', 'held'],
  ])('names a later commit that sets %s as %s', async ([value, reason, weight]) => {
    using origin = new Origin(files);
    const rollout = rolloutTo({ url: origin.path });
    const attempt = await rollout.write('api:2');
    const later = origin.commit({ 'api.txt': value });
    expect(await rollout.follow(attempt)).toMatchObject({
      reason,
      weight,
      cause: expect.stringContaining(later.slice(0, 12)),
    });
  });

  test('gives no verdict on a write while the server is down', async () => {
    using origin = new Origin(files);
    const served = await origin.serve();
    const rollout = rolloutTo(served);
    const attempt = await rollout.write('api:2');
    served.intercept = (_request, response) => response.writeHead(503).end();
    const { reason, weight } = await until('the fault', async () => {
      const found = await rollout.follow(attempt);
      return found.cause.includes('GitUnreachable') && found;
    });
    expect([reason, weight]).toEqual(['NotSynced', 'slow']);
  });
});
