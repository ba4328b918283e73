import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Refusal } from '../../src/base/problem.ts';
import { createServices } from '../../src/clients/services.ts';
import { GerritOrigin } from '../support/gerrit.ts';
import { Origin } from '../support/git.ts';
import { problemFrom, rolloutTo, writeContext } from '../support/git-writer.ts';

const files = { 'api.txt': 'api:1\n\nreplicas: 1\n', 'web.txt': 'web:1' };
const change = (number: number) => `https://review.example.com/c/shop/deploy/+/${number}`;

/** Each call is a new process, which remembers nothing. */
const forReview = (url: string, more = {}, options = {}) =>
  rolloutTo({ url, pushBranch: 'refs/for/main', ...more }, options);

describe.concurrent('review refs', () => {
  test('keeps one change open, with a patch set for each image, and starts another after its merge', async () => {
    using origin = new GerritOrigin(files);
    const { url } = await origin.serve();
    const api = () =>
      forReview(url, { pushBranch: 'refs/for/main%topic={{ .AppName }},r=a@example.com', signOff: true });
    const first = await api().write('api:2');
    expect([first.pullRequest, origin.git('branch')]).toEqual([change(1), '* main\n']);
    expect(origin.log('refs/changes/01/1/meta')).toEqual(['Uploaded to refs/for/main%topic=api,r=a@example.com']);

    origin.commit({ 'web.txt': 'web:2' });
    expect((await api().plan('api:2')).proposed).toMatchObject({ commit: first.commit });
    expect((await api().write('api:2')).commit).toBe(first.commit);
    expect(await api().follow(first)).toMatchObject({
      reason: 'AwaitingMerge',
      cause: expect.stringContaining(change(1)),
    });
    expect((await api().plan('api:1')).warnings).toMatchObject([{ reason: 'Superseded' }]);

    const second = await api().write('api:3');
    await forReview(url, {}, { name: 'web' }).write('web:3');
    expect(origin.patchSets()).toEqual(['1/1', '1/2', '2/1']);

    origin.submit(1, second.commit);
    expect(await api().follow(second)).toMatchObject({ reason: 'NotSynced', commit: second.commit });
    const back = await api().write('api:1', { restores: { reason: 'CrashLooping', cause: 'It crashes.' } });
    expect([back.pullRequest, origin.log(back.commit)[0]]).toEqual([change(3), 'Roll back shop/api to api:1']);
    origin.submit(3, back.commit);
    origin.commit({ 'api.txt': 'api:3' });
    expect(await api().follow(back)).toMatchObject({ reason: 'WriteReverted' });
  });

  test('respects an abandoned change, and no comment that reads like one', async () => {
    using origin = new GerritOrigin(files);
    const attempt = await forReview(origin.path).write('api:2');
    origin.note(1, 'Patch-set: 1', 'A comment\n\nStatus: abandoned');
    expect(await forReview(origin.path).follow(attempt)).toMatchObject({ reason: 'AwaitingMerge' });
    origin.note(1, 'Status: abandoned');
    origin.note(1, 'Patch-set: 1');
    expect(await forReview(origin.path).follow(attempt)).toMatchObject({ reason: 'PullRequestClosed', weight: 'held' });
    expect((await problemFrom(forReview(origin.path).write('api:2'))).reason).toBe('PullRequestClosed');
    await forReview(origin.path).write('api:3');
    expect(origin.patchSets()).toEqual(['1/1', '2/1']);
  });

  test('finds the change after a push whose answer was lost', async () => {
    using origin = new GerritOrigin(files);
    const served = await origin.serve();
    served.intercept = (request, response) => {
      if (request.method === 'POST' && request.url.endsWith('/git-receive-pack'))
        response.end = () => response.destroy();
    };
    const rollout = forReview(served.url);
    expect(await problemFrom(rollout.write('api:2'))).toMatchObject({ mayPass: true });
    expect((await rollout.plan('api:2')).proposed).toBeDefined();
    expect(origin.patchSets()).toEqual(['1/1']);
  });

  test('makes a patch set that goes back to an earlier image, however soon', async () => {
    using origin = new GerritOrigin(files);
    const rollout = forReview(origin.path);
    for (const image of ['api:2', 'api:3', 'api:2']) await rollout.write(image);
    expect(origin.read('api.txt', 'refs/changes/01/1/3')).toMatch(/^api:2/);
  });

  test('makes its commit again only when the change conflicts', async () => {
    using origin = new GerritOrigin(files);
    const attempt = await forReview(origin.path).write('api:2');
    origin.commit({ 'api.txt': 'api:1\n\nreplicas: 2\n' });
    expect((await forReview(origin.path).follow(attempt)).commit).toBeUndefined();
    origin.commit({ 'api.txt': 'api:1\nteam: shop\nreplicas: 2\n' });
    const { commit } = await forReview(origin.path).follow(attempt);
    expect(origin.read('api.txt', commit)).toBe('api:2\nteam: shop\nreplicas: 2\n');
    expect(origin.patchSets()).toEqual(['1/1', '1/2']);
  });

  test('updates the open change, and leaves a closed one, where the server hides its changes', async () => {
    using origin = new GerritOrigin(files);
    origin.git('config', 'uploadpack.hideRefs', 'refs/changes');
    const rollout = forReview(origin.path);
    await rollout.write('api:2');
    origin.submit(1, (await rollout.write('api:3')).commit);
    await rollout.write('api:4');
    expect(origin.patchSets()).toEqual(['1/1', '1/2', '2/1']);
    expect(await rollout.follow(await rollout.write('api:4'))).toMatchObject({ reason: 'AwaitingMerge' });
  });

  test('pushes the very ref to a server that has no reviews, and replaces only its own commit there', async () => {
    using origin = new Origin(files);
    await forReview(origin.path).write('api:2');
    const { commit } = await forReview(origin.path).write('api:3');
    expect((await forReview(origin.path).write('api:3')).commit).toBe(commit);
    const problem = await problemFrom(forReview(origin.path, {}, { name: 'web' }).write('web:2'));
    expect(problem).toMatchObject({ reason: 'WriteRejected', cause: expect.stringMatching(/makes no review/) });
    expect(origin.git('show-ref')).toBe(`${commit} refs/for/main\n${origin.tip()} refs/heads/main\n`);
  });

  test('does not push to a branch that is named like the review ref', async () => {
    using origin = new Origin(files);
    origin.git('update-ref', 'refs/heads/refs/for/main', 'main');
    const { fix } = await problemFrom(forReview(origin.path).write('api:2'));
    origin.git(...fix.split(': git ')[1].split(' '));
    expect((await forReview(origin.path).write('api:2')).commit).toBe(origin.git('rev-parse', 'refs/for/main').trim());
  });

  test('pushes nothing in a dry run, once it may no longer write, or to a ref that makes no sense', async () => {
    using origin = new GerritOrigin(files);
    const services = createServices({ actor: 'controller' });
    const plan = await forReview(origin.path, {}, { services }).plan('api:2');
    await plan.rehearse();
    const confirm = () => Promise.reject(new Refusal({ reason: 'LeaseLost', cause: '', fix: '' }));
    expect((await problemFrom(plan.apply(writeContext({ confirm })))).reason).toBe('LeaseLost');
    const lent = { borrowedCredentials: true, credentialsFrom: 'Secret argocd/repo' };
    for (const [destination, cause] of [
      [{ pushBranch: 'refs/tags/v1' }, /neither a branch nor a review ref/],
      [{ pushBranch: 'refs/for/' }, /neither a branch nor a review ref/],
      [{ pushBranch: 'HEAD:refs/for/main' }, /is a refspec/],
      [{ pushBranch: 'refs/for/main%m=two words' }, /not a branch name/],
      [{ pushBranch: 'refs/for/maintenance' }, /another branch than main/],
      [
        { pushBranch: 'refs/for/main/topic' },
        /refused the push to refs\/for\/main\/topic: branch main\/topic not found/,
      ],
      [{ pullRequest: {} }, /opens a review itself/],
      [{ pushOptions: ['a\nb'] }, /line break/],
      [{ ...lent, pushBranch: 'refs/for/main%r=a,submit' }, /"submit" is not sent with the login in Secret argocd/],
      [{ ...lent, pushOptions: ['ci.skip', 'repo.private=false'] }, /"repo.private=false" is not sent/],
    ])
      expect((await problemFrom(forReview(origin.path, destination, { services }).write('api:2'))).cause).toMatch(
        cause,
      );
    expect(origin.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\n');
  });
});

describe.concurrent('push options', () => {
  test('go only with the commits of the rollouts that give them', async () => {
    using origin = new Origin({ ...files, 'db.txt': 'db:1' });
    origin.git('config', 'receive.advertisePushOptions', 'true');
    const record = 'echo "$GIT_PUSH_OPTION_0|$GIT_PUSH_OPTION_1|$(git diff --name-only $old $new | xargs)" >> pushes';
    origin.hook('post-receive', `read old new ref; ${record}`);
    const { url } = await origin.serve();
    const services = createServices({ actor: 'controller' });
    const pushOptions = ['ci.skip', '--force "é" $HOME'];
    const rollouts = Object.entries({ api: pushOptions, web: undefined, db: pushOptions });
    await Promise.all(
      rollouts.map(([name, pushOptions]) => rolloutTo({ url, pushOptions }, { name, services }).write('new:2')),
    );
    expect(readFileSync(`${origin.path}/pushes`, 'utf8').trim().split('\n').sort()).toEqual([
      'ci.skip|--force "é" $HOME|api.txt db.txt',
      '||web.txt',
    ]);
  });

  test('name the merge request that the server opened', async () => {
    using origin = new Origin(files);
    const request = 'https://gitlab.example.com/shop/deploy/-/merge_requests/7';
    origin.git('config', 'receive.advertisePushOptions', 'true');
    origin.hook('post-receive', `echo "View merge request for images:"; echo "  ${request}"`);
    const rollout = rolloutTo({
      url: origin.path,
      pushBranch: 'refs/heads/images',
      pushOptions: ['merge_request.create'],
    });
    const attempt = await rollout.write('api:2');
    expect([attempt.commit, attempt.pullRequest]).toEqual([origin.tip('images'), request]);
    expect((await rollout.follow(attempt)).cause).toBe(`The write waits for the merge of ${request}`);
  });

  test('are refused, in a dry run too, by a server that takes none', async () => {
    using origin = new Origin(files);
    const plan = await rolloutTo({ ...(await origin.serve()), pushOptions: ['ci.skip'] }).plan('api:2');
    for (const push of [() => plan.rehearse(), () => plan.apply(writeContext())]) {
      const refusal = { reason: 'WriteRejected', cause: expect.stringMatching(/does not take push options/) };
      expect(await problemFrom(push())).toMatchObject({ ...refusal, mayPass: false });
    }
  });
});
