import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { stringify } from 'yaml';
import { realTest, test, until } from '../support/cluster.ts';
import { sshKey } from '../support/git.ts';
import { problemFrom, rolloutTo } from '../support/git-writer.ts';
import { startGitea } from '../support/gitea.ts';
import { container, deployment, imageRollout } from '../support/manifests.ts';
import { because, reached } from '../support/rollouts.ts';

let gitea: Awaited<ReturnType<typeof startGitea>>;
beforeAll(async () => {
  gitea = await startGitea();
});
afterAll(() => gitea?.stop());

const secret = (stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'git' }, stringData });
const secretRef = { name: 'git' };

realTest('a push to the registry ends, through a pull request and an apply, in verified pods', async ({ site }) => {
  const image = site.image('api:dev');
  await site.push(image, 'one');
  const repository = await gitea.repository(site.namespace, {
    'base/api.yaml': stringify(deployment('api', image)),
    'base/kustomization.yaml': 'resources: [api.yaml]\n',
    'prod/kustomization.yaml': '# Production\nresources:\n    - ../base\n',
  });
  const apply = () => site.kubectl('apply', '-k', join(repository.clone, 'prod'));
  await Promise.all([apply(), repository.api('/branch_protections', { rule_name: 'main' })]);
  await site.ready('api');
  await site.create(secret({ username: 'shop', password: gitea.token }));
  const controller = await site.controller();

  await site.push(image, 'two');
  await site.create(imageRollout('api', image, { git: { repository: repository.url, path: 'prod', secretRef } }));
  const refused = await site.statusOf('api', 'Blocked');
  expect(refused).toMatchObject({ reason: 'WriteRejected', cause: expect.stringMatching(/protected branch main/) });
  expect(refused.attempt.commit).toBeUndefined();

  await repository.api('/labels', { name: 'images', color: '#00aabb' });
  await site.patch('ImageRollout', 'api', { spec: { git: { pullRequest: { labels: ['images'] } } } });
  await site.statusOf('api', because('AwaitingMerge'));
  const { digest } = await site.push(image, 'three');
  const isNewest = ({ reason, images }) => reason === 'AwaitingMerge' && images[0].written.digest === digest;
  const waiting = await site.statusOf('api', isNewest);
  const [request, ...others] = await repository.api('/pulls?state=all');
  expect([waiting.phase, waiting.attempt.pullRequest, others]).toEqual(['Waiting', request.html_url, []]);
  expect(request.body).toMatch(new RegExp(`as \`${digest}\`[\\s\\S]*The pods can pull it`));
  expect(request.body).toContain(
    `| \`Deployment api, container app\` | \`${image}\` | \`${image}@${digest.slice(0, 19)}`,
  );
  expect(request.labels.map(({ name }) => name)).toEqual(['images']);

  // Someone else appends to the same file, so the request can be merged only once Landfall has made it again.
  await repository.api('/branch_protections/main', undefined, 'DELETE');
  appendFileSync(join(repository.clone, 'prod/kustomization.yaml'), 'commonAnnotations: {team: shop}\n');
  await repository.push('Name the team');
  await site.statusOf('api', ({ attempt }) => attempt.commit !== waiting.attempt.commit);
  const merge = { Do: 'squash', delete_branch_after_merge: true };
  await until('the merge', () => repository.api('/pulls/1/merge', merge).then(() => true));
  await site.statusOf('api', because('NotSynced'));
  expect(await site.versions('api')).toEqual(['one']);
  expect(await repository.pull()).toHaveLength(3);
  expect(await repository.git('show', '--format=', '--numstat')).toMatch(/^[0-9]\t0\tprod\/kustomization.yaml\n$/);
  await apply();
  const verified = await site.statusOf('api', 'Verified');
  expect(await site.versions('api')).toEqual(['three']);
  expect(verified.attempt.commit).toBe((await repository.git('rev-parse', 'HEAD')).trim());
  const told = [
    refused,
    verified,
    await site.list('Event'),
    controller.output,
    request,
    await repository.git('log', '-p'),
  ];
  expect(JSON.stringify(told)).not.toContain(gitea.token);
});

