import { describe, expect, test } from 'vitest';
import { pullRequestsOf } from '../../src/clients/git/forges/pull-requests.ts';
import { openRepository } from '../../src/clients/git/repositories.ts';
import { createServices } from '../../src/clients/services.ts';
import { serveForge } from '../support/forges.ts';
import { Origin } from '../support/git.ts';
import { problemFrom, rolloutTo, writeContext } from '../support/git-writer.ts';

async function onForge(provider, origin: Origin, pullRequest = {}) {
  const served = await origin.serve({ login: 'bot:the-token' });
  const destination = { url: served.url, credentials: { username: 'bot', password: 'the-token' }, pullRequest };
  // Each is a process that has just started: it remembers nothing, and has nothing stale.
  return { forge: serveForge(provider, origin, served), served, destination, api: () => rolloutTo(destination) };
}

describe.concurrent.for(['github', 'gitlab'])('on a stand-in for %s', (provider) => {
  test('one request is opened, updated in place, and followed through a squash merge', async () => {
    using origin = new Origin({ 'api.txt': 'api:1' });
    const { forge, api, served } = await onForge(provider, origin, { labels: ['images'] });
    const first = await api().write('api:2');
    expect(await api().write('api:2')).toEqual(first);
    expect(served.pushes()).toBe(1);
    origin.commit({ 'web.txt': 'web:1' });
    const second = await api().write('api:3');
    const [request, another] = forge.requests;
    expect([second.pullRequest, another]).toEqual([first.pullRequest, undefined]);
    expect(request).toMatchObject({ title: 'Update shop/api to api:3', base: 'main', labels: ['images'] });
    expect(request.body).toContain('| `api.txt` | `api:1` | `api:3` |');
    expect(origin.log(request.head)).toEqual([request.title, ...origin.log()]);
    expect(await api().follow(second)).toMatchObject({ reason: 'AwaitingMerge', weight: 'held' });
    origin.commit({ 'api.txt': 'api:1\nthe next line' });
    expect((await api().follow(second)).commit).toBeUndefined();
    request.conflicts = true;
    expect((await api().follow(second)).commit).toBe(origin.tip(request.head));
    expect(origin.log(request.head)).toEqual([request.title, ...origin.log()]);
    expect((await api().follow(second)).commit).toBeUndefined();
    const commit = forge.merge(request, 'api.txt');
    expect(await api().follow(second)).toMatchObject({ reason: 'NotSynced', commit });
  });

  test('a squash merge that Git shows before the forge does is named by a commit of the base', async () => {
    using origin = new Origin({ 'api.txt': 'api:1' });
    const { api } = await onForge(provider, origin);
    const attempt = await api().write('api:2');
    origin.commit({ 'api.txt': 'api:2' });
    expect(await api().follow(attempt)).toMatchObject({ reason: 'NotSynced', commit: origin.tip('main') });
  });

  test('a closed request is not opened again for the same image, and is for a newer one', async () => {
    using origin = new Origin({ 'api.txt': 'api:1' });
    const { forge, api } = await onForge(provider, origin, { provider });
    const attempt = await api().write('api:2');
    const { head } = forge.close(forge.requests[0]);
    expect((await api().follow(attempt)).reason).toBe('PullRequestClosed');
    expect((await problemFrom(api().write('api:2'))).reason).toBe('PullRequestClosed');
    const fromFork = forge.add({ head, base: 'main', fork: true });
    await api().write('api:3');
    expect(forge.requests.map(({ state }) => state)).toEqual(['closed', 'open', 'open']);
    expect([fromFork.title, origin.log(head).length]).toEqual(['', 2]);
  });

  test('a repository that has moved to another owner keeps its requests, the closed ones too', async () => {
    using origin = new Origin({ 'api.txt': 'api:1' });
    const { forge, api, served } = await onForge(provider, origin, { provider });
    // Between the list and the request that it would be in, so that a write is the first to hear of it.
    forge.fault = ({ method }) => void (method === 'POST' && Object.assign(forge, { project: 'team/config' }));
    const first = await api().write('api:2');
    expect((await api().write('api:3')).pullRequest).toBe(first.pullRequest);
    forge.close(forge.requests[0]);
    expect((await problemFrom(api().write('api:3'))).reason).toBe('PullRequestClosed');
    expect(forge.requests).toMatchObject([{ title: 'Update shop/api to api:3' }]);

    const elsewhere = await origin.serve();
    forge.fault = ({ url }) => [301, {}, { location: elsewhere.origin + url }];
    const refused = await problemFrom(api().write('api:4'));
    expect(refused).toMatchObject({ reason: 'GitUnreachable', cause: expect.stringContaining(elsewhere.origin) });
    expect([elsewhere.requests, served.pushes()]).toEqual([[], 2]);
  });

  test('a request is found on a later page', async () => {
    using origin = new Origin();
    const { forge, destination } = await onForge(provider, origin);
    for (let number = 1; number <= 130; number++) forge.add({ head: `branch-${number}`, base: 'main' });
    const requests = await pullRequestsOf(openRepository(createServices({ actor: 'controller' }), destination), {});
    expect((await requests.openFor({ head: 'branch-2', base: 'main' }, 0)).number).toBe(2);
  });
});