test('over SSH, the host key is checked, and one signed commit changes one of two images', async ({ site }) => {
  const [api, web] = [site.image('api'), site.image('web')];
  await Promise.all([`${api}:1.2.0`, `${web}:5.0.0`, `${web}:5.1.0`].map((image) => site.push(image, image)));
  const containers = [container('api', api), container('web', web)];
  const overrides = `resources: [app.yaml]\r\nimages:\r\n- {name: '${api}', newTag: 1.2.0}\r\n- {name: '${web}', newTag: 5.0.0} # pinned`;
  const repository = await gitea.repository(site.namespace, {
    'app.yaml': stringify(deployment('app', api, { replicas: 0, pod: { containers } })),
    'kustomization.yaml': overrides,
  });
  const [login, stranger] = [sshKey(site.folder, 'login'), sshKey(site.folder, 'stranger')];
  await repository.api('/keys', { title: 'landfall', key: login.publicKey, read_only: false });
  await site.kubectl('apply', '-k', repository.clone);
  const images = Object.entries({ api, web }).map(([name, image]) => ({
    name,
    image,
    pin: false,
    select: { semver: '*' },
  }));
  const git = { repository: repository.sshUrl, secretRef, signing: { secretRef } };
  await site.create(
    secret({ sshPrivateKey: stranger.privateKey, signingKey: login.privateKey }),
    imageRollout('app', api, { images, git }),
  );
  await site.controller();
  for (const [refusal, stringData] of [
    [/^HostKeyUnknown.* is not known/, { knownHosts: gitea.knownHosts.replace(/ .*/s, ` ${stranger.publicKey}`) }],
    [/^HostKeyUnknown.* differs from the known one/, { knownHosts: gitea.knownHosts }],
    [/^GitDenied.* the login in Secret \S+\/git/, { sshPrivateKey: login.privateKey }],
  ]) {
    await site.statusOf('app', ({ phase, reason, cause }) => phase === 'Blocked' && refusal.test(`${reason} ${cause}`));
    await site.patch('Secret', 'git', { stringData });
  }

  await site.statusOf('app', because('NotSynced'));
  await repository.pull();
  expect(await repository.git('show', 'HEAD:kustomization.yaml')).toBe(overrides.replace('5.0.0', '5.1.0'));
  writeFileSync(join(site.folder, 'signers'), `* ${login.publicKey}`);
  const signers = `gpg.ssh.allowedSignersFile=${site.folder}/signers`;
  expect(await repository.git('-c', signers, 'log', '-1', '--format=%G?')).toBe('G\n');
  await site.kubectl('apply', '-k', repository.clone);
  await site.statusOf('app', 'NoPods');
  expect(await repository.pull()).toEqual([`Update ${site.namespace}/app to web:5.1.0`, 'Start']);
});

test("a command opens a request with the person's own login, and respects its closing", async ({ site }) => {
  const [old, next, newer] = ['1', '2', '3'].map((tag) => site.image(`api:${tag}`));
  await Promise.all([old, next, newer].map((image) => site.push(image, image)));
  const object = deployment('api', old, { replicas: 0 });
  const repository = await gitea.repository(site.namespace, { 'api.json': JSON.stringify(object) });
  await site.create(object);
  const flags = ['--git-repository', repository.url, '--pull-request', '--no-pin', '-o', 'json'];
  const run = async (image: string) => {
    const { code, json } = await site.landfall('rollout', 'deploy/api', image, ...flags);
    return [code, json.reason, json.attempt.pullRequest?.split('/').at(-1)];
  };
  expect(await run(next)).toEqual([4, 'GitDenied', undefined]);

  writeFileSync(join(site.folder, '.git-credentials'), gitea.origin.replace('//', '//shop:shop-password@'));
  writeFileSync(
    join(site.folder, '.gitconfig'),
    '[credential]\nhelper = store\n[user]\nname = Tester\nemail = tester@example.com\n',
  );
  expect(await run(next)).toEqual([5, 'AwaitingMerge', '1']);
  const [{ commit }, another] = await repository.api('/pulls/1/commits');
  expect([commit.author.email, another]).toEqual(['tester@example.com', undefined]);

  // The cluster has it by hand, and Git does not.
  await site.kubectl('set', 'image', 'deploy/api', `app=${next}`);
  expect(await run(next)).toEqual([5, 'AwaitingMerge', '1']);
  const { head } = await repository.api('/pulls/1', { state: 'closed' }, 'PATCH');
  await repository.api(`/branches/${head.ref}`, undefined, 'DELETE');
  expect(await run(next)).toEqual([4, 'PullRequestClosed', undefined]);
  expect(await run(newer)).toEqual([5, 'AwaitingMerge', '2']);
});

test('a push to refs/for/main opens one request, and keeps it up to date', async ({ site }) => {
  const [old, next, newer] = ['1', '2', '3'].map((tag) => site.image(`api:${tag}`));
  await Promise.all([old, next, newer].map((image) => site.push(image, image)));
  const object = deployment('api', old, { replicas: 0 });
  const repository = await gitea.repository(site.namespace, { 'api.json': JSON.stringify(object) });
  await site.create(object);
  const url = repository.url.replace('//', `//shop:${gitea.token}@`);
  const run = async (image: string, ...more: string[]) => {
    const flags = ['--git-repository', url, '--git-push-branch', 'refs/for/main', '--no-pin', '-o', 'json', ...more];
    const { code, json } = await site.landfall('rollout', 'deploy/api', image, ...flags);
    return [code, json.reason, json.attempt.pullRequest?.split('/').at(-1)];
  };
  expect(await run(next)).toEqual([5, 'AwaitingMerge', '1']);
  expect(await run(newer)).toEqual([5, 'AwaitingMerge', '1']);
  const updated = await repository.api('/pulls/1');
  expect(updated.title).toMatch(/api:3$/);
  expect(await run(newer)).toEqual([5, 'AwaitingMerge', '1']);
  const { head } = await repository.api('/pulls/1', { state: 'closed' }, 'PATCH');
  expect(head.sha).toBe(updated.head.sha);
  expect(await run(newer)).toEqual([4, 'PullRequestClosed', undefined]);

  const options = ['--git-push-option', 'topic=images', '--git-push-option', 'title=New images'];
  expect(await run(next, ...options)).toEqual([5, 'AwaitingMerge', '2']);
  expect((await repository.api('/pulls/2')).title).toBe('New images');
  const rival = { url, pushBranch: 'refs/for/main/images' };
  const refused = await problemFrom(rolloutTo(rival, { name: 'web' }).write('web:2'));
  expect(refused.cause).toMatch(/topic images holds a commit that this rollout did not make/);

  await until('the merge', () => repository.api('/pulls/2/merge', { Do: 'squash' }).then(() => true));
  await site.kubectl('set', 'image', 'deploy/api', `app=${next}`);
  expect((await run(next, ...options))[0]).toBe(0);
  expect(await repository.api('/branches')).toHaveLength(1);
});

realTest('a merged image that crashes is rolled back, though a newer one is held', async ({ site }) => {
  const image = site.image('api:dev');
  const good = await site.push(image, 'good');
  const manifest = stringify(deployment('api', good.pinned), { lineWidth: 0 });
  const repository = await gitea.repository(site.namespace, { 'api.yaml': manifest });
  const apply = () => repository.pull().then(() => site.kubectl('apply', '-f', join(repository.clone, 'api.yaml')));
  const merge = (number: number) =>
    until('the merge', () => repository.api(`/pulls/${number}/merge`, { Do: 'squash' }).then(() => true));
  await apply();
  const git = { repository: repository.url, secretRef, pullRequest: {} };
  await site.create(
    secret({ username: 'shop', password: gitea.token }),
    imageRollout('api', image, { git, gates: { approval: 'Manual' }, verify: { onFailure: 'RollBack' } }),
  );
  await site.controller();
  await site.statusOf('api', 'Verified');

  const bad = await site.push(image, 'bad', { script: 'exit 1' });
  await site.landfall('approve', 'api', bad.digest);
  await site.statusOf('api', because('AwaitingMerge'));
  const held = await site.push(image, 'held');
  await site.statusOf('api', ({ warnings }) => warnings?.some(because('AwaitingApproval')));
  await merge(1);
  await apply();
  await merge(2);
  await apply();
  const { history } = await site.statusOf('api', reached('Waiting', held.digest));
  expect([await site.imageOf('api'), await site.versions('api')]).toEqual([good.pinned, ['good']]);
  expect(history[0]).toMatchObject({ phase: 'RolledBack', reason: 'CrashLooping' });
});