test.concurrent("a person's commit on the request's branch is kept", async () => {
  using origin = new Origin({ 'api.txt': 'api:1' });
  const { forge, api } = await onForge('github', origin);
  await api().write('api:2');
  const [{ head }] = forge.requests;
  origin.commit({ 'migration.sql': '' }, { branch: head, message: 'Add the migration' });
  await api().write('api:3');
  const attempt = await api().write('api:4');
  origin.commit({ 'api.txt': 'api:1\nthe next line' });
  forge.requests[0].conflicts = true;
  await api().follow(attempt);
  expect(origin.log(head).slice(0, 3)).toEqual([
    'Update shop/api to api:4',
    'Update shop/api to api:3',
    'Add the migration',
  ]);
});

test.concurrent('a fault of the API leaves no second commit, and a refused token no branch', async () => {
  using origin = new Origin({ 'api.txt': 'api:1' });
  const { forge, api, served } = await onForge('github', origin, { provider: 'github' });
  for (const [fault, reason, mayPass, pushes] of [
    [() => [403, { message: 'Resource not accessible by integration' }], 'GitDenied', false, 0],
    [() => [403, {}, { 'retry-after': '60' }], 'RateLimited', true, 0],
    [({ method }) => (method === 'POST' ? [502] : undefined), 'GitUnreachable', true, 1],
    [undefined, 'not refused', undefined, 1],
  ]) {
    forge.fault = fault;
    const problem = await problemFrom(api().write('api:2'));
    expect([problem.reason, problem.mayPass, served.pushes()]).toEqual([reason, mayPass, pushes]);
  }
  expect(forge.requests).toHaveLength(1);
});

test.concurrent("a secondary limit silences all of the account's repositories, and no other account", async () => {
  using origin = new Origin({ 'api.txt': 'api:1' });
  const { forge, served, destination } = await onForge('github', origin, { provider: 'github' });
  const services = createServices({ actor: 'controller' });
  const ask = async (more) => {
    const requests = await pullRequestsOf(openRepository(services, { ...destination, ...more }), {
      provider: 'github',
    });
    return problemFrom(requests.forge.open());
  };
  forge.fault = () => [
    403,
    { message: 'You have exceeded a secondary rate limit.' },
    { 'x-ratelimit-remaining': '90' },
  ];
  expect(await ask({})).toMatchObject({ reason: 'RateLimited', mayPass: true });
  forge.fault = undefined;
  expect((await ask({ url: `${served.origin}/shop/other.git` })).reason).toBe('RateLimited');
  expect(served.requests).toHaveLength(1);
  expect((await ask({ credentials: { token: 'another' } })).reason).toBe('GitDenied');
});

test.concurrent('requests to GitHub are opened a second apart, and permission is asked after the wait', async () => {
  using origin = new Origin({ 'api.txt': 'api:1', 'web.txt': 'web:1' });
  const { forge, destination } = await onForge('github', origin, { provider: 'github' });
  const services = createServices({ actor: 'controller' });
  const plans = await Promise.all(
    ['api', 'web'].map((name) => rolloutTo(destination, { name, services }).plan(`${name}:2`)),
  );
  const lastAsked = [];
  const writes = plans.map(({ edits, apply }, position) => {
    const confirm = async () => void lastAsked.splice(position, 1, Date.now());
    lastAsked.push(0);
    return apply(writeContext({ attempt: { edits, changes: [] }, confirm }));
  });
  await Promise.all(writes);
  expect(forge.requests).toHaveLength(2);
  expect(Math.abs(lastAsked[0] - lastAsked[1])).toBeGreaterThan(900);
});

describe.concurrent('a Git server', () => {
  const credentials = { username: 'bot', password: 'the-token' };
  /** Serves the repository, and answers for its former name as `place` says. */
  async function renamed(origin: Origin, place: (path: string) => string) {
    const served = await origin.serve({ login: 'bot:the-token' });
    served.intercept = ({ url }, response) =>
      url.startsWith('/shop/former.git/') &&
      response.writeHead(301, { location: place(url.replace('former', 'deploy')) }).end();
    return { served, api: () => rolloutTo({ url: `${served.origin}/shop/former.git`, credentials }) };
  }

  test('that has renamed the repository takes the push under its new name', async () => {
    using origin = new Origin({ 'api.txt': 'api:1' });
    const { api, served } = await renamed(origin, (path) => path);
    await api().write('api:2');
    expect([origin.read('api.txt'), served.pushes()]).toEqual(['api:2', 1]);
  });

  test('that points to another server is not followed, and the new URL is the fix', async () => {
    using origin = new Origin({ 'api.txt': 'api:1' });
    const elsewhere = await origin.serve();
    const { api } = await renamed(origin, (path) => elsewhere.origin + path);
    expect((await problemFrom(api().write('api:2'))).fix).toBe(`Use the final URL, if you trust it: ${elsewhere.url}`);
    expect(elsewhere.requests).toEqual([]);
  });

  test('that answers 429 is asked again later', async () => {
    using origin = new Origin({ 'api.txt': 'api:1' });
    const served = await origin.serve();
    served.intercept = (_request, response) => response.writeHead(429).end();
    const problem = await problemFrom(rolloutTo({ url: served.url }).write('api:2'));
    expect(problem).toMatchObject({ reason: 'RateLimited', mayPass: true });
  });
});