test('a repository that is renamed and then transferred is still written under its first URL', async ({ site }) => {
  const repository = await gitea.repository(site.namespace, { 'api.txt': 'api:1' });
  const destination = { url: repository.url, credentials: { username: 'shop', password: gitea.token } };
  const propose = (image: string) => rolloutTo({ ...destination, pullRequest: {} }).write(image);
  const [owner, name] = [`${site.namespace}-team`, `${site.namespace}-renamed`];
  await repository.api('', { name }, 'PATCH');
  await propose('api:2');
  await gitea.api('/orgs', { username: owner });
  await gitea.api(`/repos/shop/${name}/transfer`, { new_owner: owner });
  await propose('api:3');
  const requests = await gitea.api(`/repos/${owner}/${name}/pulls?state=all`);
  expect(requests.map(({ title }) => title)).toEqual(['Update shop/api to api:3']);
  await rolloutTo(destination).write('api:4');
  expect(atob((await gitea.api(`/repos/${owner}/${name}/contents/api.txt`)).content)).toBe('api:4');
});

realTest(
  "a promotion's pull request carries the proof, and the source commits between the images",
  async ({ site }) => {
    const push = (version, commit) => {
      const labels = {
        'org.opencontainers.image.source': 'https://git.example.com/shop/api.git',
        'org.opencontainers.image.revision': commit.repeat(40),
      };
      return site.push(site.image(`api:${version}`), version, {
        labels,
        script: 'httpd -p 8080; trap "exit 9" TERM; sleep 999999 & wait',
      });
    };
    const [one, two] = await Promise.all([push('1.0.0', 'a'), push('1.1.0', 'b')]);
    const repository = await gitea.repository(site.namespace, {
      'prod.yaml': stringify(deployment('prod', one.pinned)),
    });
    const checks = [{ name: 'health', http: { url: new URL('/api/healthz', repository.url).href } }];
    const git = { repository: repository.url, secretRef, pullRequest: {} };
    await site.create(
      secret({ username: 'shop', password: gitea.token }),
      deployment('staging', one.pinned),
      deployment('prod', one.pinned, { replicas: 0 }),
      imageRollout('staging', site.image('api:1.0.0'), { verify: { checks }, promoteTo: [site.namespace] }),
      imageRollout('prod', site.image('api'), { from: [{ name: 'staging' }], git }),
    );
    const release = (version) =>
      site.patch('ImageRollout', 'staging', {
        spec: { images: [{ name: 'app', image: site.image(`api:${version}`) }] },
      });
    await site.controller();
    await site.statusOf('staging', 'Verified');
    await release('1.1.0');
    await site.statusOf('prod', because('AwaitingMerge'));
    const [{ body }] = await repository.api('/pulls');
    expect(body).toContain(two.pinned);
    expect(body).toMatch(/\/staging` verified these digests together.*\n {2}- Passed: `health: GET \S+ answered 200.`/);
    expect(body).toContain(`(https://git.example.com/shop/api/compare/${'a'.repeat(40)}...${'b'.repeat(40)})`);

    // A later release is withdrawn before its merge, and the one before it takes its place.
    const requestIs = (title: RegExp) =>
      until(`the request to be ${title}`, async () => title.test((await repository.api('/pulls'))[0].title));
    await push('1.2.0', 'c');
    await release('1.2.0');
    await requestIs(/^Update .*api:1.2.0/);
    await site.landfall('undo', 'staging');
    await requestIs(/^Update .*api:1.1.0/);

    // With none to take its place, the request itself warns.
    await site.statusOf('staging', 'RolledBack');
    const [pod] = (await site.pods('staging')).filter(({ metadata }) => !metadata.deletionTimestamp);
    // The shell may be killed with its container.
    await site.kubectl('exec', pod.metadata.name, '--', 'sh', '-c', 'kill 1').catch(() => undefined);
    await requestIs(/^Update .*api:1.1.0.*\(do not merge\)$/);
    const saysToClose = ({ fix }) => /has withdrawn its proof.*Close it/.test(fix);
    await site.statusOf('prod', saysToClose);

    // An upstream that says nothing any more does not make it fit to merge.
    await site.kubectl('delete', 'imagerollout', 'staging');
    expect(await site.statusOf('prod', ({ upstreams }) => !upstreams)).toSatisfy(saysToClose);
  },
);
